"""The search of a mask: solid lines from its outline first, then scatters among its specks."""

import math

import numpy as np

from ..core.raster import Raster
from ..progress import Progress, Steps
from . import moves, noise, strips
from .chains import words_of
from .em import WIDEST_SCATTER
from .outline import outline
from .reaches import reaches
from .search import Search, Settings
from .slabs import give_birth_in_slabs
from .splices import joins, splits, swaps

_AREA = 512**2  # pixels that `false_alarms` is stated for, whatever the mask's size
_FINEST = 0.55  # the least sigma of a scatter of pixels
_LEAST_SPECKS = 8


class MaskSearch(Search):
    rounds = 2

    def __init__(self, raster: Raster, settings: Settings) -> None:
        grid, marks, self._sides = outline(raster, words_of(raster), settings.constants.firm_grain)
        super().__init__(grid, marks, raster, settings)
        self.head["chances"], self.head["finest"] = math.log(_AREA / settings.false_alarms), _FINEST

    def propose(self, round_: int) -> Steps[bool]:
        if round_ == 0:
            yield from give_birth_in_slabs(self, self._sides)
            yield from self.give_birth(self._sides)
            noise.rate_clutter(self.fit)
            return True
        loose, seeds = noise.loose_lines(self.fit)
        lifted = loose[self.lines["laid"][loose]]
        moves.lay(self.fit, lifted, False)
        specks = noise.rate_specks(self.fit)
        seeds = seeds[np.argsort(-seeds["rank"], kind="stable")]
        if len(specks) >= _LEAST_SPECKS:
            seeds = np.concatenate(
                [seeds, (yield from _strips(specks, self.settings.constants.least_strip))]
            )
        scattered = len(seeds) > 0 and (yield from self.give_birth(seeds))
        moves.restore(self.fit, lifted)
        return (yield from self.give_birth(self._sides)) or scattered

    def improve(self) -> Steps[bool]:
        if changed := (yield from self.offer(joins, splits, swaps, reaches)):
            yield from self.give_birth(self._sides)  # a change may have freed some
        return changed

    def rate_clutter(self) -> Steps[None]:
        noise.rate_clutter(self.fit)
        yield Progress("Fitting", 1.0)


def _strips(specks: np.ndarray, least: float) -> Steps[np.ndarray]:
    """Seeds among rows of a place and a mass."""
    places = specks[np.random.default_rng(0).permutation(len(specks)), :-1]
    seeds = yield from strips.propose(
        places, every=10, thinning=7, thinnest=0.6, widest=25 * WIDEST_SCATTER, least=least
    )
    seeds["rate"] *= specks[:, -1].mean()
    return seeds
