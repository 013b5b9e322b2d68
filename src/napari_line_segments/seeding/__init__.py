"""First guesses at the segments, from masks and from point sets."""

import numpy as np

from ..inputs.data import Data
from ..mixture.sites import Sites
from ..progress import Steps
from .masks import seed_mask
from .points import seed_points


def seeds(
    data: Data, max_gap: float, false_alarms: float, seed: int
) -> Steps[tuple[Sites, np.ndarray]]:
    """The points with their clutter estimated, and a table of the segments laid on them."""
    if data.raster is None:
        rng = np.random.default_rng(seed)
        return seed_points(data.grid, data.resolution, max_gap, false_alarms, rng)
    return seed_mask(data.raster, data.grid, data.resolution, max_gap, false_alarms)
