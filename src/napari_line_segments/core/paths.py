"""Lines of any shape, held flat for kernels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .ends import distances, lengths_of


class Paths(NamedTuple):
    """m paths with V vertices in all. A straight one has two, and a ring ends where it starts."""

    vertices: np.ndarray  # (V, D)
    offsets: np.ndarray  # (m + 1,) where each path's vertices start, then V
    widths: np.ndarray  # (V,) the full width at each vertex

    @classmethod
    def straight(cls, ends: np.ndarray, widths: np.ndarray) -> "Paths":
        """From (m, 2, D) ends and (m,) widths."""
        vertices = np.ascontiguousarray(ends, float).reshape(-1, ends.shape[2])
        return cls(vertices, np.arange(0, len(vertices) + 1, 2), np.repeat(widths, 2) * 1.0)

    @classmethod
    def joined(cls, parts: Sequence["Paths"]) -> "Paths":
        """The paths of each part in turn."""
        vertices, _, widths = map(np.concatenate, zip(*parts, strict=True))
        sizes = np.concatenate([part.sizes for part in parts])
        return cls(vertices, np.append(0, sizes.cumsum()), widths)

    @property
    def sizes(self) -> np.ndarray:
        """(m,) numbers of vertices."""
        return np.asarray(self.offsets[1:] - self.offsets[:-1])

    @property
    def is_curved(self) -> bool:
        """Whether any has an inner vertex."""
        return len(self.vertices) > 2 * (len(self.offsets) - 1)

    @property
    def ends(self) -> np.ndarray:
        """(m, 2, D) first and last vertices."""
        if not self.is_curved:
            return self.vertices.reshape(-1, 2, self.vertices.shape[1])
        return self.vertices.take(np.column_stack([self.offsets[:-1], self.offsets[1:] - 1]), 0)

    def arrays(self) -> list[np.ndarray]:
        """Each path's (k, D) vertices."""
        return [self.vertices[a:b] for a, b in pairwise(self.offsets.tolist())]

    def rows_of(self, which: np.ndarray) -> np.ndarray:
        """The rows of `vertices` that some paths have, given by index or as a mask."""
        sizes = self.sizes[which]
        firsts = self.offsets[:-1][which] - (sizes.cumsum() - sizes)
        return np.asarray(np.repeat(firsts, sizes) + np.arange(sizes.sum()))

    def take(self, which: np.ndarray) -> "Paths":
        rows, offsets = self.rows_of(which), np.append(0, self.sizes[which].cumsum())
        return Paths(self.vertices[rows], offsets, self.widths[rows])

    def mapped(self, linear: np.ndarray) -> "Paths":
        """With the vertices taken through a (D, D) matrix."""
        return self._replace(vertices=self.vertices @ linear.T)

    def steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each straight leg: the row of `vertices` that it starts at, its vector, its path."""
        rows = np.delete(np.arange(len(self.vertices)), self.offsets[1:] - 1)
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes - 1)
        return rows, self.vertices[rows + 1] - self.vertices[rows], owners

    def lengths(self) -> np.ndarray:
        """(m,) lengths along the paths."""
        _, steps, owners = self.steps()
        return np.bincount(owners, np.linalg.norm(steps, axis=1), len(self.sizes)) * 1.0

    def mean_widths(self) -> np.ndarray:
        """(m,) widths, averaged along each path."""
        if not self.is_curved:
            return np.asarray(0.5 * (self.widths[::2] + self.widths[1::2]))
        rows, steps, owners = self.steps()
        areas = 0.5 * (self.widths[rows] + self.widths[rows + 1]) * np.linalg.norm(steps, axis=1)
        return np.asarray(np.bincount(owners, areas) / self.lengths())

    def axes(self) -> np.ndarray:
        """(m, D) vectors: from end to end of a straight path, and for a curve its length along
        its principal axis."""
        chords, is_curve = np.diff(self.ends, axis=1)[:, 0], self.sizes > 2
        if is_curve.any():
            curves = self.take(is_curve)
            rows, steps, owners = curves.steps()
            lengths, firsts = curves.lengths(), curves.offsets[:-1] - np.arange(is_curve.sum())
            shares = (np.linalg.norm(steps, axis=1) / lengths[owners])[:, None]
            middles = curves.vertices[rows] + steps / 2
            middles -= np.add.reduceat(shares * middles, firsts)[owners]
            moments = middles[:, None] * middles[..., None] + steps[:, None] * steps[..., None] / 12
            axes = np.linalg.eigh(np.add.reduceat(shares[..., None] * moments, firsts))[1][..., -1]
            signs = np.where((axes * chords[is_curve]).sum(axis=1) < 0, -1, 1)
            chords[is_curve] = axes * (signs * lengths)[:, None]
        return np.asarray(chords)

    def bends(self) -> dict[str, np.ndarray]:
        """Each path's `sagitta`, the furthest that it strays from its chord; its `straightness`,
        the chord over the length; and its mean `curvature`, in radians a unit of length."""
        (_, steps, owners), lengths, count = self.steps(), self.lengths(), len(self.sizes)
        away = distances(self.vertices, np.repeat(self.ends, self.sizes, axis=0))
        sagittas, inner = np.zeros(count), owners[1:] == owners[:-1]
        np.maximum.at(sagittas, np.repeat(np.arange(count), self.sizes), away)
        sizes = np.linalg.norm(steps, axis=1).clip(np.finfo(float).tiny)
        cosines = ((steps[1:] * steps[:-1]).sum(axis=1) / (sizes[1:] * sizes[:-1]))[inner]
        turning = np.bincount(owners[1:][inner], np.arccos(cosines.clip(-1, 1)), count)
        # The turns lie between the middles of the first leg and the last.
        span = np.bincount(owners[1:][inner], (sizes[1:] + sizes[:-1])[inner] / 2, count)
        return {
            "sagitta": np.where(self.sizes > 2, sagittas, 0.0),
            "straightness": np.divide(
                lengths_of(self.ends), lengths, np.ones(count), where=lengths > 0
            ),
            "curvature": np.divide(turning, span, np.zeros(count), where=span > 0),
        }
