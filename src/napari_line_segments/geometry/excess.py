"""The evidence that a count is higher than chance would make it."""

import math

from ..kernels import inner


@inner
def excess(hits: int, tries: int, chance: float) -> float:
    """The binomial log-likelihood ratio of so many hits, or 0 if they are not too many."""
    if hits <= chance * tries:
        return 0.0
    misses = tries - hits
    evidence = hits * math.log(hits / (tries * chance))
    return evidence + misses * math.log(max(misses, 1) / (tries * (1 - chance)))
