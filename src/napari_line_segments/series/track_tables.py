"""The two tables of tracks: a row for each detection, and a row for each track."""

import numpy as np
import pandas as pd

from ..core.directions import orientations
from ..measure.shape import overlapping
from ..measure.solar import Limb, solar_figures
from ..measure.table import column_units
from ..result import AXES
from .result import Series

_HEIGHTS = ("height_px", "height_km")
_CURVED = 3  # standard errors of deceleration, beyond which a path is no straight line


def track_tables(
    series: Series, links: np.ndarray, limb: Limb | None, to_world: np.ndarray | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The detections that show, in order of frame, and the summary of their tracks."""
    series = series.visible()
    results, names = series.frames.values(), AXES[-len(series.spacing) :]
    table = series.table(to_world)
    linked = pd.DataFrame(links, columns=["frame", "id", "track"])
    table.insert(0, "track", table[["frame", "id"]].merge(linked, "left")["track"])
    ends = _foot_first(np.concatenate([x.segments for x in results]), table["track"], limb)
    places = [f"{end}_{name}" for end in ("foot", "tip") for name in names]
    table[places] = ends.reshape(-1, len(places))
    table["overlap"] = np.concatenate([overlapping(result) for result in results])
    margins = np.concatenate([x.widths for x in results])[:, None, None] / 2 / series.spacing
    table["border"] = ((ends < margins) | (ends > np.array(series.shape[1:]) - 1 - margins)).any(
        axis=(1, 2)
    )
    affine = np.diag([*series.spacing, 1.0]) if to_world is None else to_world
    units = column_units(next(iter(results)), affine, series.unit)
    linear, unit = affine[:-1, :-1], units["length"]
    units |= dict.fromkeys(places, "pix") | {"time": "s"}
    widths = table["width"].to_numpy()
    if limb is not None:
        for name, (column, symbol) in solar_figures(ends, limb).items():
            if name not in places:
                table[name], units[name] = column, symbol
        if limb.arcsec_per_pixel is not None:
            km = limb.arcsec_per_pixel * limb.km_per_arcsec * np.array(limb.axes)
            widths = widths * np.sqrt(abs(np.linalg.det(km) / np.linalg.det(linear)))
            linear, unit = km, "km"
    table.attrs["units"] = {name: units[name] for name in table if units.get(name)}
    summary = _summary(series, table, ends @ linear.T, widths, unit)
    spans = (ends[:, 1] - ends[:, 0]) @ affine[:-1, :-1].T
    owner = np.unique(table["track"], return_inverse=True)[1]
    for name, angles in orientations(_means(spans, owner)).items():
        summary.insert(summary.columns.get_loc("tip_speed"), name, angles)
        summary.attrs["units"][name] = "deg"
    return table, summary


def _foot_first(ends: np.ndarray, tracks: pd.Series, limb: Limb | None) -> np.ndarray:
    """The foot is the end of a track that is lower, or without a limb the one that moves less."""
    _, first, owner = np.unique(tracks, return_index=True, return_inverse=True)
    spans = ends[:, 1] - ends[:, 0]
    # Each segment is turned to agree with the one before it, so a track may swing right round.
    order = np.argsort(owner, kind="stable")
    is_turned = np.zeros(len(ends), int)
    is_turned[order[1:]] = np.cumsum(np.einsum("nd,nd->n", spans[order[1:]], spans[order[:-1]]) < 0)
    ends = _flipped(ends, (is_turned - is_turned[first][owner]) % 2 == 1)
    if limb is None:
        scores = np.square(ends - _means(ends, owner)[owner]).sum(axis=2)
    else:
        scores = limb.heights(ends)
    return _flipped(ends, (_means(scores, owner) @ [1, -1] > 0)[owner])


def _summary(
    series: Series, table: pd.DataFrame, ends: np.ndarray, widths: np.ndarray, unit: str
) -> pd.DataFrame:
    """`ends` and `widths` are in `unit`."""
    times = np.arange(series.shape[0], dtype=float) if series.times is None else series.times
    stride = series.stride
    steps = stride * np.gradient(times) if len(times) > 1 else np.ones(1)
    tick = "frame" if series.times is None else "s"
    spans = ends[:, 1] - ends[:, 0]
    groups = table.assign(length=np.linalg.norm(spans, axis=1), width=widths).groupby("track")
    owner, first, last = groups.ngroup().to_numpy(), groups["frame"].min(), groups["frame"].max()
    axes = _means(spans, owner)
    axes /= np.linalg.norm(axes, axis=1, keepdims=True).clip(1e-300)
    elapsed, duration = times[table["frame"]] - times[first][owner], times[last] - times[first]
    speed, slowing, error = _tip_motion(np.vecdot(ends[:, 1], axes[owner]), elapsed, owner)
    middles = ends.mean(axis=1)
    aside = middles - np.vecdot(middles, axes[owner])[:, None] * axes[owner]
    sideways = np.linalg.norm([_fit(x, elapsed, owner, 1)[0][:, 1] for x in aside.T], axis=0)
    rate, cadence = unit and f"{unit}/{tick}", (steps[first] + steps[last]) / 2
    units = table.attrs["units"]
    means = ("foot_plane", "foot_row", "foot_col", "inclination")
    columns = {
        "first_frame": (first, ""),
        "last_frame": (last, ""),
        "detections": (groups.size(), ""),
        "missed": ((last - first) // stride + 1 - groups.size(), ""),
        "start": (times[first], tick),
        "cadence": (cadence, tick),
        "lifetime": (duration + cadence, tick),
        "max_length": (groups["length"].max(), unit),
        "width": (groups["width"].median(), unit),
        **{name: (groups[name].mean(), units[name]) for name in means if name in table},
        **{f"max_{x}": (groups[x].max(), units[x]) for x in _HEIGHTS if x in table},
        "tip_speed": (speed, rate),
        "deceleration": (slowing, rate and f"{rate}2"),
        "deceleration_error": (error, rate and f"{rate}2"),
        "sideways_speed": (sideways, rate),
        "cut_start": (~np.isin(first - stride, list(series.frames)), ""),
        "cut_end": (~np.isin(last + stride, list(series.frames)), ""),
        "border": (groups["border"].any(), ""),
        "overlap": (groups["overlap"].mean(), ""),
    }
    summary = pd.DataFrame({name: x for name, (x, _) in columns.items()}, first.index).reset_index()
    summary["time_unit"] = np.full(len(summary), tick, object)
    # A CSV file takes its column `unit` from that of "length".
    summary.attrs["units"] = {name: x for name, (_, x) in columns.items() if x} | {"length": unit}
    return summary


def _tip_motion(heights: np.ndarray, elapsed: np.ndarray, owner: np.ndarray) -> list[np.ndarray]:
    """Each track's speed at its start, its deceleration, and the standard error of that."""
    line, _ = _fit(heights, elapsed, owner, 1)
    parabola, errors = _fit(heights, elapsed, owner, 2)
    is_curved = np.abs(parabola[:, 2]) > _CURVED * errors[:, 2]
    return [np.where(is_curved, parabola[:, 1], line[:, 1]), -2 * parabola[:, 2], 2 * errors[:, 2]]


def _fit(
    values: np.ndarray, elapsed: np.ndarray, owner: np.ndarray, degree: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each track's polynomial, lowest power first, and its errors; NaN with too few points."""
    spare = np.bincount(owner) - degree - 1
    scale, powers = _means(elapsed, owner).clip(1e-12)[:, None], np.arange(degree + 1)
    design = (elapsed[:, None] / scale[owner]) ** powers
    inverse = np.linalg.pinv(_means(design[:, :, None] * design[:, None], owner), hermitian=True)
    terms = np.einsum("tij,tj->ti", inverse, _means(design * values[:, None], owner))
    misfit = _means(np.square(values - np.vecdot(design, terms[owner])), owner)
    variances = np.einsum("tii,t->ti", inverse, misfit / np.where(spare > 0, spare, np.nan))
    terms[spare < 0] = np.nan
    return terms / scale**powers, np.sqrt(variances) / scale**powers


def _means(values: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The mean over each track of an array with a row for each detection."""
    counts = np.bincount(owner)
    sums = np.zeros((len(counts), *values.shape[1:]))
    np.add.at(sums, owner, values)
    return np.asarray((sums.T / counts).T)


def _flipped(ends: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.where(chosen[:, None, None], ends[:, ::-1], ends)
