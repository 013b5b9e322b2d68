"""Memberships and significance round an edit, from the result's own model and score."""

import numpy as np
from scipy.sparse import csc_array

from ..core.ends import distances
from ..core.grid import grid_of
from ..core.model import REACH, Model
from ..core.paths import Paths
from ..fit.judging import judge
from ..fit.search import Settings
from ..inputs.masks import from_mask
from ..inputs.points import from_points
from ..methods.plsc import search_of
from ..progress import drain
from ..result import Detection
from .bars import Bars
from .members import Members, box_of
from .search import cropped

_LEAST_MEMBERS = 3  # a line over fewer points is no fit to them, and has no significance
_SURROUNDINGS = 25  # grains, and five widths, round a line that it is judged against


def grain_of(result: Detection) -> float:
    """The side of a pixel or, for a point set, a length far below any that matters."""
    members = Members.of(result)
    if members.step:
        return float(members.step * result.spacing.prod() ** (1 / len(result.spacing)))
    return 1e-6 * (float(np.nan_to_num(np.ptp(members.extent * result.spacing, axis=0)).max()) or 1)


def model_of(result: Detection) -> Model:
    """The result's model. One that was saved, or made by another method, gets a plain one."""
    if result.model is not None:
        return result.model
    members = Members.of(result)
    return _plain(result, Bars.of(result), np.array([c.values.sum() for c in members.columns]))


def judged(result: Detection, fresh: np.ndarray, like: Model) -> tuple[Model, np.ndarray]:
    """The model of the `fresh` segments in the space of another, and their significance."""
    members, bars = Members.of(result), Bars.of(result, fresh)
    around = [
        _rows_near(result, ends, _SURROUNDINGS * grain_of(result) + 5 * width)
        for ends, width in zip(*bars, strict=True)
    ]
    counts = [
        (
            distances(members.points[rows] * result.spacing, ends)
            <= 0.75 * width + result.pixel_size / 2
        ).sum()
        for rows, ends, width in zip(around, *bars, strict=True)
    ]
    model, significance = _plain(result, bars, np.array(counts)), np.full(len(fresh), np.nan)
    for j, rows in enumerate(around):
        is_free = members.at(rows)[1] < 0 if counts[j] >= _LEAST_MEMBERS else rows[:0] > 0
        if is_free.sum() >= _LEAST_MEMBERS:
            verdict = _verdict(result, bars.take([j]), rows[is_free], rows[~is_free])
            significance[j] = verdict[0]
            if verdict[0] > 0 and result.membership_kind == "posterior":
                model.strength[2 * j : 2 * j + 2], model.roughness[j], model.clutter[j] = verdict[
                    1:
                ]
    factor = float((like.metric / model.metric).prod() ** (1 / len(like.metric)))
    return model.scaled(factor)._replace(metric=like.metric), significance


def reweighed(
    result: Detection, fresh: np.ndarray, vacated: np.ndarray
) -> tuple[Members, np.ndarray]:
    """Weigh again the points within reach of the `fresh` segments and those that were `vacated`.

    Gives the new members, and the segments whose memberships changed.
    """
    members, model = Members.of(result), model_of(result)
    reaches = (
        result.widths[fresh] / 2
        + REACH * model.roughness[fresh] * (result.spacing / model.metric).max()
    )
    near = map(_rows_near, [result] * len(fresh), Bars.of(result, fresh).ends, reaches)
    rows = np.unique(np.concatenate([vacated, *near]))
    if len(rows) == 0:
        return members, fresh
    old = members.at(rows)[0]
    neighbours = np.flatnonzero(np.diff(old.indptr))
    segments = np.concatenate([neighbours, fresh])
    grid, order = grid_of(members.points[rows] * model.metric)
    values, labels = model.take(segments).memberships(grid)
    values, labels = values.tocsr()[np.argsort(order)].tocsc(), labels[np.argsort(order)]
    if result.membership_kind == "typicality":
        values, labels = _typicalities(values, model.take(segments), old[:, neighbours])
    return members.patched(rows, segments, values, labels), segments


def _rows_near(result: Detection, ends: np.ndarray, reach: float) -> np.ndarray:
    members = Members.of(result)
    rows = members.rows_in(box_of(ends, reach) / result.spacing)
    return np.asarray(rows[distances(members.points[rows] * result.spacing, ends) <= reach])


def _verdict(
    result: Detection, bar: Bars, free: np.ndarray, taken: np.ndarray
) -> tuple[float, ...]:
    """A bar's significance, strength, roughness and clutter among some points, in user's units."""
    members, ends = Members.of(result), bar.ends / result.spacing
    if members.step:
        mask, missing, corner = cropped(
            result, box_of(members.points[np.append(free, taken)], members.step), free, taken
        )
        data, placed = from_mask(mask, missing, members.step * result.spacing)
        ends = (ends - corner) / members.step
    else:
        (data, placed), ends = from_points(members.points[free] * result.spacing), bar.ends
    if len(data.grid.points) < _LEAST_MEMBERS:
        return (np.nan,)
    paths = Paths.straight(placed.to_working(ends), bar.widths / data.unit)
    settings = Settings(getattr(result.options, "false_alarms", Settings().false_alarms))
    [significance], [strength], [roughness], [clutter] = drain(
        judge(search_of(data, settings, 0), paths)
    )
    per_volume = 1.0 if result.pixel_size else data.unit ** -len(result.spacing)
    return significance, strength * per_volume, roughness * data.unit, clutter * per_volume


def _plain(result: Detection, bars: Bars, masses: np.ndarray) -> Model:
    """A model for bars that hold so many points each, among the result's clutter spread evenly."""
    members, grain, dims = Members.of(result), grain_of(result), len(result.spacing)
    is_mask = result.pixel_size > 0
    sigmas = np.maximum(
        (0.1 if is_mask else 0.25) * bars.widths, 0.3 * max(grain, result.pixel_size)
    )
    sides = np.nan_to_num(np.ptp(members.extent, axis=0)) * result.spacing + grain
    clutter = (1 + members.clutter) / np.maximum(sides, sides.max() / 4).prod()
    across = np.maximum(bars.widths, grain) if is_mask else np.sqrt(2 * np.pi) * sigmas
    strength = np.maximum(masses, 1e-3) / (np.maximum(bars.lengths, across) * across ** (dims - 1))
    if is_mask:
        strength, clutter = np.minimum(strength * grain**dims, 1), min(clutter * grain**dims, 0.5)
    paths = Paths.straight(bars.ends / result.spacing, bars.widths)
    return Model(
        paths, strength.repeat(2), sigmas, np.full(len(sigmas), clutter), result.spacing, is_mask
    )


def _typicalities(
    posteriors: csc_array, model: Model, kept: csc_array
) -> tuple[csc_array, np.ndarray]:
    """A typicality is a segment's density over its peak, so its neighbours keep theirs."""
    dense = posteriors.toarray()
    dense *= (
        model.clutter / (1 - dense.sum(axis=1, keepdims=True)).clip(1e-15) / model.strength[::2]
    )
    dense[:, : kept.shape[1]] = kept.toarray()
    with_clutter = np.column_stack([np.full(len(dense), 0.1), dense])
    return csc_array(dense.clip(0, 1)), with_clutter.argmax(axis=1) - 1
