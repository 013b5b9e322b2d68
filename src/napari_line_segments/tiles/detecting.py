"""`detect` for a chunked array: choose the foreground once, fit each tile, and stitch."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter
from scipy.sparse import csr_array

from ..core.ends import lengths_of
from ..core.errors import standard_errors
from ..fitting import fit_steps
from ..foreground.masks import GREY, Foreground, as_mask, side_by_counts
from ..inputs.masks import from_mask
from ..methods import Method
from ..progress import Progress, Steps, drain
from ..result import EMPTY, Detection, Part, shared_notices
from .cutting import MARGINS, Image, Tile
from .result import TiledDetection
from .stitching import Pieces, View, stitch

_WIDTHS_PER_MARGIN = 2  # with less, a thick rod's tip that reaches into a tile passes for a blob
_WIDEST_MARGIN = 4  # times the usual one
_NO_LIMITS = dict.fromkeys(("min_length", "min_width", "max_width"))
_NO_CURVES = "tiling curves is not possible yet: detect straight lines, or a smaller region"
_NO_LINES = f"{EMPTY} no tile holds one that is within the limits and stands out from noise."
_NO_HISTORY = "Iterations are not recorded for an image that is fitted in tiles."


class _Found(NamedTuple):
    """What is kept of a tile's result: nothing that grows with its points."""

    pieces: Pieces
    pixel_size: float
    converged: bool
    notices: tuple[str, ...]


class _Fitter(NamedTuple):
    """What every tile's task needs to know."""

    options: Method
    seed: int
    spacing: np.ndarray
    value: Any = None  # of the foreground; None if there is none

    def whole(self, side: Foreground | None, _: Tile, values: Any, missing: Any) -> Detection:
        return self._fit(*as_mask(values, side, missing))

    def found(self, tile: Tile, values: np.ndarray, missing: np.ndarray | None) -> _Found:
        result = self._in_tile(tile, values, missing)
        errors = result.angle_errors, result.position_errors
        pieces = Pieces(result.segments * self.spacing, result.widths, result.significance, *errors)
        return _Found(pieces, result.pixel_size, result.converged, result.notices)

    def part(
        self, tile: Tile, values: np.ndarray, missing: np.ndarray | None
    ) -> tuple[np.ndarray, Part]:
        result = self._in_tile(tile, values, missing)
        own = ((result.points >= tile.core[0]) & (result.points < tile.core[1])).all(axis=1)
        part = Part(result.points[own], result.memberships.tocsr()[own], result.labels[own])
        return result.segments * self.spacing, part

    def _in_tile(self, tile: Tile, values: np.ndarray, missing: np.ndarray | None) -> Detection:
        on = np.zeros(values.shape, bool)
        if self.value is not None:
            np.equal(values, self.value, out=on, where=True if missing is None else ~missing)
        result, origin = self._fit(on, missing), tile.window[0]
        return replace(result, segments=result.segments + origin, points=result.points + origin)

    def _fit(self, on: np.ndarray, missing: np.ndarray | None) -> Detection:
        data = from_mask(on, missing, self.spacing)
        return drain(fit_steps(*data, self.spacing, self.options, self.seed))


def tiled_steps(
    mask: Any,
    options: Method,
    seed: int,
    foreground: Foreground | None,
    exclude: Any,
    spacing: np.ndarray,
) -> Steps[Detection]:
    """`detect_steps` for a chunked array. One that fits in a tile gives a plain result."""
    image = Image.of(mask, foreground, exclude)
    cores = image.cores()
    yield Progress("Reading", 0.0)
    if len(cores) == 1:
        fit = partial(_Fitter(options, seed, spacing).whole, image.masking.side)
        [(_, result)] = image.each(fit, [image.tile(cores[0], 0)])
        return result
    if options.seeks_curves:
        raise ValueError(_NO_CURVES)
    value = yield from _foreground_value(image)
    # Limits hold for whole segments, not for their pieces.
    unlimited = options.model_copy(update={**_NO_LIMITS, "record_iterations": False})
    fitter = _Fitter(unlimited, seed, spacing, value)
    tiles, found = yield from _fit_tiles(image, fitter)

    yield Progress("Stitching", 0.0)
    views = [
        View((tile.core - 0.5) * spacing, (tile.window - 0.5) * spacing, each.pieces)
        for tile, each in zip(tiles, found, strict=True)
    ]
    whole, owners = stitch(views, MARGINS[len(spacing)] / 4 * spacing, spacing.max())
    order = np.lexsort(whole.ends.mean(axis=1).T[::-1])
    lengths = lengths_of(whole.ends)
    order = order[options.allows(lengths, whole.widths)[order]]
    places = np.full(len(lengths) + 1, -1)
    places[order] = np.arange(len(order))
    whole = whole.take(order)
    notices = [_NO_LINES] * (len(order) == 0) + shared_notices(each.notices for each in found)
    ends, pixel_size = [each.pieces.ends for each in found], min(each.pixel_size for each in found)
    # Rounding to pixels does not average out over the pieces. It is the error of a perfect fit.
    least = standard_errors(
        np.empty((0, len(spacing))), whole.ends, csr_array((0, len(order))), pixel_size
    )
    return TiledDetection.of_parts(
        partial(_parts, image, fitter, tiles, ends, places[owners], len(order)),
        (np.maximum(whole.angle_errors, least[0]), np.maximum(whole.position_errors, least[1])),
        segments=whole.ends / spacing,
        widths=whole.widths,
        significance=whole.significance,
        spacing=spacing,
        pixel_size=pixel_size,
        converged=all(each.converged for each in found),
        objective=np.empty(0),
        options=options,
        metadata={"seed": seed},
        notices=(*notices, *[_NO_HISTORY] * options.record_iterations),
    )


