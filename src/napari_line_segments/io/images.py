"""Images and stacks from PNG, JPEG, TIFF, FITS and zarr. Large ones are read as they are used."""

import warnings
from collections.abc import Callable
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from .picture import Picture

FITS_SUFFIXES = tuple(x + end for x in (".fits", ".fit", ".fts") for end in ("", ".gz", ".fz"))
_ZARR_MARKS = ("zarr.json", ".zarray", ".zgroup")
_GREY_MODES = ("1", "L", "I", "F", "I;16", "I;16B")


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
    picture = _READERS[suffix](path)
    if not all(picture.shape):
        raise ValueError(f"it has no pixels: its shape is {picture.shape}")
    return picture


def _from_photo(path: Path) -> Picture:
    try:
        with Image.open(path) as image:
            if image.format == "PNG" and getattr(image, "is_animated", False):
                raise ValueError("it is an animation: save its frames as a TIFF stack")
            if image.mode in _GREY_MODES:
                return Picture.of(np.array(image), "YX")
            colours = image.convert("RGBA" if image.has_transparency_data else "RGB")
            return Picture.of(np.array(colours), "YX")
    except UnidentifiedImageError:
        raise ValueError("it does not start as a PNG or JPEG file does") from None


def _from_tiff(path: Path) -> Picture:
    from .tiff import read_tiff  # tifffile is slow to import

    return read_tiff(path)


def _from_fits(path: Path) -> Picture:
    from .fits import read_fits  # astropy is slow to import

    with warnings.catch_warnings():  # a file that lacks pixels gets a plainer error
        warnings.filterwarnings("ignore", "File may have been truncated")
        image = read_fits(path)
    axes = tuple("T" if unit in ("s", "min", "h", "d") else "?" for unit in image.units)
    steps = tuple(zip(image.scale, image.units, strict=True))
    return Picture(image.data, axes, steps, image.header, image.notices)


def _from_zarr(path: Path) -> Picture:
    """An array, the finest level of an OME-Zarr image, or the only array of a group."""
    import dask.array as da  # slow to import
    import zarr

    if not any((path / mark).is_file() for mark in _ZARR_MARKS):
        raise ValueError(f"it is not a zarr folder, which holds one of {', '.join(_ZARR_MARKS)}")
    try:
        node: Any = zarr.open(path.absolute(), mode="r")
    except JSONDecodeError as error:
        raise ValueError(f"its metadata is damaged ({error})") from error
    axes: list[str] = []
    steps = {}
    if isinstance(node, zarr.Group):
        attributes: Any = node.attrs.get("ome", node.attrs)
        arrays = sorted(node.array_keys())
        for levels in attributes.get("multiscales", [])[:1]:
            arrays, steps = [levels["datasets"][0]["path"]], _ome_steps(levels)
            axes = list(steps)
        if len(arrays) != 1:
            inside = ", ".join(sorted(node.keys())) or "nothing"
            raise ValueError(f"it is a group that holds {inside}: give the folder of one array")
        node = node[arrays[0]]
    is_colour = node.ndim > 2 and node.shape[-1] in (3, 4) and node.dtype == np.uint8
    return Picture.of(da.from_zarr(node), axes or "?" * (node.ndim - is_colour), steps)


def _ome_steps(levels: dict[str, Any]) -> dict[str, tuple[float, str]]:
    """The size and unit of the finest level's pixels, by the letter of each axis."""
    axes = [x if isinstance(x, dict) else {"name": x} for x in levels.get("axes", [])]
    sizes = np.ones(len(axes))
    for owner in (levels, levels["datasets"][0]):
        for transform in owner.get("coordinateTransformations", []):
            sizes *= transform.get("scale", 1)
    return {x["name"].upper(): (sizes[k], x.get("unit", "")) for k, x in enumerate(axes)}


_READERS: dict[str, Callable[[Path], Picture]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg"), _from_photo),
    **dict.fromkeys((".tif", ".tiff"), _from_tiff),
    **dict.fromkeys(FITS_SUFFIXES, _from_fits),
    ".zarr": _from_zarr,
}
