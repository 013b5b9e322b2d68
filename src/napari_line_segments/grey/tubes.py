"""Pieces of axis in a volume, from its Hessian: where it curves down in two directions alone."""

import math

import numpy as np
from scipy import ndimage

from ..core.kernels import inline, kernel
from ..core.vectors import Vector, cross, dot, minus, moved, norm, scaled, square_to, times, unit
from ..fit.state import PIECE
from .pyramid import at_full_size

_SIGMA = 1.25  # of the blur, in the finest side of a voxel
_HANDOVER = 4.5, 6.5  # widths over which the next level takes over
_BLOCK = 12  # voxels in which noise is measured
_EVEN = 4.3  # curvature over the noise, at which an axis is as likely as not
Matrix = tuple[Vector, Vector, Vector]


def tubes_of(
    levels: list[np.ndarray], level: int, spacing: np.ndarray, signs: tuple[float, ...]
) -> list[np.ndarray]:
    """A level's pieces for each sign. Their coordinates are indices times `spacing`."""
    values, finest = levels[level], float(spacing.min())
    a, b, c = (spacing / finest).tolist()
    if min(values.shape) < 3:
        return [np.empty(0, PIECE) for _ in signs]
    sharp, soft = (blurred(values, k * _SIGMA * finest / spacing) for k in (1, 2))
    noise = ndimage.uniform_filter(_noise(sharp, (a, b, c)), 3)
    found = []
    for sign in signs:
        pieces = at_full_size(
            _pieces(sharp, soft, noise, (a, b, c), sign), level, len(levels), _HANDOVER
        )
        for axis, side in zip("xyz", spacing, strict=True):
            pieces[axis] = pieces[axis] * finest + (2**level - 1) / 2 * side
        for name in ("width", "extent", "length"):
            pieces[name] *= finest
        found.append(pieces)
    return found


