"""File > Open Sample."""

import numpy as np
from napari.types import LayerData

from .. import samples


def spicules() -> list[LayerData]:
    """A generated mask of spicules."""
    return [(samples.spicules(), {"name": "spicules"}, "image")]


def drawing() -> list[LayerData]:
    """A generated drawing in ink on paper."""
    return [(samples.drawing(), {"name": "drawing"}, "image")]


def halpha() -> list[LayerData]:
    """A real H-alpha frame of dark fibrils."""
    metadata = {"credit": samples.HALPHA_CREDIT, "foreground": "dark"}
    return [(samples.halpha(), {"name": "H-alpha (BBSO/GST)", "metadata": metadata}, "image")]


def limb() -> list[LayerData]:
    """Generated spicules, as the FITS reader would open them."""
    from .. import examples  # astropy is slow to import

    header = examples.limb_header()
    placement = {"scale": (header["CDELT2"], header["CDELT1"]), "units": ("arcsec", "arcsec")}
    arguments = {"name": "limb", "metadata": {"fits_header": header}, **placement}
    return [(examples.limb().image, arguments, "image")]


def fibres() -> list[LayerData]:
    """Generated fibres, at a tenth of a micrometre a pixel."""
    from .. import examples  # astropy is slow to import

    arguments = {"name": "fibres", "scale": (0.1, 0.1), "units": ("um", "um")}
    return [(examples.fibres().image, arguments, "image")]


def jets() -> list[LayerData]:
    """Generated spicules that rise, sway and fall, at 72.5 km a pixel and 5 s a frame."""
    from .. import examples  # astropy is slow to import

    rng, frames, shape, count = np.random.default_rng(2), 40, (160, 320), 14
    feet = np.column_stack([np.full(count, 148), np.linspace(25, 295, count)])
    births, lives = rng.uniform(-6, 18, count), rng.uniform(18, 32, count)
    leans, reaches = rng.normal(0, 0.1, count), rng.uniform(50, 110, count)
    axes, widths = np.column_stack([-np.cos(leans), np.sin(leans)]), rng.uniform(3, 4.5, count)
    stack = np.empty((frames, *shape), np.uint16)
    for frame in range(frames):
        ages = (frame - births) / lives
        spans = (15 + 4 * reaches * ages * (1 - ages))[:, None] * axes
        ends = np.stack([feet, feet + spans], 1) + np.outer(np.sin(4 * ages), [0, 2])[:, None]
        alive = (ages >= 0) & (ages <= 1)
        stack[frame] = rng.poisson(60 + 110 * examples.glow(shape, ends[alive], widths[alive]))
    return [
        (stack, {"name": "jets", "scale": (5, 72.5, 72.5), "units": ("s", "km", "km")}, "image")
    ]
