"""Running the moves: pools that grow as they fill, and the clutter's part of EM."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.grid import Grid, room_for
from ..core.model import Model
from ..core.paths import Paths
from ..core.raster import Raster
from ..progress import Progress, Steps
from . import moves, report
from .constants import FITTED, Constants
from .splices import joins, splits, swaps
from .state import CLAIM, HEAD, LINE, NODE, STATION, Fit

_STATIONS = 3000  # a longer line has them further apart
_FALSE_ALARMS = 0.1  # that the constants were fitted for


class Settings(NamedTuple):
    """In working units. A negative `max_gap` leaves gaps to the score."""

    false_alarms: float = _FALSE_ALARMS
    max_gap: float = -1.0
    tolerance: float = 0.03
    curved: bool = False
    constants: Constants = FITTED


class Lines(NamedTuple):
    """What a search has found."""

    model: Model
    significance: np.ndarray
    is_piece: np.ndarray  # of a longer line that bends


class Search:
    """A fit in progress. Masks and point sets each add their own proposals and clutter."""

    rounds: int  # of proposals, at most

    def __init__(self, grid: Grid, marks: np.ndarray, raster: Raster, settings: Settings) -> None:
        head, count = np.zeros(1, HEAD), int(grid.starts[-1] - grid.starts[0])
        head["max_gap"], head["tolerance"] = settings.max_gap, settings.tolerance
        if settings.max_gap > 0 and count:  # no gap is longer than the data
            head["max_gap"] = min(settings.max_gap, np.ptp(grid.points, axis=0).sum())
        head["curved"] = settings.curved
        head["lenience"] = math.log(settings.false_alarms / _FALSE_ALARMS)
        lines, nodes = np.empty(count // 16 + 32, LINE), np.empty(count + 3 * _STATIONS, NODE)
        claims, stations = np.empty(4 * count + 64, CLAIM), np.empty(_STATIONS, STATION)
        constants, self.settings, self.head = settings.constants.record(), settings, head[0]
        self.fit = Fit(
            grid, marks, raster, lines, nodes, claims, stations, room_for(count), head, constants
        )

    @property
    def lines(self) -> np.ndarray:
        """Every line so far, laid or not."""
        return self.fit.lines[: self.head["lines"]]

    @property
    def objective(self) -> float:
        """The sum of the lines' gains."""
        lines = self.lines
        return float(lines["gain"].sum(where=lines["laid"] & (lines["gain"] > 0)))

    def propose(self, round_: int) -> Steps[bool]:
        """Offer new lines to the score, and tell whether the others need another look."""
        raise NotImplementedError

    def improve(self) -> Steps[bool]:
        """Offer each kind of change to the lines once, and tell whether any was accepted."""
        return (yield from self.offer(joins, splits, swaps))

    def rate_clutter(self) -> Steps[None]:
        """Estimate the clutter from what the lines leave unexplained."""
        raise NotImplementedError

    def give_birth(self, seeds: np.ndarray) -> Steps[bool]:
        """Grow seeds into lines, and tell whether any was accepted."""
        return (yield from self._run(moves.births, seeds, "Seeding"))

    def offer(self, *proposers: Callable[[Fit], np.ndarray]) -> Steps[bool]:
        """Try the moves of each proposer, likeliest first, and tell whether any was accepted."""
        self.head["sweep"] += 1
        changed = False
        for proposer in proposers:
            if len(proposed := proposer(self.fit)):
                changed |= yield from self.attempt(
                    proposed[proposed["cost"].argsort(kind="stable")]
                )
        return changed

    def attempt(self, offers: np.ndarray) -> Steps[bool]:
        """Try moves in turn, and tell whether any was accepted."""
        return (yield from self._run(moves.attempt, offers, "Fitting"))

    def prune(self) -> bool:
        """Take away the lines that do not pay, and tell whether there were any."""
        before = self.head["changes"]
        moves.deaths(self.fit)
        return bool(self.head["changes"] > before)

    def found(self, curved: bool) -> Lines:
        """The lines as paths."""
        vertices, rows = report.report(self.fit, curved)
        dims = self.fit.grid.points.shape[1]
        offsets = np.zeros(len(rows) + 1, int)
        np.cumsum(rows[:, report.VERTICES], out=offsets[1:], dtype=int)
        places, widths, strength = vertices[:, 3 - dims : 3], *vertices.T[3:]
        paths = Paths(places.copy(), offsets, widths.copy())
        roughness, clutter, support, is_piece = rows.T[1:].copy()
        model = Model(
            paths, strength.copy(), roughness, clutter, np.ones(dims), self.fit.raster.dims > 0
        )
        return Lines(model, self.significance(support), is_piece > 0)

    def significance(self, support: np.ndarray) -> np.ndarray:
        """-log10 of the false alarms, for lines that are so many nats past the limit."""
        return support / math.log(10) - math.log10(self.settings.false_alarms)

    def make_room(self, lines: int = 0, nodes: int = 0, claims: int = 0) -> None:
        """Enlarge the pools that could not take so much more, and a move of any size."""
        fit = self.fit
        spare = {
            "lines": lines + 4,
            "nodes": nodes + 2 * _STATIONS,
            "claims": claims + 2 * len(fit.near.indices),
        }
        for name, more in spare.items():
            pool, used = getattr(fit, name), self.head[name]
            if used + more >= len(pool):
                larger = np.empty(2 * used + more + 1, pool.dtype)
                larger[:used] = pool[:used]
                self.fit = self.fit._replace(**{name: larger})  # type: ignore[arg-type]

    def _run(
        self, kernel: Callable[[Fit, np.ndarray], int], offers: np.ndarray, stage: str
    ) -> Steps[bool]:
        before, done = self.head["changes"], kernel(self.fit, offers)
        while done < len(offers):
            yield Progress(stage, done / len(offers))
            self.make_room()
            done += kernel(self.fit, offers[done:])
        return bool(self.head["changes"] > before)
