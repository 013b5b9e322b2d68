"""A layer that shows the foreground, and follows the settings as they change."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Labels, Layer
from napari.utils.colormaps import DirectLabelColormap

from ...foreground.masks import split_missing
from ...progress import Steps
from ...searching import mask_steps
from ..qt.runner import Runner, error_text
from ..search.source import Source, foreground_notes

NAME = "foreground preview"
FOREGROUND, IGNORED = 1, 2
_COLOURS = {None: (0, 0, 0, 0), FOREGROUND: (1, 0.2, 0.6, 1), IGNORED: (0, 0.1, 0.45, 1)}
_EVENTS = ("data", "paint", "scale", "translate", "rotate", "affine")


class Preview:
    """`make_source` gives the current settings, or None while no preview is wanted."""

    def __init__(
        self,
        viewer: ViewerModel,
        make_source: Callable[[], Source | None],
        say: Callable[[str], None],
    ) -> None:
        self._viewer, self._make_source, self._say = viewer, make_source, say
        self.layer: Labels | None = None
        self._placed_on: tuple[Any, ...] = ()
        self._watched: list[Any] = []
        self._runner = Runner(say)
        viewer.dims.events.point.connect(self._on_moved)
        viewer.dims.events.order.connect(self._on_moved)

    @property
    def is_busy(self) -> bool:
        """Whether the layer is about to change."""
        return self._runner.is_busy

    def schedule(self) -> None:
        """Bring the layer up to date, once changes pause."""
        self._runner.soon(self._update)

    def watch(self, layers: Iterable[Layer | None]) -> None:
        """Follow edits to these layers, and no others."""
        for emitter in self._watched:
            emitter.disconnect(self._on_edited)
        events = [layer.events for layer in layers if layer is not None]
        self._watched = [group[name] for group in events for name in _EVENTS if name in group]
        for emitter in self._watched:
            emitter.connect(self._on_edited)

    def abandon(self) -> None:
        """Stop all work, and touch no control."""
        self._runner.abandon()
        self.watch([])
        self._placed_on = ()

    def remove(self) -> None:
        """Take the layer away."""
        layer, self.layer, self._placed_on = self.layer, None, ()
        if layer in self._viewer.layers:
            self._viewer.layers.remove(layer)

    def _on_edited(self, _: object) -> None:
        self.schedule()

    def _on_moved(self, _: object) -> None:
        if self._watched and self._viewer.dims.ndim > 2:
            self.schedule()

    def _update(self) -> None:
        try:
            source = self._make_source()
        except (TypeError, ValueError) as error:
            source = None
            self._say(error_text(error))
        if source is None:
            self.remove()
            return
        self._say("Finding the foreground…")
        if self.layer is not None:
            self.layer.visible = False  # or it would pass for the new plane's, or outlive an error
        self._runner.start(_steps(source), lambda done: self._show(source, *done))

    def _show(self, source: Source, labels: np.ndarray, text: str) -> None:
        layers, region = self._viewer.layers, source.region
        if source.layer not in layers:
            return
        shape = source.data.shape[: region.ndim]
        data = np.broadcast_to(np.expand_dims(labels, tuple(region.fixed)), shape)
        placed_on = (source.layer.unique_id, shape, repr(region.placement))
        if self.layer is None or placed_on != self._placed_on:
            self.remove()
            selected = list(layers.selection)
            colours = DirectLabelColormap(color_dict=_COLOURS)
            self.layer = Labels(data, name=NAME, colormap=colours, opacity=0.55, **region.placement)
            layers.insert(layers.index(source.layer) + 1, self.layer)
            layers.selection = selected  # the user may be drawing
        else:
            self.layer.data = data
        self.layer.visible, self.layer.editable, self._placed_on = True, False, placed_on
        self._say(text)


def _steps(source: Source) -> Steps[tuple[np.ndarray, str]]:
    found, facts = yield from mask_steps(source.read(), source.wanted)
    mask, ignored = split_missing(found)
    labels = mask.astype(np.uint8)
    legend = f"Pink is the foreground, {np.count_nonzero(mask) / max(mask.size, 1):.1%} of pixels."
    if ignored is not None:
        labels[ignored] = IGNORED
        legend += " Blue is not searched."
    return labels, "\n".join([*foreground_notes(facts), legend])
