"""File > Open Sample, for the images of the docs' walks."""

from .. import examples
from .samples import LayerData


def limb() -> list[LayerData]:
    """Generated spicules, as the FITS reader would open them."""
    header = examples.limb_header()
    placement = {"scale": (header["CDELT2"], header["CDELT1"]), "units": ("arcsec", "arcsec")}
    arguments = {"name": "limb", "metadata": {"fits_header": header}, **placement}
    return [(examples.limb().image, arguments, "image")]


def fibres() -> list[LayerData]:
    """Generated fibres, at a tenth of a micrometre a pixel."""
    arguments = {"name": "fibres", "scale": (0.1, 0.1), "units": ("um", "um")}
    return [(examples.fibres().image, arguments, "image")]
