"""Tables, label images and plots, written for other programs."""

import csv
from collections.abc import Callable
from io import StringIO
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ..measure.sampling import local_axes, stations
from ..result import Detection
from .files import PathLike, checked_suffix, new_file
from .sheets import protect

if TYPE_CHECKING:
    from astropy.table import Table
    from matplotlib.figure import Figure


def write_table(table: pd.DataFrame, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a table as .csv, .ecsv or .fits, with the units in its `attrs["units"]`."""
    suffix = checked_suffix(path, ".csv", ".ecsv", ".fits")
    with new_file(path, overwrite) as file:
        if suffix == ".csv":
            file.write(_as_csv(table))
        elif suffix == ".fits":
            _as_astropy(table, ascii_only=True).write(file, format="fits")
        else:
            with open(file.fileno(), "w", encoding="utf-8", newline="", closefd=False) as text:
                _as_astropy(table, ascii_only=False).write(text, format="ascii.ecsv")


def label_image(result: Detection, shape: tuple[int, ...]) -> np.ndarray:
    """Each pixel's likeliest segment as its id + 1, and 0 for background and clutter.

    A segment with no pixels of its own, such as an imported one, is painted at its width.
    """
    result = result.visible()
    result.require_straight("exporting")
    if len(shape) != len(result.spacing):
        raise ValueError(f"the segments are {len(result.spacing)}-D, but the shape is {shape}")
    values = np.append(result.ids + 1, 0)
    labels = np.zeros(shape, np.promote_types(np.min_scalar_type(values.max()), np.uint16))
    pixels = result.points.round().astype(int)
    if result.pixel_size and (pixels >= shape).any():
        raise ValueError(f"the result has pixels outside an image of shape {shape}")
    owners = result.labels if result.pixel_size else np.empty(0)
    normals = local_axes(result)[2] * result.widths[:, None, None] / result.spacing
    for k in np.setdiff1d(np.arange(len(result.ids)), owners):
        labels[_band(result.segments[k], normals[k], shape)] = values[k]
    if result.pixel_size:
        owned = result.labels >= 0
        labels[tuple(pixels[owned].T)] = values[result.labels[owned]]
    return labels


def write_labels(
    result: Detection, shape: tuple[int, ...], path: PathLike, *, overwrite: bool = False
) -> None:
    """Write `label_image` as a TIFF."""
    import tifffile  # slow to import

    checked_suffix(path, ".tif", ".tiff")
    with new_file(path, overwrite) as file:
        labels = label_image(result, shape)
        tifffile.imwrite(file, labels, photometric="minisblack", compression="zlib")


def write_plot(figure: "Figure", path: PathLike, *, overwrite: bool = False) -> None:
    """Write a plot as .png or .svg."""
    suffix = checked_suffix(path, ".png", ".svg")
    with new_file(path, overwrite) as file:
        figure.savefig(file, format=suffix[1:], dpi=200)


def _columns(table: pd.DataFrame, escape: Callable[[str], str]) -> dict[str, np.ndarray]:
    """Numbers and flags as they are, and anything else as text."""
    columns = {}
    for name, column in pd.DataFrame(table).items():  # without `attrs`, which each would copy
        values = column.to_numpy()
        if column.dtype.kind not in "biuf":
            texts = column.to_numpy(object, na_value="")
            values = np.array([escape(str(text)) for text in texts], object)
        columns[name] = values
    return columns


def _as_csv(table: pd.DataFrame) -> bytes:
    """One header row leaves no place for units, so that of the lengths gets a column."""
    columns, units = _columns(table, protect), table.attrs.get("units", {})
    if unit := units.get("length") or units.get("distance"):
        columns["unit"] = np.full(len(table), protect(unit))
    writer = csv.writer(buffer := StringIO())
    writer.writerow(map(protect, columns))
    cells = (np.ma.array(x, mask=pd.isna(x)).tolist() for x in columns.values())
    writer.writerows(zip(*cells, strict=True))
    text = buffer.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")  # Excel needs the mark


def _as_astropy(table: pd.DataFrame, ascii_only: bool) -> "Table":
    from astropy.table import Table  # slow to import

    columns = _columns(table, lambda x: x.encode("unicode_escape").decode() if ascii_only else x)
    columns = {name: x.astype(str) if x.dtype == object else x for name, x in columns.items()}
    stated = table.attrs.get("units", {})  # FITS has no unit for a count of frames
    units = {name: unit for name, unit in stated.items() if name in table and "frame" not in unit}
    return Table(columns, units=units, meta=table.attrs.get("meta"))


def _band(ends: np.ndarray, normals: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Indices of the pixels under a segment, whose `normals` are as long as it is wide."""
    width = min(np.linalg.norm(normals, axis=1).max(), 2 * max(shape))
    count = int(2 * width) + 1
    shares = np.stack(np.meshgrid(*[(np.arange(count) + 0.5) / count - 0.5] * len(normals)), -1)
    across = shares[np.linalg.norm(shares, axis=-1) <= 0.5] @ normals
    pixels = (stations(ends[None], shape, 0.5, width)[2][:, None] + across).round().astype(int)
    return tuple(pixels[((pixels >= 0) & (pixels < shape)).all(axis=-1)].T)
