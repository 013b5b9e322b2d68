"""The space-time plot, by which a track is checked."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..measure.plots import fresh_axes
from ..measure.sampling import as_image, sample
from ..result import AXES
from .tracking import Tracks

_FRAMES_AROUND = 3
_BEYOND = 0.2  # of the greatest length, shown past the foot and the tip


def plot_track(
    tracks: Tracks, track: int, stack: Any = None, *, figure: Figure | None = None
) -> Figure:
    """A track's foot and tip along its axis against time, over the `stack` that was searched.

    The slit follows the track as it sways. A `figure` that is given is cleared and drawn on.
    """
    series, table = tracks.series, tracks.detections
    rows, names = table[table["track"] == track], AXES[-len(series.spacing) :]
    if rows.empty:
        raise ValueError(f"there is no track {track}")
    feet, tips = (rows[[f"{end}_{x}" for x in names]].to_numpy() for end in ("foot", "tip"))
    lengths = np.linalg.norm((tips - feet) * series.spacing, axis=1).clip(1e-12)
    axes, frames = (tips - feet) / lengths[:, None], rows["frame"].to_numpy()
    bases = np.vecdot((feet - feet.mean(axis=0)) * series.spacing, axes * series.spacing)
    times = np.arange(series.shape[0]) if series.times is None else series.times
    figure, plot = fresh_axes(figure)
    if stack is not None:
        shown = range(
            max(frames[0] - _FRAMES_AROUND, 0), min(frames[-1] + _FRAMES_AROUND + 1, len(times))
        )
        margin, step = _BEYOND * lengths.max(), series.spacing.min()
        distances = np.arange(bases.min() - margin, (bases + lengths).max() + margin, step)
        nearest = np.abs(np.subtract.outer(shown, frames)).argmin(axis=1)
        slits = (
            feet[nearest, None]
            + (distances - bases[nearest, None])[..., None] * axes[nearest, None]
        )
        values = [
            sample(as_image(np.asanyarray(frame), len(names)), slit)
            for frame, slit in zip(series.stack_of(stack).frames(shown), slits, strict=True)
        ]
        plot.pcolormesh(times[shown], distances, np.transpose(values), cmap="gray")
    plot.plot(times[frames], bases + lengths, "C1.-", label="tip")
    plot.plot(times[frames], bases, "C0.-", label="foot")
    unit = series.unit or ("pix" if (series.spacing == 1).all() else "")
    plot.set_xlabel("frame" if series.times is None else "time (s)")
    plot.set(
        ylabel=f"along the axis ({unit})" if unit else "along the axis", title=f"Track {track}"
    )
    plot.legend(fontsize="small")
    return figure
