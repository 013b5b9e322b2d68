"""Detecting in every frame of a series."""

from collections.abc import Generator, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..detection import detect
from ..foreground.masking import Area, Masking, Rule
from ..foreground.masks import known_values
from ..imaging import image_steps
from ..methods import resolve
from ..options import Options
from ..progress import drain
from ..result import Detection
from ..scheduling import run_tasks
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
    source = Stack(stack, time_axis)
    seconds = as_seconds(times, source.shape[0])
    found = dict(detect_frames(source, method, seed, **settings))
    return Series(found, source.shape, seconds, unit, int(time_axis) % len(source.shape))


def detect_frames(
    stack: Any,
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    time_axis: int = 0,
    foreground: Rule = None,
    threshold: float | None = None,
    scales: Sequence[int] | None = None,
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
    source = stack if isinstance(stack, Stack) else Stack(stack, time_axis)
    wanted = _checked_frames(frames, source.shape[0])
    for name, cover in {"within": within, "exclude": exclude}.items():
        if cover is not None and np.shape(cover) != source.shape[1:]:
            raise ValueError(f"{name} has shape {np.shape(cover)}, but a frame {source.shape[1:]}")
    area = Area(None, *(None if x is None else np.asarray(x, bool) for x in (exclude, within)))
    search = partial(detect, method=resolve(method), seed=seed, spacing=spacing)
    masking = Masking(foreground, threshold, scales)
    if source.dtype == bool and foreground in (None, "auto"):
        masking = Masking("high")
    elif masking.is_open:
        masking = masking.settled([area._replace(pixels=frame) for frame in source.sample])
    jobs = zip(wanted, source.frames(wanted), strict=True)
    with closing(run_tasks(partial(_detect_frame, area, masking, search), jobs)) as results:
        yield from zip(wanted, results, strict=True)


def _detect_frame(
    area: Area, masking: Masking, search: "partial[Detection]", number: int, pixels: Any
) -> Detection:
    frame, facts = np.asanyarray(pixels), masking.facts
    area = area._replace(pixels=frame)
    try:
        if masking.seeks_lines:
            result = drain(image_steps(area, masking.request, **search.keywords))
        else:
            result = search(drain(masking.steps(area)))
    except ValueError as error:
        raise ValueError(f"frame {number}: {error}") from error
    _ = result.labels  # so that the points are weighed on this worker
    if "threshold" in facts:
        facts["contrast"] = _contrast(frame)
    return result.noting(**facts)


def _contrast(frame: np.ndarray) -> float:
    """The standard deviation over the mean, the usual measure of seeing."""
    known = known_values(frame)
    mean = known.mean(dtype=float) if known.size else 0.0
    return float(known.std(dtype=float) / abs(mean)) if mean else np.nan


def _checked_frames(frames: Sequence[int] | None, count: int) -> list[int]:
    numbers = np.arange(count) if frames is None else np.unique(frames)
    if numbers.dtype.kind not in "iu" or not numbers.size or numbers[0] < 0 or numbers[-1] >= count:
        raise ValueError(f"frames must be one or more whole numbers from 0 to {count - 1}")
    return list(numbers.tolist())
