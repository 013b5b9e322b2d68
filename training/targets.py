"""What the network should say of a picture, in each cell of 2 x 2 pixels and each direction."""

import math

import numba
import numpy as np

from .chance import SIDE

DIRECTIONS = 8
CELLS = SIDE // 2
_WIDEST = 20.0, 26.0  # pixels over which a line becomes one for a coarser level
_STUBBY = 1.7, 2.3  # lengths, in widths, over which a particle becomes a line


@numba.njit(cache=True)
def targets(vertices: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The presence of an axis, by row, column and direction; and there, the details of it.

    Presence falls evenly to 0 at the next direction, and at max(2, width / 4) pixels aside. The
    details are those of `network.DETAILS`.
    """
    presence = np.zeros((CELLS, CELLS, DIRECTIONS), np.float32)
    details = np.empty((CELLS, CELLS, DIRECTIONS, 5), np.float32)
    for k in range(len(offsets) - 1):
        axis = vertices[offsets[k] : offsets[k + 1]]
        step, width = (
            math.hypot(axis[1, 0] - axis[0, 0], axis[1, 1] - axis[0, 1]),
            axis[:, 2].mean(),
        )
        body = step * (len(axis) - 1)
        share = _ramp(body / width + 1, _STUBBY) * (1 - _ramp(width, _WIDEST))
        for n in range((len(axis) - 1) * (share > 0)):
            tips = -n * step - axis[0, 2] / 2, body - n * step + axis[-1, 2] / 2
            first = tips[0] - 1 if n == 0 else -0.3
            last = tips[1] + 1 if n == len(axis) - 2 else step + 0.3
            _mark_leg(presence, details, axis[n], axis[n + 1], (first, last), tips, share)
    return presence, details


@numba.njit(cache=True)
def _ramp(value: float, limits: tuple[float, float]) -> float:
    return min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)


@numba.njit(cache=True)
def _mark_leg(
    presence: np.ndarray,
    details: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    span: tuple[float, float],
    tips: tuple[float, float],
    share: float,
) -> None:
    """Mark the cells beside a span of one leg. Spans and tips are distances from `a`."""
    angle, width = math.atan2(b[0] - a[0], b[1] - a[1]), (a[2] + b[2]) / 2
    sine, cosine, aside, cap = math.sin(angle), math.cos(angle), max(2, width / 4), 4 + width / 2
    middle, far = (span[0] + span[1]) / 2, (span[1] - span[0]) / 2 + aside
    y, x, turn = a[0] + middle * sine, a[1] + middle * cosine, angle / math.pi * DIRECTIONS
    for row in range(max(int(y - far) // 2, 0), min(int(y + far) // 2 + 1, CELLS)):
        for column in range(max(int(x - far) // 2, 0), min(int(x + far) // 2 + 1, CELLS)):
            dy, dx = 2 * row + 0.5 - a[0], 2 * column + 0.5 - a[1]
            along, across = dy * sine + dx * cosine, dy * cosine - dx * sine
            if abs(across) >= aside or not span[0] <= along <= span[1]:
                continue
            back, ahead = along - tips[0], tips[1] - along
            level = share * (1 - abs(across) / aside) * _ramp(min(back, ahead), (-1.0, 1.0))
            for nearest in range(math.floor(turn), math.floor(turn) + 2):
                k, value = nearest % DIRECTIONS, level * (1 - abs(turn - nearest))
                if value > presence[row, column, k]:
                    way = 1 if nearest % (2 * DIRECTIONS) < DIRECTIONS else -1
                    ends = 1 - _ramp(back, (0.0, cap)), 1 - _ramp(ahead, (0.0, cap))
                    presence[row, column, k], cell = value, details[row, column, k]
                    cell[0], cell[1] = -way * across / 2, turn - nearest
                    cell[2], cell[3], cell[4] = (
                        math.log(width / 4),
                        ends[int(way < 0)],
                        ends[int(way > 0)],
                    )
