"""A `Detection` becomes two layers."""

from typing import Any

import numpy as np
from napari.layers import Layer, Points, Shapes, Vectors

from ...result import Detection
from .document import Document
from .listing import Listing, as_shapes, as_vectors
from .painting import Palette, drawn_rows, point_fields, quicken
from .region import Region

# Past this, napari takes seconds to add a layer.
MAX_SHAPES = 10_000
TYPICALITY = (
    "The points show typicality, which is not a posterior: "
    "a point's values for its segments need not add up to 1."
)


def plain_region(spacing: np.ndarray) -> Region:
    """The place of a result that came from no layer."""
    to_world = np.diag([*spacing, 1.0])
    return Region(list(range(len(spacing))), {}, {"scale": spacing.copy()}, to_world, "px")


def build_layers(
    result: Detection,
    region: Region | None = None,
    indices: np.ndarray | None = None,
    *,
    colours: dict[int, np.ndarray] | None = None,
    looks: dict[int, dict[str, Any]] | None = None,
) -> tuple[Layer, Points, list[str]]:
    """The segments, the points, and notes on what they show. The two follow any edit.

    With no `region`, the layers are scaled by the result's spacing. `indices` are the points'
    rows in a source Points layer; None means that they are pixels. `colours` and `looks` are
    those of a saved result, by id.
    """
    region = region or plain_region(result.spacing)
    count, notes = len(result.points), []
    if result.membership_kind == "typicality":
        notes.append(TYPICALITY)
    if len(drawn := drawn_rows(result)) < count:
        notes.append(f"{len(drawn):,} of {count:,} points are drawn; the fit used them all.")
    if result.is_curved:
        notes.append("Curves cannot be edited, measured or saved yet.")
    elif len(result.segments) > MAX_SHAPES:
        notes.append(
            f"Over {MAX_SHAPES:,} segments are drawn as vectors, which cannot be selected."
        )

    listing = Listing(result, Palette(colours) if colours else Palette.unlike(result), looks)
    if indices is None:
        # napari sizes points by the last axis's scale alone. The overlap closes seams.
        size = 1.1 * region.spacing[-2:].max() / abs(region.placement["scale"][-1])
        points = _points(result, region, listing.palette, drawn, None, symbol="square", size=size)
    else:  # Every point keeps its row, so that it joins back to the source.
        shown = np.isin(np.arange(count), drawn)
        points = _points(result, region, listing.palette, np.arange(count), indices, shown=shown)
    quicken(points)
    lines = _lines(result, region, listing)
    Document(lines, points, listing)
    return lines, points, notes


def _points(
    result: Detection,
    region: Region,
    palette: Palette,
    rows: np.ndarray,
    source_rows: np.ndarray | None,
    **style: Any,
) -> Points:
    blend, features, metadata = point_fields(result, palette, rows, source_rows)
    return Points(
        region.embed(result.points[rows]),
        ndim=region.ndim,
        features=features,
        face_color=blend if len(rows) else "grey",
        border_width=0,
        antialiasing=0,
        canvas_size_limits=(1, 10_000),
        blending="translucent_no_depth",
        metadata=metadata,
        **style,
        **region.placement,
    )


def _lines(result: Detection, region: Region, listing: Listing) -> Layer:
    places = np.flatnonzero(result.shown)
    colours, widths, own = listing.looks(result, places)
    shared = {
        "ndim": region.ndim,
        "features": listing.features(region, result, own),
        "edge_color": colours if len(places) else "white",
        "opacity": 1,
        "blending": "translucent_no_depth",
        "metadata": {"detection": result, "region": region},
        **region.placement,
    }
    if len(result.segments) > MAX_SHAPES and not result.is_curved:
        vectors, width = as_vectors(region.embed(result.segments[places])), np.median(widths or 1)
        return Vectors(vectors, vector_style="line", edge_width=width, **shared)
    shapes, kinds = as_shapes(result, places, region)
    return Shapes(shapes, shape_type=kinds, edge_width=widths or 1, **shared)
