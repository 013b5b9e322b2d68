"""From a grey image to a Detection."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .core.paths import Paths
from .detection import checked_seed, checked_spacing, detect_steps
from .fitting import detection_of
from .foreground.finding import KINDS, Kind, searched
from .foreground.masking import SIDES, Area, Masking
from .foreground.masks import check_shape, is_grey
from .grey.lines import GreyLines, Request, grey_lines, sign_of
from .grey.profiles import profiles
from .inputs.masks import from_pixels, working_space
from .methods import Plsc, resolve
from .options import Options
from .progress import Steps, drain
from .result import Detection

MAX_PIXELS = 2**29
_OTHER = {"bright": "dark", "dark": "bright"}


def detect_image(
    image: ArrayLike,
    kind: Kind | Literal["auto"] = "auto",
    method: str | Options = "plsc",
    seed: int = 0,
    *,
    threshold: float | None = None,
    scales: Sequence[int] | None = None,
    within: ArrayLike | None = None,
    exclude: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
) -> Detection:
    """Find one line for each object in a grey image or volume.

    Parameters
    ----------
    image
        Grey values. NaN, infinite and masked values are missing, and so are padding and an
        instrument's banner. An image of two values is taken as a mask.
    kind
        As for `find_foreground`, or "auto" for bright or dark lines, whichever explain the image
        better. The result's `metadata["foreground"]` says which.
    method, seed
        As for `detect`. Methods other than PLSC run on the mask of the lines that it finds.
    threshold, scales, within
        As for `find_foreground`.
    exclude, spacing
        As for `detect`.
    """
    area, request = Area(image, exclude, within), Request(kind, threshold, scales)  # type: ignore[arg-type]
    return drain(image_steps(area, request, method, seed, spacing))


def image_steps(
    area: Area, request: Request, method: str | Options, seed: int, spacing: ArrayLike | None
) -> Steps[Detection]:
    """`detect_image` as a generator that yields its progress."""
    options, seed, shape, kind = (
        resolve(method),
        checked_seed(seed),
        np.shape(area.pixels),
        request.kind,
    )
    if kind not in (kinds := ("auto", *KINDS)):
        raise ValueError(f"kind must be one of {', '.join(map(repr, kinds))}, not {kind!r}")
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"the image has {math.prod(shape):,} pixels and the limit is {MAX_PIXELS:,}"
        )
    values, unknown, ignored = searched(area.known, area.within)
    check_shape(shape)
    sizes = checked_spacing(spacing, len(shape))
    area = Area(area.known, None, None if area.within is None else np.asarray(area.within, bool))
    if kind in ("above", "below"):
        masking = Masking(kind, request.threshold).settled([area])
    elif kind != "edges" and not is_grey(area.pixels):
        masking = Masking(SIDES.get(kind))
    else:
        return (yield from _lines(values, unknown, ignored, request, options, seed, sizes))
    mask = yield from masking.steps(area)
    return (yield from detect_steps(mask, options, seed, spacing=sizes)).noting(**masking.facts)


def _lines(
    values: np.ndarray,
    unknown: np.ndarray,
    ignored: np.ndarray,
    request: Request,
    options: Options,
    seed: int,
    spacing: np.ndarray,
) -> Steps[Detection]:
    unit, sides = working_space(spacing)
    finder = options if isinstance(options, Plsc) else Plsc(curved=True)
    lines = yield from grey_lines(values, unknown, ignored, request, sides, finder, unit)
    if finder is options:
        data, placed = from_pixels(lines.mask, ignored, spacing)
        why = "nothing in this image stands out from its noise as the lines that were sought."
        result = detection_of(lines.found, data, placed, spacing, finder, seed, why)
    else:
        result = yield from detect_steps(
            lines.mask, options, seed, exclude=ignored, spacing=spacing
        )
        result = _with_contrast(result, lines, unit)
    facts = Masking(lines.kind, request.threshold).facts | {"has_contrast": True}
    if not (lines.is_close and len(result.ids)):
        return result.noting(**facts)
    other = _OTHER[lines.kind]
    notice = f"{other.capitalize()} lines explain this image nearly as well as {lines.kind} ones."
    return result.noting(notice, **facts, other_foreground=other)


def _with_contrast(result: Detection, lines: GreyLines, unit: float) -> Detection:
    levels, per_value, _, sides = lines.picture
    paths = Paths.straight(result.segments * sides, result.widths / unit)
    measured = profiles(levels, sides, sign_of(lines.kind), paths)
    return replace(result, contrast=per_value * measured.contrast, jitter=measured.jitter)
