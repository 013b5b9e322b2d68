"""The default method: a mixture of lines and clutter, whose one score accepts every change."""

import numpy as np
from pydantic import Field

from ..core.ends import lengths_of
from ..fit.masks import MaskSearch
from ..fit.points import PointSearch
from ..fit.search import Lines, Search, Settings
from ..inputs.data import Data
from ..progress import Progress, Steps
from .method import Found, Method

BENDS = (
    "Many of these segments continue each other round bends. Curved lines would keep them whole."
)
_BENT_SHARE, _BENT_COUNT = 0.25, 6  # of the length, and segments, from which that is said


class Plsc(Method):
    """Probabilistic line segment clustering (Stylianopoulos 2019), made to need no setting."""

    curved: bool = Field(
        default=False,
        title="Curved lines",
        description="Follow each bent object as one path. Otherwise it is cut into segments.",
    )
    false_alarms: float = Field(
        default=0.1,
        gt=0,
        title="False alarms",
        description="About how many lines pure clutter gives in a point set, or in 512 x 512 "
        "pixels. Lower it to keep only surer lines.",
    )
    tolerance: float = Field(
        default=0.03,
        gt=0,
        title="Tolerance",
        description="A line has settled once a step moves it by less than about this share "
        "of its width, or for a solid stroke by 20 times as many pixels.",
    )
    max_iterations: int = Field(
        default=100, ge=1, title="Iteration limit", description="Stop after this many iterations."
    )

    @property
    def seeks_curves(self) -> bool:
        return self.curved

    def fit(self, data: Data, seed: int) -> Steps[Found]:
        return self.run(search_of(data, self.settings(data.unit), seed))

    def settings(self, unit: float) -> Settings:
        """For data whose working unit is so many of the user's."""
        gap = -1.0 if self.max_gap is None else self.max_gap / unit
        return Settings(self.false_alarms, gap, self.tolerance, self.curved)

    def run(self, search: Search) -> Steps[Found]:
        """Carry a search through."""
        converged, values, history = yield from self.iterate(search)
        lines = search.found(self.curved)
        model, paths = lines.model, lines.model.paths
        return Found(
            paths.ends,
            paths.mean_widths(),
            lines.significance,
            None,
            converged=converged,
            objective=values,
            history=history,
            notices=[BENDS] * _mostly_bent(lines),
            model=model,
        )

    def iterate(self, search: Search) -> Steps[tuple[bool, list[float], list[np.ndarray]]]:
        """Propose lines, move them until no move pays, estimate the clutter, and go round again.

        Gives whether it came to rest, and the objective and any record of each iteration.
        """
        values: list[float] = []
        history, changed = [], False
        for round_ in range(search.rounds):
            if len(values) == self.max_iterations or not (yield from search.propose(round_)):
                break
            changed = True
            while changed and len(values) < self.max_iterations:
                changed = yield from search.improve()
                values.append(search.objective)
                if self.record_iterations:
                    history.append(search.found(curved=False).model.paths.ends)
                yield Progress("Fitting", round_ / search.rounds)
            yield from search.rate_clutter()
            search.prune()
        return not changed, values, history


def search_of(data: Data, settings: Settings, seed: int) -> Search:
    """The search that suits the data, with no line yet."""
    if data.raster is None:
        return PointSearch(data.grid, data.resolution, settings, seed)
    return MaskSearch(data.raster, settings)


def _mostly_bent(lines: Lines) -> bool:
    if np.count_nonzero(lines.is_piece) < _BENT_COUNT:
        return False
    lengths = lengths_of(lines.model.paths.ends)
    return bool(lengths[lines.is_piece].sum() > _BENT_SHARE * lengths.sum())
