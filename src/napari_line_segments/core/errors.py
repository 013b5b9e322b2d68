"""Standard errors of a segment's direction and position, from the scatter of its points."""

import numpy as np
from scipy.sparse import sparray
from scipy.special import stdtrit

_BLOCKS = 10


def standard_errors(
    points: np.ndarray, segments: np.ndarray, memberships: sparray, pixel_size: float
) -> tuple[np.ndarray, np.ndarray]:
    """Errors of angle, in degrees, and of position across the middle; in 3-D, about each axis.

    These are sandwich estimates. In a point set each point errs on its own, and doubtful
    membership costs information. In a mask (`pixel_size` above 0) neighbours err
    together, so the units are stretches of the segment. The errors are widened for few units,
    so that 1.96 of them make a 95 % interval.
    """
    pairs, count, across = memberships.tocoo(), len(segments), points.shape[1] - 1
    owner, weight = pairs.col, pairs.data

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(owner, values, count) + np.finfo(float).tiny

    spans = segments[:, 1] - segments[:, 0]
    lengths = np.linalg.norm(spans, axis=1).clip(np.finfo(float).tiny)
    offsets, axes = (
        points[pairs.row] - segments.mean(axis=1)[owner],
        (spans / lengths[:, None])[owner],
    )
    along = np.einsum("ij,ij->i", offsets, axes)
    residuals = offsets - along[:, None] * axes
    squares = np.einsum("ij,ij->i", residuals, residuals) / across
    if pixel_size:
        block = (_BLOCKS * (along / lengths[owner] + 0.5)).astype(int).clip(0, _BLOCKS - 1)
        unit, unit_owner = owner * _BLOCKS + block, np.repeat(np.arange(count), _BLOCKS)
        information, units = weight, np.full(count, float(_BLOCKS))
    else:
        unit, unit_owner, units = np.arange(len(owner)), owner, total(weight)
        variance = total(weight * squares) / units
        information = weight * (1 - (1 - weight) * squares / variance[owner])
    freedom = np.maximum(units - 2, 1)
    widening = np.sqrt(units / freedom) * stdtrit(freedom, 0.975) / 1.96

    def error(lever: np.ndarray) -> np.ndarray:
        scores = sum(
            np.bincount(unit, weight * lever * r, len(unit_owner)) ** 2 for r in residuals.T
        )
        curvature = np.maximum(total(information * lever**2), 0.2 * total(weight * lever**2))
        return np.asarray(
            widening * np.sqrt(np.bincount(unit_owner, scores, count) / across) / curvature
        )

    # A line that hardly crosses the rows of pixels may lie anywhere within its row.
    rounding = pixel_size / np.sqrt(12) / (1 + np.sort(np.abs(spans))[:, -2] / (pixel_size or 1))
    angle = np.hypot(error(along), 2 * rounding / lengths)
    return np.degrees(angle), np.hypot(error(np.ones_like(along)), rounding)
