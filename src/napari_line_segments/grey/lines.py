"""From grey values to their lines: evidence, the one score, and then the grey values again."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ..core.raster import raster_of
from ..fit.greys import GreySearch
from ..methods.method import Found
from ..methods.plsc import Plsc
from ..progress import Steps
from .evidence import (
    Picture,
    evidence,
    explained,
    measure_heights,
    picture_of,
    values_at,
)
from .painting import painted
from .profiles import profiles

Ridge: TypeAlias = Literal["bright", "dark", "edges"]

SIGNAL_TO_NOISE = 1.5
_CLEAR, _PER_DECADE = 10.0, 5.0  # under this ratio, a line loses so much significance
_CLOSE = 0.5  # of what the chosen sign explains, from which the other is worth a look
_STEEP = 5.5  # robust deviations of the slope, by which an edge must stand out
_SLACK = 1.4  # by which a piece's width may miss its line's


class Request(NamedTuple):
    """What to look for. With no `scales`, lines of every width."""

    kind: Ridge | Literal["auto"] = "auto"
    threshold: float | None = None
    scales: Sequence[int] | None = None

    def check(self, shape: tuple[int, ...]) -> None:
        kind, threshold, scales = self
        if len(shape) != 2 and kind == "edges":
            raise ValueError(f"'edges' needs a 2-D grey image, not the shape {shape}")
        if threshold is not None and not threshold >= 1:
            raise ValueError(
                f"the threshold for lines is a signal-to-noise ratio of 1 or more, not {threshold}"
            )
        powers = {2**k for k in range(12)}
        if not (scales is None or (np.ndim(scales) == 1 and len(scales) and set(scales) <= powers)):
            raise ValueError(f"scales must be powers of two, such as (1, 2, 4), not {scales!r}")

    def suits(self, widths: np.ndarray, slack: float) -> np.ndarray:
        """A scale is for widths of 2.5 to 5 times its size, and the finest for all below."""
        if self.scales is None:
            return np.ones(len(widths), bool)
        scales = np.array(self.scales)[:, None]
        is_wide_enough = (scales == 1) | (widths * slack >= 2.5 * scales)
        return np.asarray((is_wide_enough & (widths <= 5 * scales * slack)).any(axis=0))


class GreyLines(NamedTuple):
    """In the coordinates of `picture`: indices times its spacing."""

    found: Found
    mask: np.ndarray
    kind: Ridge
    is_close: bool  # whether the other sign explains the image nearly as well
    picture: Picture


def sign_of(kind: Ridge) -> float:
    return -1.0 if kind == "dark" else 1.0


def look(
    values: np.ndarray, unknown: np.ndarray, ignored: np.ndarray, kind: str, spacing: np.ndarray
) -> Steps[tuple[Picture, np.ndarray, Ridge, bool]]:
    """The picture, the pieces of axis that are not ignored, their kind, and whether that was a
    close call. What is ignored but known still serves as the ground beside a line."""
    picture = picture_of(values, unknown, spacing, of_slope=kind == "edges")
    kinds: list[Ridge] = ["bright", "dark"] if kind == "auto" else [kind]  # type: ignore[list-item]
    signs = tuple(map(sign_of, kinds))
    found = [_seen(some, ignored, spacing) for some in (yield from evidence(picture, signs))]
    shares = [explained(pieces) for pieces in found]
    best = int(np.argmax(shares))
    measure_heights(picture, found[best], signs[best])
    return picture, found[best], kinds[best], kind == "auto" and min(shares) > _CLOSE * max(shares)


def grey_lines(
    values: np.ndarray,
    unknown: np.ndarray,
    ignored: np.ndarray,
    request: Request,
    spacing: np.ndarray,
    method: Plsc,
    unit: float = 1.0,
) -> Steps[GreyLines]:
    """`spacing` has the product 1, and `unit` is that of the method's lengths."""
    request.check(values.shape)
    picture, pieces, kind, is_close = yield from look(
        values, unknown, ignored, request.kind, spacing
    )
    pieces = pieces[request.suits(pieces["width"], _SLACK)]
    raster = raster_of(np.zeros(values.shape, bool), ignored, spacing)
    found = yield from method.run(GreySearch(pieces, raster, method.settings(unit)))
    assert found.model is not None
    measured = profiles(picture.levels, spacing, sign_of(kind), found.model.paths)
    model = found.model._replace(paths=measured.paths)
    ratios = np.nan_to_num(measured.signal_to_noise)
    doubts = _PER_DECADE * np.log10(_CLEAR / ratios.clip(1, _CLEAR))
    significance = found.significance - doubts
    kept = significance > -np.log10(method.false_alarms)
    kept &= ratios >= (request.threshold or SIGNAL_TO_NOISE)
    kept &= request.suits(measured.paths.mean_widths(), 1.1)
    kept &= measured.contrast > picture.faintest
    if kind == "edges" and kept.any():
        kept &= measured.contrast > _STEEP * _deviation(picture.levels[0])
    model = model.take(kept)
    found = found._replace(
        segments=model.paths.ends,
        widths=model.paths.mean_widths(),
        significance=significance[kept],
        model=model,
        greys={"contrast": picture.unit * measured.contrast[kept], "jitter": measured.jitter[kept]},
    )
    mask = painted(model.paths, values.shape, spacing) & ~ignored
    return GreyLines(found, mask, kind, is_close, picture)


def _seen(pieces: np.ndarray, ignored: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    if not (len(pieces) and ignored.any()):
        return pieces
    places = np.stack([pieces[axis] for axis in "xyz"[-ignored.ndim :]])
    return np.asarray(pieces[~values_at(ignored, places, spacing)])


def _deviation(slope: np.ndarray) -> float:
    """The flanks of smooth noise are ridges of the slope too, but not much steeper than usual."""
    sample = slope[:: 1 + len(slope) // 512, :: 1 + slope.shape[1] // 512]
    return float(1.4826 * np.nanmedian(abs(sample - np.nanmedian(sample))))