def _foreground_value(image: Image) -> Steps[Any]:
    """The value that `as_mask` would take for the foreground of the whole image, if any."""
    counts: Counter[Any] = Counter()
    tiles = [Tile(core, core) for core in image.cores()]
    for done, (_, some) in enumerate(image.each(_count_values, tiles), 1):
        counts.update(some)
        if len(counts) > 2:
            raise ValueError(GREY)
        if len(counts) == 2 and isinstance(max(counts), np.bool_):  # shares do not matter
            return image.masking.side != "low"
        yield Progress("Reading", done / len(tiles))
    if len(counts) < 2:
        return None
    low, high = sorted(counts)
    side = image.masking.side or side_by_counts(counts[low], counts[high])
    return high if side == "high" else low


def _count_values(_: Tile, values: np.ndarray, missing: np.ndarray | None) -> dict[Any, int]:
    """How often each of the first three values occurs."""
    counts: dict[Any, int] = {}
    left = np.ones(values.shape, bool) if missing is None else ~missing
    while len(counts) < 3 and left.any():
        value = values.flat[left.argmax()]
        same = (values == value) & left
        counts[value] = int(np.count_nonzero(same))
        left ^= same
    return counts


def _fit_tiles(image: Image, fitter: _Fitter) -> Steps[tuple[list[Tile], list[_Found]]]:
    """Fit every tile, and again with a wider margin those round too thick a rod at a seam."""
    cores, least = image.cores(), MARGINS[image.ndim]
    margins, widths, found = np.full(len(cores), least), np.zeros(len(cores)), {}
    waiting = np.arange(len(cores))
    while len(waiting):
        tiles = [image.tile(cores[k], margins[k]) for k in waiting]
        for done, (j, each) in enumerate(image.each(fitter.found, tiles), 1):
            found[waiting[j]] = each
            widths[waiting[j]] = _thickest_at_seams(tiles[j], each.pieces, fitter.spacing)
            yield Progress("Fitting tiles", done / len(tiles))
        # A neighbour may have seen only a sliver of the rod.
        around = maximum_filter(widths.reshape(image.grid), 3).ravel()
        needed = least * np.ceil(_WIDTHS_PER_MARGIN * around / least).clip(1, _WIDEST_MARGIN)
        waiting, margins = np.flatnonzero(needed > margins), np.maximum(margins, needed.astype(int))
    return list(map(image.tile, cores, margins)), [found[k] for k in range(len(cores))]


def _thickest_at_seams(tile: Tile, pieces: Pieces, spacing: np.ndarray) -> float:
    """The greatest width, in pixels, of the pieces that reach into a tile's margin."""
    low, high = np.where(tile.core != tile.window, tile.core * spacing, [[-np.inf], [np.inf]])
    reach = pieces.widths[:, None, None] / 2
    beyond = ((pieces.ends - reach < low) | (pieces.ends + reach > high)).any(axis=1)
    return float((beyond * pieces.widths[:, None] / spacing).max(initial=0))


def _parts(
    image: Image,
    fitter: _Fitter,
    tiles: list[Tile],
    ends: list[np.ndarray],
    owners: np.ndarray,
    count: int,
) -> Iterator[Part]:
    """Fit the tiles again, and hand each piece's points to its owner among `count` segments."""
    by_tile = np.split(owners, np.cumsum([len(some) for some in ends])[:-1])
    for k, (again, part) in image.each(fitter.part, tiles):
        if again.shape != ends[k].shape or not np.allclose(again, ends[k], 0, fitter.spacing / 100):
            raise RuntimeError("the image has changed since it was searched: run detect again")
        [kept] = np.nonzero(by_tile[k] >= 0)
        handover = csr_array((np.ones(len(kept)), (kept, by_tile[k][kept])), (len(again), count))
        labels = np.append(by_tile[k], -1)[part.labels]
        yield Part(part.points, part.memberships @ handover, labels)
