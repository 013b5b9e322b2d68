"""The Class and Note fields."""

from collections.abc import Callable, Iterable
from functools import partial

from magicgui.widgets import LineEdit

from .controls import group


class TextFields:
    """Text belongs to what was selected when it was begun, however the typing ends."""

    def __init__(
        self,
        what: str,
        read: Callable[[list[int], str], Iterable[str]],
        write: Callable[..., None],
    ) -> None:
        """`read(selected, "classes")` gives texts, and `write(selected, class_=text)` sets them."""
        self._what, self._read, self._write = what, read, write
        self._selected: list[int] = []
        self.class_ = LineEdit(label="Class", tooltip=f"Of the selected {what}s.")
        self.note = LineEdit(label="Note", tooltip=f"On the selected {what}s.")
        self.controls = group([self.class_, self.note])
        self._fields = {"class_": self.class_, "note": self.note}
        for keyword, field in self._fields.items():
            field.native.editingFinished.connect(partial(self._on_typed, keyword))

    def show(self, selected: list[int]) -> None:
        """Show the text that these have in common."""
        if selected != self._selected:
            self.commit()
        self._selected = selected
        for field, name in ((self.class_, "classes"), (self.note, "notes")):
            texts = set(self._read(selected, name)) if selected else set()
            hints = {0: f"select a {self._what}", 1: ""}
            field.native.setPlaceholderText(hints.get(len(texts), "several"))
            field.enabled = bool(texts)
            if not field.native.isModified():
                field.native.setText(texts.pop() if len(texts) == 1 else "")

    def commit(self) -> None:
        """Take up whatever is still being typed."""
        for keyword in self._fields:
            self._on_typed(keyword)

    def _on_typed(self, keyword: str) -> None:
        field = self._fields[keyword]
        if field.native.isModified():
            field.native.setModified(False)
            self._write(self._selected, **{keyword: field.value.strip()})
