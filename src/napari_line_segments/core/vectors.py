"""Vectors as tuples, which stay in registers. A 2-D vector has a leading zero."""

import math
from typing import TypeAlias

import numpy as np

from .kernels import inline

Vector: TypeAlias = tuple[float, float, float]


@inline
def point(points: np.ndarray, i: int) -> Vector:
    """Row `i` of an (N, 2) or (N, 3) array."""
    k = np.uint64(i)
    if points.shape[1] == 2:
        return 0.0, points[k, 0], points[k, 1]
    return points[k, 0], points[k, 1], points[k, 2]


@inline
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def moved(a: Vector, direction: Vector, distance: float) -> Vector:
    x, y, z = direction
    return a[0] + distance * x, a[1] + distance * y, a[2] + distance * z


@inline
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vector) -> Vector:
    return moved((0.0, 0.0, 0.0), a, 1 / norm(a))


@inline
def project(p: Vector, origin: Vector, axis: Vector) -> tuple[float, float]:
    """Position of `p` along a line, and its squared distance from the line."""
    offset = minus(p, origin)
    along = dot(offset, axis)
    across = moved(offset, axis, -along)
    return along, dot(across, across)


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def scaled(a: Vector, factor: float) -> Vector:
    return factor * a[0], factor * a[1], factor * a[2]


@inline
def between(a: Vector, b: Vector, share: float) -> Vector:
    return moved(a, minus(b, a), share)


@inline
def square_to(axis: Vector) -> Vector:
    """A unit vector at right angles to a unit `axis`, in the plane of the last two coordinates."""
    flat = math.sqrt(axis[1] * axis[1] + axis[2] * axis[2])
    return (0.0, axis[2] / flat, -axis[1] / flat) if flat > 1e-6 else (0.0, 1.0, 0.0)
