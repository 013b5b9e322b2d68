"""A result and the layers that show it, kept in step both ways, with undo."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np
from napari.layers import Layer, Points, Shapes
from napari.utils.events import EventEmitter

from ...edit.members import amended
from ...edit.scaling import respaced
from ...result import Detection
from .listing import Listing
from .painting import Palette, refill, repaint
from .reconciling import NO_SEGMENT, reconciled
from .region import Region

UNDO_DEPTH = 200
_TRANSFORMS = ("scale", "translate", "rotate", "shear", "affine", "units")
_documents: WeakKeyDictionary[Layer, "Document"] = WeakKeyDictionary()


class Document:
    """It lives as long as its layer of segments, and keeps no layer alive."""

    def __init__(self, lines: Layer, points: Points | None, listing: Listing) -> None:
        self._lines, self._points = ref(lines), _weakly(points)
        self._source = _weakly(None)
        self.result: Detection = lines.metadata["detection"]
        self.listing = listing
        self.changed = EventEmitter(self, "changed")
        self.past: deque[Detection] = deque(maxlen=UNDO_DEPTH)
        self.future: list[Detection] = []
        self.is_paused = False
        _documents[lines] = self
        lines.events.data.connect(self._on_data)
        lines.events.features.connect(self.sync)  # pasting has no other event
        for name in _TRANSFORMS:
            getattr(lines.events, name).connect(self._on_transformed)
        lines.events.editable.connect(self._lock_curves)  # as on a return from the 3-D view
        self._lock_curves()

    @property
    def lines(self) -> Layer:
        return self._lines()

    @property
    def points(self) -> Points | None:
        return self._points()

    @property
    def source(self) -> Layer | None:
        return self._source()

    @source.setter
    def source(self, layer: Layer | None) -> None:
        self._source = _weakly(layer)

    @property
    def region(self) -> Region:
        region: Region = self.lines.metadata["region"]
        return region

    @property
    def selected(self) -> np.ndarray:
        """The ids of the selected segments."""
        rows = np.array(sorted(getattr(self.lines, "selected_data", ())), int)
        ids = self.listing.ids[rows[rows < len(self.listing.ids)]]  # one may be half drawn
        return np.asarray(ids[ids != NO_SEGMENT])

    def place(self, position: Any) -> np.ndarray:
        """A position on the canvas in the result's array coordinates."""
        return np.asarray(np.asarray(self.lines.world_to_data(position))[self.region.axes])

    def select(self, ids: np.ndarray) -> None:
        if isinstance(self.lines, Shapes):
            self.lines.selected_data = np.flatnonzero(np.isin(self.listing.ids, ids)).tolist()

    def apply(self, edit: Callable[..., Detection], *args: Any, **keywords: Any) -> None:
        """Show `edit(result, *args, **keywords)`, as one step that can be undone."""
        self._settle()
        self._show(self._recorded(edit(self.result, *args, **keywords)))

    def load(self, result: Detection, region: Region, listing: Listing) -> None:
        """Put another result in the same layers, which costs napari far less than new ones.

        Shapes that are no segments stay. The history and the `changed` event are the caller's.
        """
        lines, is_other = self.lines, self.listing.ids == NO_SEGMENT
        lines.metadata.update(region=region, detection=result)
        self.result, self.listing, listing.ids = result, listing, self.listing.ids[is_other]
        with self.paused():
            if (points := self.points) is not None:
                with _at_once(points):
                    refill(points, result, region, listing.palette)
            with _at_once(lines):
                lines.remove(np.flatnonzero(~is_other).tolist())
                listing.redraw(lines, region, result, result)
        self._lock_curves()

    def undo(self) -> bool:
        """Take back the last step, and tell whether there was one."""
        return self._travel(self.past, self.future)

    def redo(self) -> bool:
        return self._travel(self.future, self.past)

    def sync(self) -> None:
        """Take up what was done to the layer itself. Some of that comes with no event."""
        if self.is_paused or self.result.is_curved:
            return
        lines, listing, before = self.lines, self.listing, self.listing.ids
        result, listing.ids = reconciled(self.result, lines, self.region, before)
        is_whole = "id" in lines.features and np.array_equal(lines.features["id"], before)
        if result is self.result and is_whole and np.array_equal(listing.ids, before):
            return
        with self.paused():
            if len(drawn := np.flatnonzero(listing.ids >= self.result.next_id)):
                listing.colour_new(lines, result, drawn)
            listing.write(lines, self.region, result, lines.features)
        self._adopt(self._recorded(result))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Changes to the layer meanwhile are not taken for the user's edits."""
        was_paused, self.is_paused = self.is_paused, True
        try:
            yield
        finally:
            self.is_paused = was_paused

    def _lock_curves(self) -> None:
        """napari's tools are off, since the result could not follow them."""
        if self.result.is_curved:
            self.lines.editable = False

    def _recorded(self, result: Detection) -> Detection:
        if result is not self.result:
            self.past.append(self.result)
            self.future.clear()
        return result

    def _travel(self, origin: Any, destination: Any) -> bool:
        self._settle()
        if not origin:
            return False
        destination.append(self.result)
        result = respaced(origin.pop(), self.result.spacing)
        self._show(amended(result, next_id=self.result.next_id))
        return True

    def _settle(self) -> None:
        if self.is_paused:
            raise ValueError("a line is still being drawn")
        self.sync()

    def _show(self, result: Detection) -> None:
        selected = self.selected
        with self.paused():
            self.listing.redraw(self.lines, self.region, self.result, result)
            if not np.array_equal(self.selected, selected):
                self.select(selected)
        self._adopt(result)

    def _adopt(self, result: Detection) -> None:
        old, self.result = self.result, result
        self.lines.metadata["detection"] = result
        if (points := self.points) is not None:
            points.metadata["detection"] = result
            repaint(points, old, result, self.listing.palette)
        self.changed()

    def _on_data(self, event: Any) -> None:
        action = str(getattr(event, "action", "changed"))
        if action in ("added", "changed", "removed"):
            self.sync()
        elif action == "removing" and not self.is_paused:
            self.sync()
            self.listing.set_aside(self.lines, np.array(event.data_indices, int))

    def _on_transformed(self) -> None:
        self.sync()
        self.lines.metadata["region"] = self.region.on(self.lines)
        result = respaced(self.result, self.region.spacing)
        with self.paused():
            self.listing.write(self.lines, self.region, result, self.lines.features)
        self._adopt(result)


