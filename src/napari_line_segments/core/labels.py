"""Labels are places in a list of segments, with -1 for none."""

import numpy as np


def renumbering(kept: np.ndarray) -> np.ndarray:
    """Indexed by an old label, the new one once only some segments are `kept`. -1 stays -1."""
    return np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
