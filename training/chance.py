"""Random numbers and fields that pictures are made of."""

from functools import cache
from typing import TypeAlias

import numpy as np
from scipy import fft

Rng: TypeAlias = np.random.Generator
SIDE = 128  # pixels of a picture
ROWS, COLUMNS = np.mgrid[:SIDE, :SIDE].astype(np.float32)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def sometimes(rng: Rng, share: float, low: float, high: float) -> float:
    """A value between the limits in a share of cases, and otherwise 0."""
    return rng.uniform(low, high) if rng.random() < share else 0.0


def grain(rng: Rng, size: float) -> np.ndarray:
    """Noise of unit variance, smoothed by a Gaussian of about this sigma."""
    sheet = _sheet(round(3 * np.log2(np.clip(size, 0.4, 50))))
    row, column = rng.integers(len(sheet) - SIDE, size=2)
    return sheet[row : row + SIDE, column : column + SIDE] * np.float32(2 * rng.integers(2) - 1)


@cache
def _sheet(third_octave: int) -> np.ndarray:
    noise = fft.rfft2(np.random.default_rng(100 + third_octave).normal(size=(1536, 1536)))
    squared = fft.fftfreq(1536)[:, None] ** 2 + fft.rfftfreq(1536) ** 2
    sheet = fft.irfft2(noise * np.exp(-2 * (np.pi * 2 ** (third_octave / 3)) ** 2 * squared))
    return (sheet / sheet.std()).astype(np.float32)


def height_above(rng: Rng, angle: float, depth: float) -> np.ndarray:
    """The distance above a gently curved line that passes so far below the picture's centre."""
    y, x = ROWS - SIDE / 2, COLUMNS - SIDE / 2
    up, along = y * np.sin(angle) + x * np.cos(angle), x * np.sin(angle) - y * np.cos(angle)
    return (up + depth + along**2 * rng.uniform(0, 1e-3)).astype(np.float32)
