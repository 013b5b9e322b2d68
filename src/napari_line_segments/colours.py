"""Colours for segments and for the points that belong to them."""

from typing import Any

import numpy as np
from scipy import sparse

from .core.ends import lengths_of
from .result import Detection

# Bright enough for napari's black canvas, and none of them near the grey of clutter.
PALETTE = (
    np.array(
        [
            (255, 70, 70),
            (40, 200, 255),
            (255, 215, 0),
            (190, 100, 255),
            (60, 220, 80),
            (255, 140, 20),
            (70, 110, 255),
            (255, 110, 200),
            (0, 225, 180),
        ]
    )
    / 255
)
CLUTTER = np.full(3, 0.5)


def _likeness(colours: np.ndarray) -> np.ndarray:
    return np.asarray(np.exp(-8 * ((colours[:, None] - PALETTE) ** 2).sum(axis=2)))


_LIKENESS = _likeness(PALETTE)


def segment_colours(result: Detection, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    """(m, 3) colours, unlike for segments that touch. `rows` picks the points to judge that by."""
    count = len(result.segments)
    if count == 0:
        return np.empty((0, 3))
    contacts = _contacts(result, rows)
    # Row k is what each colour would cost segment k. The slight start spreads out loners' colours.
    costs = 1e-6 * ((np.arange(len(PALETTE)) - np.arange(count)[:, None]) % len(PALETTE))
    choices = np.empty(count, int)
    for k in np.argsort(-np.diff(contacts.indptr), kind="stable"):
        choices[k] = costs[k].argmin()
        near = slice(contacts.indptr[k], contacts.indptr[k + 1])
        costs[contacts.indices[near]] += contacts.data[near, None] * _LIKENESS[choices[k]]
    return np.asarray(PALETTE[choices])


def colour_unlike(others: np.ndarray, start: int) -> np.ndarray:
    """The colour least like (k, 3) others. `start` settles ties."""
    ties = 1e-6 * ((np.arange(len(PALETTE)) - start) % len(PALETTE))
    return np.asarray(PALETTE[(_likeness(others).sum(axis=0) + ties).argmin()])


def point_colours(memberships: Any, colours: np.ndarray) -> np.ndarray:
    """(N, 3) blends of the segments' colours by membership, with grey for the rest."""
    total = memberships.sum(axis=1)[:, None]
    blend = memberships @ colours / np.maximum(total, 1) + np.maximum(1 - total, 0) * CLUTTER
    return np.asarray(blend.clip(0, 1))


def _contacts(result: Detection, rows: np.ndarray | slice) -> Any:
    """A sparse (m, m) weight for each pair of segments whose points share a cell of a grid.

    Of D + 1 grids shifted along the diagonal, one keeps any two close points in the same cell.
    """
    members = sparse.coo_array(sparse.csr_array(result.memberships)[rows] > 0.1)
    lengths = lengths_of(result.segments * result.spacing)
    side = max(6 * np.median(result.widths), np.median(lengths) / 8) or 1.0
    places = result.points[rows][members.row] * (result.spacing / side)
    ndim, count = places.shape[1], len(result.segments)
    contacts = sparse.csr_array((count, count))
    for shift in np.arange(ndim + 1) / (ndim + 1):
        keys = np.floor(places + shift).astype(np.int64) @ (2 ** (20 * np.arange(ndim)))
        cells, cell_of = np.unique(keys, return_inverse=True)
        visits = sparse.csr_array(
            (np.ones(len(keys)), (members.col, cell_of)), shape=(count, len(cells))
        ).sign()
        contacts += (visits @ visits.T).sign()
    return contacts
