"""The axis of weighted points, from running sums."""

from typing import NamedTuple

from .kernels import inline, inner
from .vectors import Vector, dot, minus, moved, times, unit


class Moments(NamedTuple):
    """Weighted sums of offsets (x, y, z) from some origin near the points."""

    weight: float
    first: Vector
    squares: Vector  # xx, yy, zz
    products: Vector  # xy, yz, zx


@inner
def no_moments() -> Moments:
    zero = (0.0, 0.0, 0.0)
    return Moments(0.0, zero, zero, zero)


@inline
def including(sums: Moments, offset: Vector, weight: float) -> Moments:
    """The sums with one more point; a negative weight takes it out."""
    x, y, z = offset
    return Moments(
        sums.weight + weight,
        moved(sums.first, offset, weight),
        moved(sums.squares, times(offset, offset), weight),
        moved(sums.products, (x * y, y * z, z * x), weight),
    )


@inner
def principal_axis(sums: Moments, guess: Vector) -> tuple[Vector, Vector, float, float]:
    """Mean, direction, variance along it, and variance across it summed over the other axes.

    Power iteration from `guess` is quick because segments are long and thin.
    """
    zero = (0.0, 0.0, 0.0)
    mean = moved(zero, sums.first, 1 / sums.weight)
    x, y, z = mean
    xx, yy, zz = minus(moved(zero, sums.squares, 1 / sums.weight), times(mean, mean))
    xy, yz, zx = minus(moved(zero, sums.products, 1 / sums.weight), (x * y, y * z, z * x))
    axis, along = guess, 0.0
    for _ in range(50):
        image = dot((xx, xy, zx), axis), dot((xy, yy, yz), axis), dot((zx, yz, zz), axis)
        along = dot(image, axis)
        if along <= 0:
            break
        previous, axis = axis, unit(image)
        change = minus(axis, previous)
        if dot(change, change) < 1e-13:
            break
    return mean, axis, along, max(xx + yy + zz - along, 0.0)
