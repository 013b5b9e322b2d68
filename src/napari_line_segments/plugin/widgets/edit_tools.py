"""What the Edit widget's buttons, keys and mouse tools do, with no Qt."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Shapes

from ... import edit
from ...edit.snapping import default_reach
from ..layers.document import Document, document_of
from ..layers.outputs import source_of
from ..layers.reading import finest, intensities
from ..layers.region import Region

P = ParamSpec("P")
MODES = {"Select": "direct", "Add": "add_line", "Split": "pan_zoom"}  # napari's, for each tool
_CLICK, _REACH = 4, 8  # screen pixels that a click may slip, and may miss by


def _reported(
    action: Callable[Concatenate["Tools", P], str],
) -> Callable[Concatenate["Tools", P], None]:
    """Tell the user what an action did, or why it did nothing."""

    @wraps(action)
    def run(tools: "Tools", /, *args: P.args, **keywords: P.kwargs) -> None:
        try:
            tools.report(action(tools, *args, **keywords))
        except ValueError as error:
            tools.report(f"Nothing changed: {error}.")

    return run


class Tools:
    """The tools for one layer of segments. Its keys and clicks work until `close`."""

    def __init__(self, viewer: ViewerModel, lines: Layer, report: Callable[[str], None]) -> None:
        self.viewer, self.lines, self.report = viewer, lines, report
        self.document = document_of(lines)
        self.snaps, self.is_splitting, self._last_class = True, False, ""
        self._was_selected = self.document.selected
        self._keys: dict[str, Callable[[], None]] = {
            "N": lambda: self.choose("Add"),
            "K": lambda: self.split(self.document.place(viewer.cursor.position)),
            "M": self.merge,
            "C": self.repeat_class,
            "Shift-R": self.refit,
            "Control-Z": self.undo,
            "Control-Shift-Z": self.redo,
        }
        for key, action in self._keys.items():
            lines.bind_key(key, lambda _, action=action: action(), overwrite=True)
        lines.mouse_drag_callbacks.insert(0, self._before_napari)
        lines.mouse_drag_callbacks.append(self._after_napari)
        lines.events.mode.connect(self._on_mode)

    def close(self) -> None:
        for key in self._keys:
            self.lines.bind_key(key, None)
        self.lines.mouse_drag_callbacks.remove(self._before_napari)
        self.lines.mouse_drag_callbacks.remove(self._after_napari)
        self.lines.events.mode.disconnect(self._on_mode)

    @property
    def tool(self) -> str | None:
        """The tool that napari's mode amounts to, if any."""
        splits = "Split" if self.is_splitting else None
        tools = {"select": "Select", "direct": "Select", "add_line": "Add", "pan_zoom": splits}
        return tools.get(self.lines.mode)

    def choose(self, tool: str) -> None:
        self.viewer.layers.selection.active = self.lines
        self.is_splitting = tool == "Split"
        if isinstance(self.lines, Shapes):
            self.lines.mode = MODES[tool]

    @_reported
    def add_at(self, place: np.ndarray) -> str:
        self.document.apply(edit.add_at, place, reach=self._reach(), image=self._image())
        return f"Added segment {self._select_last()}."

    @_reported
    def add_line(self, ends: np.ndarray) -> str:
        self.document.apply(edit.add_line, ends, reach=self._reach(), image=self._image())
        if np.allclose(self.document.result.segments[-1], ends):
            return f"Added segment {self._select_last()} as drawn: no free object lies under it."
        return f"Added segment {self._select_last()}, snapped to the data."

    @_reported
    def split(self, place: np.ndarray) -> str:
        id_ = edit.segment_at(self.document.result, place, reach=self._reach())
        self.document.apply(edit.split, place, id_)
        return f"Split segment {id_}; the shorter piece is segment {self.document.result.ids[-1]}."

    @_reported
    def merge(self) -> str:
        ids = self._selected()
        self.document.apply(edit.merge, ids)
        return f"Merged {len(ids)} segments into segment {ids.min()}."

    @_reported
    def delete(self) -> str:
        self.document.apply(edit.delete, ids := self._selected())
        return f"Deleted {_named(ids)}."

    @_reported
    def annotate(self, /, ids: np.ndarray, **text: str) -> str:
        self.document.apply(edit.annotate, ids, **text)
        self._last_class = text.get("class_", self._last_class)
        return f"Set the {'class' if 'class_' in text else 'note'} of {_named(ids)}."

    @_reported
    def repeat_class(self) -> str:
        if not self._last_class:
            raise ValueError("type a class first, and C will give it to other segments")
        self.document.apply(edit.annotate, ids := self._selected(), class_=self._last_class)
        return f"Gave {_named(ids)} the class {self._last_class}."

    @_reported
    def refit(self) -> str:
        before = document_of(self.lines).result
        self.document.apply(edit.refit)
        if (after := self.document.result) is before:
            raise ValueError("a refit needs points, and a drawn or edited segment to work round")
        new, lost = np.setdiff1d(after.ids, before.ids), np.setdiff1d(before.ids, after.ids)
        return f"Refitted round your edits: {len(new)} new, {len(lost)} dropped."

    @_reported
    def undo(self) -> str:
        return "Undone." if self.document.undo() else "There is nothing to undo."

    @_reported
    def redo(self) -> str:
        return "Redone." if self.document.redo() else "There is nothing to redo."

    def _selected(self) -> np.ndarray:
        if not len(ids := self.document.selected):
            raise ValueError("no segment is selected")
        return ids

    def _select_last(self) -> int:
        self.document.select(ids := self.document.result.ids[-1:])
        return int(ids[0])

    def _is_on_plane(self) -> bool:
        place = self.lines.world_to_data(self.viewer.dims.point)
        return all(round(place[axis]) == at for axis, at in self.document.region.fixed.items())

    def _reach(self) -> float:
        """More when zoomed out, where a click is less exact."""
        least = default_reach(self.document.result)
        return float(np.clip(_REACH / self.viewer.scene.camera.zoom, least, 4 * least))

    def _image(self) -> "_Plane | None":
        source, region = source_of(self.document, self.viewer), self.document.region
        if not isinstance(source, Image):
            return None
        if source.dtype == bool and len(self.document.result.points):  # which are its pixels
            return None
        return _Plane(source, region)

    def _on_mode(self, event: Any) -> None:
        self.is_splitting &= self.lines.mode == MODES["Split"]
        # napari has just put its own callback last.
        self.lines.mouse_drag_callbacks.remove(self._after_napari)
        self.lines.mouse_drag_callbacks.append(self._after_napari)

    def _before_napari(self, lines: Layer, event: Any) -> None:
        self._was_selected = self.document.selected

    def _after_napari(self, lines: Layer, event: Any) -> Iterator[None]:
        """napari draws the rough line, and the segment that it snaps to takes its place."""
        tool, start, pixel = self.tool, self.document.place(event.position), np.array(event.pos)
        if self.viewer.dims.ndisplay == 3 or not self._is_on_plane():
            return
        is_rough = tool == "Add" and self.snaps
        with ExitStack() as stack:
            if is_rough:
                stack.enter_context(self.document.paused())
            yield
            while event.type == "mouse_move":
                yield
            if is_rough:
                lines.remove(list(range(len(self.document.listing.ids), len(lines.data))))
        clicked = is_click(pixel, event)
        if is_rough and clicked:
            self.add_at(start)
        elif is_rough:
            self.add_line(np.array([start, self.document.place(event.position)]))
        elif tool == "Split" and clicked:
            self.split(start)
        elif (
            tool == "Select" and clicked and lines.get_value(event.position, world=True)[0] is None
        ):
            self._pick(event.position, "Shift" in event.modifiers)

    def _pick(self, position: Any, toggles: bool) -> None:
        """napari selects only on a line's thin core; a click anywhere on its object will do."""
        near = segment_near(self.viewer, self.document, position)
        self.document.select(np.setxor1d(self._was_selected, near) if toggles else near)


def is_click(pressed_at: np.ndarray, release: Any) -> bool:
    """Whether the mouse has hardly moved."""
    return bool(np.linalg.norm(release.pos - pressed_at) < _CLICK)


def segment_near(viewer: ViewerModel, document: Document, position: Any) -> np.ndarray:
    """The id of the segment at a position on the canvas, as an array of one or none."""
    reach = _REACH / viewer.scene.camera.zoom
    id_ = edit.segment_at(document.result, document.place(position), reach=reach)
    return np.array([] if id_ is None else [id_], int)


class _Plane:
    """The searched part of an Image layer, of which only the crops asked for are read."""

    def __init__(self, layer: Image, region: Region) -> None:
        self._layer, self._data, self._region = layer, finest(layer), region
        self.shape = tuple(self._data.shape[axis] for axis in region.axes)

    def __getitem__(self, box: tuple[slice, ...]) -> Any:
        key = self._region.fixed | dict(zip(self._region.axes, box, strict=True))
        crop = np.asanyarray(self._data[tuple(key[axis] for axis in sorted(key))])
        return intensities(self._layer, crop)


def _named(ids: np.ndarray) -> str:
    return f"segment {ids[0]}" if len(ids) == 1 else f"{len(ids):,} segments"
