"""The "Edit segments" widget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import napari
import numpy as np
from magicgui.widgets import CheckBox, PushButton
from napari.layers import Layer, Shapes

from ...edit import filter_segments
from ...edit.change import places_of
from ..layers.pager import pager_of
from ..layers.reconciling import NO_SEGMENT
from ..qt.controls import column, group, row, status_label
from ..qt.text_fields import TextFields
from .edit_tools import MODES, Tools
from .filter_sliders import FilterSliders
from .result_panel import ResultPanel

HINTS = {
    "Select": "Click a segment, Shift-click more, or drag a box. Drag an end to move it.",
    "Add": "Click on a missed object, or drag a rough line over it.",
    "Split": "Click where a segment is to be cut.",
    None: "Choose a tool. Hold Space to pan while using one.",
}


class EditWidget(ResultPanel):
    """Buttons, keys and sliders for the `Tools` of the chosen layer."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer, "Segments", "The result to edit.")
        self.tools: Tools | None = None
        self._make_controls()
        self._tools = column(
            row(*self.tool_buttons.values()),
            self.hint,
            self.snap,
            row(self.merge, self.delete, self.refit),
            row(self.undo, self.redo),
            self.text.controls,
            self.filters,
            row(self.show_all, self.save),
        )
        self.lay_out([group([self.layer]), self.summary, self._tools])
        self.snap.changed.connect(self._refresh)
        self.start()

    def attach(self, lines: Layer | None) -> None:
        self.tools = None
        if lines is not None:
            self.tools = Tools(self.viewer, lines, self.say)
            self.attachments.callback(self.tools.close)
            self.listen(self.tools.document.changed, self._refresh)
            self.listen(lines.events.mode, self._show_tool)
            if isinstance(lines, Shapes):
                self.listen(lines.selected_data.events.items_changed, self._show_text)
        self._refresh()

    def commit_text(self) -> None:
        self.text.commit()

    def _make_controls(self) -> None:
        button = self._tool_button
        self.tool_buttons = {
            name: button(name, partial(self._choose, name), f"{HINTS[name]} ({key})")
            for name, key in zip(MODES, ("D", "N", "or point at it and press K"), strict=True)
        }
        for tool in self.tool_buttons.values():
            tool.native.setCheckable(True)
        self.snap = CheckBox(
            value=True, text="Snap new lines to the data", tooltip="Untick to draw lines exactly."
        )
        self.merge = button("Merge", Tools.merge, "Make one of the selected segments (M).")
        self.delete = button("Delete", Tools.delete, "Delete the selected segments (Delete).")
        self.refit = button(
            "Refit", Tools.refit, "Detect again round your edits, which stay as they are (Shift-R)."
        )
        self.undo = button("Undo", Tools.undo, "Also undoes napari's own edits (Ctrl-Z).")
        self.redo = button("Redo", Tools.redo, "Ctrl-Shift-Z")
        self.text = TextFields("segment", self._read_text, self._write_text)
        self.text.class_.tooltip = "Of the selected segments. C gives the last class to others."
        self.filters = FilterSliders()
        self.show_all = button(
            "Show all", lambda tools: tools.document.apply(filter_segments), "Clear the filters."
        )
        self.save = self.button(
            "Save result…", self.save_result, "To reopen with File > Open File(s)."
        )
        self.hint, self.summary = status_label(), status_label()

    def _tool_button(self, text: str, action: Callable[[Tools], None], tooltip: str) -> PushButton:
        return self.button(text, lambda: action(self.tools) if self.tools else None, tooltip)

    def _choose(self, tool: str, tools: Tools) -> None:
        tools.choose(tool)
        self._show_tool()

    def _read_text(self, ids: list[int], name: str) -> Any:
        result = self.tools and self.tools.document.result
        return getattr(result, name)[places_of(result, ids)] if result else ()

    def _write_text(self, ids: list[int], **text: str) -> None:
        if self.tools is not None:
            self.tools.annotate(np.array(ids, int), **text)

    def _refresh(self) -> None:
        self._tools.enabled = self.tools is not None
        self.say("")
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
        text = f"Frame {pager.frame}. " if (pager := pager_of(document.lines)) else ""
        text += f"Segments: {len(result.ids):,}" + (f" ({parts})." if parts else ".")
        self.summary.value = text + f" Other shapes, saved but not measured: {others}." * bool(
            others
        )

    def _show_tool(self) -> None:
        tool = self.tools.tool if self.tools else None
        for name, button in self.tool_buttons.items():
            button.native.setChecked(name == tool)
        self.hint.value = HINTS[tool]
        if self.tools and not isinstance(self.tools.lines, Shapes):
            self.hint.value = "So many segments are drawn as vectors: only Split and filters work."

    def _show_text(self) -> None:
        if self.tools is None:
            self.text.show([])
        elif not self.tools.document.is_paused:
            self.text.show(self.tools.document.selected.tolist())
