"""The "Edit segments" widget."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, ComboBox, Container, LineEdit, PushButton
from napari.layers import Layer, Shapes
from qtpy.QtWidgets import QFileDialog

from ...edit import filter_segments
from ...edit.change import places_of
from ...io.saved import SUFFIX
from ..layers.document import is_result
from ..layers.reconciling import NO_SEGMENT
from ..qt.controls import group, status_label
from ..saving import save_as_typed
from .docking import open_as_tab, when_destroyed
from .edit_tools import MODES, Tools
from .filter_sliders import FilterSliders

HINTS = {
    "Select": "Click a segment, Shift-click more, or drag a box. Drag an end to move it.",
    "Add": "Click on a missed object, or drag a rough line over it.",
    "Split": "Click where a segment is to be cut.",
    None: "Choose a tool. Hold Space to pan while using one.",
}


class EditWidget(Container[Any]):
    """Buttons, keys and sliders for the `Tools` of the chosen layer."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self.tools: Tools | None = None
        self._attachments = ExitStack()
        self._typed_for = np.empty(0, int)  # the segments whose class and note are on show
        self._make_controls()
        super().__init__(labels=False)
        self._lay_out()
        self._connect()
        self._on_activated()
        self._on_layer_chosen()

    def _make_controls(self) -> None:
        self.layer = ComboBox(
            label="Segments", choices=self._results, tooltip="The result to edit."
        )
        self.tool_buttons = {
            name: self._button(name, partial(self._choose, name), f"{HINTS[name]} ({key})")
            for name, key in zip(MODES, ("D", "N", "or point at it and press K"), strict=True)
        }
        for button in self.tool_buttons.values():
            button.native.setCheckable(True)
        self.snap = CheckBox(
            value=True, text="Snap new lines to the data", tooltip="Untick to draw lines exactly."
        )
        self.merge = self._button("Merge", Tools.merge, "Make one of the selected segments (M).")
        self.delete = self._button("Delete", Tools.delete, "Delete the selected segments (Delete).")
        self.refit = self._button(
            "Refit", Tools.refit, "Detect again round your edits, which stay as they are (Shift-R)."
        )
        self.undo = self._button("Undo", Tools.undo, "Also undoes napari's own edits (Ctrl-Z).")
        self.redo = self._button("Redo", Tools.redo, "Ctrl-Shift-Z")
        self.class_ = LineEdit(
            label="Class", tooltip="Of the selected segments. C gives the last class to others."
        )
        self.note = LineEdit(label="Note", tooltip="On the selected segments.")
        self.filters = FilterSliders()
        self.show_all = self._button(
            "Show all", lambda tools: tools.document.apply(filter_segments), "Clear the filters."
        )
        self.save = self._button(
            "Save result…", self._save, "Save everything, to reopen with File > Open."
        )
        self.hint, self.summary, self.status = status_label(), status_label(), status_label()

    def _button(self, text: str, action: Callable[[Tools], None], tooltip: str) -> PushButton:
        button = PushButton(text=text, tooltip=tooltip)
        button.native.clicked.connect(lambda: action(self.tools) if self.tools else None)
        return button

    def _lay_out(self) -> None:
        def row(*buttons: PushButton) -> Container[Any]:
            return group(list(buttons), layout="horizontal", labels=False)

        edits = [row(self.merge, self.delete, self.refit), row(self.undo, self.redo)]
        texts, last = group([self.class_, self.note]), row(self.show_all, self.save)
        tools = [row(*self.tool_buttons.values()), self.hint, self.snap]
        self._body = group([*tools, *edits, texts, last], labels=False)
        layout = self._body.native.layout()
        layout.insertWidget(layout.count() - 1, self.filters)
        self.extend([group([self.layer]), self._body, self.summary, self.status])
        self.native.layout().addStretch()

    def _connect(self) -> None:
        self.layer.changed.connect(self._on_layer_chosen)
        self.snap.changed.connect(self._refresh)
        for keyword, field in {"class_": self.class_, "note": self.note}.items():
            field.native.editingFinished.connect(partial(self._on_typed, keyword, field))
        self.native_parent_changed.connect(self._on_parent_changed)
        open_as_tab(self)
        when_destroyed(self, self._attachments.close)
        layers = self._viewer.layers
        for event in (layers.events.inserted, layers.events.removed, layers.events.renamed):
            event.connect(self._on_layers_changed)
        layers.selection.events.active.connect(self._on_activated)

    def _results(self, _: object) -> list[Layer]:
        return [x for x in reversed(self._viewer.layers) if is_result(x)]

    def _on_layers_changed(self) -> None:
        self.reset_choices()
        if self.tools is not None and self.tools.lines not in self._viewer.layers:
            self._on_layer_chosen()  # the box is silent when its last choice goes

    def _on_activated(self) -> None:
        if (active := self._viewer.layers.selection.active) is not None and is_result(active):
            self.reset_choices()
            self.layer.value = active

    def _on_parent_changed(self, parent: object) -> None:
        """With its dock closed, napari's tools are as they were."""
        self._attach(None if parent is None else self.layer.value)

    def _on_layer_chosen(self) -> None:
        self._attach(self.layer.value)

    def _attach(self, lines: Layer | None) -> None:
        self._commit_text()
        self._attachments.close()
        self.tools = None
        if lines is not None:
            self.tools = Tools(self._viewer, lines, self._report)
            self._attachments.callback(self.tools.close)
            self._listen(self.tools.document.changed, self._refresh)
            self._listen(lines.events.mode, self._show_tool)
            if isinstance(lines, Shapes):
                self._listen(lines.selected_data.events.items_changed, self._show_text)
        self._refresh()

    def _listen(self, event: Any, callback: Callable[[], None]) -> None:
        event.connect(callback)
        self._attachments.callback(event.disconnect, callback)

    def _report(self, message: str) -> None:
        self.status.value = message

    def _choose(self, tool: str, tools: Tools) -> None:
        tools.choose(tool)
        self._show_tool()

    def _on_typed(self, keyword: str, field: LineEdit) -> None:
        if self.tools is not None and field.native.isModified():
            field.native.setModified(False)
            self.tools.annotate(self._typed_for, **{keyword: field.value.strip()})

    def _commit_text(self) -> None:
        """Text that is still being typed belongs to the segments that it was begun for."""
        self._on_typed("class_", self.class_)
        self._on_typed("note", self.note)

    def _refresh(self) -> None:
        self._body.enabled, self.status.value = self.tools is not None, ""
        self.filters.follow(self.tools.document if self.tools else None)
        self._show_tool()
        self._show_text()
        if self.tools is None:
            self.summary.value = "There are no segments yet. Detect some, or open a saved result."
            return
        document, self.tools.snaps = self.tools.document, self.snap.value
        result, others = document.result, (document.listing.ids == NO_SEGMENT).sum()
        self.undo.enabled, self.redo.enabled = bool(document.past), bool(document.future)
        counts = {origin: (result.origins == origin).sum() for origin in ("drawn", "edited")}
        counts["hidden by the filters"] = (~result.shown).sum()
        parts = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
        self.summary.value = f"Segments: {len(result.ids):,}" + (f" ({parts})." if parts else ".")
        if others:
            self.summary.value += f" Other shapes, saved but not measured: {others}."

    def _show_tool(self) -> None:
        tool = self.tools.tool if self.tools else None
        for name, button in self.tool_buttons.items():
            button.native.setChecked(name == tool)
        self.hint.value = HINTS[tool]
        if self.tools and not isinstance(self.tools.lines, Shapes):
            self.hint.value = "So many segments are drawn as vectors: only Split and filters work."

    def _show_text(self) -> None:
        if self.tools is not None and self.tools.document.is_paused:
            return
        self._commit_text()
        document = self.tools.document if self.tools else None
        self._typed_for = document.selected if document else np.empty(0, int)
        for field, name in [(self.class_, "classes"), (self.note, "notes")]:
            texts = set()
            if document is not None:
                texts = set(
                    getattr(document.result, name)[places_of(document.result, self._typed_for)]
                )
            field.enabled = bool(texts)
            field.native.setPlaceholderText(
                {0: "select a segment", 1: ""}.get(len(texts), "several")
            )
            field.native.setText(texts.pop() if len(texts) == 1 else "")

    def _save(self, tools: Tools) -> None:
        self._commit_text()
        name = tools.lines.name.removesuffix(" segments") + SUFFIX
        path, _ = QFileDialog.getSaveFileName(
            self.native, "Save result", name, f"Line segments (*{SUFFIX})"
        )
        if path:
            try:
                self._report(f"Saved {save_as_typed(tools.lines, path).name}.")
            except (OSError, TypeError, ValueError) as error:
                self._report(f"Not saved: {error}")
