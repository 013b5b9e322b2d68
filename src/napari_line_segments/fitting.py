"""Running a method, and restoring the input's coordinates."""

import math
from functools import partial

import numpy as np
from scipy.sparse import csc_array

from .core.directions import stretches
from .core.grid import Grid
from .core.labels import renumbering
from .core.paths import Paths
from .inputs.data import Data, Placement
from .methods.method import Found, Method
from .progress import Steps
from .result import EMPTY, Deferred, Detection

_UNSETTLED = "The fit ended on its iteration limit, before it had settled."


def fit_steps(
    data: Data, placed: Placement, spacing: np.ndarray, options: Method, seed: int
) -> Steps[Detection]:
    """Run a method on checked data."""
    count, dims = data.grid.points.shape
    if count < 3:
        none = np.empty(0)
        found = Found(
            np.empty((0, 2, dims)), none, none, (csc_array((count, 0)), np.full(count, -1))
        )
    else:
        found = yield from options.fit(data, seed)
    return detection_of(found, data, placed, spacing, options, seed, _why_empty(data))


def detection_of(
    found: Found,
    data: Data,
    placed: Placement,
    spacing: np.ndarray,
    options: Method,
    seed: int,
    why_empty: str,
) -> Detection:
    """A method's answer in the input's coordinates, less the lines that are past its limits."""
    to_user = placed.scale * spacing[-len(placed.scale) :]
    widths, model = found.widths * to_user[0], found.model
    if len(set(to_user.tolist())) > 1:
        widths = (
            found.widths * stretches(np.diff(found.segments, axis=1)[:, 0], np.diag(to_user))[1]
        )
    kept = np.ones(len(widths), bool)
    if options.drops_segments:
        paths = model.paths if model else Paths.straight(found.segments, widths)
        kept = options.allows(paths.mapped(np.diag(to_user)).lengths(), widths)
        model = model and model.take(kept)
    if model is not None:
        paths = model.paths._replace(vertices=placed.to_input(model.paths.vertices))
        model = model._replace(paths=paths, metric=np.resize(1 / placed.scale, len(spacing)))
    notices = [*found.notices, *[_UNSETTLED] * (not found.converged)]
    if not kept.any():
        dropped = f"the limits on length and width drop all {len(kept):,} that were found."
        notices.insert(0, f"{EMPTY} {dropped if len(kept) else why_empty}")
    return Deferred.of(
        partial(_members, found, data.grid, kept, placed.rows),
        segments=placed.to_input(found.segments[kept]),
        widths=widths[kept],
        significance=found.significance[kept],
        **{name: values[kept] for name, values in found.greys.items()},
        points=placed.points,
        spacing=spacing,
        pixel_size=0.0 if data.raster is None else data.unit,
        converged=found.converged,
        objective=np.array(found.objective),
        options=options,
        model=model,
        metadata={"seed": seed},
        history=tuple(map(placed.to_input, found.history)),
        notices=tuple(notices),
        extras={
            **found.extras,
            **{k: placed.to_input(v[kept]) for k, v in found.segment_extras.items()},
        },
    )


def _members(
    found: Found, grid: Grid, kept: np.ndarray, rows: np.ndarray | None
) -> tuple[csc_array, np.ndarray]:
    """Memberships and labels for the lines that are kept, at the input's own points."""
    if found.members:
        memberships, labels = found.members
    else:
        assert found.model is not None
        memberships, labels = found.model.memberships(grid)
    if not kept.all():
        memberships, labels = memberships[:, kept], renumbering(kept)[labels]
    if rows is not None:
        memberships, labels = memberships.tocsr()[rows].tocsc(), labels[rows]
    return memberships, labels


def _why_empty(data: Data) -> str:
    """What to say if nothing is found."""
    count, raster = len(data.grid.points), data.raster
    if count == 0 and raster is not None:
        return "there is no foreground here."
    if count < 3:
        return "there are too few points for a line."
    if raster is None:
        return "no row of these points is denser than chance would make it."
    if 2 * count > math.prod(raster.shape):
        return "most of the picture is foreground. Are the objects the other value?"
    return "the foreground is round or ragged, with no part that stands out from noise."
