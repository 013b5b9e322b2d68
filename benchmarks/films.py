"""Seeded series of masks with known tracks."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .scenes import Rng, Scene, bars
from .score import partners

ENDS = ["row0", "col0", "row1", "col1"]


class Film(NamedTuple):
    stack: np.ndarray
    truth: pd.DataFrame  # a row for each jet in each frame that shows it, foot first


def jets(
    rng: Rng,
    frames: int = 50,
    side: int = 320,
    count: int = 60,
    lives: tuple[int, int] = (6, 20),
    drift: float = 0.3,
    unseen: float = 0.08,
) -> Film:
    """Jets that rise and fall or rise and fade, drift sideways by about `drift` pixels a frame,
    and go `unseen` in a share of their frames. They may cross, but not lie along each other."""
    stack, rows = rng.random((frames, side, side)) < 0.002, []
    placed = [np.empty((0, 2, 2)) for _ in range(frames)]
    for number in range(count):
        while True:
            life, width = rng.integers(*lives), rng.uniform(3, 7)
            born, path = rng.integers(frames - life + 1), _path(rng, life, side, drift)
            is_inside = path.min() > width and path.max() < side - width
            if is_inside and not any(_is_along(x, placed[k]) for k, x in enumerate(path, born)):
                break
        for frame, segment in enumerate(path, born):
            placed[frame] = np.concatenate([placed[frame], segment[None]])
            if rng.random() > unseen:
                stack[frame] |= bars(side, segment[None], np.array([width]))
                rows.append((number, frame, width, *segment.ravel()))
    return Film(stack, pd.DataFrame(rows, columns=["track", "frame", "width", *ENDS]))


def track_f1(found: pd.DataFrame, film: Film) -> float:
    """A track is right if four in five of its detections are four in five of a true track's.

    Tracks of one or two detections are not counted.
    """
    pairs = []
    for frame, true in film.truth.groupby("frame"):
        here = found[found["frame"] == frame]
        scene = Scene(film.stack[frame], _ends(true), true["width"].to_numpy())
        index = partners(_ends(here), scene)
        pairs += zip(true["track"][index >= 0], here["track"].iloc[index[index >= 0]], strict=True)
    theirs, ours = film.truth["track"].value_counts(), found["track"].value_counts()
    shared = pd.Series(pairs).value_counts().items()
    right = sum(n >= max(0.8 * theirs[a], 0.8 * ours[b], 3) for (a, b), n in shared)
    return 2 * right / ((theirs >= 3).sum() + (ours >= 3).sum())


def _ends(table: pd.DataFrame) -> np.ndarray:
    return table[ENDS].to_numpy().reshape(-1, 2, 2)


def _path(rng: Rng, life: int, side: int, drift: float) -> np.ndarray:
    ages = np.arange(life)
    peak = rng.uniform(0.5, 1.2) * life
    lengths = 30 + rng.uniform(30, 120) * (1 - (1 - ages / peak) ** 2)
    tilts = rng.normal(0, 0.3) + rng.normal(0, 0.01, life).cumsum()
    feet = rng.uniform(0, side, 2) + np.outer(ages, [0, drift * rng.normal()])
    axes = np.column_stack([-np.cos(tilts), np.sin(tilts)])
    return np.stack([feet, feet + lengths[:, None] * axes], axis=1)


def _is_along(segment: np.ndarray, others: np.ndarray) -> bool:
    spans = others[:, 1] - others[:, 0]
    cosines = spans @ (segment[1] - segment[0]) / np.linalg.norm(spans, axis=1)
    parallel = others[cosines > 0.94 * np.linalg.norm(segment[1] - segment[0])]
    theirs = np.linspace(parallel[:, 0], parallel[:, 1], 20).reshape(-1, 1, 2)
    return bool((np.linalg.norm(theirs - np.linspace(*segment, 20), axis=2) < 14).any())
