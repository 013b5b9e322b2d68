"""Masks in which size, shape, layout, damage and company are all drawn at random.

The default method's constants are fitted to these, and the tests hold a floor on them.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.draw import line_nd
from skimage.feature import canny
from skimage.morphology import skeletonize

from .scenes import Rng, capsules, smooth_noise, strewn
from .score import evenly


class Drawing(NamedTuple):
    mask: np.ndarray
    paths: list[np.ndarray]  # tip to tip
    widths: np.ndarray
    choices: dict[str, str]

    @property
    def curved(self) -> bool:
        return self.choices.get("shape") in ("smooth", "kinked")


class Stroke(NamedTuple):
    path: np.ndarray  # a vertex every half pixel
    width: float


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def pick(rng: Rng, **odds: float) -> str:
    return str(rng.choice(list(odds), p=np.array(list(odds.values())) / sum(odds.values())))


def _heading(angle: float | np.ndarray) -> np.ndarray:
    return np.stack([np.sin(angle), np.cos(angle)], axis=-1)


def _course(rng: Rng, shape: str, length: float, radius: float) -> np.ndarray:
    """The direction at each half pixel, relative to the first."""
    count = int(2 * length)
    if shape == "smooth":
        knots = rng.normal(0, 0.5 / radius, 2 + int(length / rng.uniform(30, 70)))
        return np.interp(
            np.linspace(1, len(knots), count), 1 + np.arange(len(knots)), knots
        ).cumsum()
    if shape == "kinked":
        legs = (rng.random(count) < 0.5 / rng.uniform(8, 40)).cumsum()
        return (rng.laplace(0, 0.1, count) + rng.normal(0, 0.08, count).cumsum())[legs]
    return np.linspace(0, rng.normal(0, 0.05) * (shape == "bowed"), count)


def _group(
    rng: Rng, layout: str, draw: Callable[..., Stroke], placed: list[Stroke]
) -> Iterator[Stroke]:
    """A stroke, and those that the layout sets beside it."""
    last = draw()
    if layout == "branching" and placed:
        trunk = placed[rng.integers(len(placed))].path
        k = rng.integers(len(trunk) // 6, 5 * len(trunk) // 6)
        turn = rng.choice([-1, 1]) * rng.uniform(0.5, 2.6)
        last = draw(trunk[k], np.arctan2(*(trunk[k + 1] - trunk[k])) + turn)
    if layout == "heaped" and placed and rng.random() < 0.7:  # nearly parallel to another
        path, width = placed[rng.integers(len(placed))]
        angle = np.arctan2(*(path[-1] - path[0]))
        aside = rng.choice([-1, 1]) * (width + rng.uniform(0.5, 4)) * _heading(angle + np.pi / 2)
        start = path[0] + aside + rng.normal(0, width) * _heading(angle)
        last = draw(start, angle + rng.normal(0, 0.1))
    yield last
    for _ in range(rng.integers(0, 4)):
        (path, width), angle = last, np.arctan2(*(last.path[-1] - last.path[-2]))
        ahead, aside = _heading(angle), _heading(angle + np.pi / 2)
        if layout == "chained":
            start = path[-1] - rng.uniform(-0.05, 0.09) * width * ahead
            last = draw(start, angle + rng.normal(0, 0.1) * rng.integers(2), width)
        elif layout == "rafts":
            shift = (width + rng.uniform(1, 3)) * aside + rng.normal(0, 0.06 * len(path)) * ahead
            last = draw(path[0] + shift, angle, width)
        elif layout == "rows":
            last = draw(path[-1] + (width + rng.uniform(5, 16)) * ahead, angle, width)
        elif layout == "corners":
            last = draw(path[-1], angle + rng.choice([-1, 1]) * rng.uniform(0.5, 2), width)
        elif layout == "fans":
            turn = angle + rng.uniform(0.22, 0.5)
            last = draw(path[0] + 3 * width * (_heading(turn) - ahead), turn, width)
        else:
            return
        yield last


def _is_plain(stroke: Stroke, placed: list[Stroke], layout: str) -> bool:
    """Whether a person could follow a stroke among those placed, and them past it."""
    may_cross = layout in ("crossing", "branching")
    room = 2 if may_cross else -0.05 * stroke.width if layout == "heaped" else 5
    hidden = np.zeros(len(stroke.path[::4]), bool)
    low, high = (
        stroke.path.min(axis=0) - 2 * stroke.width - 6,
        stroke.path.max(axis=0) + 2 * stroke.width + 6,
    )
    for other in placed:
        if not ((other.path[::8] > low) & (other.path[::8] < high)).all(axis=1).any():
            continue
        gaps, nearest = KDTree(other.path[:-1]).query(stroke.path[:-1:4])
        close = gaps < (stroke.width + other.width) / 2 + room
        steps = np.diff(stroke.path, axis=0)[::4] * np.diff(other.path, axis=0)[nearest]
        tips = np.linalg.norm(stroke.path[[0, -1], None] - other.path[[0, -1]], axis=2)
        shallow = (4 * np.abs(steps.sum(axis=1))[close] > 0.95).any()
        if close.any() and (not may_cross or shallow or tips.min() < stroke.width + 4):
            return False
        hidden[: len(close)] |= close
    return hidden.mean() < 0.48


def _strokes(
    rng: Rng, side: int, width: float, length: float, choices: dict[str, str]
) -> list[Stroke]:
    layout, placed = choices["layout"], []
    radius, trend = max(width, 7) * log_uniform(rng, 4, 18), rng.uniform(0, np.pi)
    spread, scatter = rng.choice([1.1, 1.7]), rng.choice([0.15, 3, 3])

    def draw(start=None, angle=None, wide=None) -> Stroke:
        wide = wide or max(width * log_uniform(rng, 1 / spread, spread), 1.1)
        long = max(length * log_uniform(rng, 0.7, 1.4), 2.5 * wide)
        angle = rng.normal(trend, scatter) if angle is None else angle
        steps = 0.5 * _heading(angle + _course(rng, choices["shape"], long, radius))
        return Stroke(
            steps.cumsum(axis=0) + (rng.uniform(0, side, 2) if start is None else start), wide
        )

    wanted = 120 if layout == "heaped" else rng.integers(6, 60)
    for _ in range(14 * wanted):
        group = list(_group(rng, layout, draw, placed))
        inside = all(
            s.width / 2 < s.path.min() and s.path.max() < side - 1 - s.width / 2 for s in group
        )
        if inside and len(placed) < wanted and all(_is_plain(s, placed, layout) for s in group):
            placed += group
    return placed


def _depth(side: int, strokes: list[Stroke], ends: str, dashes: tuple[float, float]) -> np.ndarray:
    """How far inside the strokes each pixel lies. `dashes` is a period and its inked share."""
    depth = np.full((side, side), -8.0)
    for path, width in strokes:
        low, high = (
            (path.min(axis=0) - width - 8).clip(0),
            (path.max(axis=0) + width + 9).clip(0, side),
        )
        window = tuple(map(slice, low.astype(int), high.astype(int)))
        places = np.moveaxis(np.mgrid[window], 0, -1)
        nearest = KDTree(path[:-1]).query(places)[1]
        offsets, axes = places - path[nearest], 2 * np.diff(path, axis=0)[nearest]
        along, length = nearest / 2 + (offsets * axes).sum(axis=-1), (len(path) - 1) / 2
        across = np.abs(offsets[..., 0] * axes[..., 1] - offsets[..., 1] * axes[..., 0])
        inward, radius = np.minimum(along, length - along), width / 2
        if dashes[0]:
            period = (
                length / round(length / dashes[0] + 0.5 - dashes[1])
                if length > dashes[0]
                else length
            )
            period = (length - dashes[1] * period) / max(round(length / period - dashes[1]), 1)
            ink = dashes[1] * period / 2
            inward = np.minimum(
                inward, ink - np.abs((along - ink + period / 2) % period - period / 2)
            )
        if ends == "tapering":
            radius = np.maximum(radius * (1.4 - 1.1 * along / length), 0.65)
        inside = np.minimum(radius - across, inward)
        if ends == "round":
            inside = radius - np.hypot(across, np.maximum(radius - inward, 0))
        elif ends == "pointed":
            inside = np.minimum(radius - across, 0.6 * (inward + 0.7) - 0.8 * across)
        depth[window] = np.maximum(depth[window], inside)
    return depth


def _damaged(rng: Rng, depth: np.ndarray, width: float, damage: str) -> np.ndarray:
    side = len(depth)
    if damage == "rough":
        lumps = smooth_noise(rng, side, log_uniform(rng, 0.7, 1.2 + 0.2 * width))
        return depth + rng.uniform(0.03, 0.11) * width * lumps.clip(-2.5, 2.5) > 0
    if damage == "blurred":
        grey = ndimage.gaussian_filter((depth > 0) * 1.0, min(0.25 * width, 1.1))
        return grey + 0.06 * smooth_noise(rng, side, 1.3) > rng.uniform(0.4, 0.55)
    if damage == "frayed":
        glow = 0.5 ** (1 - 2 * depth / width).clip(0) ** 2
        return glow + rng.uniform(0.15, 0.3) * smooth_noise(rng, side, rng.uniform(0.8, 1.3)) > 0.6
    if damage == "holes":
        holes = smooth_noise(rng, side, log_uniform(rng, 0.7, 0.17 * width)) > rng.uniform(0.7, 1.6)
        return (depth > 0) & ~(holes & (depth > 1.8))
    if damage == "hollow":
        lumps = smooth_noise(rng, side, 0.1 * width) + smooth_noise(rng, side, width)
        return (depth > 0) & (depth + 0.05 * width * lumps < 0.46 * width)
    if damage == "broken":
        return (depth > 0) & (smooth_noise(rng, side, 1.3) < rng.uniform(1.2, 2))
    lost = {"pitted": rng.uniform(0.04, 0.22), "faint": rng.uniform(0.35, 0.7)}.get(damage, 0)
    return (depth > 0) & (rng.random(depth.shape) >= lost)


def _round_things(rng: Rng, taken: np.ndarray, size: float, hollow: bool) -> np.ndarray:
    things, room = np.zeros_like(taken), ndimage.distance_transform_edt(~taken)
    places = np.moveaxis(np.indices(taken.shape), 0, -1)
    for _ in range(rng.integers(3, 60)):
        radius, centre = size * log_uniform(rng, 0.3, 0.8), rng.uniform(0, len(taken), 2)
        if room[tuple(centre.astype(int))] > radius < min(centre.min(), len(taken) - centre.max()):
            away = np.linalg.norm((places - centre) * rng.uniform(0.9, 1.1, 2), axis=-1)
            things |= np.abs(away - radius) < 0.8 if hollow else away < radius
            room = np.minimum(room, away - radius - 2)
    return things


def _company(
    rng: Rng, taken: np.ndarray, width: float, length: float, choices: dict[str, str]
) -> np.ndarray:
    side, company = len(taken), choices["company"]
    if company in ("discs", "rings"):
        size = max(width * log_uniform(rng, 1, 6), 6) if company == "discs" else rng.uniform(12, 30)
        return _round_things(rng, taken, size, company == "rings")
    if company == "speckle":
        low, high = (0.02, 0.09) if choices["damage"] == "faint" else (0.002, 0.06)
        return rng.random(taken.shape) < log_uniform(rng, low, high)
    if company == "clumps":
        clumps = smooth_noise(rng, side, log_uniform(rng, 0.7, min(length / 22, 4)))
        return (clumps > rng.uniform(1.6, 2.6)) & (np.arange(side) < side * rng.choice([0.4, 1]))
    if company == "texture":
        patches = (smooth_noise(rng, side, 25) > 0.5) & ~ndimage.binary_dilation(
            taken, iterations=3
        )
        return canny(smooth_noise(rng, side, 1), 1.3) & patches
    return np.zeros_like(taken)


def _choices(rng: Rng, width: float, length: float) -> dict[str, str]:
    stout, long, thin = width > 6.5, length > 6.5 * width, width < 5
    smooth, kinked = 6 * long * (length > 60), 2 * thin * (length > 80)
    shape = pick(rng, straight=6, bowed=long, smooth=smooth, kinked=kinked)
    layout = pick(rng, apart=2, crossing=5 * long, branching=long)
    if shape == "straight" and rng.random() < 0.25 + 0.3 * stout:
        layout = pick(rng, chained=3 * stout, rafts=1 + 2 * stout, rows=1, corners=long, fans=long)
    if shape == "straight" and stout and not long and rng.random() < 0.3:
        layout = "heaped"
    packed, far = layout in ("chained", "rafts", "rows", "heaped"), length > 70 and width < 7
    loose = far and not packed
    damage = pick(
        rng,
        none=4,
        rough=3 * (layout != "rafts"),
        blurred=1.5 * (width > 2) + 2 * stout * packed,
        holes=2.5 * stout,
        hollow=0.7 * (width > 12),
        pitted=1.5 * (not stout),
        frayed=3 * loose * (width > 2.3),
        broken=loose * thin,
        dashed=0.5 * loose * thin,
        dotted=0.7 * loose * (1.8 < width < length / 30),
        faint=5 * loose * (width > 2) * (shape == "straight"),
    )
    ends = pick(rng, flat=1, round=2, pointed=0.7, tapering=0.8)
    company = pick(
        rng,
        none=3,
        discs=2,
        speckle=2,
        clumps=3,
        rings=0.4 * (shape == "straight"),
        texture=3 * (width < 2) * (length > 35),
    )
    treatment = pick(
        rng,
        none=5,
        enlarged=length < 90,
        thinned=2 * (not stout) * (damage in ("none", "rough")) * (company != "discs"),
    )
    if damage in ("faint", "dotted", "dashed", "frayed"):
        company, treatment = pick(rng, none=1, speckle=4 if damage == "faint" else 0.5), "none"
    ends = "round" if layout in ("chained", "rafts", "heaped") or damage == "dotted" else ends
    names = "shape", "layout", "ends", "damage", "company", "treatment"
    return dict(zip(names, (shape, layout, ends, damage, company, treatment), strict=True))


def drawing(seed: int) -> Drawing:
    """Strokes of one sort, with one sort of damage and company."""
    rng = np.random.default_rng([seed, 1])
    width = log_uniform(rng, 1.1, 26)
    length = float(np.clip(width * log_uniform(rng, 2.6, 70), 18, 230))
    choices = _choices(rng, width, length)
    side = int(np.clip(length * rng.uniform(2.2, 5), 130, 480))
    strokes = _strokes(rng, side, width, length, choices)
    dashes = {"dashed": (rng.uniform(9, 18), 0.77), "dotted": (2.3 * width, 0.45)}
    depth = _depth(side, strokes, choices["ends"], dashes.get(choices["damage"], (0, 1)))
    mask = _damaged(rng, depth, width, choices["damage"])
    mask |= _company(rng, depth > 0, width, length, choices)
    zoom = 1.0
    if choices["treatment"] == "thinned":
        mask = skeletonize(mask)
    elif choices["treatment"] == "enlarged":
        factor = rng.uniform(1.5, 3)
        mask = ndimage.zoom(mask * 1.0, factor, order=1, mode="nearest", grid_mode=True) > 0.5
        zoom = len(mask) / side
    paths = [zoom * (evenly(path, 24) + 0.5) - 0.5 for path, _ in strokes]
    return Drawing(mask, paths, zoom * np.array([stroke.width for stroke in strokes]), choices)


def noise(seed: int) -> Drawing:
    """Smooth noise of any grain, cut at any level. It holds no line."""
    rng = np.random.default_rng([seed, 2])
    grain = log_uniform(rng, 0.6, 6)
    mask = smooth_noise(rng, int(150 * grain**0.6), grain) > rng.uniform(0, 2.2)
    return Drawing(mask, [], np.empty(0), {"shape": pick(rng, straight=2, smooth=1)})


def volume(seed: int) -> Drawing:
    """A few rods of about one width in a volume, from hairlines up."""
    rng = np.random.default_rng([seed, 3])
    width = log_uniform(rng, 1, 6)
    segments, widths = strewn(rng, 56, 5, (25, 55), (width, 1.3 * width), dims=3)
    mask = capsules((56,) * 3, segments, widths)
    for ends in segments:
        mask[line_nd(*ends)] = True
    return Drawing(mask, list(segments), widths, {})
