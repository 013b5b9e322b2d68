"""The default method: EM on a mixture of segments and clutter, with merge, split and delete."""

import math

import numpy as np
from pydantic import Field

from ..inputs.data import Data
from ..mixture.iteration import cut_at_long_gaps, is_still, iterate, objective, wake
from ..mixture.posterior import memberships
from ..mixture.segment import (
    CENTRE,
    GAIN,
    HALF,
    LEAST_ELONGATION,
    NEAR,
    SIGMA,
    SKIRT,
    WIDTH,
    ends_of,
)
from ..progress import Steps
from ..seeding import seeds
from .method import Fit, Method


class Plsc(Method):
    """Probabilistic line segment clustering (Stylianopoulos 2019), made to need no setting."""

    false_alarms: float = Field(
        default=0.1,
        gt=0,
        title="False alarms",
        description="A bound on how many segments pure clutter gives, on average. "
        "Lower it to keep only surer segments.",
    )
    tolerance: float = Field(
        default=0.03,
        gt=0,
        title="Tolerance",
        description="A segment has settled once an iteration moves it by less than this share "
        "of its width, or ten times that for a solid stroke.",
    )
    max_iterations: int = Field(
        default=100, ge=1, title="Iteration limit", description="Stop after this many iterations."
    )

    def fit(self, data: Data, seed: int) -> Steps[Fit]:
        sites, table = yield from seeds(data, data.working(self.max_gap), self.false_alarms, seed)
        dims, sampled = data.grid.points.shape[1], data.raster is None
        inset = SKIRT if sampled else 0.0  # sampled points scatter past the ends too
        values: list[float] = []
        history = []
        for second_look in (False, True):
            if second_look:
                wake(table)
            while not is_still(table) and len(values) < self.max_iterations:
                table = yield from iterate(sites, table, self.tolerance, "Fitting")
                values.append(objective(sites, table))
                if self.record_iterations:
                    history.append(ends_of(table, dims, inset))
        converged = is_still(table)
        if self.max_gap is not None:
            table = yield from cut_at_long_gaps(sites, table)
        # A blob keeps its points from other segments while they are fitted, but is not reported.
        widths = 4 * table[:, SIGMA] if sampled else table[:, WIDTH]
        lengths = 2 * (table[:, HALF] - inset * table[:, SIGMA])
        rows = np.lexsort(table[:, CENTRE].T[::-1])
        # By chance, a few points from a round cloud look somewhat drawn out.
        doubt = 6 / np.sqrt(table[:, NEAR] + 1) if sampled else 0.0
        rows = rows[(lengths >= (LEAST_ELONGATION + doubt) * widths)[rows]]
        table = table.take(rows, axis=0)
        return Fit(
            ends_of(table, dims, inset),
            widths[rows],
            table[:, GAIN] / math.log(10) - math.log10(self.false_alarms),
            *memberships(sites, table),
            converged,
            values,
            history,
        )
