"""The score of lines that were put in place, by hand or by another method."""

from typing import NamedTuple

import numpy as np

from ..core.paths import Paths
from ..progress import Steps
from . import moves, noise, report
from .search import Search
from .state import MOVE, NEVER, REFIT

_HELD = 99  # rounds of EM: all of them


class Verdicts(NamedTuple):
    """For each path, as in a `Model`; NaN where it has nothing under it."""

    significance: np.ndarray
    strength: np.ndarray
    roughness: np.ndarray
    clutter: np.ndarray


def judge(search: Search, paths: Paths) -> Steps[Verdicts]:
    """Lay paths in turn on a search that has no lines, each with its ends held, and score them.

    On a mask, those that do not pay as solid lines are tried as scatters.
    """
    which, is_mask = np.arange(len(paths.sizes)), search.fit.raster.dims > 0
    lines = yield from _laid(search, paths, scatter=not is_mask)
    yield from search.rate_clutter()
    if is_mask:
        noise.rate_specks(search.fit)
        which = np.flatnonzero((lines < 0) | (search.fit.lines["gain"][lines] <= 0))
    moves.lay(search.fit, lines[which][lines[which] >= 0], False)
    lines[which] = yield from _laid(search, paths.take(which), scatter=True)
    rows = np.full((len(lines), 4), np.nan)
    rows[lines >= 0] = report.describe(search.fit, lines[lines >= 0])
    return Verdicts(search.significance(rows[:, 0]), *rows.T[1:])


def _laid(search: Search, paths: Paths, scatter: bool) -> Steps[np.ndarray]:
    """The line that each path becomes, or -1."""
    shapes = zip(paths.arrays(), paths.mean_widths(), strict=True)
    drafts = np.array([_draft(search, *shape, scatter) for shape in shapes], int)
    offers, first = np.zeros(len(drafts), MOVE), search.head["lines"]
    offers["kind"], offers["lines"], offers["held"] = REFIT, drafts[:, None], _HELD
    offers["pieces"][..., 0] = -1
    inset = 0.5 * search.lines["radius"][drafts] * (not scatter)  # a cap has no sides
    offers["pieces"][:, 0] = np.column_stack([drafts, inset, search.lines["stop"][drafts] - inset])
    yield from search.attempt(offers)
    refused = search.lines["laid"][drafts]
    search.lines["laid"][drafts] = False
    return np.where(refused, -1, first + np.cumsum(~refused) - 1)


def _draft(search: Search, path: np.ndarray, width: float, scatter: bool) -> int:
    """Add a line along a path, which claims nothing and which anything would beat."""
    along = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    count = 2 if len(path) == 2 else int(min(along[-1] / width, 1000)) + 3
    search.make_room(1, count)
    head, is_mask = search.head, search.fit.raster.dims > 0
    nodes = search.fit.nodes[head["nodes"] : head["nodes"] + count]
    line = search.fit.lines[head["lines"] : head["lines"] + 1]
    nodes[:], line[:] = 0, 0
    for name, values in zip("xyz"[-path.shape[1] :], path.T, strict=True):
        nodes[name] = np.interp(np.linspace(0, along[-1], count), along, values)
    sigma = max(width / (3.5 if is_mask else 4), head["finest"])
    nodes["radius"] = line["radius"] = 2 * sigma if scatter else width / 2
    nodes["rate"] = line["rate"] = 0.2 if is_mask else 10 / max(along[-1], width)
    line["sigma"], line["scatter"] = sigma if scatter else 0.4 + 0.1 * width, scatter
    line["first"], line["count"], line["stop"] = head["nodes"], count, along[-1]
    line["step"] = max(along[-1], 1e-9 * width) / (count - 1)
    line["smoothing"], line["strength"], line["unit"] = line["step"] * (len(path) > 2), 0.8, 1.0
    line["laid"], line["gain"], line["cost"] = True, NEVER, -NEVER
    head["lines"], head["nodes"] = head["lines"] + 1, head["nodes"] + count
    return int(head["lines"] - 1)
