"""New segments from proposals, grown by EM against the segments already laid."""

import numpy as np

from ..kernels import kernel
from ..mixture.segment import (
    GAIN,
    MOVING,
    STATE,
    Segment,
    load,
)
from ..mixture.sites import Sites, gain, penalty, shift, within_bounds
from ..mixture.sweep import lay
from ..mixture.update import improved, workspace
from ..progress import Progress, Steps

_GROWTH_STEPS = 30


def give_birth(sites: Sites, proposals: np.ndarray) -> Steps[np.ndarray]:
    """Grow the proposals, best first, and lay those that earn their penalty."""
    ranked, born = proposals[np.argsort(-proposals[:, GAIN], kind="stable")], [proposals[:0]]
    for start in range(0, len(ranked), 2000):
        born.append(_grow(sites, ranked[start : start + 2000]))
        yield Progress("Seeding", start / len(ranked))
    return np.concatenate(born)


@kernel
def _grow(sites: Sites, proposals: np.ndarray) -> np.ndarray:
    work, born, count = workspace(sites), np.zeros_like(proposals), 0
    for row in proposals:
        segment = load(row)
        if sites.pixel > 0:  # a streak in a mask has a flat core
            sigma = max(segment.width / 8, 1.4 * sites.least_sigma)
            segment = Segment(*segment[:4], sigma, segment.peak, False)
        segment = within_bounds(sites, segment)
        if gain(shift(sites, segment, 0, 0.0, work.near)) + penalty(sites, segment) < 2:
            continue  # its points are explained already
        segment, worth = improved(sites, segment, _GROWTH_STEPS, work)
        if gain(worth) > 0:
            lay(sites, born[count], segment, work)
            born[count, STATE] = MOVING
            count += 1
    return born[:count]
