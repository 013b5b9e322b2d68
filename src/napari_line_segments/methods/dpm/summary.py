"""From the chain's samples to one answer.

A cluster's row means nothing from one sample to the next. So one typical sample is taken as the
reference, and the clusters of the others are matched to it by the points that they share.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ...core.grid import room_for
from ...core.kernels import kernel
from ...core.labels import renumbering
from ...progress import Progress, Steps
from .segment import PEAK, Sites, gather_near, load

_AVERAGED = 25  # samples; each gives probabilities, not labels, so that a few are enough


class Sample(NamedTuple):
    table: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    shown: np.ndarray  # which clusters count as segments
    value: float
    rate: float  # a factor on the clutter's intensity


def spaced(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`, the last among them."""
    return np.linspace(count - 1, 0, min(count, most)).round().astype(int)[::-1]


def match(samples: Sequence[Sample]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Follow through the samples each segment that at least half of them have.

    Returns its row in each sample, (samples, m, columns), with NaN where it is absent, and for
    each sample the segment that each cluster is a part of, or -1.
    """
    counts = np.array([sample.shown.sum() for sample in samples])
    usual = np.flatnonzero(counts == np.bincount(counts).argmax())
    reference = max((samples[k] for k in usual.tolist()), key=lambda sample: sample.value)
    tracks = np.full((len(samples), *reference.table.shape), np.nan)
    owners, base = [], len(reference.table) + 1
    for track, sample in zip(tracks, samples, strict=True):
        both = (sample.labels >= 0) & (reference.labels >= 0)
        codes = sample.labels[both] * base + reference.labels[both]
        codes, shared = np.unique(codes, return_counts=True)
        theirs, ours = np.divmod(codes, base)
        whole = (2 * shared > reference.sizes[ours]) & sample.shown[theirs]
        track[ours[whole]] = sample.table[theirs[whole]]
        track[ours[whole], PEAK] *= sample.sizes[theirs[whole]]
        part, owner = 2 * shared > sample.sizes[theirs], np.full(len(sample.table), -1)
        owner[theirs[part]] = ours[part]
        owners.append(owner)
    kept = reference.shown & (np.isfinite(tracks[..., PEAK]).mean(axis=0) >= 0.5)
    renumbered = renumbering(kept)
    return tracks[:, kept], [renumbered[owner] for owner in owners]


def mean_memberships(
    sites: Sites, samples: Sequence[Sample], owners: Sequence[np.ndarray], count: int
) -> Steps[csc_array]:
    """Each point's chance of being on each of `count` segments, averaged over samples."""
    total, chosen = csc_array((len(sites.clutter), count)), spaced(len(samples), _AVERAGED)
    # Small inputs add up many samples at once, since each sparse sum has a fixed cost.
    for batch in np.array_split(chosen, min(len(chosen), 1 + len(sites.clutter) // 10_000)):
        parts = [_entries(sites, samples[k], owners[k]) for k in batch]
        values, rows, columns = map(np.concatenate, zip(*parts, strict=True))
        total += csc_array((values, (rows, columns)), total.shape)
        yield Progress("Averaging", batch[-1] / len(samples))
    return total / len(chosen)


def _entries(sites: Sites, sample: Sample, owner: np.ndarray) -> tuple[np.ndarray, ...]:
    """One sample's memberships as values, points and segments."""
    table = sample.table.copy()
    table[:, PEAK] *= sample.sizes
    values, rows, clusters = _intensities(sites, table)
    values /= (np.bincount(rows, values, len(sites.clutter)) + sample.rate * sites.clutter)[rows]
    owned = (owner[clusters] >= 0) & (values > 0)
    return values[owned], rows[owned], owner[clusters[owned]]


@kernel
def _intensities(sites: Sites, table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each segment's intensity at each point within its reach; the points; and the segments."""
    near, total = room_for(len(sites.clutter)), 0
    for j in range(len(table)):
        total += gather_near(sites, load(table[j]), near)
    values, places, used = np.empty(total), np.empty((2, total), np.int64), 0
    for j in range(len(table)):
        for k in range(min(gather_near(sites, load(table[j]), near), total - used)):
            values[used], places[0, used], places[1, used] = near.values[k], near.indices[k], j
            used += 1
    return values[:used], places[0, :used], places[1, :used]


def likeliest(chances: csc_array) -> np.ndarray:
    """Each point's likeliest segment, or -1 if clutter is likelier."""
    pairs, labels = chances.tocoo(), np.full(chances.shape[0], -1)
    best = 1 - chances.sum(axis=1)
    np.maximum.at(best, pairs.row, pairs.data)
    wins = pairs.data == best[pairs.row]
    labels[pairs.row[wins]] = pairs.col[wins]
    return labels


def ends_with_intervals(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From (samples, m, 2, D) ends, the median ends and their 95 % intervals along the axis,
    as (m, 2, 2, D): for each end, its inner bound and its outer."""
    steps = ends[:, :, 1] - ends[:, :, 0]
    first = steps[np.isfinite(steps[..., 0]).argmax(axis=0), np.arange(ends.shape[1])]
    ends = np.where(((steps * first).sum(axis=2) < 0)[..., None, None], ends[:, :, ::-1], ends)
    median = np.nanmedian(ends, axis=0)
    outward = median - median[:, ::-1]
    outward /= np.linalg.norm(outward, axis=2, keepdims=True)
    along = ((ends - median) * outward).sum(axis=3)
    bounds = np.nanquantile(along, [0.025, 0.975], axis=0).reshape(2, -1, 2).transpose(1, 2, 0)
    return median, median[:, :, None] + bounds[..., None] * outward[:, :, None]
