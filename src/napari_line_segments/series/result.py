"""What `detect_series` returns."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..result import Detection, shared_notices
from .stacks import Stack

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Series:
    """A `Detection` for each frame that was searched. A segment is named by its frame and id.

    Attributes
    ----------
    frames
        The results by frame number, in order. There is at least one.
    shape
        The input's, with time first.
    times
        Each frame's time in seconds, or None. It may be given in any form of `detect_series`.
    unit
        The name of the unit of the results' `spacing`; empty for pixels or if unknown.
    time_axis
        Where time was in the input.
    metadata
        Anything else to save with the series; it must suit JSON.
    """

    frames: Mapping[int, Detection]
    shape: tuple[int, ...]
    times: np.ndarray | None = None
    unit: str = ""
    time_axis: int = 0
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.frames or min(self.frames) < 0 or max(self.frames) >= self.shape[0]:
            raise ValueError(f"a series needs one or more frames, from 0 to {self.shape[0] - 1}")
        vars(self).update(
            frames={int(frame): self.frames[frame] for frame in sorted(self.frames)},
            shape=tuple(map(int, self.shape)),
            times=as_seconds(self.times, self.shape[0]),
        )

    def __getitem__(self, frame: int) -> Detection:
        if frame not in self.frames:
            raise IndexError(f"frame {frame!r} is not among those that were searched")
        return self.frames[frame]

    def __iter__(self) -> Iterator[Detection]:
        return iter(self.frames.values())

    def __repr__(self) -> str:
        count = sum(len(result.ids) for result in self.frames.values())
        return f"<Series of {count:,} segments in {len(self.frames):,} frames>"

    @property
    def spacing(self) -> np.ndarray:
        """The size of a pixel along each axis of a frame."""
        return next(iter(self.frames.values())).spacing

    @property
    def stride(self) -> int:
        """The step between the frames that were searched."""
        return max(int(np.gcd.reduce(np.diff(list(self.frames)))), 1)

    @property
    def notices(self) -> list[str]:
        """Those of the frames, once each; and if all are empty, why the first is."""
        if any(len(result.ids) for result in self):
            return shared_notices(result.notices for result in self)
        return list(next(iter(self)).notices)

    def stack_of(self, array: Any) -> Stack:
        """The frames of an array on the grid that was searched."""
        stack = Stack(array, self.time_axis)
        if stack.shape != self.shape:
            raise ValueError(f"with time first, the stack is {stack.shape} and not {self.shape}")
        return stack

    def replaced(self, frames: Mapping[int, Detection]) -> "Series":
        """With other results for some frames: `series.replaced({3: delete(series[3], [0])})`."""
        return replace(self, frames={**self.frames, **frames})

    def map(self, edit: Callable[..., Detection], *args: Any, **keywords: Any) -> "Series":
        """With one edit in every frame: `series.map(filter_segments, length=(20, None))`."""
        return self.replaced({k: edit(x, *args, **keywords) for k, x in self.frames.items()})

    def visible(self) -> "Series":
        """Without the segments that the filters hide."""
        return self.map(Detection.visible)

    def table(self, to_world: ArrayLike | None = None) -> "pd.DataFrame":
        """The frames' tables in one, after the columns `frame` and, if it is known, `time`."""
        return self.stacked({k: result.table(to_world) for k, result in self.frames.items()})

    def overview(self) -> "pd.DataFrame":
        """One row a frame: its counts, and for grey frames the threshold and the contrast."""
        import pandas as pd  # slow to import

        rows = [
            {
                "segments": int(result.shown.sum()),
                "points": len(result.points),
                "threshold": result.metadata.get("threshold", np.nan),
                "contrast": result.metadata.get("contrast", np.nan),
                "converged": result.converged,
            }
            for result in self.frames.values()
        ]
        return self._dated(pd.DataFrame(rows), np.array(list(self.frames)))

    def stacked(self, tables: Mapping[int, "pd.DataFrame"]) -> "pd.DataFrame":
        """Tables by frame as one table, with their units."""
        import pandas as pd  # slow to import

        parts = list(tables.values())
        table = pd.concat([x for x in parts if len(x)] or parts[:1], ignore_index=True)
        table.attrs = max(parts, key=len).attrs
        return self._dated(table, np.repeat(list(tables), [len(part) for part in parts]))

    def _dated(self, table: "pd.DataFrame", frames: np.ndarray) -> "pd.DataFrame":
        table.insert(0, "frame", frames)
        if self.times is not None:
            table.insert(1, "time", self.times[frames])
            table.attrs = table.attrs | {"units": table.attrs.get("units", {}) | {"time": "s"}}
        return table


def as_seconds(times: Any, count: int) -> np.ndarray | None:
    """Each frame's time from a cadence, from seconds, or from dates, which count from the first."""
    if times is None:
        return None
    if hasattr(times, "unit") and hasattr(times, "to_value"):  # an astropy quantity
        times = times.to_value("s")
    given = np.asarray(getattr(times, "datetime64", times))  # an astropy time
    if given.dtype.kind in "OSU":
        given = _parsed(given)
    if given.dtype.kind == "M" and given.ndim:
        given = given - given[:1]
    if given.dtype.kind == "m":
        given = given / np.timedelta64(1, "s")
    if given.dtype.kind not in "iuf" or given.shape not in ((), (count,)):
        raise ValueError(
            f"times must be the seconds between frames, or a time for each of {count} frames, "
            f"not {given.dtype} of shape {given.shape}"
        )
    seconds = np.asarray(given if given.ndim else given * np.arange(count), float)
    if not (np.isfinite(seconds).all() and (np.diff(seconds) > 0).all()):
        raise ValueError("times must be finite, and rise from each frame to the next")
    return seconds


def _parsed(given: np.ndarray) -> np.ndarray:
    """Python's numbers, durations and dates, and dates as text, in NumPy's own types."""
    import pandas as pd  # slow to import

    index = pd.Index((given.astype(str) if given.dtype.kind == "S" else given).ravel().tolist())
    if index.dtype.kind not in "iufm":
        try:
            index = pd.to_datetime(index, format="ISO8601", utc=True).tz_localize(None)
        except ValueError:
            raise ValueError("times must be numbers, or dates like 2020-01-31T12:00:00") from None
    return np.reshape(index.to_numpy(), given.shape)
