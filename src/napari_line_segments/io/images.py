"""Images and stacks from PNG, JPEG, TIFF, FITS and zarr. Large ones are read as they are used."""

import logging
import struct
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

LAZY_BYTES = 2**28
FITS_SUFFIXES = tuple(x + end for x in (".fits", ".fit", ".fts") for end in ("", ".gz", ".fz"))
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16B")


@dataclass(frozen=True, eq=False)
class Picture:
    """An array, and what its file says of each axis. An axis of colours comes last, uncounted."""

    data: Any
    scale: tuple[float, ...]
    units: tuple[str, ...]
    axes: tuple[str, ...]  # a capital letter such as T, Z or C, or anything else if unknown
    is_colour: bool = False
    header: Any = None
    notices: tuple[str, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape[: len(self.axes)])

    def at(self, places: dict[int, int]) -> tuple["Picture", list[int]]:
        """What lies at an index of some axes, and which axes are left. Those of size 1 go too."""
        shape = self.shape
        for axis, index in places.items():
            if not (0 <= axis < len(shape) and 0 <= index < shape[axis]):
                raise ValueError(f"its shape is {shape}, with no index {index} on axis {axis}")
        places = {axis: 0 for axis, size in enumerate(shape[:-2]) if size == 1} | places
        kept = [axis for axis in range(len(shape)) if axis not in places]
        key = tuple(places.get(axis, slice(None)) for axis in range(len(shape)))
        parts: dict[str, Any] = {
            name: tuple(getattr(self, name)[axis] for axis in kept)
            for name in ("scale", "units", "axes")
        }
        return replace(self, data=self.data[key], **parts), kept


def is_zarr(path: Path) -> bool:
    """Whether a folder is one array or group, rather than a folder of inputs."""
    return path.suffix.lower() == ".zarr" or any((path / x).is_file() for x in _ZARR_MARKS)


def image_suffix(path: Path) -> str:
    """The end of a name that tells which kind of image it is, in lower case; else empty."""
    return next((suffix for suffix in _READERS if path.name.lower().endswith(suffix)), "")


def read_image(path: Path) -> Picture:
    """Read an image by the suffix of its name."""
    if not (suffix := ".zarr" if path.is_dir() else image_suffix(path)):
        raise ValueError("its name is not that of a PNG, JPEG, TIFF, FITS, zarr or CSV file")
    if path.is_file() and path.stat().st_size == 0:
        raise ValueError("it is empty")
    return _READERS[suffix](path)


def _in_pixels(data: Any, axes: str | list[str], is_colour: bool = False) -> Picture:
    return Picture(data, (1.0,) * len(axes), ("pixel",) * len(axes), tuple(axes), is_colour)


def _from_photo(path: Path) -> Picture:
    try:
        with Image.open(path) as image:
            if image.format == "PNG" and getattr(image, "is_animated", False):
                raise ValueError("it is an animation: save its frames as a TIFF stack")
            if image.mode in _GREY_MODES:
                return _in_pixels(np.array(image), "YX")
            colours = image.convert("RGBA" if image.has_transparency_data else "RGB")
            return _in_pixels(np.array(colours), "YX", True)
    except UnidentifiedImageError:
        raise ValueError("it does not start as a PNG or JPEG file does") from None


def _from_tiff(path: Path) -> Picture:
    """tifffile only logs some damage, and goes on with the pages that it has."""
    log, logger = BufferingHandler(sys.maxsize), logging.getLogger("tifffile")
    logger.addHandler(log)
    try:
        picture = _first_series(path)
        if errors := [x for x in log.buffer if x.levelno >= logging.ERROR]:
            raise ValueError(errors[0].getMessage())
    except (ValueError, RuntimeError, IndexError, struct.error) as error:
        raise ValueError(f"it is cut short, damaged, or another kind of file ({error})") from error
    finally:
        logger.removeHandler(log)
    return replace(picture, notices=(*picture.notices, *(x.getMessage() for x in log.buffer)))


def _first_series(path: Path) -> Picture:
    import tifffile  # slow to import

    with tifffile.TiffFile(path) as tiff:
        if not tiff.series:
            raise ValueError("it holds no image")
        series, *others = tiff.series
        axes, data = series.axes, None
        if others and all(x.shape == series.shape and len(x.pages) == 1 for x in tiff.series):
            axes, data = "I" + axes, np.stack([x.asarray() for x in tiff.series])  # appended pages
            others = []
        elif series.nbytes <= LAZY_BYTES:
            data = series.asarray()
        is_contiguous = series.dataoffset is not None
    if data is None:
        data = tifffile.memmap(path, mode="r") if is_contiguous else _lazy_tiff(path)
    is_colour = "S" in axes and data.shape[axes.index("S")] in (3, 4)
    if is_colour:
        data, axes = np.moveaxis(data, axes.index("S"), -1), axes.replace("S", "")
    notices = (f"Only the first of its {len(others) + 1} images was read.",) if others else ()
    return replace(_in_pixels(data, axes, is_colour), notices=notices)


def _lazy_tiff(path: Path) -> Any:
    import dask.array as da
    import tifffile
    import zarr

    return da.from_zarr(zarr.open_array(tifffile.imread(path, aszarr=True, level=0), mode="r"))


def _from_fits(path: Path) -> Picture:
    from .fits import read_fits  # astropy is slow to import

    with warnings.catch_warnings():  # a file that lacks pixels gets a plainer error
        warnings.filterwarnings("ignore", "File may have been truncated")
        image = read_fits(path)
    axes = tuple("T" if unit in ("s", "min", "h", "d") else "?" for unit in image.units)
    return Picture(image.data, image.scale, image.units, axes, False, image.header, image.notices)


def _from_zarr(path: Path) -> Picture:
    """An array, the finest level of an OME-Zarr image, or the only array of a group."""
    import dask.array as da  # slow to import
    import zarr

    if not any((path / mark).is_file() for mark in _ZARR_MARKS):
        raise ValueError(f"it is not a zarr folder, which holds one of {', '.join(_ZARR_MARKS)}")
    node: Any = zarr.open(path.absolute(), mode="r")
    names = []
    if isinstance(node, zarr.Group):
        attributes: Any = node.attrs.get("ome", node.attrs)
        arrays = sorted(node.array_keys())
        for levels in attributes.get("multiscales", [])[:1]:
            arrays = [levels["datasets"][0]["path"]]
            names = [x["name"] if isinstance(x, dict) else x for x in levels.get("axes", [])]
        if len(arrays) != 1:
            inside = ", ".join(sorted(node.keys())) or "nothing"
            raise ValueError(f"it is a group that holds {inside}: give the folder of one array")
        node = node[arrays[0]]
    return _in_pixels(da.from_zarr(node), [x.upper() for x in names] or "?" * node.ndim)


_READERS: dict[str, Callable[[Path], Picture]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg"), _from_photo),
    **dict.fromkeys((".tif", ".tiff"), _from_tiff),
    **dict.fromkeys(FITS_SUFFIXES, _from_fits),
    ".zarr": _from_zarr,
}
