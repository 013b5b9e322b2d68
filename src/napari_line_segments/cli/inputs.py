"""Which files are meant, and each as the plane, volume, stack or points that are searched."""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ..io.images import image_suffix, is_zarr, read_image
from ..io.imports import points_and_unit
from ..io.picture import PIXEL, Picture
from ..io.settings import Search
from ..io.sheets import Decimal
from ..measure.solar import Limb, solar_axes
from .folder import outputs_in

MOST_AT_ONCE = 2**26  # pixels; larger images are searched tile by tile


@dataclass(frozen=True, eq=False)
class Input:
    data: Any  # pixels, with any colours last; or (N, D) points
    shape: tuple[int, ...]  # of the searched plane or volume; empty for points
    spacing: np.ndarray
    unit: str
    is_colour: bool = False
    time_axis: int | None = None
    cadence: float | None = None
    limb: Limb | None = None
    notices: tuple[str, ...] = ()

    @property
    def is_tiled(self) -> bool:
        is_plain = self.time_axis is None and self.limb is None and not self.is_colour
        return is_plain and prod(self.shape) > MOST_AT_ONCE


def listed(path: Path, skipped: Collection[Path]) -> Iterator[Path]:
    """A file itself, or the inputs in and under a folder, but for hidden ones and outputs."""
    if not path.is_dir() or is_zarr(path):
        path.stat()
        yield path
        return
    outputs = outputs_in(path)
    for entry in sorted(path.iterdir(), key=_naturally):
        real = Path(os.path.realpath(entry))
        if entry.name.startswith(".") or real in skipped or real in outputs:
            continue
        if entry.is_dir():
            if not path.resolve().is_relative_to(real):  # as it is if a link leads back
                yield from listed(entry, skipped)
        elif image_suffix(entry) or _is_sheet(entry):
            yield entry


def read_input(path: Path, search: Search, at: dict[int, int], decimal: Decimal | None) -> Input:
    if not _is_sheet(path):
        return _from_picture(read_image(path), search, at)
    points, unit = points_and_unit(path, decimal=decimal)
    if search.limb == "header":
        raise ValueError("it has no FITS header to give the limb")
    dims = points.shape[1]
    if unit:  # and so not in pixels, for which the spacing is
        return Input(points, (), np.ones(dims), unit)
    return Input(points, (), _spacing(search, np.ones(dims)), search.unit or "", limb=search.limb)


def _from_picture(whole: Picture, search: Search, at: dict[int, int]) -> Input:
    picture, numbers = whole.at(at)
    shape, dims = picture.shape, 3 if search.volume else 2
    for axis in (k for k in numbers if whole.axes[k] == "C"):
        if search.time_axis not in (axis, axis - len(whole.axes)):
            raise ValueError(
                f"it has {whole.shape[axis]} channels: choose one, as with --at {axis}=0, "
                f"or if they are frames, pass --time-axis {axis}"
            )
    if len(shape) < dims:
        raise ValueError(f"its shape is {shape}, which is not that of a {dims}-D image")
    if len(shape) > dims + 1:
        raise ValueError(
            f"its shape is {whole.shape}, which is more than a stack: choose an index of an axis "
            f"with --at AXIS=INDEX{', or pass --volume' * (len(shape) == 4)}"
        )
    time = _time_axis(picture, numbers, len(whole.shape), search) if len(shape) > dims else None
    axes = [axis for axis in range(len(shape)) if axis != time]
    steps, cadence, limb = [picture.steps[axis] for axis in axes], search.cadence, search.limb
    notices = picture.notices
    # napari takes the scale of a FITS file alone, and settings mean the same here as there.
    if whole.header is not None or (search.spacing is None and search.unit not in (None, "px")):
        if cadence is None and time is not None:
            cadence = _converted(*picture.steps[time], "s")
    else:
        if search.spacing is None and search.unit is None and PIXEL not in steps:
            size, unit = steps[-1]
            notices += (f"Lengths are in pixels, of {size:g} {unit}: --unit {unit} converts them.",)
        steps = [PIXEL] * len(axes)
    spacing, unit = _scale(search, steps)
    if isinstance(limb, str):
        limb = _limb(whole, [numbers[axis] for axis in axes])
    return Input(
        picture.data,
        tuple(shape[axis] for axis in axes),
        spacing,
        unit,
        picture.is_colour,
        time,
        cadence,
        limb,
        notices,
    )


def _time_axis(picture: Picture, numbers: list[int], ndim: int, search: Search) -> int:
    """`numbers` tells which of the file's axes the picture's are."""
    if (wanted := search.time_axis) is None:
        return picture.axes.index("T") if "T" in picture.axes else 0
    if not -ndim <= wanted < ndim or wanted % ndim not in numbers:
        raise ValueError(f"--time-axis is {wanted}, and must be one of {numbers}")
    return numbers.index(wanted % ndim)


def _scale(search: Search, steps: list[tuple[float, str]]) -> tuple[np.ndarray, str]:
    """The spacing that is given, or else the file's, in the unit that is given or else its own."""
    if search.spacing is not None:
        return _spacing(search, np.ones(len(steps))), search.unit or ""
    unit = search.unit or steps[-1][1]
    sizes = [_converted(*step, "pixel" if unit == "px" else unit) for step in steps]
    if None in sizes:
        own = " and ".join(dict.fromkeys(unit for _, unit in steps)).replace("pixel", "pixels")
        raise ValueError(
            f"the settings are in {unit}, but it is in {own}: give --spacing"
            if search.unit
            else f"its searched axes are in {own}: check --time-axis, or give --spacing and --unit"
        )
    return np.array(sizes), "" if unit in ("px", "pixel") else unit


def _converted(size: float, unit: str, wanted: str) -> float | None:
    """None if the units are not of one kind."""
    if unit == wanted or "pixel" in (unit, wanted):
        return size if unit == wanted else None
    from astropy.units import Unit  # slow to import

    try:
        return float(f"{Unit(unit).to(wanted, size):.12g}")
    except ValueError:
        return None


def _spacing(search: Search, own: np.ndarray) -> np.ndarray:
    if search.spacing is not None and len(search.spacing) not in (1, len(own)):
        raise ValueError(f"the spacing has {len(search.spacing)} numbers, for {len(own)} axes")
    return np.full(len(own), search.spacing or own, float)


def _limb(picture: Picture, axes: list[int]) -> Limb:
    if picture.header is None:
        raise ValueError("it has no FITS header to give the limb")
    if sorted(len(picture.shape) - number for number in solar_axes(picture.header)) != axes:
        raise ValueError("the searched plane is not that of the header's solar axes")
    return Limb.from_header(picture.header)


def _is_sheet(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and not path.is_dir()


def _naturally(path: Path) -> list[Any]:
    return [int(x) if k % 2 else x for k, x in enumerate(re.split(r"([0-9]+)", path.name))]