def blurred(values: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """A Gaussian mean of the known values, which closes narrow gaps and leaves wide ones NaN."""

    def blur(values: np.ndarray) -> np.ndarray:
        return np.asarray(ndimage.gaussian_filter(values, sigma, mode="reflect", truncate=3))

    gaps = np.isnan(values)
    if not gaps.any():
        return blur(values)
    weights = blur((~gaps).astype(np.float32))
    return np.asarray(blur(np.where(gaps, 0, values)) / np.where(weights > 0.2, weights, np.nan))


@inline
def _at(values: np.ndarray, z: int, y: int, x: int) -> float:
    planes, rows, columns = values.shape
    z, y, x = min(max(z, 0), planes - 1), min(max(y, 0), rows - 1), min(max(x, 0), columns - 1)
    return np.float64(values[z, y, x])


@inline
def _derivatives(v: np.ndarray, z: int, y: int, x: int, h: Vector) -> tuple[Vector, Matrix]:
    """The gradient, and the Hessian."""
    ahead = _at(v, z + 1, y, x), _at(v, z, y + 1, x), _at(v, z, y, x + 1)
    behind = _at(v, z - 1, y, x), _at(v, z, y - 1, x), _at(v, z, y, x - 1)
    per = 1 / h[0], 1 / h[1], 1 / h[2]
    sums = moved(moved(ahead, behind, 1.0), (1.0, 1.0, 1.0), -2 * _at(v, z, y, x))
    zz, yy, xx = times(sums, times(per, per))

    def mixed(a: int, b: int, c: int, i: int, j: int, k: int) -> float:
        same = _at(v, z + a + i, y + b + j, x + c + k) + _at(v, z - a - i, y - b - j, x - c - k)
        other = _at(v, z + a - i, y + b - j, x + c - k) + _at(v, z - a + i, y - b + j, x - c + k)
        return (same - other) / 4

    zy, zx = mixed(1, 0, 0, 0, 1, 0) * per[0] * per[1], mixed(1, 0, 0, 0, 0, 1) * per[0] * per[2]
    yx = mixed(0, 1, 0, 0, 0, 1) * per[1] * per[2]
    return scaled(times(minus(ahead, behind), per), 0.5), ((zz, zy, zx), (zy, yy, yx), (zx, yx, xx))


@inline
def _form(m: Matrix, a: Vector, b: Vector) -> float:
    return dot(a, (dot(m[0], b), dot(m[1], b), dot(m[2], b)))


@inline
def _less(m: Matrix, value: float) -> Matrix:
    a, b, c = m
    return (a[0] - value, a[1], a[2]), (b[0], b[1] - value, b[2]), (c[0], c[1], c[2] - value)


@inline
def _eigenvalues(m: Matrix) -> Vector:
    """From the least to the greatest, in closed form (Smith 1961)."""
    mean = (m[0][0] + m[1][1] + m[2][2]) / 3
    a, b, c = _less(m, mean)
    size = math.sqrt((dot(a, a) + dot(b, b) + dot(c, c)) / 6) + 1e-30
    angle = math.acos(min(max(dot(a, cross(b, c)) / (2 * size**3), -1.0), 1.0)) / 3
    most, least = 2 * size * math.cos(angle), 2 * size * math.cos(angle + 2 * math.pi / 3)
    return mean + least, mean - least - most, mean + most


@inline
def _eigenvector(m: Matrix, value: float) -> Vector:
    a, b, c = _less(m, value)
    best = cross(a, b)
    for other in (cross(b, c), cross(c, a)):
        best = other if dot(other, other) > dot(best, best) else best
    return unit(best)


@kernel
def _noise(values: np.ndarray, spacing: Vector) -> np.ndarray:
    """For each block, the median of the least curvature, which tubes add nothing to."""
    planes, rows, columns = values.shape
    noise = np.empty((-(-planes // _BLOCK), -(-rows // _BLOCK), -(-columns // _BLOCK)))
    least = np.empty((4, 4, 4))
    for i, j, k in np.ndindex(noise.shape):
        for a, b, c in np.ndindex(least.shape):
            z = max(min(i * _BLOCK, planes - _BLOCK), 0) + a * min(planes, _BLOCK) // 4
            y = max(min(j * _BLOCK, rows - _BLOCK), 0) + b * min(rows, _BLOCK) // 4
            x = max(min(k * _BLOCK, columns - _BLOCK), 0) + c * min(columns, _BLOCK) // 4
            low, middle, high = _eigenvalues(_derivatives(values, z, y, x, spacing)[1])
            least[a, b, c] = min(abs(low), abs(middle), abs(high))
        noise[i, j, k] = 0.0 if np.isnan(least).all() else np.nanmedian(least)
    return noise


@kernel
def _pieces(
    sharp: np.ndarray, soft: np.ndarray, noise: np.ndarray, spacing: Vector, sign: float
) -> np.ndarray:
    """One for each voxel that an axis passes through (Steger 1998), in units of the finest side."""
    pieces, count = np.zeros(1024, PIECE), 0
    for z, y, x in np.ndindex(sharp.shape):
        level = noise[z // _BLOCK, y // _BLOCK, x // _BLOCK] + 1e-6
        slope, hessian = _derivatives(sharp, z, y, x, spacing)
        if not -sign * (hessian[0][0] + hessian[1][1] + hessian[2][2]) > _EVEN * level:
            continue
        low, middle, high = _eigenvalues(hessian)
        along, weak, strong = (high, -middle, -low) if sign > 0 else (low, middle, high)
        if weak < max(0.5 * _EVEN * level, 0.15 * strong, abs(along)):
            continue
        tangent = _eigenvector(hessian, along)
        u = square_to(tangent)
        v = cross(tangent, u)
        uu, uv, vv = _form(hessian, u, u), _form(hessian, u, v), _form(hessian, v, v)
        su, sv = dot(slope, u) / (uu * vv - uv * uv), dot(slope, v) / (uu * vv - uv * uv)
        offset = moved(scaled(u, uv * sv - vv * su), v, uv * su - uu * sv)
        if (
            max(
                abs(offset[0]) / spacing[0],
                abs(offset[1]) / spacing[1],
                abs(offset[2]) / spacing[2],
            )
            > 0.6
        ):
            continue
        # A tube of sigma s curves as 1 / (s^2 + blur^2)^2, so two blurs give its width.
        wider = _derivatives(soft, z, y, x, spacing)[1]
        root = math.sqrt(max((uu + vv) / (_form(wider, u, u) + _form(wider, v, v)), 0.0))
        root = min(max(root or 4.0, 1.1), 3.6)
        if count == len(pieces):
            pieces = np.concatenate((pieces, pieces))
        piece, count = pieces[count], count + 1
        piece.x, piece.y, piece.z = moved(
            times((float(z), float(y), float(x)), spacing), offset, 1.0
        )
        piece.tx, piece.ty, piece.tz = tangent
        # Noise and the flanks of tubes give many pieces of both signs, but only weak ones.
        piece.genuine = min(weak / (10 * _EVEN * level), 1.0) ** 2
        piece.width = 2.355 * _SIGMA * math.sqrt((4 - root) / (root - 1))
        piece.belief = (1 - (along / weak) ** 2) / (1 + (_EVEN * level / weak) ** 6)
        voxel = norm(times(tangent, spacing))
        piece.length, piece.extent = piece.belief * voxel, max(voxel, 2.0)
    return pieces[:count]
