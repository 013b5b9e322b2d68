"""Segments as NumPy arrays of their ends, of shape (..., 2, D)."""

import numpy as np


def lengths_of(ends: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.norm(ends[..., 1, :] - ends[..., 0, :], axis=-1))


def axis_of(ends: np.ndarray) -> np.ndarray:
    """Unit vectors along (..., 2, D) ends; along the last axis if they coincide."""
    steps = ends[..., 1, :] - ends[..., 0, :]
    steps[..., -1] += ~steps.any(axis=-1)
    return np.asarray(steps / np.linalg.norm(steps, axis=-1, keepdims=True))


def project(places: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far (..., D) places are along lines from their first ends, and how far from them."""
    offsets, axes = places - ends[..., 0, :], axis_of(ends)
    along = (offsets * axes).sum(axis=-1)
    return along, np.linalg.norm(offsets - along[..., None] * axes, axis=-1)


def distances(places: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """From (..., D) places to the segments between (..., 2, D) ends."""
    along, across = project(places, ends)
    return np.asarray(np.hypot(along - along.clip(0, lengths_of(ends)), across))
