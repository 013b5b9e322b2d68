"""From pixels and a user's choices to segments, alike for the widget and the command."""

from collections.abc import Generator
from dataclasses import replace
from typing import Any

import numpy as np

from .detection import detect_points_steps, detect_steps
from .foreground.masking import Area, Wanted
from .imaging import image_steps
from .options import Options
from .progress import Progress, Steps
from .result import Detection
from .scheduling import is_lazy
from .series.frames import detect_frames
from .series.stacks import Stack
from .tiles.sampling import sample_steps


def mask_steps(area: Area, wanted: Wanted) -> Steps[tuple[np.ndarray, dict[str, Any]]]:
    """The mask of pixels that are in memory, and the facts to keep about it."""
    yield Progress("Finding the foreground", 0.0)
    masking = wanted.masking([area])
    return (yield from masking.steps(area)), masking.facts


def search_image(
    area: Area, wanted: Wanted, method: str | Options, seed: int, spacing: np.ndarray
) -> Steps[Detection]:
    """A plane or a volume; tile by tile if its pixels are a dask array."""
    mask: Any
    if is_lazy(area.pixels):
        from .tiles.cutting import Image  # dask is slow to import

        is_plain = area.pixels.dtype == bool or wanted.choice == "labels"
        masking = wanted.masking([] if is_plain else (yield from sample_steps(area)))
        mask, facts = Image(area, masking), masking.facts
    elif (masking := wanted.unsettled([area])).seeks_lines:
        return (yield from image_steps(area, masking.request, method, seed, spacing))
    else:
        mask, facts = yield from mask_steps(area, wanted)
    result = yield from detect_steps(mask, method, seed, spacing=spacing)
    return result.noting(**facts)


def search_frames(
    area: Area, wanted: Wanted, method: str | Options, seed: int, spacing: np.ndarray
) -> Generator[tuple[int, Detection], None, None]:
    """As `detect_frames`, where the pixels are a `Stack` and the rest is of one frame."""
    stack: Stack = area.pixels
    masking = wanted.masking([area._replace(pixels=frame) for frame in stack.sample])
    settings = {"exclude": area.exclude, "within": area.within, **vars(masking)}
    return detect_frames(stack, method, seed, spacing=spacing, **settings)


def search_points(
    points: np.ndarray, method: str | Options, seed: int, spacing: np.ndarray
) -> Steps[Detection]:
    """Fitted in the unit of `spacing`, and given back in the points' own coordinates."""
    result = yield from detect_points_steps(points * spacing, method, seed)
    if model := result.model:
        model = model._replace(
            paths=model.paths.mapped(np.diag(1 / spacing)), metric=model.metric * spacing
        )
    return replace(
        result,
        model=model,
        segments=result.segments / spacing,
        history=tuple(segments / spacing for segments in result.history),
        extras={**result.extras, **{k: v / spacing for k, v in result.segment_extras.items()}},
        points=points,
        spacing=spacing,
    )
