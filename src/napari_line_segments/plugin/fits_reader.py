"""File > Open for FITS images and cubes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pint
from napari.types import LayerData
from napari.utils.notifications import show_warning

_CLIPPED = 0.2  # per cent at each end; stars and hot pixels would leave all else black


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """napari's hook. The manifest has chosen by suffix, and a broken file deserves its error."""
    return read_layers


def read_layers(path: str | list[str]) -> list[LayerData]:
    """A layer for each image in a file, the first on top; or one stack of several files."""
    from ..io.fits import image_hdus, read_fits  # astropy is slow to import

    paths = [Path(x) for x in ([path] if isinstance(path, str) else path)]
    if len(paths) > 1:
        return [_stack(paths, [read_fits(x, lazy=True) for x in paths])]
    first, *others = image_hdus(paths[0])
    layers = [_layer(paths[0].name, read_fits(paths[0], first))]
    for index in others:
        image = read_fits(paths[0], index, lazy=True)
        name = f"{paths[0].name} {image.header.get('EXTNAME', index)}"
        layers.append(_layer(name, image, visible=False))
    return layers[::-1]


def _stack(paths: list[Path], images: list[Any]) -> LayerData:
    import dask.array as da

    first = images[0]
    for path, image in zip(paths, images, strict=True):
        same_pixels = image.data.shape == first.data.shape and image.units == first.units
        if not (same_pixels and np.allclose(image.scale, first.scale, rtol=1e-3, atol=0)):
            raise ValueError(
                f"{path.name} and {paths[0].name} differ in shape or in the size of their "
                "pixels, so they cannot be stacked: open them one by one"
            )
    _, settings, kind = _layer(paths[0].name, first)
    settings |= {"scale": (1, *settings["scale"]), "units": ("pixel", *settings["units"])}
    return da.stack([image.data for image in images]), settings, kind


def _layer(name: str, image: Any, **settings: Any) -> LayerData:
    for notice in image.notices:
        show_warning(f"{name}: {notice}")
    scale, units = zip(*map(as_napari_scale, image.scale, image.units), strict=True)
    settings |= {"name": name, "rgb": False, "scale": scale, "units": units}
    settings["metadata"] = {"fits_header": image.header}
    return image.data, settings | _contrast(image.data), "image"


def as_napari_scale(size: float, unit: str) -> tuple[float, str]:
    """napari refuses a layer in a unit that pint does not know."""
    with suppress(pint.PintError):
        known = pint.get_application_registry().Unit(unit.replace("Angstrom", "angstrom"))
        return size, str(known)
    return 1.0, "pixel"


def _contrast(data: Any) -> dict[str, Any]:
    plane = data[tuple((size - 1) // 2 for size in data.shape[:-2])]
    start = max(len(plane) // 2 - 2048, 0)
    sample = np.asarray(plane[start : start + 4096, :: 1 + plane.shape[1] // 256])
    known = sample[np.isfinite(sample)]
    low, high = np.percentile(known, [_CLIPPED, 100 - _CLIPPED]) if known.size else (0, 0)
    return {"contrast_limits": (float(low), float(high))} if low < high else {}
