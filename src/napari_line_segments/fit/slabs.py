"""Births in a large mask, slab by slab: on all cores, and within their caches.

The slabs depend on the mask alone, so the number of threads does not change a result.
"""

from itertools import pairwise

import numpy as np

from ..core.grid import Grid
from ..core.parallel import each
from ..progress import Progress, Steps, drain
from . import moves
from .outline import CELL
from .search import Search

_MARKS, _LEAST_MARKS = 50_000, 200_000  # in a slab; and in a mask that is worth cutting
_THINNEST = 40  # layers of cells
_MARGIN = 16  # pixels, and three radii, within which a line may have felt a slab's wall
_BATCH = 16  # slabs between reports of progress


def give_birth_in_slabs(search: Search, seeds: np.ndarray) -> Steps[None]:
    """Lay the lines that lie well inside a slab, and leave the rest to be born as usual."""
    grid = search.fit.grid
    axis = 3 - grid.points.shape[1]
    layers = grid.shape[axis]
    count = min(len(grid.points) // _MARKS, layers // _THINNEST)
    if len(grid.points) < _LEAST_MARKS or count < 2:
        return
    cuts = list(pairwise(np.linspace(0, layers, count + 1).astype(int).tolist()))
    stops = grid.starts[:: (len(grid.starts) - 1) // layers][[stop for _, stop in cuts]]
    slab_of = np.searchsorted(stops, seeds["mark"], "right").astype(np.uint16)
    shares = np.split(
        slab_of.argsort(kind="stable"), np.bincount(slab_of, minlength=count).cumsum()
    )

    def in_slab(k: int) -> tuple[np.ndarray, ...]:
        part = Search(
            _slab(grid, axis, *cuts[k]), search.fit.marks, search.fit.raster, search.settings
        )
        drain(part.give_birth(seeds[shares[k]]))
        return _inner_lines(part, axis, np.array(cuts[k]) * grid.cell[axis], cuts[k][1] < layers)

    for start in range(0, count, _BATCH):
        for found in each(in_slab, range(start, min(start + _BATCH, count))):
            _adopt(search, *found)
        yield Progress("Seeding", start / count)


def _slab(grid: Grid, axis: int, start: int, stop: int) -> Grid:
    """The same marks, of which only those in some layers of cells can be found."""
    cells, shape, origin = (len(grid.starts) - 1) // grid.shape[axis], [*grid.shape], [*grid.origin]
    shape[axis], origin[axis] = stop - start, origin[axis] + start * grid.cell[axis]
    starts = grid.starts[start * cells : stop * cells + 1]
    return grid._replace(starts=starts, shape=tuple(shape), origin=tuple(origin))  # type: ignore[arg-type]


def _inner_lines(
    part: Search, axis: int, walls: np.ndarray, has_next: bool
) -> tuple[np.ndarray, ...]:
    """Free the marks near a slab's walls, and give the other lines, with the pools."""
    fit, lines, head = part.fit, part.lines, part.head
    low, high = walls[0] if walls[0] else -np.inf, walls[1] if has_next else np.inf
    nodes, is_near = fit.nodes[: head["nodes"]], np.zeros(len(lines), bool)
    if len(lines):
        places = nodes["xyz"[axis]]
        room = np.minimum(places - low, high - places) - 3 * nodes["radius"]
        is_near = np.minimum.reduceat(room, lines["first"]) < _MARGIN
    moves.lay(fit, np.flatnonzero(is_near & lines["laid"]), False)
    own = slice(fit.grid.starts[0], fit.grid.starts[-1])
    places = fit.grid.points[own, 0]
    fit.marks["tried"][own] *= np.minimum(places - low, high - places) > _MARGIN + CELL
    return lines[lines["laid"]], nodes, fit.claims[: head["claims"]], head["stamp"]


def _adopt(
    search: Search, lines: np.ndarray, nodes: np.ndarray, claims: np.ndarray, stamp: np.ndarray
) -> None:
    head, first = search.head, search.head["lines"]
    search.make_room(len(lines), len(nodes), len(claims))
    lines["first"] += head["nodes"]
    lines["claim"] += head["claims"]
    for name, more in {"lines": lines, "nodes": nodes, "claims": claims}.items():
        getattr(search.fit, name)[head[name] : head[name] + len(more)] = more
        head[name] += len(more)
    head["stamp"] = max(head["stamp"], stamp)
    moves.lay(search.fit, np.arange(first, head["lines"]), True)
