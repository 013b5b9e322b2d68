"""The rows of a layer of segments: which segment each is, and what the user has added to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Layer, Shapes
from napari.layers.base import ActionType

from ...edit.change import places_of
from ...result import Detection
from .painting import Palette, line_colours, line_widths
from .reconciling import NO_SEGMENT
from .region import Region


class Listing:
    """Only the rows that change are redrawn, so they are in no particular order."""

    def __init__(
        self, result: Detection, palette: Palette, aside: dict[int, dict[str, Any]] | None = None
    ) -> None:
        self.ids, self.palette = result.ids[result.shown], palette
        self._columns = list(result.table())
        # By id, the looks and the user's own features of the segments that have left the layer.
        self.aside: dict[int, dict[str, Any]] = aside or {}

    def describe(self, layer: Layer, rows: np.ndarray) -> list[dict[str, Any]]:
        """What some rows have that the result does not."""
        own = layer.features.iloc[rows].drop(columns=self._columns, errors="ignore")
        features = own.to_dict("records") or [{}] * len(rows)
        widths = np.broadcast_to(layer.edge_width, len(layer.data))[rows].tolist()
        return [
            {"features": values, "edge_color": colour, "edge_width": width}
            for values, colour, width in zip(
                features, layer.edge_color[rows].tolist(), widths, strict=True
            )
        ]

    def set_aside(self, layer: Layer, rows: np.ndarray) -> None:
        """Remember rows that are about to go, in case they come back."""
        rows = rows[self.ids[rows] != NO_SEGMENT]
        if len(rows):
            self.aside.update(zip(self.ids[rows].tolist(), self.describe(layer, rows), strict=True))

    def redraw(self, layer: Layer, region: Region, old: Detection, new: Detection) -> None:
        """Change the layer, which now shows `old`, to show `new`."""
        rows = np.flatnonzero(self.ids != NO_SEGMENT)
        places = pd.Index(new.ids).get_indexer(self.ids[rows])
        stays = np.append(new.shown, False)[places]
        was = old.segments[places_of(old, self.ids[rows[stays]])]
        stays[stays] = (new.segments[places[stays]] == was).all(axis=(1, 2))
        going, coming = rows[~stays], np.setdiff1d(np.flatnonzero(new.shown), places[stays])
        self.set_aside(layer, going)

        colours, widths, added = self.looks(new, coming)
        own = pd.concat([layer.features.drop(index=going), added])
        if isinstance(layer, Shapes):
            if not layer.visible:  # its shapes are still laid out for the view that it last had
                layer.set_view_slice()
            # Or napari would draw a thumbnail twice, and measure every layer four times.
            with layer.block_thumbnail_update(), layer.events.data.blocker() as blocked:
                if len(going):
                    layer.remove(going.tolist())
                with _sliced_flat(layer):
                    shapes, kinds = as_shapes(new, coming, region)
                    layer.add(shapes, shape_type=kinds, edge_color=colours, edge_width=widths)
        elif len(going) or len(coming):
            colours = np.concatenate(
                [np.delete(layer.edge_color[: len(self.ids)], going, axis=0), colours]
            )
            added = as_vectors(region.embed(new.segments[coming]))
            layer.data = np.concatenate([np.delete(layer.data, going, axis=0), added])
            layer.edge_color = colours if len(colours) else "white"
        self.ids = np.concatenate([np.delete(self.ids, going), new.ids[coming]])
        self.write(layer, region, new, own)
        if isinstance(layer, Shapes) and blocked.count:
            every = tuple(range(len(self.ids)))
            layer.events.data(
                value=layer.data,
                action=ActionType.CHANGED,
                data_indices=every,
                vertex_indices=((),),
            )

    def colour_new(self, layer: Shapes, result: Detection, rows: np.ndarray) -> None:
        """Give lines that were drawn with napari's tools the colour of their points."""
        if layer.edge_color_mode != "direct":
            return
        colours, places = layer.edge_color.copy(), places_of(result, self.ids[rows])
        colours[rows] = line_colours(result, self.palette.of(result, places))
        layer.edge_color = colours

    def write(self, layer: Layer, region: Region, result: Detection, own: pd.DataFrame) -> None:
        layer.features = self.features(region, result, own)
        if isinstance(layer, Shapes) and layer.edge_color_mode != "direct" and len(self.ids):
            layer.refresh_colors(update_color_mapping=False)  # the user colours by a feature

    def features(self, region: Region, result: Detection, own: pd.DataFrame) -> pd.DataFrame:
        """Measure every row again. `own` gives the user's columns, and other shapes' text."""
        own, others = own.reset_index(drop=True), self.ids == NO_SEGMENT
        table = result.table(region.to_world).set_index(result.ids).reindex(self.ids)
        table = table.reset_index(drop=True).assign(id=self.ids)
        if others.any():
            # A shape that has just been drawn has the features of the one that was selected.
            typed = own.reindex(columns=["id", "class", "note"])
            typed = typed.where(~typed["id"].isin(result.ids)).astype(object).fillna("")
            table.loc[others, ["class", "note"]] = typed.loc[others, ["class", "note"]]
            table.loc[others, "origin"] = "not a segment"
        return table.join(own.drop(columns=self._columns, errors="ignore").infer_objects())

    def looks(
        self, result: Detection, places: np.ndarray
    ) -> tuple[np.ndarray, list[float], pd.DataFrame]:
        """The edge colours, edge widths and user's features of segments that are to be drawn."""
        colours = line_colours(result, self.palette.of(result, places))
        widths, own = line_widths(result, places).tolist(), {}
        for k, id_ in enumerate(result.ids[places].tolist()):
            if look := self.aside.get(id_):
                colours[k], widths[k], own[k] = map(
                    look.get, ("edge_color", "edge_width", "features")
                )
        features = pd.DataFrame(list(own.values()), index=list(own), dtype=object)
        return colours, widths, features.reindex(range(len(places)))


def as_shapes(result: Detection, places: np.ndarray, region: Region) -> tuple[Any, Any]:
    """The data and shape types of some lines, as a Shapes layer takes them."""
    paths = result.flat_paths.take(places)
    paths = paths._replace(vertices=region.embed(paths.vertices))
    if not paths.is_curved:
        return paths.ends, "line"
    return paths.arrays(), np.where(paths.sizes > 2, "path", "line").tolist()


def as_vectors(ends: np.ndarray) -> np.ndarray:
    return np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1)


@contextmanager
def _sliced_flat(layer: Shapes) -> Iterator[None]:
    """In its 3-D view, napari 0.10 fails half way through adding a shape to a 2-D layer."""
    if layer.ndim >= layer._slice_input.ndisplay:
        yield
        return
    state, own = layer._slicing_state, layer._slice_input
    state._slice_input = replace(own, ndisplay=layer.ndim)
    try:
        with layer.events.set_data.blocker():
            yield
    finally:
        state._slice_input = own
    layer.refresh()
