"""From an input and the command's settings to its segments."""

from contextlib import closing
from typing import Any

import numpy as np

from ..foreground import height_band
from ..foreground.colour import brightness, likely_foreground, without_colour
from ..foreground.masking import SIDES, Area, Wanted
from ..io.settings import Search
from ..measure.solar import check_plane
from ..methods import Method
from ..progress import Progress, Steps
from ..result import Detection
from ..searching import search_frames, search_image, search_points
from ..series.result import Series
from ..series.stacks import Stack
from .inputs import Input


def in_single(
    given: Input, pixels: Any, options: Method, search: Search, exclude: Any
) -> Steps[Detection]:
    if pixels is None:
        return search_points(given.data, options, search.seed, given.spacing)
    if given.is_tiled:
        import dask.array as da  # slow to import

        pixels = da.asarray(pixels)
    area = Area(pixels, exclude, _band(given, search))
    return search_image(area, _wanted(search), options, search.seed, given.spacing)


def in_frames(
    given: Input, pixels: Any, options: Method, search: Search, exclude: Any
) -> Steps[Series]:
    time_axis = given.time_axis or 0
    stack, frames = Stack(pixels, time_axis), {}
    yield Progress("Finding the foreground", 0.0)
    area = Area(stack, exclude, _band(given, search))
    with closing(search_frames(area, _wanted(search), options, search.seed, given.spacing)) as run:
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
    side = side or likely_foreground(Stack(brightness(frames), given.time_axis or 0).sample)
    meta = np.empty((0,) * (data.ndim - 1), np.float32)
    return frames.map_blocks(without_colour, side, drop_axis=data.ndim - 1, meta=meta)


def _wanted(search: Search) -> Wanted:
    return Wanted(search.foreground, search.threshold, search.scales)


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
