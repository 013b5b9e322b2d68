"""Passes over the segments of a table: laying them, updating them, deleting the weak."""

from collections.abc import Callable

import numpy as np

from ..kernels import inner, kernel
from ..parallel import each, fills_slabs, rounds
from ..progress import Progress, Steps
from .segment import (
    AXIS,
    CENTRE,
    COST,
    DELETED,
    GAIN,
    HALF,
    MOVING,
    NEAR,
    NEW,
    REACH,
    SETTLED,
    SIGMA,
    SOLID,
    STATE,
    WIDTH,
    Segment,
    load,
    store,
)
from .sites import Sites, Worth, clumping, gain, shift, within_bounds
from .update import Workspace, end_zone, movement, updated, workspace


@inner
def lay(sites: Sites, row: np.ndarray, segment: Segment, work: Workspace) -> Worth:
    """Lay a segment on the points and keep it in a row of the table."""
    worth = shift(sites, segment, 1, 0.0, work.near)
    store(row, segment)
    row[COST], row[NEAR] = worth.cost, worth.near
    row[GAIN] = gain(worth) / clumping(sites, segment)
    return worth


@kernel
def lay_rows(sites: Sites, table: np.ndarray, rows: np.ndarray) -> None:
    work = workspace(sites)
    for j in rows:
        lay(sites, table[j], within_bounds(sites, load(table[j])), work)


@kernel
def update_rows(sites: Sites, table: np.ndarray, rows: np.ndarray, tolerance: float) -> None:
    """One EM step for each row. A step that lowers the objective is undone, except a seed's
    first, and a segment that is not worth its penalty is deleted."""
    work = workspace(sites)
    for j in rows:
        row, old = table[j], load(table[j])
        zone = end_zone(sites, old)
        before = shift(sites, old, -1, zone, work.near)
        new = updated(sites, old, before.near, zone, work)
        after = lay(sites, row, new, work)
        if gain(after) <= gain(before) and row[STATE] != NEW:
            shift(sites, new, -1, 0.0, work.near)
            new, after = old, lay(sites, row, old, work)
        # A hairline's own width is too fine a measure for where it lies on the pixels.
        slack = 10.0 * max(12 * sites.least_sigma / new.width, 1.0) if new.solid else 1.0
        row[STATE] = MOVING if movement(old, new) > slack * tolerance else SETTLED
        if gain(after) <= 0:
            shift(sites, new, -1, 0.0, work.near)
            row[STATE] = DELETED


def sweep(
    step: Callable[[Sites, np.ndarray, np.ndarray], None],
    sites: Sites,
    table: np.ndarray,
    rows: np.ndarray,
    progress: Progress,
) -> Steps[None]:
    """Apply a kernel to the rows; those that cannot touch each other run on separate threads."""
    if not fills_slabs(len(sites.signal)):
        step(sites, table, rows)
        yield progress
        return
    part, k = table[rows], 3 - sites.grid.points.shape[1]
    # Enough for whatever one update can make of a segment.
    extents = np.where(part[:, SOLID], 1, 2) * part[:, HALF] * np.abs(part[:, AXIS][:, k])
    extents += 2 * part[:, WIDTH] + 4 * REACH * part[:, SIGMA] + 16 * sites.least_sigma
    for groups in rounds(part[:, CENTRE][:, k], extents, len(sites.signal)):
        each(lambda group: step(sites, table, rows[group]), groups)
        yield progress
