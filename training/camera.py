"""What an instrument and a file do to a picture."""

import io

import numpy as np
from PIL import Image
from scipy import ndimage

from .chance import SIDE, Rng, grain, height_above, log_uniform, sometimes


def record(rng: Rng, light: np.ndarray, noise: float) -> np.ndarray:
    """Add noise of about this sigma, and then saturate, bend, round or compress the values."""
    floor = float(np.quantile(light[::4, ::4], 0.2))
    sigma = noise * np.sqrt(1 + sometimes(rng, 0.5, 0, 1) ** 2 * np.maximum(light - floor, 0))
    if rng.random() < 0.04 and noise > 0.15:  # so few photons that most pixels have none
        image = noise**2 * rng.poisson(np.maximum(light - floor + 0.3, 0) / noise**2)
    elif size := sometimes(rng, 0.35, 0.4, 1.1):
        image = light + sigma / (0.4 + 1.8 * size) * grain(rng, size)
    else:
        image = light + sigma * rng.standard_normal(light.shape, np.float32)
    image = image + sometimes(rng, 0.03, 0.1, 0.4) * noise * rng.normal(size=(SIDE, 1))
    if rng.random() < 0.15:
        image = np.minimum(
            image, max(np.quantile(image[::2, ::2], rng.uniform(0.88, 1)), floor + 2)
        )
    if rng.random() < 0.1:
        image = np.maximum(image, floor + noise * rng.uniform(-1, 1.5))
    image = (image - image.min()) / (np.ptp(image) + 1e-9)
    if rng.random() < 0.25:
        image = (image + 0.05) ** log_uniform(rng, 0.5, 1.6)
        image /= image.max()
    if rng.random() < 0.35:
        image = np.rint(image * log_uniform(rng, 40, 255))
        if rng.random() < 0.4:
            file, quality = io.BytesIO(), int(rng.uniform(50, 95))
            Image.fromarray(image.astype(np.uint8)).save(file, "JPEG", quality=quality)
            image = np.asarray(Image.open(file))
    return image.astype(np.float32)


def focus(rng: Rng, light: np.ndarray, blur: float, width: float, halo: float) -> np.ndarray:
    """Blur. A halo is that of phase contrast or sharpening, or if negative the haze of depth."""
    light = ndimage.gaussian_filter(light, blur, truncate=3)
    if halo:
        spread = min(width * log_uniform(rng, 0.25, 1.6) + 1, 14)
        light = light - halo * ndimage.gaussian_filter(light, spread, truncate=2.5)
    return light


def known_pixels(rng: Rng) -> np.ndarray:
    """Mostly all; at times there is padding, a hole or a dead column."""
    known = np.ones((SIDE, SIDE), bool)
    if (choice := rng.random()) < 0.1:
        known[SIDE - rng.integers(16) :] = known[:, SIDE - rng.integers(16) :] = False
    elif choice < 0.14:
        known = height_above(rng, rng.uniform(0, 7), rng.uniform(10, 60)) > 0
    elif choice < 0.17:
        known = grain(rng, log_uniform(rng, 0.5, 8)) < rng.uniform(1.3, 2.5)
    elif choice < 0.18:
        known[:, rng.integers(SIDE) :][:, : rng.integers(1, 5)] = False
    return known
