"""One iteration over the mixture, and the objective that it raises."""

import math
from functools import partial

import numpy as np

from ..geometry.grid import grid_of
from ..kernels import kernel
from ..parallel import POINTS_PER_JOB
from ..progress import Progress, Steps
from .merging import merge
from .segment import CHECKED, COST, DELETED, GAIN, MOVING, SETTLED, SOLID, STATE, ends_of
from .sites import Sites
from .splitting import split
from .sweep import sweep, update_rows

_MOST_HALVINGS = 30


def iterate(sites: Sites, table: np.ndarray, tolerance: float, stage: str) -> Steps[np.ndarray]:
    """Update the segments that are still moving, and try moves on those that have settled.

    Solid strokes need no moves: where they end was judged on the mask, by their sides, which
    tell more than their points do.
    """
    moving = np.flatnonzero(table[:, STATE] <= MOVING)
    progress = Progress(stage, 1 - len(moving) / max(len(table), 1))
    yield from sweep(partial(update_rows, tolerance=tolerance), sites, table, moving, progress)
    rows = _ready_for_moves(table)
    if len(rows):
        dims = sites.grid.points.shape[1]
        ends, order = grid_of(ends_of(table, dims, 0.0).reshape(-1, dims))
        pieces = [table]
        for batch in np.array_split(rows, 1 + len(sites.signal) // (4 * POINTS_PER_JOB)):
            merge(sites, table, batch, ends, order // 2)
            pieces.append(split(sites, table, batch, False))
            yield progress
        table = np.concatenate(pieces)
    return table.compress(table[:, STATE] != DELETED, axis=0)


@kernel
def _ready_for_moves(table: np.ndarray) -> np.ndarray:
    rows, count = np.empty(len(table), np.int64), 0
    for j in range(len(table)):
        if table[j, STATE] == SETTLED and table[j, SOLID]:
            table[j, STATE] = CHECKED
        rows[count] = j
        count += table[j, STATE] == SETTLED
    return rows[:count]


def cut_at_long_gaps(sites: Sites, table: np.ndarray) -> Steps[np.ndarray]:
    """Enforce `max_gap` on a fitted table; EM would only grow the pieces together again."""
    table[:, STATE] = np.where(table[:, SOLID], CHECKED, SETTLED)
    for _ in range(_MOST_HALVINGS):
        if is_still(table):
            break
        table = np.concatenate([table, split(sites, table, np.arange(len(table)), True)])
        yield Progress("Cutting at gaps", 0.0)
    return table.compress(table[:, GAIN] > 0, axis=0)


@kernel
def is_still(table: np.ndarray) -> bool:
    return bool((table[:, STATE] == CHECKED).all())


def wake(table: np.ndarray) -> None:
    """Have weak segments judged again, in case a porous neighbour has grown over their points."""
    if not table[:, SOLID].all():
        table[table[:, GAIN] < 40, STATE] = MOVING


@kernel
def objective(sites: Sites, table: np.ndarray) -> float:
    """The log-likelihood ratio of the mixture to clutter alone, less the segments' penalties."""
    total = 0.0
    for start in range(0, len(sites.signal), 8):
        factor = 1.0  # one logarithm serves several points
        for i in range(start, min(start + 8, len(sites.signal))):
            factor *= 1 + sites.signal[np.uint64(i)] * (
                1 / sites.clutter[np.uint64(i)] - sites.pixel
            )
        total += math.log(factor)
    for j in range(len(table)):
        total -= table[j, COST]
    return total
