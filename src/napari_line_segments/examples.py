"""Generated grey images with known segments, on which the docs' walks run."""

from typing import NamedTuple

import numpy as np
from astropy.io import fits
from scipy import ndimage

from .io.files import PathLike, new_file

_CENTRE, _RADIUS, _ARCSEC = (-5940, 320), 6000, 0.16  # of the Sun, in pixels; and a pixel's size


class Example(NamedTuple):
    """An image, the (m, 2, 2) ends of what was drawn, and their widths at half maximum."""

    image: np.ndarray
    segments: np.ndarray
    widths: np.ndarray


def fibres() -> Example:
    """Fluorescent fibres that favour 30 degrees, under uneven light and photon noise."""
    rng, shape = np.random.default_rng(3), (400, 560)
    middles = np.mgrid[55:360:58, 60:520:73].reshape(2, -1).T + rng.normal(0, 7, (42, 2))
    angles, lengths = np.radians(rng.normal(30, 22, 42)), rng.uniform(50, 110, 42)
    halves = np.column_stack([-np.sin(angles), np.cos(angles)]) * lengths[:, None] / 2
    segments, widths = np.stack([middles - halves, middles + halves], 1), rng.uniform(3, 5, 42)
    light = np.linspace(0.6, 1.3, shape[1])
    photons = rng.poisson(light * (60 + 110 * glow(shape, segments, widths)))
    return Example(photons.astype(np.uint16), segments, widths)


def limb() -> Example:
    """Spicules at the Sun's north pole, which tend to lean west. North is down."""
    rng, shape = np.random.default_rng(1), (260, 640)
    turns = (np.linspace(-270, 255, 24) + rng.normal(0, 3, 24)) / _RADIUS
    leans = turns + np.radians(rng.normal(10, 9, 24))
    feet = _CENTRE + _RADIUS * np.column_stack([np.cos(turns), np.sin(turns)])
    spans = rng.uniform(70, 180, (24, 1)) * np.column_stack([np.cos(leans), np.sin(leans)])
    segments, widths = np.stack([feet, feet + spans], axis=1), rng.uniform(3, 5, 24)
    rows, columns = np.indices(shape)
    heights = np.hypot(rows - _CENTRE[0], columns - _CENTRE[1]) - _RADIUS
    mottle = ndimage.gaussian_filter(rng.normal(0, 600, shape), 3)
    sky = 40 + (150 + 350 * glow(shape, segments, widths)) * np.exp(-heights.clip(0) / 130)
    photons = rng.poisson(ndimage.gaussian_filter(np.where(heights < 0, 650 + mottle, sky), 0.5))
    return Example(photons.astype(np.int16), segments, widths)


def limb_header() -> fits.Header:
    """The solar header of `limb`."""
    header = fits.Header({"RSUN_OBS": _RADIUS * _ARCSEC, "ORIGIN": "generated"})
    for axis, kind, centre in ((1, "HPLN-TAN", _CENTRE[1]), (2, "HPLT-TAN", _CENTRE[0])):
        cards = {"CTYPE": kind, "CUNIT": "arcsec", "CDELT": _ARCSEC, "CRPIX": centre + 1}
        header.update({f"{key}{axis}": value for key, value in cards.items()})
    return header


def write_limb(path: PathLike) -> None:
    """Write `limb` as a new FITS file."""
    with new_file(path) as file:
        fits.writeto(file, limb().image, limb_header())


def glow(shape: tuple[int, int], segments: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Gaussian ridges of height 1, which add where they cross."""
    places, total = np.moveaxis(np.indices(shape), 0, -1), np.zeros(shape)
    for (start, end), width in zip(segments, widths, strict=True):
        span = end - start
        share = ((places - start) @ span / (span @ span)).clip(0, 1)
        distances = np.linalg.norm(places - start - share[..., None] * span, axis=-1)
        total += 0.5 ** ((2 * distances / width) ** 2)
    return total
