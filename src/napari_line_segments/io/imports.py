"""Segments and point sets from CSV files and ImageJ's ROIs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from roifile import ROI_TYPE, ImagejRoi

from ..edit.bare import ORIGINS, from_segments
from ..result import AXES, Detection
from .files import PathLike
from .rois import planes, properties, read_rois, vertices
from .sheets import Decimal, Sheet, read_sheet

_NAPARI = [("axis0", "axis1", "axis2"), ("axis0", "axis1")]
_AXES = [axes[start:] for start in (0, 1) for axes in (AXES, ("z", "y", "x"))]
_ENDS = [
    ("{}0px", "{}1px"),
    ("{}0", "{}1"),
    ("{}1", "{}2"),
    ("{}start", "{}end"),
    ("start{}", "end{}"),
]
_SEGMENTS = [[end.format(x) for end in ends for x in axes] for ends in _ENDS for axes in _AXES]
_SHAPES = [(*axes, "index", "shapetype") for axes in _NAPARI]
_POINTS = [*_AXES, *_NAPARI]
_TEXTS = {"origin": "origins", "class": "classes", "note": "notes"}


def read_segments(
    path: PathLike, *, plane: Sequence[int] | None = None, decimal: Decimal | None = None
) -> Detection:
    """Segments from a CSV file, a RoiSet.zip or a .roi, as a result with no points.

    Parameters
    ----------
    plane
        Which to read of a file that spans several, counting from 0, as for `write_rois`.
    decimal
        A CSV file's decimal mark, if its numbers do not tell.
    """
    with _naming(path):
        if _is_imagej(path):
            fields, places, notices = _from_rois(path)
        else:
            sheet = read_sheet(path, [*_SEGMENTS, *_SHAPES], "row0,col0,row1,col1 or x1,y1,x2,y2")
            fields, places, notices = _from_sheet(sheet, decimal)
        kept = _on_plane(places, plane)
        fields = {name: np.asarray(values)[kept] for name, values in fields.items()}
        if "ids" in fields and not _are_ids(fields["ids"]):
            del fields["ids"]
        origins = [x.lower() for x in fields.get("origins", [""] * kept.sum())]
        fields["origins"] = [x if x in ORIGINS else "drawn" for x in origins]
        return replace(from_segments(**fields), notices=notices)


def read_points(
    path: PathLike, *, plane: Sequence[int] | None = None, decimal: Decimal | None = None
) -> np.ndarray:
    """(N, 2) or (N, 3) points in array-axis order, from a CSV file or ImageJ's point ROIs.

    The other arguments are as for `read_segments`.
    """
    return points_and_unit(path, plane, decimal)[0]


def points_and_unit(
    path: PathLike, plane: Sequence[int] | None = None, decimal: Decimal | None = None
) -> tuple[np.ndarray, str]:
    """`read_points` and `stated_unit`, from one reading."""
    with _naming(path):
        if _is_imagej(path):
            rois = _of_kinds(read_rois(path), "points", ROI_TYPE.POINT)
            points = np.vstack([np.empty((0, 2)), *map(vertices, rois)])
            places, unit = np.vstack([np.empty((0, 4)), *map(planes, rois)]), ""
        else:
            sheet = read_sheet(path, _POINTS, "row,col or x,y")
            points = sheet.numbers(sheet.layout, decimal or sheet.decimal(sheet.layout))
            places, unit = _places(sheet), sheet.unit
        return points[_on_plane(places, plane)], unit


def stated_unit(path: PathLike) -> str:
    """The unit that a file gives for its coordinates; empty if that is pixels, or none."""
    with _naming(path):
        return "" if _is_imagej(path) else read_sheet(path, [*_SEGMENTS, *_POINTS], "x,y").unit


@contextmanager
def _naming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{Path(path).name}: {error}") from error


def _is_imagej(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".zip", ".roi")


def _of_kinds(rois: list[ImagejRoi], wanted: str, *kinds: ROI_TYPE) -> list[ImagejRoi]:
    found = [roi for roi in rois if roi.roitype in kinds]
    if rois and not found:
        others = ", ".join(sorted({roi.roitype.name.lower() for roi in rois}))
        raise ValueError(f"it holds no {wanted}, only ROIs of the kind {others}")
    return found


def _from_rois(path: PathLike) -> tuple[dict[str, Any], np.ndarray, tuple[str, ...]]:
    rois = read_rois(path)
    lines = _of_kinds(rois, "straight or segmented lines", ROI_TYPE.LINE, ROI_TYPE.POLYLINE)
    paths = [vertices(roi) for roi in lines]
    legs = [
        (roi, x[k : k + 2]) for roi, x in zip(lines, paths, strict=True) for k in range(len(x) - 1)
    ]
    numbers = [re.fullmatch(r"segment-(\d+)", roi.name) for roi, _ in legs]
    texts = [properties(roi) for roi, _ in legs]
    fields = {
        "segments": np.reshape([ends for _, ends in legs], (-1, 2, 2)),
        "widths": [roi.float_stroke_width or roi.stroke_width or 1 for roi, _ in legs],
        "ids": [int(number[1]) if number else -1 for number in numbers],
        **{field: [x.get(name, "") for x in texts] for name, field in _TEXTS.items()},
    }
    places = np.reshape([planes(roi)[0] for roi, _ in legs], (-1, 4))
    return fields, places, _left_out(len(rois) - len(lines))


def _from_sheet(
    sheet: Sheet, decimal: Decimal | None
) -> tuple[dict[str, Any], np.ndarray, tuple[str, ...]]:
    if sheet.layout in _SHAPES:
        return _from_shapes(sheet, decimal)
    optional = {"widths": "widthpx" if sheet.layout[0].endswith("px") else "width"}
    optional = {
        k: v for k, v in (optional | {"significance": "significance"}).items() if v in sheet.columns
    }
    mark = decimal or sheet.decimal([*sheet.layout, *optional.values()])
    ends = sheet.numbers(sheet.layout, mark)
    fields: dict[str, Any] = {"segments": ends.reshape(-1, 2, len(sheet.layout) // 2)}
    for field, name in optional.items():
        fields[field] = sheet.numbers([name], mark, np.nan)[:, 0]
    if "widths" in fields:
        fields["widths"][~(np.abs(fields["widths"]) > 0)] = 1
    fields |= {field: sheet.texts(name) for name, field in _TEXTS.items() if name in sheet.columns}
    if "id" in sheet.columns:
        numbers = [re.fullmatch(r"(\d{1,9})([.,]0*)?", x) for x in sheet.columns["id"]]
        fields["ids"] = [int(number[1]) if number else -1 for number in numbers]
    return fields, _places(sheet), ()


def _from_shapes(
    sheet: Sheet, decimal: Decimal | None
) -> tuple[dict[str, Any], np.ndarray, tuple[str, ...]]:
    """From what napari saves of a Shapes layer: a row for each vertex."""
    axes = sheet.layout[:-2]
    points = sheet.numbers(axes, decimal or sheet.decimal(axes))
    shape = np.array(sheet.columns["index"])
    is_line = np.isin(sheet.columns["shapetype"], ["line", "path"])
    first = np.flatnonzero((shape[:-1] == shape[1:]) & is_line[1:])
    fields = {"segments": np.stack([points[first], points[first + 1]], axis=1)}
    return fields, _places(sheet)[first], _left_out(len(set(shape[~is_line])))


def _left_out(count: int) -> tuple[str, ...]:
    return (f"Shapes that are not lines were left out: {count:,}.",) if count else ()


def _are_ids(numbers: np.ndarray) -> bool:
    return len(set(numbers[numbers >= 0])) == len(numbers)


def _places(sheet: Sheet) -> np.ndarray:
    """As `rois.planes`, from our `frame` column, or from ImageJ's `slice`, which counts from 1."""
    places = np.full((len(sheet.lines), 4), -1.0)
    for name, first in (("frame", 0), ("slice", 1)):
        if name in sheet.columns:
            places[:, 0] = sheet.numbers([name], sheet.decimal([name]), first - 1)[:, 0] - first
    return places


def _on_plane(places: np.ndarray, plane: Sequence[int] | None) -> np.ndarray:
    """Which rows to read, so that the lines of several planes are never mixed."""
    used = np.unique(places[(places >= 0).any(axis=1)], axis=0)
    if plane is not None and len(plane) and len(used):
        if len(plane) == 1:  # whichever axis the stack has
            kept = np.isin(places.max(axis=1), (-1, *plane))
        else:
            wanted = places[:, 1 : 1 + len(plane)]
            kept = ((wanted == plane) | (wanted < 0)).all(axis=1)
        if not kept.any():
            raise ValueError(f"it has nothing on plane {', '.join(map(str, plane))}")
        return np.asarray(kept)
    if len(used) > 1:
        raise ValueError(f"it spans {len(used)} planes: give each its own file, or choose one")
    return np.ones(len(places), bool)
