"""Rods that push each other apart, as the cells of a colony do."""

import math

import numba
import numpy as np

from .crowds import Objects


@numba.njit(cache=True)
def jostled(objects: Objects, gap: float) -> Objects:
    """Shift and turn objects that overlap, until about this gap is left between them."""
    vertices, offsets, radii = objects.vertices.copy(), objects.offsets, objects.radii
    first, last = offsets[:-1], offsets[1:] - 1
    centres = (vertices[first] + vertices[last]) / 2
    halves = np.sqrt(((vertices[last] - centres) ** 2).sum(axis=1))
    pairs = [
        (i, j)
        for i in range(len(radii))
        for j in range(i)
        if math.hypot(centres[i, 0] - centres[j, 0], centres[i, 1] - centres[j, 1])
        < halves[i] + halves[j] + 2 * (radii[i] + radii[j])
    ]
    for _ in range(12):
        for i, j in pairs:
            least, a, b = np.inf, 0, 0
            for m in range(first[i], last[i] + 1):
                for n in range(first[j], last[j] + 1):
                    dy, dx = vertices[m, 0] - vertices[n, 0], vertices[m, 1] - vertices[n, 1]
                    if dy * dy + dx * dx < least:
                        least, a, b = dy * dy + dx * dx, m, n
            push = 0.3 * ((radii[i] + radii[j] + gap) / math.sqrt(least + 1e-6) - 1)
            if push > 0:
                dy, dx = vertices[a, 0] - vertices[b, 0], vertices[a, 1] - vertices[b, 1]
                _push(vertices[first[i] : last[i] + 1], a - first[i], push * dy, push * dx)
                _push(vertices[first[j] : last[j] + 1], b - first[j], -push * dy, -push * dx)
    return Objects(vertices, offsets, radii)


@numba.njit(cache=True)
def _push(axis: np.ndarray, at: int, dy: float, dx: float) -> None:
    """Move a stiff object as a push at one of its vertices would."""
    y, x = (axis[0, 0] + axis[-1, 0]) / 2, (axis[0, 1] + axis[-1, 1]) / 2
    inertia = ((axis[0, 0] - y) ** 2 + (axis[0, 1] - x) ** 2) / 2 + 4
    turn = ((axis[at, 0] - y) * dx - (axis[at, 1] - x) * dy) / inertia
    sine, cosine = math.sin(turn), math.cos(turn)
    for vertex in axis:
        v, u = vertex[0] - y, vertex[1] - x
        vertex[0], vertex[1] = y + dy + v * cosine - u * sine, x + dx + u * cosine + v * sine
