"""TIFF images and stacks, with the calibration that ImageJ or OME gave them."""

import logging
import struct
import sys
from dataclasses import dataclass, replace
from functools import lru_cache
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from .picture import Picture

LAZY_BYTES = 2**28
_CHUNK_SIDE = 1024
_IMAGEJ_UNITS = {"micron": "um", "microns": "um", "\\u00B5m": "um", "sec": "s", "msec": "ms"}


def read_tiff(path: Path) -> Picture:
    """The first image or stack. tifffile only logs some damage, and goes on with what it has."""
    log, logger = BufferingHandler(sys.maxsize), logging.getLogger("tifffile")
    logger.addHandler(log)
    try:
        with tifffile.TiffFile(path) as tiff:
            picture = _first_series(tiff)
        if errors := [x for x in log.buffer if x.levelno >= logging.ERROR]:
            raise ValueError(errors[0].getMessage())
    except (ValueError, RuntimeError, IndexError, struct.error) as error:
        raise ValueError(f"it is cut short, damaged, or another kind of file ({error})") from error
    finally:
        logger.removeHandler(log)
    return replace(picture, notices=(*picture.notices, *(x.getMessage() for x in log.buffer)))


def _first_series(tiff: tifffile.TiffFile) -> Picture:
    if not tiff.series:
        raise ValueError("it holds no image")
    series, *others = tiff.series
    axes = series.axes
    if others and all(x.shape == series.shape and len(x.pages) == 1 for x in tiff.series):
        axes, data = "I" + axes, np.stack([x.asarray() for x in tiff.series])  # appended pages
        others = []
    else:
        data = series.asarray() if series.nbytes <= LAZY_BYTES else _lazily(tiff)
    if "S" in axes and data.shape[axes.index("S")] in (3, 4):
        data, axes = np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
    notices = (f"Only the first of its {len(others) + 1} images was read.",) if others else ()
    return replace(Picture.of(data, axes.replace("S", "C"), _steps(tiff)), notices=notices)


def _steps(tiff: tifffile.TiffFile) -> dict[str, Any]:
    """The plain resolution tags count only with ImageJ's unit: elsewhere they are a printer's."""
    if tiff.ome_metadata:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        said = {} if pixels is None else pixels.attrib
        keys = {x: (f"PhysicalSize{x}", "µm") for x in "XYZ"} | {"T": ("TimeIncrement", "s")}
        return {x: (said.get(key), said.get(f"{key}Unit", unit)) for x, (key, unit) in keys.items()}
    if not (facts := tiff.imagej_metadata):
        return {}
    across, down = (x and 1 / x for x in tiff.pages.first.resolution)
    unit = facts.get("unit", "")
    steps = {
        "X": (across, unit),
        "Y": (down, facts.get("yunit", unit)),
        "Z": (facts.get("spacing", 1), facts.get("zunit", unit)),
        "T": (facts.get("finterval"), facts.get("tunit", "s")),
    }
    return {axis: (size, _IMAGEJ_UNITS.get(x, x)) for axis, (size, x) in steps.items()}


@dataclass(frozen=True)
class _Pixels:
    """Read by path, so that a cluster's workers can, and dask has no memory map to copy whole."""

    path: str
    stamp: int  # when the file was written
    offset: int | None  # of pixels that lie uncompressed in a row
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def __getitem__(self, key: Any) -> np.ndarray:
        if self.offset is None:
            return np.asarray(_as_zarr(self)[key])
        return np.array(np.memmap(self.path, self.dtype, "r", self.offset, self.shape)[key])


@lru_cache(2)  # opening goes through every page
def _as_zarr(pixels: _Pixels) -> Any:
    import zarr  # slow to import

    return zarr.open_array(tifffile.imread(pixels.path, aszarr=True, level=0), mode="r")


def _lazily(tiff: tifffile.TiffFile) -> Any:
    import dask.array as da  # slow to import

    series, path = tiff.series[0], tiff.filehandle.path
    offset, dtype = series.dataoffset, series.dtype
    if offset is not None:
        if offset + series.nbytes > tiff.filehandle.size:
            raise ValueError("it holds fewer pixels than it declares")
        dtype = dtype.newbyteorder(tiff.byteorder)
    pixels = _Pixels(path, Path(path).stat().st_mtime_ns, offset, dtype, series.shape)
    stored = _as_zarr(pixels).chunks if offset is None else (1,) * series.ndim
    # Strips are often a few rows each, and dask is slow with so many chunks.
    sides = zip(series.axes, stored, strict=True)
    chunks = [side * -(-_CHUNK_SIDE // side) if axis in "YXS" else side for axis, side in sides]
    return da.from_array(pixels, chunks, name=False, meta=np.empty((0,) * series.ndim, dtype))
