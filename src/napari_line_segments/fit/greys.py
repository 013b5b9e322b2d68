"""The search of a grey image, by the pieces of axis that were seen in it."""

import numpy as np

from ..core.grid import grid_of
from ..core.kernels import kernel
from ..core.raster import MISSING, ON, Raster, index_of
from ..core.vectors import cross, moved, square_to
from ..progress import Progress, Steps
from .constants import GREY, UNWANTED_BEND, VOLUME
from .pieces import glare
from .reaches import reaches
from .search import Search, Settings
from .splices import joins, splits, swaps
from .state import MARK, SEED, tangent_of

_INKED, _SEEDING, _SURE = 0.12, 0.25, 0.45  # least beliefs
_GLARE = 1.5  # widths from its axis, within which a line may hide a dimmer one


class GreySearch(Search):
    """The raster is blank but for what is missing. Likely axes are drawn on it, for proposals."""

    rounds = 2

    def __init__(self, pieces: np.ndarray, raster: Raster, settings: Settings) -> None:
        places = np.column_stack([pieces[axis] for axis in "xyz"[-raster.dims :]]).astype(float)
        grid, order = grid_of(places)
        pieces, marks = pieces[order], np.zeros(len(pieces), MARK)
        marks["nx"], marks["ny"], marks["nz"] = pieces["tx"], pieces["ty"], pieces["tz"]
        marks["size"], marks["grain"] = pieces["length"], pieces["extent"]
        marks["firmness"], marks["flux"] = pieces["belief"], pieces["flux"]
        marks["radius"], marks["clutter"] = pieces["width"] / 2, 1e-3
        marks["height"] = pieces["height"].clip(0)
        _ink(raster, pieces)
        constants = GREY if raster.dims == 2 else VOLUME
        if not settings.curved:
            constants = constants._replace(bend=UNWANTED_BEND)
        super().__init__(grid, marks, raster, settings._replace(constants=constants))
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
    """Draw likely axes, and on either side of sure ones their glare."""
    for piece in pieces:
        tangent, is_sure = tangent_of(piece), piece.belief > _SURE
        reach = int(_GLARE * piece.width if is_sure and raster.dims == 2 else 0.5 + piece.width / 8)
        centre = np.float64(piece.x), np.float64(piece.y), np.float64(piece.z)
        across, value = square_to(tangent), glare(piece.height) if is_sure else ON
        half, depth = int(piece.extent / 1.4) * (piece.belief > _INKED), reach * (raster.dims - 2)
        for along in range(-half, half + (half > 0)):
            for aside in range(-reach, reach + 1):
                for deep in range(-depth, depth + 1):
                    place = moved(moved(centre, tangent, 0.8 * along), across, aside)
                    index = index_of(raster, moved(place, cross(tangent, across), deep))
                    if raster.cells[index] != MISSING:
                        raster.cells[index] = max(raster.cells[index], value)
