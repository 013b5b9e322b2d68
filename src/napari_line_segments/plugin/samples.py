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
    """A real H-alpha frame of dark fibrils."""
    metadata = {"credit": samples.HALPHA_CREDIT, "foreground": "dark"}
    return [(samples.halpha(), {"name": "H-alpha (BBSO/GST)", "metadata": metadata}, "image")]
