"""The search of a grey image, by the pieces of axis that were seen in it."""

import numpy as np

from ..core.grid import grid_of
from ..core.kernels import kernel
from ..core.raster import ON, Raster, index_of
from ..core.vectors import moved
from ..progress import Progress, Steps
from .constants import GREY
from .reaches import reaches
from .search import Search, Settings
from .splices import joins, splits, swaps
from .state import MARK, SEED, place_of, tangent_of

_INKED, _SEEDING = 0.12, 0.3  # least beliefs


class GreySearch(Search):
    """The raster is blank but for what is missing. Likely axes are drawn on it, for proposals."""

    rounds = 1

    def __init__(self, pieces: np.ndarray, raster: Raster, settings: Settings) -> None:
        _ink(raster, pieces)
        places = np.column_stack([pieces[axis] for axis in "xyz"[-raster.dims :]]).astype(float)
        grid, order = grid_of(places)
        pieces, marks = pieces[order], np.zeros(len(pieces), MARK)
        marks["nx"], marks["ny"], marks["nz"] = pieces["tx"], pieces["ty"], pieces["tz"]
        marks["size"], marks["grain"] = pieces["length"], pieces["extent"]
        marks["firmness"], marks["flux"] = pieces["belief"], pieces["flux"]
        marks["radius"], marks["clutter"] = pieces["width"] / 2, 1e-3
        super().__init__(grid, marks, raster, settings._replace(constants=GREY))
        self.head["grey"] = True
        # Wide lines go first, so that their own texture does not pass for finer ones.
        order = np.lexsort([-pieces["belief"], -pieces["extent"]])
        order = order[pieces["belief"][order] > _SEEDING]
        self._seeds = seeds = np.zeros(len(order), SEED)
        seeds["mark"], seeds["half"] = order, 3 + pieces["width"][order] / 2
        for axis in ("tx", "ty", "tz"):
            seeds[axis] = pieces[axis][order]

    def propose(self, round_: int) -> Steps[bool]:
        return (yield from self.give_birth(self._seeds))

    def improve(self) -> Steps[bool]:
        if changed := (yield from self.offer(joins, splits, swaps, reaches)):
            yield from self.give_birth(self._seeds)
        return changed

    def rate_clutter(self) -> Steps[None]:
        yield Progress("Fitting", 1.0)  # the beliefs already allow for it


@kernel
def _ink(raster: Raster, pieces: np.ndarray) -> None:
    for piece in pieces:
        if piece.belief < _INKED:
            continue
        x, y, z = place_of(piece)
        half, thick = int(piece.extent), int(0.5 + piece.width / 8)
        for along in range(-half, half + 1):
            a, b, c = moved(
                (np.float64(x), np.float64(y), np.float64(z)), tangent_of(piece), along / 2
            )
            for i in range(-thick * (raster.dims - 2), thick * (raster.dims - 2) + 1):
                for j in range(-thick, thick + 1):
                    for k in range(-thick, thick + 1):
                        index = index_of(raster, (a + i, b + j, c + k))
                        raster.cells[index] = raster.cells[index] or ON
