"""The fitted mixture: a density about each path, and clutter. It gives any points' posteriors."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from .grid import Grid, gather, room_for
from .kernels import inline, kernel
from .paths import Paths
from .vectors import between, minus, norm, point, scaled

REACH = 4.0  # sigmas beyond the core at which the density is cut off
SKIRT = math.sqrt(math.pi / 2)  # the area under half a Gaussian of height 1 and sigma 1


class Model(NamedTuple):
    """A path's intensity is level over a core, and falls as a Gaussian of the distance from it.

    Points that are not pixels have no core, which is the density of Stylianopoulos (2019).
    Widths and roughness are lengths in the space where coordinates are multiplied by `metric`.
    """

    paths: Paths
    strength: np.ndarray  # (V,) the intensity on the axis, at each vertex
    roughness: np.ndarray  # (m,) the Gaussian's sigma
    clutter: np.ndarray  # (m,) the intensity of the clutter round each path
    metric: np.ndarray  # (D,)
    has_cores: bool

    @classmethod
    def joined(cls, parts: Sequence["Model"]) -> "Model":
        """The paths of each part in turn. The parts share one space."""
        arrays = (np.concatenate([part[k] for part in parts]) for k in (1, 2, 3))
        return cls(Paths.joined([part.paths for part in parts]), *arrays, *parts[0][4:])  # type: ignore[call-arg, arg-type]

    def take(self, which: np.ndarray) -> "Model":
        """Some of the paths, given by index or as a mask."""
        return self._replace(
            paths=self.paths.take(which),
            strength=self.strength[self.paths.rows_of(which)],
            roughness=self.roughness[which],
            clutter=self.clutter[which],
        )

    def scaled(self, factor: float) -> "Model":
        """The same density, held in a space that is so many times larger."""
        per_volume = 1.0 if self.has_cores else factor ** -len(self.metric)  # or per pixel
        paths = self.paths._replace(widths=factor * self.paths.widths)
        strength, clutter = per_volume * self.strength, per_volume * self.clutter
        return Model(
            paths, strength, factor * self.roughness, clutter, factor * self.metric, self.has_cores
        )

    def memberships(self, grid: Grid) -> tuple[csc_array, np.ndarray]:
        """The (N, m) posteriors at points that were scaled by `metric`, and each point's likeliest
        path, or -1 for clutter."""
        values, rows, starts, labels = _posteriors(self, grid)
        return csc_array((values, rows, starts), (len(labels), len(self.clutter))), labels


@inline
def end_share(inside: float, sigma: float) -> float:
    """What is left of the intensity at a distance inside an end, or outside it if negative."""
    return 1.0 if inside > REACH * sigma else 0.5 * math.erfc(-inside / (math.sqrt(2) * sigma))


@kernel
def _posteriors(model: Model, grid: Grid) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    count, (vertices, offsets, widths) = len(grid.points), model.paths
    near, places = room_for(count), vertices * model.metric
    rows, values = np.empty(2 * count + 1, np.int32), np.empty(2 * count + 1)
    starts, entry, used = np.zeros(len(offsets), np.int32), np.full(count, -1, np.int32), 0
    for j in range(len(offsets) - 1):
        sigma = model.roughness[j]
        for v in range(offsets[j], offsets[j + 1] - 1):
            if used + count > len(values):
                rows, values = np.concatenate((rows, rows)), np.concatenate((values, values))
            a, b = point(places, v), point(places, v + 1)
            half = max(norm(minus(b, a)) / 2, 1e-9 * sigma)
            core = max(widths[v] / 2 - SKIRT * sigma, 0.0) * model.has_cores
            taper = max(widths[v + 1] / 2 - SKIRT * sigma, 0.0) * model.has_cores - core
            reach, axis = core + max(taper, 0.0) + REACH * sigma, scaled(minus(b, a), 0.5 / half)
            is_first, is_last = v == offsets[j], v == offsets[j + 1] - 2
            for n in range(gather(grid, between(a, b, 0.5), axis, half + reach, reach, near)):
                i, along = near.indices[n], near.along[n]
                share, beyond = min(max(0.5 + along * (0.5 / half), 0.0), 1.0), abs(along) - half
                value = model.strength[v] + share * (model.strength[v + 1] - model.strength[v])
                if is_last if along > 0 else is_first:
                    value, beyond = (
                        value * end_share(-beyond, sigma) * (beyond < REACH * sigma),
                        0.0,
                    )
                aside = math.sqrt(near.across2[n] + max(beyond, 0.0) ** 2)
                aside = (aside - core - share * taper) * (1 / sigma)
                if aside > 0:
                    value *= math.exp(-0.5 * aside * aside) * (aside < REACH)
                if entry[i] >= starts[j]:  # an earlier leg reached it too
                    values[entry[i]] = max(values[entry[i]], value)
                elif value > 0:
                    entry[i], rows[used], values[used], used = used, i, value, used + 1
        starts[j + 1] = used
    totals, clutter, best = np.zeros(count), np.zeros(count), np.zeros(count)
    labels = np.full(count, -1)
    for j in range(len(offsets) - 1):
        for k in range(starts[j], starts[j + 1]):
            i, value = np.uint32(rows[np.uint64(k)]), values[np.uint64(k)]
            totals[i], clutter[i] = totals[i] + value, max(clutter[i], model.clutter[j])
            if value > best[i]:
                best[i], labels[i] = value, j
    for k in range(used):
        i = np.uint32(rows[k])
        values[k] /= totals[i] + clutter[i]
        labels[i] = labels[i] if best[i] > clutter[i] else -1
    return values[:used].copy(), rows[:used].copy(), starts, labels
