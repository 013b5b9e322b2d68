"""The Track widget's buttons and fields that correct the selected tracks."""

from collections.abc import Callable
from functools import partial

from magicgui.widgets import LineEdit, PushButton

from ...series.tracking import Tracks
from ..layers.tracker import Tracker
from ..qt.controls import group

Action = Callable[[Tracker], str]  # it returns a sentence on what it did


class TrackEdits:
    """`run` carries out an action on the current tracker, and reports it."""

    def __init__(self, run: Callable[[Action], None]) -> None:
        self._run = run
        self.selected: list[int] = []
        self._previous: list[int] = []  # what was selected before, to be joined to it
        self.join = self.button("Join", self._join, "Select a track, then the one to join it to.")
        self.split = self.button("Split here", self._split, "Start a new track in this frame.")
        self.delete = self.button("Delete", self._delete, "With its segments in every frame.")
        self.undo = self.button("Undo", self._undo, "Take back the last change to the tracks.")
        self.class_ = LineEdit(label="Class", tooltip="Of the selected tracks.")
        self.note = LineEdit(label="Note", tooltip="On the selected tracks.")
        self._fields = {"class_": self.class_, "note": self.note}
        for keyword, field in self._fields.items():
            field.native.editingFinished.connect(partial(self._on_typed, keyword))
        pairs = [self.join, self.split], [self.delete, self.undo]
        rows = [group(pair, layout="horizontal", labels=False) for pair in pairs]
        self.controls = group([*rows, group(self._fields.values())], labels=False)

    def button(self, text: str, action: Action, tooltip: str) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip)
        button.native.clicked.connect(lambda: self._run(action))
        return button

    def select(self, numbers: list[int]) -> None:
        self.commit_text()
        self._previous, self.selected = self.selected if numbers else [], numbers

    def commit_text(self) -> None:
        """Text that is still being typed belongs to the tracks that it was begun for."""
        for keyword in self._fields:
            self._on_typed(keyword)

    def refresh(self, tracker: Tracker | None) -> None:
        """Forget the tracks that have gone, and enable what applies to the rest."""
        tracks = None if tracker is None else tracker.tracks
        self.selected, self._previous = (
            [k for k in numbers if tracks and k in tracks.links[:, 2]]
            for numbers in (self.selected, self._previous)
        )
        joined = self._joined()
        self.join.text = "Join {} and {}".format(*joined) if len(joined) == 2 else "Join"
        self.split.enabled, self.join.enabled = len(self.selected) == 1, len(joined) > 1
        self.delete.enabled = self.class_.enabled = self.note.enabled = bool(self.selected)
        self.undo.enabled = bool(tracker and tracker.past)
        for field, name in ((self.class_, "classes"), (self.note, "notes")):
            texts = {getattr(tracks, name).get(k, "") for k in self.selected}
            if not field.native.isModified():
                field.native.setText(texts.pop() if len(texts) == 1 else "")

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

    def _on_typed(self, keyword: str) -> None:
        field = self._fields[keyword]

        def annotate(tracker: Tracker) -> str:
            tracker.apply(Tracks.annotate, self.selected, **{keyword: field.value.strip()})
            return f"Set the {keyword.rstrip('_')}."

        if field.native.isModified():
            field.native.setModified(False)
            self._run(annotate)
