"""What else a picture holds, none of which is a line. A line's height is about 1."""

import string
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from . import crowds, strokes
from .chance import COLUMNS, ROWS, SIDE, Rng, grain, height_above, log_uniform, sometimes


def clouds(rng: Rng, width: float) -> np.ndarray:
    """Texture at all scales, stronger at the wider ones."""
    level, slope = log_uniform(rng, 0.005, 0.22), rng.uniform(0.2, 1.1)
    total = np.zeros((SIDE, SIDE), np.float32)
    for size in rng.uniform(0.7, 1.4) * 2.0 ** np.arange(6):
        total += min(level * (2 * size / width) ** slope, 2.5) * rng.random() * grain(rng, size)
    return total


def granules(rng: Rng, width: float) -> np.ndarray:
    """Texture of one scale: smooth, peaked, flat-topped, or cut by dark lanes."""
    size = log_uniform(rng, 0.7, 8)
    field = grain(rng, size)
    if (shape := rng.integers(7)) == 0:
        field = np.exp(0.6 * field)
    elif shape == 1:
        field = np.tanh(3 * (field + 0.4 * grain(rng, size / 3) - rng.uniform(0.7, 1.8)))
    elif shape == 2:
        field = np.abs(field)
    return (
        log_uniform(rng, 0.03, 0.28) * field * np.exp(sometimes(rng, 0.4, 0, 0.5) * grain(rng, 25))
    )


def regions(rng: Rng, width: float) -> np.ndarray:
    """A step between two regions: straight, winding or frayed."""
    if rng.random() < 0.6:
        depth = height_above(rng, rng.uniform(0, 7), rng.uniform(-60, 60))
    else:
        size = rng.uniform(18, 45)
        depth = size * (grain(rng, size) - rng.normal())
    depth = depth + sometimes(rng, 0.4, 0.3, 3) * grain(rng, log_uniform(rng, 1, 6))
    step = np.tanh(depth / log_uniform(rng, 0.4, 8))
    if rng.random() < 0.4:  # one side slopes away, as the glow above a limb does
        step += rng.uniform(0.5, 6) * np.expm1(np.minimum(depth, 0) / log_uniform(rng, 5, 40))
    mottle = sometimes(rng, 0.5, 0.01, 0.12) * grain(rng, log_uniform(rng, 0.6, 4))
    return log_uniform(rng, 0.2, 4) * (step + np.maximum(step + 1, 0) * mottle)


def spots(rng: Rng, width: float) -> np.ndarray:
    """Stars, dust, hot pixels or discs, of either sign."""
    size, total = log_uniform(rng, 0.4, 3), np.zeros((SIDE, SIDE), np.float32)
    sign = 1 if rng.random() < 0.75 else -1
    if rng.random() < 0.65:
        count = int(log_uniform(rng, 2, 400 / (1 + size**2)))
        heights = log_uniform(rng, 0.2, 2) * rng.uniform(0.01, 1, count) ** -rng.uniform(0.1, 1)
        total[tuple(rng.integers(SIDE, size=(2, count)))] = heights * 2 * np.pi * size**2
        return sign * ndimage.gaussian_filter(total, size)
    for _ in range(rng.integers(1, 6)):
        out = np.hypot(ROWS - rng.uniform(0, SIDE), COLUMNS - rng.uniform(0, SIDE))
        total += rng.uniform(0.5, 2) * np.clip(7 * size * rng.uniform(0.6, 1.4) - out, 0, 1)
    return sign * total


def threads(rng: Rng, width: float) -> np.ndarray:
    """A few dark lines."""
    crowd = crowds.strewn(rng, log_uniform(rng, 1.5, 12))._replace(count=int(rng.integers(1, 5)))
    objects = crowds.lay_out(rng, crowd, np.zeros((SIDE, SIDE)))
    look = strokes.glowing(rng, width)._replace(contrasts=1.5)
    return -log_uniform(rng, 0.1, 1) * strokes.paint(rng, objects, look)[0]


def lettering(rng: Rng, width: float) -> np.ndarray:
    """A label, as on a micrograph."""
    size, page = int(log_uniform(rng, 9, 60)), Image.new("L", (SIDE, SIDE))
    text = "".join(rng.choice(list(string.ascii_letters + 4 * string.digits + "()  "), 6))
    place, bold = tuple(rng.uniform(-10, SIDE - size, 2)), rng.integers(1 + size // 16)
    ImageDraw.Draw(page).text(place, text, 255, _font(size), stroke_width=int(bold))
    return np.asarray(page, np.float32) * (log_uniform(rng, 1, 4) / 255)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def texture(rng: Rng) -> np.ndarray:
    """For a picture that holds nothing else: of one scale, or of many."""
    return 3 * granules(rng, 4) if rng.random() < 0.6 else 5 * clouds(rng, log_uniform(rng, 1, 8))


SHARES = {clouds: 0.75, granules: 0.3, regions: 0.25, spots: 0.35, threads: 0.08, lettering: 0.06}
