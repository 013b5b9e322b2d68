"""A few pieces that speak for an image too large to read."""

import numpy as np

from ..foreground.masking import Area
from ..foreground.masks import varies
from ..progress import Progress, Steps
from ..scheduling import computed

_PIECES, _PIXELS = 5, 2**20  # in each piece


def sample_steps(area: Area) -> Steps[list[Area]]:
    """Those of a few scattered pieces that are not blank, or else the first that is not."""
    shape = np.array(area.pixels.shape)
    sides = np.minimum(shape, round(_PIXELS ** (1 / len(shape))))
    corners = np.argwhere(np.ones(-(-shape // sides))) * sides
    np.random.default_rng(0).shuffle(corners)
    found, read = [], 0
    for done, corner in enumerate(corners.clip(0, shape - sides)):
        yield Progress("Finding the foreground", done / len(corners))
        pixels, exclude, within = area.cut(tuple(map(slice, corner, corner + sides)))
        if (within := computed(within)) is None or within.any():
            piece, read = Area(computed(pixels), computed(exclude), within), read + 1
            found += [piece] if varies(piece.searched) else []
        if found and read >= _PIECES:
            break
    return found
