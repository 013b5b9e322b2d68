"""FITS images and cubes, with the size and unit of their pixels."""

import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from astropy import units as u
from astropy.coordinates import angular_separation
from astropy.io import fits
from astropy.utils.exceptions import AstropyWarning
from astropy.wcs import WCS

from ..measure.solar import standard_keys

LAZY_PIXELS = 2**26
CHUNK_PIXELS = 2**22
_FILLS = {"IRIS": (-200, -199)}  # what a telescope writes for no data, undeclared


@dataclass(frozen=True, eq=False)
class FitsImage:
    """An image or cube, its axes in array order: FITS axis 1 is the last.

    Attributes
    ----------
    data
        Physical values in native byte order, NaN where missing; a dask array if lazy.
    scale, units
        The size of a pixel along each axis, and its unit: 1 and "pixel" if the header has none.
    header
        The header of the image's own HDU.
    wcs
        Its world coordinates, or None if the header's cannot be read.
    notices
        What the user should know about this file, as sentences.
    """

    data: Any
    scale: tuple[float, ...]
    units: tuple[str, ...]
    header: fits.Header
    wcs: WCS | None
    notices: tuple[str, ...] = ()


def read_fits(
    path: str | os.PathLike[str],
    hdu: int | str | None = None,
    *,
    missing: Sequence[float] = (),
    lazy: bool | None = None,
) -> FitsImage:
    """Read a FITS image or cube, which may be scaled, tile-compressed or gzipped.

    Parameters
    ----------
    path
        A local file.
    hdu
        The number or name of the HDU; by default the first that holds an image.
    missing
        Fill values to turn into NaN, besides the header's BLANK.
    lazy
        Whether to read planes only as they are used; by default, if over `LAZY_PIXELS`.
    """
    path = Path(path).absolute()
    indices = image_hdus(path)
    with _opened(path) as hdus:
        names = {hdus[index].name: index for index in reversed(indices)}
        index = indices[0] if hdu is None else names.get(str(hdu).upper(), hdu)
        if index not in indices:
            offer = ", ".join(f"{k} ({hdus[k].name or 'unnamed'})" for k in indices)
        else:
            header, shape, offer = hdus[index].header.copy(), hdus[index].shape, ""
            wcs, scale, units, notices = _coordinates(header, hdus, shape)
    if offer:
        raise ValueError(f"{path.name} has no image in HDU {hdu!r}; its images are in {offer}")
    fills = (*missing, *_FILLS.get(str(header.get("TELESCOP")), ()))
    pixels = _Pixels(path, int(index), shape, fills)
    is_lazy = prod(shape) > LAZY_PIXELS if lazy is None else lazy
    data = pixels.lazily() if is_lazy else pixels.read(...)
    spare = next((axis for axis, size in enumerate(shape[:-2]) if size > 1), len(shape) - 2)
    return FitsImage(data[(0,) * spare], scale[spare:], units[spare:], header, wcs, notices)


def image_hdus(path: str | os.PathLike[str]) -> list[int]:
    """The numbers of the HDUs that hold images or cubes. It is an error if there are none."""
    path = Path(path)
    if path.stat().st_size == 0:
        raise ValueError(f"{path.name} is empty")
    with _opened(path) as hdus:
        shapes = [hdu.shape if hdu.is_image else None for hdu in hdus]
    if found := [k for k, shape in enumerate(shapes) if shape and len(shape) > 1 and all(shape)]:
        return found
    if None in shapes:
        raise ValueError(f"{path.name} holds tables, but no image")
    if any(shapes):
        raise ValueError(f"{path.name} holds no image of two or more axes")
    raise ValueError(f"{path.name} holds a header but no image: it may have been cut short")


@contextmanager
def _opened(path: Path) -> Iterator[fits.HDUList]:
    """An open file, whose faults, as they are met, become errors that name it."""
    with path.open("rb") as file:
        try:
            with fits.open(file, memmap=False) as hdus:
                yield hdus
        except MemoryError:
            raise
        except Exception as error:  # damage shows as a dozen types, some private to astropy
            raise ValueError(f"{path.name} {_fault(error)}") from error


