"""Detecting in every frame of a series."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..detection import detect
from ..foreground import SCALES
from ..methods import resolve
from ..options import Options
from ..result import Detection
from ..scheduling import run_tasks
from .masking import Choice, Masking
from .result import Series, as_seconds
from .stacks import Stack


def detect_series(
    stack: Any,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    time_axis: int = 0,
    times: ArrayLike | None = None,
    unit: str = "",
    **settings: Any,
) -> Series:
    """Find the segments in each frame, on every core or on the active `distributed.Client`.

    Parameters
    ----------
    stack
        A NumPy, memory-mapped, zarr or dask array of masks or grey frames, each 2-D or 3-D.
    method, seed
        As for `detect`. Every frame gets the same seed.
    time_axis
        Which axis counts the frames.
    times
        The seconds between frames, or each frame's time as seconds or as a date.
    unit
        The name of the unit of `spacing`, such as "km".
    **settings
        Those of `detect_frames`: foreground, threshold, scales, within, exclude, spacing, frames.
    """
    shape = Stack(stack, time_axis).shape
    seconds = as_seconds(times, shape[0])
    found = dict(detect_frames(stack, method, seed, time_axis=time_axis, **settings))
    return Series(found, shape, seconds, unit, int(time_axis) % len(shape))


def detect_frames(
    stack: Any,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    time_axis: int = 0,
    foreground: Choice = None,
    threshold: float | None = None,
    scales: Sequence[int] = SCALES,
    within: ArrayLike | None = None,
    exclude: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    frames: Sequence[int] | None = None,
) -> Generator[tuple[int, Detection], None, None]:
    """Yield each frame's number and result, in order. Close the generator to stop early.

    `Series(dict(pairs), shape)` holds any of them.

    Parameters
    ----------
    foreground
        For masks, "high" or "low" as in `detect`, if their shares do not tell. For grey frames,
        a kind of `find_foreground`, "auto" to have one chosen, or a function from frame to mask.
        What is left open is decided once, from a few frames spread over the series.
    threshold, scales, within
        As for `find_foreground`. `within` has the shape of one frame.
    exclude, spacing
        As for `detect`, for one frame.
    frames
        The numbers of the frames to search; by default, all.
    """
    source, options = Stack(stack, time_axis), resolve(method)
    wanted = _checked_frames(frames, source.shape[0])
    for name, cover in {"within": within, "exclude": exclude}.items():
        if cover is not None and np.shape(cover) != source.shape[1:]:
            raise ValueError(f"{name} has shape {np.shape(cover)}, but a frame {source.shape[1:]}")
    inside = None if within is None else np.asarray(within, bool)
    masking = Masking(foreground, threshold, tuple(scales), inside).settled(source)
    search = partial(detect, method=options, seed=seed, exclude=exclude, spacing=spacing)
    jobs = zip(wanted, source.frames(wanted), strict=True)
    with closing(run_tasks(partial(_detect_frame, masking, search), jobs)) as results:
        yield from zip(wanted, results, strict=True)


def _detect_frame(
    masking: Masking, search: "partial[Detection]", number: int, frame: np.ndarray
) -> Detection:
    try:
        mask, facts = masking.apply(np.asanyarray(frame))
        result = search(mask)
    except ValueError as error:
        raise ValueError(f"frame {number}: {error}") from error
    return replace(result, metadata={**result.metadata, **facts})


def _checked_frames(frames: Sequence[int] | None, count: int) -> list[int]:
    numbers = np.arange(count) if frames is None else np.unique(frames)
    if numbers.dtype.kind not in "iu" or not numbers.size or numbers[0] < 0 or numbers[-1] >= count:
        raise ValueError(f"frames must be one or more whole numbers from 0 to {count - 1}")
    return list(numbers.tolist())
