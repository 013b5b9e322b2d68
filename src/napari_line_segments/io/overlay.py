"""A picture of a result, to check it by eye. A volume is seen along its first axis."""

from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..colours import point_colours, segment_colours
from ..result import Detection

LONGEST = 4096  # side of a picture; larger images are thinned
_COMFORTABLE, _ZOOM = 2048, 3  # smaller images are enlarged, up to this side and factor
_CANVAS = 400  # side, before enlarging, of the picture of a point set
_GROUND = 150  # the image's brightest grey, well under the segments' white


def overlay(result: Detection, image: Any = None) -> Image.Image:
    """The points coloured by posterior over the image in grey, and the segments in white."""
    if image is None:
        places = result.points[:, -2:] if len(result.points) else np.zeros((1, 2))
        step = np.ptp(places, axis=0).max() / _CANVAS or 1
        origin = places.min(axis=0) - 8 * step
        ground = np.zeros((np.ptp(places, axis=0) / step + 17).astype(int), np.uint8)
    else:
        origin, step = np.zeros(2), -(-max(image.shape[-2:]) // LONGEST)
        ground = _greys(np.ma.array(np.asanyarray(image[..., ::step, ::step]), dtype=np.float32))
    pixels = ground[..., None].repeat(3, axis=2)
    if "points" in vars(result):  # those of a tiled image are not at hand
        places = ((result.points[:, -2:] - origin) / step).round().astype(int)
        colours = point_colours(result.memberships, segment_colours(result))
        pixels[tuple(np.minimum(places, np.subtract(ground.shape, 1)).T)] = 255 * colours
    zoom = int(np.clip(_COMFORTABLE // max(ground.shape), 1, _ZOOM))
    picture = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    pen = ImageDraw.Draw(picture)
    for path in result.paths:
        places = ((path[:, -2:] - origin) / step + 0.5) * zoom
        pen.line(places[:, ::-1].ravel().tolist(), "white", min(zoom, 2))
    return picture


def _greys(values: np.ma.MaskedArray[Any, Any]) -> np.ndarray:
    values = np.ma.masked_invalid(values)
    plane = values.max(axis=0) if values.ndim == 3 else values
    known = plane[::4, ::4].compressed()
    low, high = np.percentile(known, [0.5, 99.5]) if known.size else (0, 0)
    shares = (plane.filled(low) - low) / (high - low or 1)
    return np.asarray(_GROUND * shares.clip(0, 1), np.uint8)
