"""The Hough transforms of scikit-image and OpenCV, bare and tuned against the answers."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import cv2
import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from skimage.morphology import skeletonize
from skimage.transform import probabilistic_hough_line

from .scenes import Scene
from .score import f1

Detector = Callable[[np.ndarray], np.ndarray]


def skimage_hough(mask: np.ndarray, votes: int = 10, length: int = 15, gap: int = 3) -> np.ndarray:
    lines = probabilistic_hough_line(mask, votes, length, gap, rng=0)
    return np.reshape(lines, (-1, 2, 2))[..., ::-1].astype(float)


def opencv_hough(mask: np.ndarray, votes: int = 10, length: int = 15, gap: int = 3) -> np.ndarray:
    lines = cv2.HoughLinesP(mask.astype(np.uint8), 1, np.pi / 180, votes, None, length, gap)
    return np.reshape([] if lines is None else lines, (-1, 2, 2))[..., ::-1].astype(float)


def joined(pieces: np.ndarray, offset: float, gap: float, shortest: float) -> np.ndarray:
    """One segment for each chain of collinear pieces, as a careful user would make."""
    if len(pieces) == 0:
        return pieces
    ends = pieces @ [1, 1j]
    lengths = np.abs(ends[:, 1] - ends[:, 0]).clip(1e-9)
    turn = np.conj(ends[:, 1] - ends[:, 0]) / lengths
    seen = (ends[None] - ends.mean(1)[:, None, None]) * turn[:, None, None]
    apart = np.abs(seen.real).min(2) - lengths[:, None] / 2
    aligned = np.abs((turn[:, None] / turn).real) > 0.96
    linked = aligned & (np.abs(seen.imag).max(2) <= offset) & (apart <= gap)
    count, chain = connected_components(linked, directed=False)
    found = []
    for k in range(count):
        points, weights = ends[chain == k].ravel(), np.repeat(lengths[chain == k], 2)
        centre = np.average(points, weights=weights)
        axis = np.exp(0.5j * np.angle(weights @ (points - centre) ** 2))
        along = ((points - centre) / axis).real
        if np.ptp(along) >= shortest:
            found.append(centre + axis * np.array([along.min(), along.max()]))
    return np.stack([np.real(found), np.imag(found)], axis=-1).reshape(-1, 2, 2)


PREPARATIONS: list[Detector] = [
    lambda mask: mask,
    skeletonize,
    lambda mask: skeletonize(ndimage.gaussian_filter(mask * 1.0, 1.2) > 0.4),
]


def pipeline(mask: np.ndarray, prepare: Detector, hough: Detector, joining: tuple) -> np.ndarray:
    return joined(hough(prepare(mask)), *joining)


def tuned(hough: Callable[..., np.ndarray], scenes: Sequence[Scene]) -> Detector:
    """The best of 192 pipelines on these scenes: thinning or not, the transform, then joining."""
    best, top = None, -1.0
    for prepare in PREPARATIONS:
        masks = [prepare(scene.mask) for scene in scenes]
        for settings in product((8, 25), (8, 25), (2, 8)):
            pieces = [hough(mask, *settings) for mask in masks]
            if max(map(len, pieces)) > 1500:  # hopeless, and slow to join
                continue
            for joining in product((2.5, 7), (3, 20), (9, 35)):
                grade = sum(f1(joined(p, *joining), s) for p, s in zip(pieces, scenes, strict=True))
                if grade > top:
                    transform = partial(
                        hough, **dict(zip(("votes", "length", "gap"), settings, strict=True))
                    )
                    best, top = (prepare, transform, joining), grade
    return lambda mask: pipeline(mask, *best)


# One setting that serves most kinds of scene.
PEERS: dict[str, Detector] = {
    name: partial(
        pipeline,
        prepare=skeletonize,
        hough=partial(hough, votes=8, length=8, gap=8),
        joining=(2.5, 20, 20),
    )
    for name, hough in (("scikit-image Hough", skimage_hough), ("OpenCV Hough", opencv_hough))
}
