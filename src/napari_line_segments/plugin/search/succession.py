"""What a new run on all frames takes over from the earlier ones."""

from dataclasses import replace

import numpy as np
from napari.components import ViewerModel

from ...edit import keep_edits
from ...result import Detection
from ..layers.document import documents
from ..layers.outputs import hand_edits, hide, is_same_scene
from ..layers.pager import Pager, pager_of
from ..layers.tracker import tracker_of
from .frames import Frames


class Succession:
    """Make it and use it on the GUI thread, but for `carried`, which can run on any."""

    def __init__(self, viewer: ViewerModel, source: Frames) -> None:
        self._viewer = viewer
        lines = (x.lines for x in documents() if x.source is source.layer)
        self._runs = [tracker_of(x) for x in lines if x in viewer.layers and pager_of(x)]
        alike = [x for x in self._runs if _is_of(x.pager, source)]
        # The last run may have been cancelled before it reached a frame that an earlier one has.
        self._frames = {k: x for run in alike for k, x in run.pager.series().frames.items()}
        self._last = last = alike[-1] if alike else None
        self._tracks = last.linking()() if last and last.is_corrected else None
        self._edits: dict[int, int] = {}  # how many were kept, in each frame that keeps its ids

    def carried(self, frame: int, fresh: Detection) -> Detection:
        """A new frame with what was done by hand in the old one."""
        if (old := self._frames.get(frame)) is None or old.is_curved or fresh.is_curved:
            return fresh
        count = hand_edits(old)
        if not ((count or self._tracks) and is_same_scene(old, fresh)):
            return fresh
        self._edits[frame] = count
        return keep_edits(old, fresh)

    def begin(self, pager: Pager) -> None:
        """An earlier run may have been long, or edited, so its layers stay, hidden."""
        for run in self._runs:
            hide([run.pager.document.lines, run.pager.document.points, run.layer])
        if self._last is not None:
            pager.times = self._last.pager.times

    def end(self, pager: Pager) -> list[str]:
        """Give the new run any tracks that were corrected by hand, and tell what was kept."""
        edits = {k: self._edits[k] for k in pager.pages if k in self._edits}
        count = sum(edits.values())
        notes = [f"Hand edits kept from the last run: {count}."] if count else []
        if self._tracks is None or not edits:
            return [*notes, "The widget 'Track segments' links them."]
        tracker, links = tracker_of(pager.document.lines), self._tracks.links
        kept = replace(self._tracks, links=links[np.isin(links[:, 0], list(edits))])
        tracker.is_corrected = True
        paths = tracker.resume(kept.updated(pager.series()), self._viewer)
        if paths is not None:
            self._viewer.add_layer(paths)
            self._viewer.layers.selection.active = pager.document.lines
        return [*notes, "The tracks keep your corrections."]


def _is_of(pager: Pager, source: Frames) -> bool:
    """Whether a series is of these frames, and not of another channel or axis."""
    own = pager.document.region.fixed | {source.axis: source.region.fixed[source.axis]}
    return (pager.axis, pager.shape, own) == (source.axis, source.shape, source.region.fixed)
