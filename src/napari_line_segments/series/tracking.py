"""Tracks through a series, and their corrections."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ..measure.solar import Limb, check_plane
from .result import Series

if TYPE_CHECKING:
    import pandas as pd


def track(
    series: Series,
    *,
    max_missed: int = 2,
    limb: Limb | None = None,
    to_world: ArrayLike | None = None,
) -> "Tracks":
    """Link the segments of a series by axis and footpoint. Those that filters hide are left out.

    Parameters
    ----------
    max_missed
        For how many frames in a row a track may go unseen.
    limb
        Makes the lower end the foot, and adds solar figures. If it has a scale, the summary is
        in kilometres.
    to_world
        As for `Detection.table`, in the series' `unit`. It changes the tables, not the links.
    """
    if not isinstance(series, Series):
        raise TypeError(f"track needs the result of detect_series, not {type(series).__name__}")
    if not isinstance(max_missed, int | np.integer) or max_missed < 0:
        raise ValueError(f"max_missed must be a whole number, 0 or more, not {max_missed!r}")
    if limb is not None:
        check_plane(len(series.spacing))
    for result in series:
        result.require_straight("tracking")
    affine = None if to_world is None else np.asarray(to_world, float)
    return Tracks(series, np.empty((0, 3), int), int(max_missed), limb, affine).updated(series)


@dataclass(frozen=True, eq=False)
class Tracks:
    """The segments of a series, each in one track. Every edit returns new `Tracks`.

    Attributes
    ----------
    series
        What was linked.
    links
        (n, 3): the frame, id and track of each segment, hidden ones too if they once showed.
    max_missed, limb, to_world
        As given to `track`.
    classes, notes
        The user's text, by track.
    next_track
        The number of the next new track. No number is used twice.
    """

    series: Series
    links: np.ndarray
    max_missed: int = 2
    limb: Limb | None = None
    to_world: np.ndarray | None = None
    classes: Mapping[int, str] = field(default_factory=dict)
    notes: Mapping[int, str] = field(default_factory=dict)
    next_track: int = 0

    def __repr__(self) -> str:
        return f"<Tracks: {len(np.unique(self.links[:, 2])):,} in {self.series!r}>"

    @property
    def detections(self) -> "pd.DataFrame":
        """`series.table()` of the segments that show, with `track`, and foot and tip in pixels."""
        return self._tables[0].copy()

    @property
    def summary(self) -> "pd.DataFrame":
        """One row a track, with each column's unit in `attrs["units"]`."""
        return self._tables[1].copy()

    @cached_property
    def _tables(self) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        from .track_tables import track_tables  # pandas is slow to import

        detections, summary = track_tables(self.series, self.links, self.limb, self.to_world)
        for name, texts in {"class": self.classes, "note": self.notes}.items():
            summary[name] = np.array([texts.get(k, "") for k in summary["track"]], object)
        return detections, summary

    def updated(self, series: Series) -> "Tracks":
        """For an edited or longer series. Links stay, and new segments join or start tracks."""
        from .matching import relink  # SciPy's graphs are slow to import

        links = relink(series, self.links, self.next_track, self.max_missed)
        next_track = max(self.next_track, int(links[:, 2].max(initial=-1)) + 1)
        return replace(self, series=series, links=links, next_track=next_track)

    def join(self, tracks: ArrayLike) -> "Tracks":
        """Make one track of several. It has the lowest of their numbers, and all their text."""
        rows, numbers = self._rows(tracks), np.unique(np.asarray(tracks)).tolist()
        if len(numbers) < 2:
            raise ValueError(f"joining takes two tracks or more, not {len(numbers)}")
        frames, counts = np.unique(self.links[rows, 0], return_counts=True)
        if (counts > 1).any():
            raise ValueError(
                f"two of these tracks are both in frame {frames[counts > 1][0]}: "
                "merge their segments there, or delete one"
            )
        class_, note = (
            "; ".join(dict.fromkeys(filter(None, map(texts.get, numbers))))
            for texts in (self.classes, self.notes)
        )
        return self._moved(rows, numbers[0]).annotate(numbers[0], class_=class_, note=note)

    def split(self, track: int, frame: int) -> "Tracks":
        """Make a new track, with the same text, of a track's part from `frame` on."""
        rows = self._rows(track)
        later = rows & (self.links[:, 0] >= frame)
        if not 0 < later.sum() < rows.sum():
            raise ValueError(f"track {track} can be split only after its first frame, to its last")
        return self._moved(later, self.next_track).annotate(
            self.next_track, class_=self.classes.get(track), note=self.notes.get(track)
        )

    def delete(self, tracks: ArrayLike) -> "Tracks":
        """Delete tracks, and their segments from the series."""
        from ..edit import delete  # slow to import

        frames, ids, _ = self.links[self._rows(tracks)].T
        edited = {k: delete(self.series[k], ids[frames == k]) for k in np.unique(frames).tolist()}
        return self.updated(self.series.replaced(edited))

    def annotate(
        self, tracks: ArrayLike, *, class_: str | None = None, note: str | None = None
    ) -> "Tracks":
        """Give tracks a class, a note or both. An empty string takes it away."""
        numbers = np.unique(self.links[self._rows(tracks), 2]).tolist()

        def with_text(texts: Mapping[int, str], text: str | None) -> Mapping[int, str]:
            if not isinstance(text, str | None):
                raise TypeError(f"a class or a note must be text, not {text!r}")
            return texts if text is None else {**texts, **dict.fromkeys(numbers, text)}

        return replace(
            self, classes=with_text(self.classes, class_), notes=with_text(self.notes, note)
        )

    def _rows(self, tracks: ArrayLike) -> np.ndarray:
        if len(unknown := np.setdiff1d(tracks, self.links[:, 2])):
            raise ValueError(f"there is no track {unknown[0]}")
        return np.isin(self.links[:, 2], tracks)

    def _moved(self, rows: np.ndarray, track: int) -> "Tracks":
        links = self.links.copy()
        links[rows, 2] = track
        return replace(self, links=links, next_track=max(self.next_track, track + 1))
