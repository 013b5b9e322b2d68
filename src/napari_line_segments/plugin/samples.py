"""File > Open Sample."""

from typing import Any, TypeAlias

from .. import examples, samples

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]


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
    header = examples.limb_header()
    placement = {"scale": (header["CDELT2"], header["CDELT1"]), "units": ("arcsec", "arcsec")}
    arguments = {"name": "limb", "metadata": {"fits_header": header}, **placement}
    return [(examples.limb().image, arguments, "image")]


def fibres() -> list[LayerData]:
    """Generated fibres, at a tenth of a micrometre a pixel."""
    arguments = {"name": "fibres", "scale": (0.1, 0.1), "units": ("um", "um")}
    return [(examples.fibres().image, arguments, "image")]
