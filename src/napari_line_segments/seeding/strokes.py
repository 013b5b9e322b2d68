"""The solid strokes of a mask: candidates, then a choice among them, shared out to threads."""

from collections.abc import Iterator

import numpy as np

from ..geometry.grid import Grid
from ..geometry.raster import Raster
from ..parallel import POINTS_PER_JOB, each, fills_slabs, rounds, spans
from ..progress import Progress, Steps
from .candidates import find_candidates
from .noise import Noise
from .selection import footprints, select
from .stroke import FIELDS
from .tips import as_segments

_LEAST_TO_SHARE = 25_000  # points; fewer are done before a second thread has woken


def find_strokes(raster: Raster, grid: Grid, noise: Noise, max_gap: float) -> Steps[np.ndarray]:
    """Choose among candidates, then look again where a candidate that lost had been."""
    chosen = [np.empty((0, FIELDS))]
    for retrying in (False, True):
        candidates = yield from _candidates(raster, grid, noise, max_gap, retrying)
        for groups in _in_turn(raster, candidates, len(grid.points)):
            chosen += each(lambda group: select(raster, group, noise, max_gap), groups)
            yield Progress("Seeding", (retrying + 1) / 2)
    strokes = np.concatenate(chosen)
    jobs = spans(len(strokes), 1 + len(strokes) // 2000)
    tables = each(lambda job: as_segments(raster, strokes[slice(*job)], noise), jobs)
    return np.concatenate(tables)


def _in_turn(raster: Raster, candidates: np.ndarray, points: int) -> Iterator[list[np.ndarray]]:
    """Rounds of groups for threads to choose from. Better candidates come in earlier rounds."""
    if not fills_slabs(points):
        yield [candidates] if len(candidates) else []
        return
    octaves = np.floor(np.log2(candidates[:, -1]))
    for octave in np.unique(octaves)[::-1]:
        alike = candidates[octaves == octave]
        for groups in rounds(*footprints(raster, alike), min(points, 500 * len(alike))):
            yield [alike[group] for group in groups]


def _candidates(
    raster: Raster, grid: Grid, noise: Noise, max_gap: float, retrying: bool
) -> Steps[np.ndarray]:
    """Each thread works through a slab of the mask."""
    count, found = len(grid.points), []
    slabs = spans(
        count, 1 if count < _LEAST_TO_SHARE else min(2 + count // (2 * POINTS_PER_JOB) * 2, 8)
    )
    parts = 1 + count // (4 * POINTS_PER_JOB)
    for part in range(parts):
        jobs = [(slab, spans(slab[1] - slab[0], parts)[part]) for slab in slabs]
        found += each(
            lambda job: find_candidates(raster, grid, *job, noise, max_gap, retrying), jobs
        )
        yield Progress("Seeding", (retrying + (part + 1) / parts) / 2)
    return np.concatenate(found)
