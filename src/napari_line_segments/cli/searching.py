"""From an input to its segments, with the foreground chosen as the widget would choose it."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..detection import detect_points_steps, detect_steps
from ..foreground import KINDS, height_band, is_grey, likely_side
from ..foreground.choice import SIDES, chosen_kind
from ..foreground.colour import without_colour
from ..foreground.finding import SIGNAL_TO_NOISE
from ..io.settings import Search
from ..measure.solar import check_plane
from ..methods import Method
from ..progress import Progress, Steps
from ..result import Detection
from ..series.frames import detect_frames
from ..series.masking import Masking
from ..series.result import Series
from ..series.stacks import Stack
from .inputs import Input

_THRESHOLDS = ("above", "below")
_SAMPLE_PIXELS = 2**20  # in each of the pieces that speak for a tiled image
_RIDGE_TILE = 2048  # side; large beside the overlap
_REACH = 32  # of a ridge filter and its estimate of the noise, in scales


class _Pieces:
    """A large image as a stack of its pieces, shuffled, so that a few can speak for all."""

    def __init__(self, image: Any) -> None:
        self._image, self.dtype = image, image.dtype
        self._sides = np.minimum(image.shape, round(_SAMPLE_PIXELS ** (1 / image.ndim)))
        corners = np.argwhere(np.ones(-(-np.array(image.shape) // self._sides))) * self._sides
        np.random.default_rng(0).shuffle(corners)
        self._corners = corners.clip(0, image.shape - self._sides)
        self.shape = (len(corners), *self._sides.tolist())

    def __getitem__(self, key: tuple[int]) -> Any:
        corner = self._corners[key]
        return self._image[*map(slice, corner, corner + self._sides)]


def in_points(given: Input, options: Method, search: Search) -> Steps[Detection]:
    points, spacing = given.data, given.spacing
    result = yield from detect_points_steps(points * spacing, options, search.seed)
    return replace(result, segments=result.segments / spacing, points=points, spacing=spacing)


def in_image(
    given: Input, pixels: np.ndarray, options: Method, search: Search, exclude: Any
) -> Steps[Detection]:
    yield Progress("Finding the foreground", 0.0)
    known = pixels if exclude is None else np.ma.array(pixels, mask=exclude)
    frame = Stack(known[None])
    masking = _masking(frame, search, _band(given, search)).settled(frame)
    mask, facts = masking.apply(known)
    result = yield from detect_steps(mask, options, search.seed, spacing=given.spacing)
    return replace(result, metadata={**result.metadata, **facts})


def in_tiles(given: Input, options: Method, search: Search, exclude: Any) -> Steps[Detection]:
    import dask.array as da  # slow to import

    yield Progress("Finding the foreground", 0.0)
    image: Any = da.asarray(given.data)
    pieces = Stack(_Pieces(image))
    side, facts = SIDES.get(search.foreground), {}
    masking = _masking(pieces, search, None)
    if masking.foreground in KINDS or any(map(is_grey, pieces.sample)):
        masking = masking.settled(pieces)
        side, facts = "high", {"foreground": masking.foreground, "threshold": masking.threshold}
        depth: Any = 0
        if masking.foreground not in _THRESHOLDS:
            facts["threshold"] = masking.threshold or SIGNAL_TO_NOISE
            depth = tuple(min(_REACH * max(search.scales), size) for size in given.shape)
            image = image.rechunk(_RIDGE_TILE)
        meta = np.empty((0,) * image.ndim, bool)
        image = image.map_overlap(partial(_masked_tile, masking), depth, "none", meta=meta)
    result = yield from detect_steps(
        image, options, search.seed, foreground=side, exclude=exclude, spacing=given.spacing
    )
    vars(result)["metadata"] = {**result.metadata, **facts}  # `replace` would load every point
    return result


def in_frames(
    given: Input, pixels: Any, options: Method, search: Search, exclude: Any
) -> Steps[Series]:
    time_axis = given.time_axis or 0
    stack, frames = Stack(pixels, time_axis), {}
    yield Progress("Finding the foreground", 0.0)
    masking = _masking(stack, search, _band(given, search)).settled(stack)
    settings: dict[str, Any] = {**vars(masking), "exclude": exclude, "spacing": given.spacing}
    with closing(
        detect_frames(pixels, options, search.seed, time_axis=time_axis, **settings)
    ) as run:
        for frame, frames[frame] in run:
            yield Progress(f"{stack.shape[0]:,} frames", (frame + 1) / stack.shape[0])
    times: Any = given.cadence
    return Series(frames, stack.shape, times, given.unit, time_axis)


def greys(given: Input, search: Search) -> Any:
    """An image's values, one a pixel; still lazy if it is a stack or is tiled."""
    is_whole = given.time_axis is None and not given.is_tiled
    data = np.asarray(given.data) if is_whole else given.data
    if not given.is_colour:
        return data
    side = SIDES.get(search.foreground)
    if is_whole:
        return without_colour(data, side)
    import dask.array as da  # slow to import

    chunks = [1 if axis == given.time_axis else -1 for axis in range(data.ndim)]
    frames: Any = da.asarray(data).rechunk(chunks)
    if side is None:
        sample = Stack(frames[..., :3].sum(axis=-1), given.time_axis or 0).sample
        side = "low" if sample and likely_side(np.stack(sample)) == "below" else "high"
    meta = np.empty((0,) * (data.ndim - 1), np.float32)
    return frames.map_blocks(without_colour, side, drop_axis=data.ndim - 1, meta=meta)


def _masking(stack: Stack, search: Search, within: np.ndarray | None) -> Masking:
    choice, threshold = search.foreground, search.threshold
    if (choice is None and threshold is None) or not stack.sample:
        return Masking("auto", None, search.scales, within)
    if kind := chosen_kind(choice, threshold, stack.sample):
        return Masking(kind, threshold, search.scales, within)
    return Masking(SIDES[choice], None, search.scales, within)


def _masked_tile(masking: Masking, tile: np.ndarray) -> np.ndarray:
    """Masked where it is missing."""
    if masking.foreground not in _THRESHOLDS:
        return np.ma.asarray(masking.apply(tile)[0])
    # `apply` would take a tile of one value for padding.
    beyond: Any = np.greater if masking.foreground == "above" else np.less
    return np.ma.array(beyond(tile, masking.threshold), mask=~np.isfinite(tile))


def _band(given: Input, search: Search) -> np.ndarray | None:
    if given.limb is None:
        return None
    check_plane(len(given.shape))
    side = float(np.sqrt(given.spacing.prod()))
    high = None if search.max_height is None else search.max_height / side
    band = height_band(given.shape, given.limb, search.min_height / side, high)
    if not band.any():
        raise ValueError("none of its pixels lies in the band of heights above the limb")
    return band
