"""Generated pictures of bright lines, with their true axes."""

from typing import NamedTuple

import numpy as np

from . import camera, crowds, grounds, strokes
from .chance import SIDE, Rng, grain, height_above, log_uniform, sometimes
from .jostling import jostled

# For each kind of crowd: its share, its least and greatest width, and how often it is solid.
_KINDS = {
    crowds.strewn: (0.35, 1.2, 20, 0.45),
    crowds.combed: (0.15, 1.3, 12, 0.1),
    crowds.packed: (0.11, 3.5, 20, 1.0),
    crowds.colony: (0.15, 3.8, 20, 1.0),
    crowds.rooted: (0.1, 1.5, 7, 0.0),
    crowds.matted: (0.07, 2.5, 18, 0.8),
    crowds.branching: (0.07, 1.5, 10, 0.5),
}
_BLANK, _GIANT = 0.11, 0.07  # shares with no objects, and with ones for a coarser level


class Picture(NamedTuple):
    image: np.ndarray
    known: np.ndarray
    vertices: np.ndarray  # rows of a place and a width
    offsets: np.ndarray


def picture(rng: Rng) -> Picture:
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=[row[0] for row in _KINDS.values()])]
    _, least, most, solid = _KINDS[kind]
    width = log_uniform(rng, least, most)
    is_packed = kind in (crowds.packed, crowds.colony)
    if rng.random() < _GIANT * (1 + is_packed) and kind is not crowds.rooted:
        width = log_uniform(rng, 24, 70)
    crowd, angle = kind(rng, width), rng.uniform(0, 2 * np.pi)
    if is_blank := rng.random() < _BLANK:
        crowd = crowd._replace(count=0)
    headings = crowds.flow(rng, crowd, angle)
    objects = crowds.lay_out(rng, crowd, headings)
    look = (strokes.solid if rng.random() < solid else strokes.glowing)(rng, width)
    if kind is crowds.colony:
        objects = jostled(objects, width * rng.uniform(-0.05, 0.2) + rng.uniform(0, 0.7))
        look = look._replace(blend=strokes.HIGHEST, square=min(look.square, 3.0), pointed=0.0)
        look = look._replace(taper=0.0, swell=look.swell / 2, contrasts=look.contrasts**0.6)
    if crowd.rooted:
        look = look._replace(fading=rng.uniform(0.2, 0.8), contrasts=min(look.contrasts, 4.0))
    light, radii = strokes.paint(rng, objects, look)
    if not look.solid and look.contrasts < 10 and rng.random() < 0.1 + 0.5 * (crowd.scatter < 1):
        light += _undergrowth(rng, crowd, headings, look)
    light *= np.exp(sometimes(rng, 0.4, 0.1, 0.45) * grain(rng, log_uniform(rng, 10, 40) + width))
    if crowd.rooted:
        light = _on_limb(rng, light, height_above(rng, angle, crowd.rooted))
    blur = 0.3 + sometimes(rng, 0.65, 0, 0.4 + min(width, 20) / (9 - 3 * is_packed))
    halo = sometimes(rng, 0.4 * is_packed, 0.6, 1.15) or sometimes(rng, 0.25, -0.5, 0.9)
    strength = 0.25 if is_packed or kind is crowds.matted else 1.0
    for ground, share in grounds.SHARES.items():
        if rng.random() < share:
            light += strength * ground(rng, width) * (0.3 if is_blank else 1)
    if is_blank and rng.random() < 0.85:
        light += grounds.texture(rng)
    clearness = log_uniform(rng, 1.4, 12) if rng.random() < 0.5 else log_uniform(rng, 8, 200)
    clearness *= 1 + 3.0 * (strength < 1) + 0.7 * (crowd.scatter < 1) + 3 * is_blank
    noise = np.sqrt(min(width, 8)) / clearness * (rng.random() > 0.04)
    image = camera.record(rng, camera.focus(rng, light, blur, width, halo), noise)
    widths = np.hypot(2 * radii, (1.5 if look.solid else 2.355) * blur)
    vertices = np.column_stack([objects.vertices, widths]).astype(np.float32)
    return Picture(image, camera.known_pixels(rng), vertices, objects.offsets)


def _undergrowth(
    rng: Rng, crowd: crowds.Crowd, headings: np.ndarray, look: strokes.Look
) -> np.ndarray:
    """So many faint strands that a person would take them for texture."""
    crowd = crowd._replace(count=min(3 * crowd.count, 120), gap=-99.0, overlap=1.0)
    strands = strokes.paint(rng, crowds.lay_out(rng, crowd, headings), look._replace(contrasts=3.0))
    return log_uniform(rng, 0.02, 0.08) * strands[0]


def _on_limb(rng: Rng, light: np.ndarray, height: np.ndarray) -> np.ndarray:
    """Dim the jets with height, and set them on the glow of a mottled disc."""
    above = np.maximum(height, 0)
    glow = log_uniform(rng, 0.5, 16) * np.exp(-above / log_uniform(rng, 8, 40))
    disc = sometimes(rng, 0.7, -0.3, 0.4) + log_uniform(rng, 0.01, 0.1) * grain(
        rng, rng.uniform(1, 4)
    )
    return 1.6 * light * np.exp(-above / log_uniform(rng, 40, 200)) + glow * (
        1 + (height < 0) * disc
    )


def turned(picture: Picture, way: int) -> Picture:
    """One of the eight flips and transposes."""
    image, known, vertices, offsets = picture
    vertices = vertices.copy()
    for axis in (0, 1):
        if way >> axis & 1:
            image, known = np.flip(image, axis), np.flip(known, axis)
            vertices[:, axis] = SIDE - 1 - vertices[:, axis]
    if way & 4:
        image, known, vertices = image.T, known.T, vertices[:, [1, 0, 2]].copy()
    return Picture(image, known, vertices, offsets)
