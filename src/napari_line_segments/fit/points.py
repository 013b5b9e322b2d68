"""The search of a point set: births at every scale, in turn with estimates of the clutter."""

import math

import numpy as np

from ..core.grid import Grid
from ..core.raster import NO_RASTER
from ..progress import Steps
from . import moves, strips
from .density import NEIGHBOURS, rates_at, volume_of
from .search import Search, Settings
from .splices import joins, refits, splits, swaps
from .state import MARK

_WEAK, _SHORT = 15.0, 50.0  # nats above the price, and sigmas


class PointSearch(Search):
    """The points are distinct, of about unit extent, and known to within `resolution`."""

    rounds = 6

    def __init__(self, grid: Grid, resolution: float, settings: Settings, seed: int) -> None:
        marks, self._volume = np.zeros(len(grid.points), MARK), volume_of(grid.points)
        marks["mass"] = marks["clump"] = marks["clumping"] = 1
        marks["clutter"] = len(marks) / self._volume
        super().__init__(grid, marks, NO_RASTER, settings)
        self.head["chances"] = math.log(self._volume / settings.false_alarms)
        self.head["finest"], self._rng, self._strays = resolution, np.random.default_rng(seed), 0

    @property
    def objective(self) -> float:
        """The log-likelihood ratio of the mixture to clutter alone, less the lines' prices."""
        marks, lines = self.fit.marks, self.lines
        return float(
            np.log1p(marks["signal"] / marks["clutter"]).sum() - lines["cost"][lines["laid"]].sum()
        )

    def propose(self, round_: int) -> Steps[bool]:
        marks, before = self.fit.marks, self._strays
        strays = self.fit.grid.points[marks["signal"] < marks["clutter"]]
        fresh, self._strays = (yield from self._strips(strays)), len(strays)
        if round_ == 0:
            self._first, fresh = fresh, fresh[:0]
        # The first seeds come again: a thin line may have been lost under a wide one.
        born = yield from self.give_birth(np.concatenate([self._first, fresh]))
        return born or abs(len(strays) - before) > 0.1 * before

    def improve(self) -> Steps[bool]:
        return (yield from self.offer(refits, joins, splits, swaps)) | self.prune()

    def rate_clutter(self) -> Steps[None]:
        """The strays' mean rate, or their local rate where that is higher."""
        points, marks, lines = self.fit.grid.points, self.fit.marks, self.lines
        count = 1 + (marks["clutter"] / (marks["clutter"] + marks["signal"])).sum()
        # A short, weak line must not prove itself by the hole that it leaves in the clutter.
        is_weak = (lines["gain"] < _WEAK) & (
            lines["stop"] - lines["start"] < _SHORT * lines["sigma"]
        )
        weak = np.flatnonzero(is_weak & lines["laid"])
        moves.lay(self.fit, weak, False)
        strays = points[marks["signal"] < marks["clutter"]]
        # Lines that gather in the middle make all the points seem to fill less than the strays do.
        volume = max(self._volume, volume_of(strays) if len(strays) > 2 * NEIGHBOURS else 0)
        marks["clutter"] = np.maximum((yield from rates_at(points, strays)), count / volume)
        moves.lay(self.fit, weak, True)

    def _strips(self, points: np.ndarray) -> Steps[np.ndarray]:
        every, thinnest = min(1 + len(points) // 600, 6), 2 * self.head["finest"]
        shuffled = self._rng.permutation(points)
        return strips.propose(
            shuffled, every=every, thinning=3, thinnest=thinnest, widest=1e3, least=4.0
        )
