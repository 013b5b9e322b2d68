"""From a click or a rough line to the object that it points at."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core.ends import axis_of, distances, lengths_of, project
from ..methods import Plsc
from ..result import Detection
from .bars import Bars, joined
from .density import grain_of
from .members import Members, box_of
from .search import among, in_image

# The user has said that something is here, so less evidence will do.
LENIENT = Plsc(false_alarms=30)


def typical_width(result: Detection) -> float:
    """The median width, or else a pixel or a small share of a point set."""
    if len(result.widths):
        return float(np.median(result.widths))
    return grain_of(result) * (1 if result.pixel_size else 5e3)


def default_reach(result: Detection) -> float:
    """How far from an object's side a click may fall."""
    return max(typical_width(result), 4 * grain_of(result))


def snapped(result: Detection, guess: np.ndarray, reach: float, image: Any) -> Bars | None:
    """The unexplained object at a (2, D) guess, scaled by spacing; a click has equal ends."""
    members = Members.of(result)
    length = float(lengths_of(guess))
    reach = max(reach, 0.1 * length)

    def in_points(box: np.ndarray) -> Bars:
        rows = members.rows_in(box)
        free = members.at(rows)[1] < 0
        return among(result, box, rows[free], rows[~free], LENIENT)

    def grown(search: Callable[[np.ndarray], Bars]) -> Bars | None:
        """Widen the search while it finds nothing, up to a point, or cuts the object short."""
        bar = None
        for attempt in range(12):
            margin = 12 * reach * 2**attempt if length == 0 else 5 * reach * 2**attempt
            box = box_of(guess, margin)
            found = search(box / result.spacing)
            bar = pick_along(found, guess, reach) if length else _pick_at(found, guess[0], reach)
            if bar is None:
                if attempt > 0:
                    break
            elif (np.abs(bar.ends[0][:, None] - box) > 0.2 * margin).all():
                break
        return bar

    bar = grown(in_points)
    if image is not None:
        # The foreground may hold only a scrap of a faint object.
        whole = grown(lambda box: in_image(result, box, image, guess, reach))
        if bar is None or (whole is not None and whole.lengths[0] > 1.5 * bar.lengths[0]):
            return whole
    return bar


def _pick_at(found: Bars, place: np.ndarray, reach: float) -> Bars | None:
    gaps = distances(place, found.ends) - found.widths / 2
    return found.take([int(gaps.argmin())]) if (gaps <= reach).any() else None


def pick_along(found: Bars, line: np.ndarray, reach: float) -> Bars | None:
    """The bar that best follows a line, joined with any others in line with it under the line."""
    length, axis = lengths_of(line), axis_of(line)
    spans = np.sort(project(found.ends, line)[0].clip(0, length), axis=1)
    overlaps = spans[:, 1] - spans[:, 0]
    beside = line[0] + spans[..., None] * axis
    offsets = project(beside, found.ends[:, None])[1].mean(axis=1)
    fits = (np.abs(found.axes @ axis) > 0.9) & (offsets <= reach + found.widths / 2)
    fits &= overlaps >= 0.5 * np.minimum(found.lengths, length)
    scores = np.where(fits, overlaps / (1 + (2 * offsets / reach) ** 2), 0)
    ranked = np.argsort(-scores)[: fits.sum()].tolist()
    groups = [_in_line(found, first, ranked) for first in ranked[:5]]
    groups = [pieces for pieces in groups if overlaps[pieces].sum() >= 0.4 * length]
    if not groups:
        return None
    bar = joined(found.take(max(groups, key=lambda pieces: scores[pieces].sum())))
    return bar if bar.axes[0] @ axis > 0 else Bars(bar.ends[:, ::-1], bar.widths)


def _in_line(found: Bars, first: int, others: list[int]) -> list[int]:
    """One bar, and those of the others that join it without making it much wider."""
    pieces = [first]
    for k in others:
        trial = found.take([*pieces, k])
        if k != first and joined(trial).widths[0] <= 1.5 * trial.widths.max():
            pieces.append(k)
    return pieces