def is_result(layer: Layer) -> bool:
    """Whether this is a layer of our segments, be it detected, reopened or duplicated."""
    return isinstance(layer.metadata.get("region"), Region) and "detection" in layer.metadata


def document_of(lines: Layer) -> Document:
    """The document of a layer of segments, up to date with it."""
    if not is_result(lines):
        raise ValueError(f"the layer {lines.name!r} does not hold detected segments")
    if lines not in _documents:  # a duplicate
        Document(lines, None, Listing(lines.metadata["detection"], Palette({})))._on_transformed()
    _documents[lines].sync()
    return _documents[lines]


def name_beside(lines: Layer, role: str = "") -> str:
    """The name of a companion: for the tracks of "a segments [1]", "a tracks [1]"."""
    stem, number = re.split(r"(?: segments)?((?: \[\d+\])?)$", lines.name, maxsplit=1)[:2]
    return f"{stem} {role}".strip() + number


def documents() -> list[Document]:
    """Those whose layers are alive, oldest first."""
    return list(_documents.values())


@contextmanager
def _at_once(layer: Layer) -> Iterator[None]:
    """Or napari would redraw the layer, and measure every other, at each change to it."""
    with layer.events.data.blocker(), layer.events.set_data.blocker():
        yield
    layer.events.set_data()


def _weakly(layer: Layer | None) -> Callable[[], Layer | None]:
    return (lambda: None) if layer is None else ref(layer)
