"""Running a method, and restoring the input's coordinates."""

import numpy as np
from scipy.sparse import csc_array

from .geometry.directions import stretches
from .geometry.ends import lengths_of
from .geometry.labels import renumbering
from .inputs.data import Data, Placement
from .methods.method import Fit, Method
from .progress import Steps
from .result import Detection

_UNSETTLED = "The fit ended on its iteration limit, before it had settled."


def fit_steps(
    data: Data, placed: Placement, spacing: np.ndarray, options: Method, seed: int
) -> Steps[Detection]:
    """Run a method on checked data, and keep the segments that are within its limits."""
    count, dims = data.grid.points.shape
    if count < 3:
        none = np.empty(0)
        fit = Fit(np.empty((0, 2, dims)), none, none, csc_array((count, 0)), np.full(count, -1))
    else:
        fit = yield from options.fit(data, seed)
    to_user = placed.scale * spacing
    widths = fit.widths * to_user[0]
    if len(set(to_user.tolist())) > 1:
        widths = fit.widths * stretches(np.diff(fit.segments, axis=1)[:, 0], np.diag(to_user))[1]
    memberships, labels = fit.memberships, fit.labels
    kept: slice | np.ndarray = slice(None)
    if options.drops_segments:
        kept = options.allows(lengths_of(fit.segments * to_user), widths)
        memberships, labels = memberships[:, kept], renumbering(kept)[labels]
    if placed.rows is not None:
        memberships, labels = memberships.tocsr()[placed.rows].tocsc(), labels[placed.rows]
    return Detection(
        segments=placed.origin + placed.scale * fit.segments[kept],
        widths=widths[kept],
        significance=fit.significance[kept],
        points=placed.points,
        memberships=memberships,
        labels=labels,
        spacing=spacing,
        pixel_size=0.0 if data.raster is None else data.unit,
        converged=fit.converged,
        objective=np.array(fit.objective),
        options=options,
        metadata={"seed": seed},
        history=tuple(placed.origin + placed.scale * segments for segments in fit.history),
        notices=(*fit.notices, *(() if fit.converged else (_UNSETTLED,))),
        extras={
            **fit.extras,
            **{k: placed.origin + placed.scale * v[kept] for k, v in fit.segment_extras.items()},
        },
    )
