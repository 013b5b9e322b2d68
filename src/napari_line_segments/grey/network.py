"""The network's view of one plane: short pieces of the axes of bright lines. See training/."""

import math
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np

from ..core.kernels import kernel
from ..fit.state import PIECE

GRAIN = 16  # pixels; the side of the network's coarsest cells
_DIRECTIONS, _DETAILS = 8, 5
_GENUINE = 2 + _DIRECTIONS  # the column after a cell's place and its logits of presence
_FAINTEST = 0.04  # the least presence that is kept


@cache
def session() -> Any:
    """It runs on the caller's thread, so that planes can share the pool."""
    import onnxruntime  # masks and point sets never need it

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    weights = files(__package__).joinpath("axes.onnx").read_bytes()
    return onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])


def pieces_in(plane: np.ndarray) -> np.ndarray:
    """The pieces of axis in a plane of float32 values, of which NaN are missing."""
    padding = [(0, -side % GRAIN) for side in plane.shape]
    padded = np.pad(plane, padding, constant_values=np.nan)[None, None]
    known = ~np.isnan(padded)
    inputs = {"image": np.where(known, padded, 0), "known": known.astype(np.float32)}
    return _pieces(session().run(None, inputs)[0])


@kernel
def _pieces(cells: np.ndarray) -> np.ndarray:
    """One piece for each peak among a cell's directions, with the directions beside the peak."""
    pieces, count = np.zeros(len(cells) * _DIRECTIONS // 2, PIECE), 0
    presence = np.empty(_DIRECTIONS)
    for cell in cells:
        for k in range(_DIRECTIONS):
            presence[k] = 1 / (1 + math.exp(-cell[2 + k]))
        for peak in range(_DIRECTIONS):
            after = presence[(peak + 1) % _DIRECTIONS]
            if not max(presence[peak - 1], _FAINTEST) < presence[peak] >= after:
                continue
            total = aside = turn = width = flux = 0.0
            for step in range(-1, 2):
                k = (peak + step) % _DIRECTIONS
                said = cell[_GENUINE + 1 + _DETAILS * k :]
                way = 1 if k == peak + step else -1  # past a half turn, ahead is behind
                # Between two peaks, a direction belongs to the one that it leans to.
                weight = presence[k] * (step * said[1] < 0.1)
                total, aside = total + weight, aside + weight * way * said[0]
                turn, width = turn + weight * (step + said[1]), width + weight * said[2]
                flux += weight * way * (1 / (1 + math.exp(-said[4])) - 1 / (1 + math.exp(-said[3])))
            piece, count = pieces[count], count + 1
            angle, aside = (peak + turn / total) * math.pi / _DIRECTIONS, 2 * aside / total
            piece.ty, piece.tz = math.sin(angle), math.cos(angle)
            piece.y = 2 * cell[0] + 0.5 + aside * piece.tz
            piece.z = 2 * cell[1] + 0.5 - aside * piece.ty
            piece.width, piece.extent = 4 * math.exp(width / total), 2.0
            piece.belief, piece.length = total, total * 4 / max(2.0, piece.width / 4)
            piece.flux = flux / total / (2 + piece.width / 4)
            piece.genuine = 1 / (1 + math.exp(-cell[_GENUINE]))
    return pieces[:count]
