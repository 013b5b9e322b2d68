"""The solar limb, and segments measured from it."""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

SOLAR_RADIUS_KM = 695_700.0
KM_PER_ARCSEC = 725.27  # at one astronomical unit
_ARCSEC = np.radians(1 / 3600)

Pair = tuple[float, float]
NORTH_DOWN: tuple[Pair, Pair] = ((1, 0), (0, 1))  # how FITS stores a picture, bottom row first
NORTH_UP: tuple[Pair, Pair] = ((-1, 0), (0, 1))

_AXIS_TYPES = {"HPLN": r"HPLN(-.*)?|SOLAR[-_ ]?X", "HPLT": r"HPLT(-.*)?|SOLAR[-_ ]?Y"}
_LINEAR_KEY = r"WCSAXES|(CTYPE|CUNIT|CRPIX|CRVAL|CDELT|CROTA)\d|(PC|CD)\d_\d"


@dataclass(frozen=True)
class Limb:
    """The edge of the solar disc in an image.

    Attributes
    ----------
    centre
        (row, column) of the disc's centre, which may lie far outside the image.
    radius
        In pixels. A pixel that is not square counts as a square of its area.
    arcsec_per_pixel
        If None, figures stay in pixels.
    km_per_arcsec
        On the Sun, as seen by the observer.
    axes
        The matrix from a (row, column) step to a (north, west) step, in pixels.
    """

    centre: Pair
    radius: float
    arcsec_per_pixel: float | None = None
    km_per_arcsec: float = KM_PER_ARCSEC
    axes: tuple[Pair, Pair] = NORTH_DOWN

    def __post_init__(self) -> None:
        if np.shape(self.centre) != (2,) or not np.isfinite(self.centre).all():
            raise ValueError(f"the disc's centre must be a row and a column, not {self.centre!r}")
        for name in ("radius", "arcsec_per_pixel", "km_per_arcsec"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise ValueError(f"the limb's {name} must be a positive number, not {value!r}")

    @classmethod
    def from_header(cls, header: Mapping[str, Any]) -> Self:
        """The photospheric limb of a FITS header with helioprojective or Solar-X/Y axes."""
        centre, to_sky = _pointing(header)
        scale = float(np.sqrt(abs(np.linalg.det(to_sky))))
        radius = _apparent_radius(header)
        km = float(header.get("RSUN_REF") or 1000 * SOLAR_RADIUS_KM) / 1000 / radius
        north, west = (to_sky / scale).tolist()
        return cls(centre, radius / scale, scale, km, (tuple(north), tuple(west)))

    @classmethod
    def from_points(
        cls,
        points: ArrayLike,
        arcsec_per_pixel: float | None = None,
        km_per_arcsec: float = KM_PER_ARCSEC,
        axes: tuple[Pair, Pair] = NORTH_DOWN,
    ) -> Self:
        """The circle nearest to three or more (row, column) points on the limb."""
        from scipy.optimize import least_squares  # slow to import

        given = np.asarray(points, float)
        if given.ndim != 2 or given.shape[1] != 2 or len(given) < 3 or not np.isfinite(given).all():
            raise ValueError("a limb needs three or more points, each a row and a column")
        middle = given.mean(axis=0)
        offsets = (given - middle) @ np.transpose(axes)
        if np.linalg.matrix_rank(offsets, 1e-6) < 2:
            raise ValueError("the limb's points lie on a straight line: spread them along its arc")
        # The algebraic fit is only a start: on a short arc it makes the circle too small.
        start = np.linalg.lstsq(2 * offsets, (offsets**2).sum(axis=1), rcond=None)[0]

        def misfits(centre: np.ndarray) -> np.ndarray:
            distances = np.linalg.norm(offsets - centre, axis=1)
            return np.asarray(distances - distances.mean())

        centre = least_squares(misfits, start, "3-point", method="lm").x
        radius = float(np.linalg.norm(offsets - centre, axis=1).mean())
        row, column = (middle + np.linalg.solve(axes, centre)).tolist()
        return cls((row, column), radius, arcsec_per_pixel, km_per_arcsec, axes)

    def on_sky(self, points: ArrayLike) -> np.ndarray:
        """(..., 2) array coordinates as pixels (north, west) of the disc's centre."""
        return np.asarray((np.asarray(points, float) - self.centre) @ np.transpose(self.axes))

    def outline(self, count: int) -> np.ndarray:
        """(count, 2) array coordinates round the limb, the last the same as the first."""
        turns = np.linspace(0, 2 * np.pi, count)
        circle = self.radius * np.array([np.cos(turns), np.sin(turns)])
        return np.asarray(np.linalg.solve(self.axes, circle).T + self.centre)

    def heights(self, points: ArrayLike) -> np.ndarray:
        """How many pixels above the limb each of (..., 2) points lies; negative on the disc."""
        return np.asarray(np.linalg.norm(self.on_sky(points), axis=-1) - self.radius)


def check_plane(dims: int) -> None:
    """Refuse a limb for a volume."""
    if dims != 2:
        raise ValueError("a limb applies only to segments in a plane, not to those of a volume")


def standard_keys(header: Mapping[str, Any]) -> dict[str, str]:
    """The type and unit of a header's solar axes, west first, as the FITS standard has them.

    Solar headers often name their axes as SolarSoft does, and leave arcseconds unsaid.
    """
    keys = {}
    for (name, pattern), n in product(_AXIS_TYPES.items(), range(1, 10)):
        if kind := re.fullmatch(pattern, str(header.get(f"CTYPE{n}", "")).strip().upper()):
            keys[f"CTYPE{n}"] = name + (kind[1] or "-TAN")
            keys[f"CUNIT{n}"] = str(header.get(f"CUNIT{n}") or "arcsec").lower()
    return keys


def solar_axes(header: Mapping[str, Any]) -> list[int]:
    """The numbers of the FITS axes that run west and north."""
    types = {int(key[-1]): x for key, x in standard_keys(header).items() if "TYPE" in key}
    numbers = list(types)
    if len(numbers) != 2:
        raise ValueError("the header has no solar axes: no CTYPE is HPLN, HPLT or Solar-X, -Y")
    if any(types[number].endswith("-TAB") for number in numbers):
        raise ValueError("the header's pointing is tabulated: give the limb's values or points")
    return numbers


def _pointing(header: Mapping[str, Any]) -> tuple[Pair, np.ndarray]:
    """The disc's centre, and the matrix from (row, column) steps to arcsec (north, west)."""
    from astropy.wcs import WCS  # slow to import

    keys = {k.upper(): header[k] for k in header if re.fullmatch(_LINEAR_KEY, k.upper())}
    numbers = solar_axes(keys)
    for number in numbers:
        has_scale = any(re.fullmatch(rf"CDELT{number}|CD{number}_\d", key) for key in keys)
        if not has_scale or f"CRPIX{number}" not in keys:
            raise ValueError(f"the header lacks CRPIX{number} or CDELT{number}")
    with warnings.catch_warnings(action="ignore"):  # of spellings that astropy has put right
        wcs = WCS(keys | standard_keys(keys)).sub(sorted(numbers))
    column, row = wcs.wcs_world2pix([[0, 0]], 0)[0].tolist()
    return (row, column), 3600 * wcs.pixel_scale_matrix[[wcs.wcs.lat, wcs.wcs.lng], ::-1]


def _apparent_radius(header: Mapping[str, Any]) -> float:
    """In arcsec: as stated, or from the observer's distance, or from the Earth's on the date."""
    if stated := header.get("RSUN_OBS") or header.get("RSUN_ARC"):
        return float(stated)
    if header.get("DSUN_OBS"):
        km = float(header["DSUN_OBS"]) / 1000
    elif date := header.get("DATE-OBS") or header.get("DATE_OBS"):
        from astropy.coordinates import get_sun
        from astropy.time import Time

        try:  # TT needs no table of leap seconds, and a minute makes no difference.
            km = get_sun(Time(str(date)[:10].replace("/", "-"), scale="tt")).distance.to_value("km")
        except ValueError:
            raise ValueError(f"the header's date, {date!r}, is not year-month-day") from None
    else:
        raise ValueError("the header has no RSUN_OBS, DSUN_OBS or DATE-OBS to give the Sun's size")
    return float(np.arcsin(SOLAR_RADIUS_KM / km) / _ARCSEC)


def solar_figures(segments: np.ndarray, limb: Limb) -> dict[str, tuple[np.ndarray, str]]:
    """Columns, each with its unit, for (m, 2, 2) segments. The foot is the lower end."""
    check_plane(segments.shape[-1])
    heights = limb.heights(segments)
    order = np.argsort(heights, axis=1, kind="stable")
    ends = np.take_along_axis(segments, order[..., None], axis=1)
    # As complex numbers north + i west, whose phase runs clockwise on the sky.
    foot, tip = (limb.on_sky(ends) @ [1, 1j]).T
    figures = {
        f"{end}_{axis}": (ends[:, i, k], "pix")
        for i, end in enumerate(("foot", "tip"))
        for k, axis in enumerate(("row", "col"))
    }
    figures["inclination"] = np.angle((tip - foot) * foot.conj(), deg=True), "deg"
    figures["position_angle"] = -np.angle(foot, deg=True).round(6) % 360, "deg"
    sizes = {"height": heights.max(axis=1), "foot_height": heights.min(axis=1)}
    if limb.arcsec_per_pixel is None:
        return figures | {f"{name}_px": (values, "pix") for name, values in sizes.items()}
    for name, place in (("foot", foot), ("tip", tip)):
        figures[f"{name}_x_arcsec"] = place.imag * limb.arcsec_per_pixel, "arcsec"
        figures[f"{name}_y_arcsec"] = place.real * limb.arcsec_per_pixel, "arcsec"
    for name, values in (sizes | {"length": abs(tip - foot)}).items():
        figures[f"{name}_arcsec"] = values * limb.arcsec_per_pixel, "arcsec"
        figures[f"{name}_km"] = values * limb.arcsec_per_pixel * limb.km_per_arcsec, "km"
    return figures