def _fault(error: Exception) -> str:
    text = str(error)
    if "No SIMPLE card" in text:
        return "is not a FITS file: it does not start with the keyword SIMPLE"
    if isinstance(error, EOFError) or re.search("cannot reshape|buffer is too small", text):
        return "is cut short: it holds fewer pixels than its header declares"
    if isinstance(error, KeyError):
        return f"has a damaged header: a keyword is missing or has a wrong value ({text})"
    if re.search("Empty or corrupt|missing END", text):
        return "has a header that is damaged or cut short"
    return f"is damaged: {text}"


@dataclass(frozen=True)
class _Pixels:
    """Each read opens the file anew, so threads share nothing and nothing is left open."""

    path: Path
    hdu: int
    shape: tuple[int, ...]
    fills: tuple[float, ...]

    def read(self, key: Any) -> np.ndarray:
        with _opened(self.path) as hdus:
            values = np.asarray(hdus[self.hdu].section[key])
        if not self.fills:
            return np.require(values, values.dtype.newbyteorder("="), "W")
        floats = values.astype(np.result_type(values, np.float32))
        floats[np.isin(floats, np.array(self.fills, floats.dtype))] = np.nan
        return floats

    def read_block(self, block_info: Any) -> np.ndarray:
        *planes, rows, _ = block_info[None]["array-location"]
        block = self.read((*(start for start, _ in planes), slice(*rows)))
        return block.reshape(block_info[None]["chunk-shape"])

    def lazily(self) -> Any:
        import dask.array as da  # slow to import, and small files never need it

        # The last row tells the type, and shows at once if the file is cut short.
        dtype = self.read(tuple(size - 1 for size in self.shape[:-1])).dtype
        rows = max(CHUNK_PIXELS // self.shape[-1], 1)
        chunks = da.core.normalize_chunks((*[1] * (len(self.shape) - 2), rows, -1), self.shape)
        # Named by the file's time too, or napari's cache would show an overwritten file's pixels.
        name = f"fits-{hash((self, self.path.stat().st_mtime_ns))}"
        return da.map_blocks(self.read_block, chunks=chunks, meta=np.empty(0, dtype), name=name)


def _coordinates(
    header: fits.Header, hdus: fits.HDUList, shape: tuple[int, ...]
) -> tuple[WCS | None, tuple[float, ...], tuple[str, ...], tuple[str, ...]]:
    """The WCS, the pixels' sizes and units in array order, and notices."""
    try:
        with warnings.catch_warnings(action="ignore", category=AstropyWarning):
            header = header.copy()
            header.update(standard_keys(header))
            wcs = WCS(header, hdus)
            steps = [_step(wcs, header, axis, shape) for axis in reversed(range(len(shape)))]
    except (KeyError, MemoryError, TypeError, ValueError, AttributeError) as error:
        cause = str(error).strip().splitlines()[-1]
        notice = f"The header's coordinates cannot be read, so lengths are in pixels: {cause}"
        return None, (1.0,) * len(shape), ("pixel",) * len(shape), (notice,)
    scale, units = zip(*steps, strict=True)
    return wcs, scale, units, ()


def _step(wcs: WCS, header: fits.Header, axis: int, shape: tuple[int, ...]) -> tuple[float, str]:
    """The size and unit of the middle pixel along a FITS axis, counted from 0."""
    keys = (f"CDELT{axis + 1}", f"CD{axis + 1}_*", f"PC{axis + 1}_*")
    is_declared = keys[0] in header or any(len(header[key]) for key in keys[1:])
    if not (is_declared or wcs.wcs.ctype[axis].endswith("-TAB")):
        return 1.0, "pixel"
    pixels = np.zeros((2, wcs.naxis))
    pixels[:, : len(shape)] = (np.array(shape[::-1]) - 1) / 2
    pixels[:, axis] += (-0.5, 0.5)
    world, sky = wcs.wcs_pix2world(pixels, 0), [wcs.wcs.lng, wcs.wcs.lat]
    if axis in sky:
        size, unit = angular_separation(*world[:, sky].ravel() * u.deg).to_value("arcsec"), "arcsec"
    else:
        own = wcs.wcs.cunit[axis]
        alike = [other == own for other in wcs.wcs.cunit]
        # wcslib turns wavelengths into metres.
        given = u.Unit(header.get(f"CUNIT{axis + 1}", ""), parse_strict="silent")
        wanted = given if given.is_equivalent(own) else own
        size = np.linalg.norm((world[1] - world[0])[alike]) * (own.to(wanted) if own else 0)
        unit = str(wanted)
    return (float(f"{size:.8g}"), unit) if unit and 0 < size < np.inf else (1.0, "pixel")
