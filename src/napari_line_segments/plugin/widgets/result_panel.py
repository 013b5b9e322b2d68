"""A widget that works on one result at a time."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import napari
from magicgui.widgets import ComboBox
from napari.layers import Layer

from ...io.saved import SUFFIX
from ..layers.document import is_result, name_beside
from ..layers.pager import pager_of
from ..qt.dialogs import ask_where
from ..qt.panel import Panel
from ..saving import save_layer


class ResultPanel(Panel):
    """It follows the selected layer of segments, and leaves it alone once its dock is closed."""

    def __init__(self, viewer: napari.Viewer, label: str, tooltip: str) -> None:
        super().__init__(viewer)
        self.viewer = viewer
        self.lines: Layer | None = None
        self.attachments = ExitStack()  # what to undo on leaving that layer
        self._is_open = True
        self.layer = ComboBox(label=label, choices=self._choices, tooltip=tooltip)

    def start(self) -> None:
        """Take up the selected result. Call it once the controls are laid out."""
        layers = self.viewer.layers
        self.layer.changed.connect(self._follow)
        for event in (layers.events.inserted, layers.events.removed, layers.events.renamed):
            event.connect(self._on_layers_changed)
        layers.selection.events.active.connect(self._on_activated)
        self.attach(None)
        self._on_activated()
        self._follow()

    def suits(self, layer: Layer) -> bool:
        """Whether the widget can work on a layer."""
        return is_result(layer)

    def attach(self, lines: Layer | None) -> None:
        """Show a layer of segments, or that there is none."""
        raise NotImplementedError

    def commit_text(self) -> None:
        """Take up whatever is still being typed."""

    def listen(self, event: Any, callback: Callable[..., None]) -> None:
        """Hear an event until the layer is left."""
        event.connect(callback)
        self.attachments.callback(event.disconnect, callback)

    def chosen(self) -> Layer:
        """The layer of segments."""
        if self.lines is None:
            raise ValueError("there are no segments yet: detect some, or open or import them")
        return self.lines

    def save_result(self) -> str:
        """Save the result where the user says."""
        self.commit_text()
        kinds, lines = [f"Line segments (*{SUFFIX})"], self.chosen()
        name = name_beside(lines) + SUFFIX
        path, overwrite, _ = ask_where(self.native, "Save result", kinds, name)
        save_layer(lines, path, overwrite=overwrite)
        return f"Saved {'all frames to ' if pager_of(lines) else ''}{path.name}."

    def on_docked(self, is_docked: bool) -> None:
        self._is_open = is_docked
        self._follow()

    def let_go(self) -> None:
        self.attachments.close()

    def _choices(self, _: object) -> list[Layer]:
        return [layer for layer in reversed(self.viewer.layers) if self.suits(layer)]

    def _on_layers_changed(self) -> None:
        self.reset_choices()
        self._follow()  # the box is silent when its last choice goes

    def _on_activated(self) -> None:
        if (active := self.viewer.layers.selection.active) is not None and self.suits(active):
            self.layer.reset_choices()
            self.layer.value = active

    def _follow(self) -> None:
        if (lines := self.layer.value if self._is_open else None) is not self.lines:
            self.commit_text()
            self.attachments.close()
            self.lines = lines
            self.say("")
            self.attach(lines)
