"""Every measurement of every frame, in one table."""

from functools import partial
from itertools import repeat
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ..measure.solar import Limb
from ..measure.table import measure_segments
from ..scheduling import run_tasks
from .result import Series
from .tracking import Tracks


def measure_series(
    result: Series | Tracks,
    stack: Any = None,
    *,
    limb: Limb | None = None,
    to_world: ArrayLike | None = None,
) -> pd.DataFrame:
    """`measure_segments` of each frame, after `frame` and `time`, and for tracks `track`.

    `stack` has the shape and time axis of the one that was searched. Tracks lend their own `limb`
    and `to_world`.
    """
    if isinstance(result, Tracks):
        to_world = result.to_world if to_world is None else to_world
        table = measure_series(result.series, stack, limb=limb or result.limb, to_world=to_world)
        table.insert(0, "track", result.detections["track"])
        return table
    numbers = list(result.frames)
    images = repeat(None) if stack is None else result.stack_of(stack).frames(numbers)
    measure = partial(measure_segments, limb=limb, unit=result.unit, to_world=to_world)
    tables = run_tasks(measure, zip(result.frames.values(), images, strict=False))
    return result.stacked(dict(zip(numbers, tables, strict=True)))
