"""File > Open Sample."""

from typing import Any, TypeAlias

from .. import samples

LayerData: TypeAlias = tuple[Any, dict[str, Any], str]


def spicules() -> list[LayerData]:
    """A generated mask of spicules."""
    return [(samples.spicules(), {"name": "spicules"}, "image")]


def drawing() -> list[LayerData]:
    """A generated drawing in ink on paper."""
    return [(samples.drawing(), {"name": "drawing"}, "image")]


def halpha() -> list[LayerData]:
    """A real H-alpha frame, and over it a mask of its dark fibrils to detect."""
    frame = samples.halpha()
    credit = {"metadata": {"credit": samples.HALPHA_CREDIT}}
    overlay = {"name": "fibrils", "blending": "additive", "opacity": 0.3}
    return [
        (frame, {"name": "H-alpha (BBSO/GST)", **credit}, "image"),
        (samples.dark_fibrils(frame), overlay | credit, "image"),
    ]
