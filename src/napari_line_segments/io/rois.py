"""ImageJ's regions of interest. Its lines and points, like ours, have pixel centres at integers."""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from ..measure.sampling import pixel_widths
from ..result import Detection
from .files import PathLike, checked_suffix, new_file

_POSITIONS = (
    (),
    ("position",),
    ("t_position", "z_position"),
    ("t_position", "z_position", "c_position"),
)
_LARGEST = 2**24  # bytes in one ROI


def write_rois(
    result: Detection, path: PathLike, *, plane: Sequence[int] = (), overwrite: bool = False
) -> None:
    """Write a RoiSet.zip of lines in pixels, with their widths, ids, classes and notes.

    `plane` places them in a stack, counting from 0: (slice,), (t, z) or (t, z, channel).
    """
    write_roi_set(line_rois(result, plane), path, overwrite)


def write_roi_set(rois: Iterable[ImagejRoi], path: PathLike, overwrite: bool) -> None:
    """Write ROIs of distinct names to a zip file."""
    checked_suffix(path, ".zip")
    with new_file(path, overwrite) as file, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        for roi in rois:
            archive.writestr(f"{roi.name}.roi", roi.tobytes())


def line_rois(result: Detection, plane: Sequence[int], prefix: str = "") -> Iterator[ImagejRoi]:
    """A line for each segment that shows, with `prefix` before its name."""
    result = result.visible()
    result.require_straight("exporting")
    if len(result.spacing) != 2 or len(plane) >= len(_POSITIONS):
        raise ValueError("ImageJ's lines lie in a plane of at most five axes: export a table")
    position = {name: k + 1 for name, k in zip(_POSITIONS[len(plane)], plane, strict=True)}
    texts = {"origin": result.origins, "class": result.classes, "note": result.notes}
    for k, width in enumerate(pixel_widths(result).tolist()):
        roi = ImagejRoi(roitype=ROI_TYPE.LINE, options=ROI_OPTIONS.SUB_PIXEL_RESOLUTION)
        vars(roi).update(position, name=f"{prefix}segment-{result.ids[k]}")
        roi.y1, roi.x1, roi.y2, roi.x2 = result.segments[k].ravel().tolist()
        roi.top, roi.left = np.floor(result.segments[k].min(axis=0)).astype(int).tolist()
        roi.bottom, roi.right = np.ceil(result.segments[k].max(axis=0)).astype(int).tolist()
        roi.stroke_width, roi.float_stroke_width = min(round(width), 2**15 - 1), width
        # JSON's escapes are also those of Java's properties.
        escaped = {name: json.dumps(x[k])[1:-1] for name, x in texts.items() if x[k]}
        roi.props = "".join(f"{name}: {text}\n" for name, text in escaped.items())
        yield roi


def read_rois(path: PathLike) -> list[ImagejRoi]:
    """Those of a .roi or .zip file. `roiread` would trip on what zipping a folder adds."""
    try:
        if Path(path).suffix.lower() == ".roi":
            return [ImagejRoi.frombytes(Path(path).read_bytes())]
        with ZipFile(path) as archive:
            names = [x for x in archive.namelist() if not Path(x).name.startswith(".")]
            rois = [name for name in names if name.lower().endswith(".roi")]
            if names and not rois:
                raise ValueError("it holds no .roi files")
            return [ImagejRoi.frombytes(archive.open(name).read(_LARGEST)) for name in rois]
    except (BadZipFile, RuntimeError, TypeError, struct.error, zlib.error) as error:
        raise ValueError(f"it is damaged, or is not from ImageJ ({error})") from error


def vertices(roi: ImagejRoi) -> np.ndarray:
    """(n, 2) rows and columns of a line, a segmented line or a set of points."""
    return np.asarray(roi.coordinates(), float).reshape(-1, 2)[:, ::-1]


def planes(roi: ImagejRoi) -> np.ndarray:
    """Where each vertex lies in a stack, as (slice, t, z, channel) from 0; -1 is anywhere."""
    places = [roi.position, roi.t_position, roi.z_position, roi.c_position]
    positions = np.tile(np.maximum(places, 0), (len(vertices(roi)), 1))
    if roi.counter_positions is not None and roi.counter_positions.any():
        positions[:, 0], positions[:, 1:] = roi.counter_positions, 0
    return np.asarray(positions - 1)


def properties(roi: ImagejRoi) -> dict[str, str]:
    """A ROI's properties as text. roifile's own would turn a note of "007" into 7."""
    found = {}
    for line in roi.props.split("\n"):
        name, _, found[name] = line.partition(": ")
        with suppress(ValueError):
            found[name] = json.loads(f'"{found[name]}"')
    return found
