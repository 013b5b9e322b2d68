"""The Track widget's buttons and fields that correct the selected tracks."""

from collections.abc import Callable

from magicgui.widgets import PushButton

from ...series.tracking import Tracks
from ..layers.tracker import Tracker
from ..qt.controls import column, row
from ..qt.panel import Panel
from ..qt.text_fields import TextFields

_Action = Callable[[Tracker], str]  # it returns a sentence on what it did


class TrackEdits:
    """They report in `panel`."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._tracker: Tracker | None = None
        self.selected: list[int] = []
        self._previous: list[int] = []  # what was selected before, to be joined to it
        self.join = self._button("Join", self._join, "Select a track, then the one to join it to.")
        self.split = self._button("Split here", self._split, "Start a new track in this frame.")
        self.delete = self._button("Delete", self._delete, "With its segments in every frame.")
        self.undo = self._button("Undo", self._undo, "Take back the last change to the tracks.")
        self.text = TextFields("track", self._read_text, self._write_text)
        rows = row(self.join, self.split), row(self.delete, self.undo)
        self.controls = column(*rows, self.text.controls)

    def follow(self, tracker: Tracker | None) -> None:
        """Work on other tracks, of which none is selected."""
        self._tracker, self.selected, self._previous = tracker, [], []

    def select(self, numbers: list[int]) -> None:
        self.text.commit()
        self._previous, self.selected = self.selected if numbers else [], numbers

    def refresh(self) -> None:
        """Forget the tracks that have gone, and enable what applies to the rest."""
        tracks = self._tracker and self._tracker.tracks
        self.selected, self._previous = (
            [k for k in numbers if tracks and k in tracks.links[:, 2]]
            for numbers in (self.selected, self._previous)
        )
        joined = self._joined()
        self.join.text = "Join {} and {}".format(*joined) if len(joined) == 2 else "Join"
        self.split.enabled, self.join.enabled = len(self.selected) == 1, len(joined) > 1
        self.delete.enabled = bool(self.selected)
        self.undo.enabled = bool(self._tracker and self._tracker.past)
        self.text.show(self.selected)

    def _button(self, text: str, action: _Action, tooltip: str) -> PushButton:
        return self._panel.button(text, lambda: self._run(action), tooltip)

    def _run(self, action: _Action) -> str | None:
        return None if self._tracker is None else action(self._tracker)

    def _joined(self) -> list[int]:
        is_pair = len(self.selected) == len(self._previous) == 1
        return sorted({*self.selected, *(self._previous if is_pair else ())})

    def _join(self, tracker: Tracker) -> str:
        tracker.apply(Tracks.join, joined := self._joined())
        self.selected, self._previous = joined[:1], []
        return f"Joined {len(joined)} tracks into track {joined[0]}."

    def _split(self, tracker: Tracker) -> str:
        tracker.apply(Tracks.split, number := self.selected[0], frame := tracker.pager.frame)
        return f"Track {number} now ends before frame {frame}."

    def _delete(self, tracker: Tracker) -> str:
        tracker.apply(Tracks.delete, numbers := self.selected)
        return f"Deleted track {numbers[0]}." if len(numbers) == 1 else "Deleted the tracks."

    def _undo(self, tracker: Tracker) -> str:
        tracker.undo()
        return "Undone."

    def _read_text(self, numbers: list[int], name: str) -> list[str]:
        texts = getattr(self._tracker and self._tracker.tracks, name, {})
        return [texts.get(number, "") for number in numbers]

    def _write_text(self, numbers: list[int], **text: str) -> None:
        def annotate(tracker: Tracker) -> str:
            tracker.apply(Tracks.annotate, numbers, **text)
            return f"Set the {'class' if 'class_' in text else 'note'}."

        self._panel.report(lambda: self._run(annotate))
