"""A `Detection` becomes two layers."""

from typing import Any

import numpy as np
from napari.layers import Layer, Points, Shapes, Vectors
from napari.utils.colormaps import ensure_colormap
from scipy import sparse

from ..colours import point_colours, segment_colours
from ..result import Detection
from .region import Region

# Past these, napari takes seconds to add a layer or to draw a frame.
MAX_SHAPES = 10_000
MAX_POINTS = 200_000
TYPICALITY = (
    "The points show typicality, which is not a posterior: "
    "a point's values for its segments need not add up to 1."
)


def plain_region(spacing: np.ndarray) -> Region:
    """The place of a result that came from no layer."""
    to_world = np.diag([*spacing, 1.0])
    return Region(list(range(len(spacing))), {}, {"scale": spacing.copy()}, to_world, "px")


def build_layers(
    result: Detection, region: Region | None = None, indices: np.ndarray | None = None
) -> tuple[Layer, Points, list[str]]:
    """The segments, the points, and notes on what was done to keep them quick to draw.

    `indices` are the points' rows in a source Points layer; None means that they are pixels.
    With no `region`, the layers are scaled by the result's spacing.
    """
    region = region or plain_region(result.spacing)
    count, notes = len(result.points), []
    if result.membership_kind == "typicality":
        notes.append(TYPICALITY)
    drawn = np.arange(count)
    if count > MAX_POINTS:
        drawn = np.sort(np.random.default_rng(0).choice(count, MAX_POINTS, replace=False))
        notes.append(f"{MAX_POINTS:,} of {count:,} points are drawn; the fit used them all.")
    if len(result.segments) > MAX_SHAPES:
        notes.append(f"Over {MAX_SHAPES:,} segments are drawn as vectors, which cannot be edited.")

    colours = segment_colours(result, drawn)
    if indices is None:
        # napari sizes points by the last axis's scale alone. The overlap closes seams.
        size = 1.1 * region.spacing[-2:].max() / abs(region.placement["scale"][-1])
        points = _points(result, region, colours, drawn, drawn, symbol="square", size=size)
        widths = np.maximum(0.3 * result.widths / region.spacing.min(), 0.5)
    else:  # Every point keeps its row, so that it joins back to the source.
        shown = np.isin(np.arange(count), drawn)
        points = _points(result, region, colours, np.arange(count), indices, shown=shown)
        widths = np.full(len(colours), np.ptp(result.points, axis=0).max() / 400 if count else 0)
    return _lines(result, region, colours, widths), points, notes


def face_colours(layer: Points, certainty: bool) -> np.ndarray:
    """RGBA for a layer of our points: by certainty, or else blended from their segments."""
    if certainty:
        return np.asarray(ensure_colormap("viridis").map(layer.features["certainty"].to_numpy()))
    indices, colours = layer.metadata["posterior_colours"]
    rows = np.searchsorted(indices, layer.features["index"].to_numpy())
    return np.asarray(colours.take(rows, axis=0, mode="clip"))


def _points(
    result: Detection,
    region: Region,
    colours: np.ndarray,
    rows: np.ndarray,
    indices: np.ndarray,
    **style: Any,
) -> Points:
    memberships = sparse.csr_array(result.memberships)[rows]
    certainty = memberships.max(axis=1).toarray() if memberships.nnz else np.zeros(len(rows))
    blend = _opaque(point_colours(memberships, colours))
    return Points(
        region.embed(result.points[rows]),
        ndim=region.ndim,
        features={
            "index": indices,
            "segment": np.append(result.ids, -1)[result.labels[rows]],
            "certainty": certainty.ravel(),
        },
        face_color=blend if len(rows) else "grey",
        border_width=0,
        antialiasing=0,
        canvas_size_limits=(1, 10_000),
        blending="translucent_no_depth",
        metadata={"detection": result, "posterior_colours": (indices, blend)},
        **style,
        **region.placement,
    )


def _lines(result: Detection, region: Region, colours: np.ndarray, widths: np.ndarray) -> Layer:
    """Pale cores, which show on their own points and leave those points' colour in sight."""
    ends = region.embed(result.segments)
    shared = {
        "ndim": region.ndim,
        "features": result.table(region.to_world),
        "edge_color": _opaque(0.6 + 0.4 * colours) if len(ends) else "white",
        "opacity": 1,
        "blending": "translucent_no_depth",
        "metadata": {"detection": result, "region": region},
        **region.placement,
    }
    if len(ends) > MAX_SHAPES:
        vectors = np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1)
        return Vectors(vectors, vector_style="line", edge_width=np.median(widths), **shared)
    return Shapes(ends, shape_type="line", edge_width=widths.tolist() or 1, **shared)


def _opaque(colours: np.ndarray) -> np.ndarray:
    return np.column_stack([colours, np.ones(len(colours))]).astype(np.float32)
