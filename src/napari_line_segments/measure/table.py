"""Every measurement of a result, in one table."""

from importlib.metadata import version

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..core.directions import stretches
from ..result import AXES, Detection
from .intensity import axis_intensities, half_maximum_widths
from .sampling import as_image, local_axes, pixel_widths
from .shape import at_border, overlapping, sagittas, straightness
from .solar import Limb, solar_figures

SOFTWARE = f"napari-line-segments {version('napari-line-segments')}"
_LENGTHS = ("length", "width", "position_error", "fwhm", "sagitta")
_ANGLES = ("angle", "elevation", "angle_error")
_SPELLINGS = {"px": "pix", "pixel": "pix", "µm": "um", "μm": "um", "Å": "Angstrom"}


def measure_segments(
    result: Detection,
    image: ArrayLike | None = None,
    *,
    limb: Limb | None = None,
    unit: str | None = None,
    to_world: ArrayLike | None = None,
) -> pd.DataFrame:
    """`result.table()` with further measurements, and each column's unit in `attrs["units"]`.

    Parameters
    ----------
    result
        Segments that its filters hide are left out.
    image
        On the grid that was searched. Adds intensities, `fwhm` and the `border` flag.
    limb
        Adds foot, tip, height, inclination and position angle.
    unit
        The name of the unit of `spacing` or `to_world`, such as "um". Nothing is converted.
    to_world
        As for `Detection.table`.
    """
    result, dims = result.visible(), len(result.spacing)
    result.require_straight("measuring")
    table = result.table(to_world)
    affine = np.diag([*result.spacing, 1.0]) if to_world is None else np.asarray(to_world, float)
    lengths, axes, _ = local_axes(result)
    along, across = stretches(axes, affine[:-1, :-1] / result.spacing)
    bows = sagittas(result) * across
    columns = {"sagitta": bows, "straightness": straightness(bows, lengths * along)}
    columns["overlap"] = overlapping(result)
    if image is not None:
        pixels = as_image(image, dims)
        widths, backgrounds = half_maximum_widths(result, pixels)
        columns |= {"border": at_border(result, pixels), "fwhm": widths * across}
        columns |= axis_intensities(result, pixels)
        columns["background"] = backgrounds

    is_in_pixels = np.array_equal(affine, np.eye(dims + 1))
    units = column_units(result, affine, unit)
    figures = {} if is_in_pixels else _in_pixels(result)
    if limb is not None:
        figures |= solar_figures(result.segments, limb)
    for name, (column, symbol) in figures.items():
        columns[name], units[name] = column, symbol
    table = pd.concat([table.drop(columns=columns, errors="ignore"), pd.DataFrame(columns)], axis=1)
    return _stated(table, units, _provenance(result, limb))


def shape_table(result: Detection, unit: str | None = None) -> pd.DataFrame:
    """`result.table()` with units and provenance: all that can be told of curves."""
    units = column_units(result, np.diag([*result.spacing, 1.0]), unit)
    return _stated(result.visible().table(), units, _provenance(result, None))


def _stated(table: pd.DataFrame, units: dict[str, str], meta: dict[str, str]) -> pd.DataFrame:
    table.attrs["units"] = {name: units[name] for name in table if units.get(name)}
    table.attrs["meta"] = meta
    return table


def column_units(result: Detection, affine: np.ndarray, unit: str | None) -> dict[str, str]:
    """The units of lengths and angles by column, as astropy spells them; empty if unknown."""
    is_in_pixels = result.pixel_size and np.array_equal(affine, np.eye(len(affine)))
    name = _SPELLINGS.get(unit, unit) if unit else "pix" if is_in_pixels else ""
    return dict.fromkeys([*_ends(result), *_LENGTHS], name) | dict.fromkeys(_ANGLES, "deg")


def _ends(result: Detection) -> list[str]:
    return [f"{name}{end}" for end in (0, 1) for name in AXES[-len(result.spacing) :]]


def _provenance(result: Detection, limb: Limb | None) -> dict[str, str]:
    """How the table came about, under keys short enough for a FITS header."""
    meta = {"software": SOFTWARE}
    if "seed" in result.metadata or len(result.points):  # and so was detected, not imported
        meta["settings"] = ascii(result.options)
    if "seed" in result.metadata:
        meta["seed"] = str(result.metadata["seed"])
    return meta | ({"limb": ascii(limb)} if limb else {})


def _in_pixels(result: Detection) -> dict[str, tuple[np.ndarray, str]]:
    """Ends and widths in array coordinates, by which a table finds its way back to the image."""
    ends = _ends(result)
    values = [*result.segments.reshape(-1, len(ends)).T, pixel_widths(result)]
    return {f"{name}_px": (x, "pix") for name, x in zip([*ends, "width"], values, strict=True)}
