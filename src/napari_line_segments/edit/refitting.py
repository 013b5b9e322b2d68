"""Detecting again without losing what was done by hand."""

import numpy as np
from scipy.spatial import KDTree

from ..core.ends import distances, project
from ..methods import Plsc
from ..options import Options
from ..result import Detection
from .bars import Bars, covered
from .change import changed, new_rows, rows_of
from .members import Members, amended, box_of, meeting
from .scaling import respaced
from .search import among
from .snapping import default_reach


def by_hand(result: Detection) -> np.ndarray:
    """Which segments the user has drawn, edited, or given a class or a note."""
    return np.asarray(
        (result.origins != "detected") | (result.classes != "") | (result.notes != "")
    )


def refit(result: Detection) -> Detection:
    """Detect again round the segments that were drawn or edited, which stay exactly as they are.

    Detected segments that run along an edit are fitted anew, unless they have a class or a note,
    and objects next to an edit that have no segment get one. A segment that is found again keeps
    its id, and one that was deleted stays deleted.
    """
    members, is_kept, reach = Members.of(result), by_hand(result), default_reach(result)
    edits = Bars.of(result, result.origins != "detected")
    if not len(edits.widths) or not len(result.points):
        return result
    freed = np.flatnonzero(_repeats(Bars.of(result), edits, share=0) & ~is_kept)
    zone = np.concatenate([edits.ends, Bars.of(result, freed).ends]).reshape(
        -1, len(result.spacing)
    )
    box = box_of(zone, 25 * reach) / result.spacing
    # The other detected segments take part, so that the points are seen in their setting.
    rows = members.rows_in(box)
    taken = np.append(is_kept, False)[members.at(rows)[1]]
    found = among(result, box, rows[~taken], rows[taken], _default_method(result.options))
    wanted = _touching(found, edits, reach) | _repeats(found, Bars.of(result, freed))
    staying = Bars.of(result, np.setdiff1d(np.flatnonzero(meeting(members.boxes, box)), freed))
    found = found.take(wanted)
    found = found.take(~_repeats(found, staying, _deleted(result)))
    found = _abutting(found, edits)

    new = new_rows(result, found, "detected")
    forerunners = _forerunners(found, Bars.of(result, freed))
    new["ids"] = _ids(forerunners, result.ids[freed], result.next_id)
    new["shown"] = np.append(result.shown[freed], True)[forerunners]
    return changed(result, freed, new)


def keep_edits(edited: Detection, fresh: Detection) -> Detection:
    """A `fresh` detection of the same image, with all that was done by hand in `edited`.

    Hand edits take the place of the fresh segments along them, deleted segments stay deleted,
    and segments that are found again keep their ids.
    """
    if len(edited.spacing) != len(fresh.spacing):
        raise ValueError("a 2-D result and a 3-D one cannot share edits")
    edited.require_straight("editing")
    is_kept, found = by_hand(edited), Bars.of(fresh)
    old = respaced(edited, fresh.spacing)
    kept = Bars.of(old, is_kept)
    is_gone = _repeats(found, kept, _deleted(old))
    for k in range(len(kept.widths)):  # also the whole of an object that the user cut short
        is_gone |= covered(kept.take([k]), found).mean(axis=1) > 0.7
    ids = np.full(len(is_gone), -1)
    forerunners = _forerunners(found.take(~is_gone), Bars.of(old, ~is_kept))
    ids[~is_gone] = _ids(forerunners, old.ids[~is_kept], old.next_id)
    rows = rows_of(old, np.flatnonzero(is_kept))
    rows["shown"][:] = True
    return changed(
        amended(fresh, ids=ids),
        np.flatnonzero(is_gone),
        rows,
        deleted=old.deleted,
        deleted_widths=old.deleted_widths,
        next_id=old.next_id,
    )


def _default_method(options: Options) -> Plsc:
    """Another method's limits carry over, but not what it was told of the whole image."""
    if isinstance(options, Plsc):
        return options
    return Plsc(**options.model_dump(include=set(Options.model_fields)))


def _deleted(result: Detection) -> Bars:
    return Bars(result.deleted * result.spacing, result.deleted_widths)


def _touching(bars: Bars, edits: Bars, reach: float) -> np.ndarray:
    """Which bars come within reach of one of the edits."""
    touching, boxes = np.zeros(len(bars.widths), bool), np.sort(bars.ends, axis=1)
    for ends, width, length in zip(*edits, edits.lengths, strict=True):
        near = meeting(boxes, box_of(ends, reach + width + bars.widths.max(initial=0)))
        places = np.linspace(ends[0], ends[1], min(2 + int(length / reach), 1000))[:, None]
        gaps = distances(places, bars.ends[near]).min(axis=0) - (bars.widths[near] + width) / 2
        touching[near] |= gaps <= reach
    return touching


def _abutting(found: Bars, edits: Bars) -> Bars:
    """A bar that carries on from an edit in the same line begins where the edit ends."""
    ends, axes = found.ends.copy(), found.axes
    for line, width, axis in zip(*edits, edits.axes, strict=True):
        inside = distances(ends, line) <= width / 2
        inside &= (np.abs(axes @ axis) > 0.95)[:, None] & ~inside[:, ::-1]
        for k, end in np.argwhere(inside):
            tip = line[np.linalg.norm(line - ends[k, 1 - end], axis=1).argmin()]
            ends[k, end] = ends[k, 0] + project(tip, ends[k])[0] * axes[k]
    return Bars(ends, found.widths)


def _repeats(found: Bars, *groups: Bars, share: float = 0.7) -> np.ndarray:
    """Which bars run along those of the groups for more than a share of their length."""
    parts, boxes = np.zeros((len(found.widths), 9), bool), np.sort(found.ends, axis=1)
    for bars in groups:
        for k, (ends, width) in enumerate(zip(*bars, strict=True)):
            near = meeting(boxes, box_of(ends, width + found.widths.max(initial=0)))
            if near.any():
                parts[near] |= covered(found.take(near), bars.take([k]))
    return np.asarray(parts.mean(axis=1) > share)


def _forerunners(found: Bars, old: Bars) -> np.ndarray:
    """For each bar, the old one that is the same object, or -1. No old one is named twice."""
    same = np.full(len(found.widths), -1)
    if len(same) and len(old.widths):
        # Either end may come first.
        both = np.concatenate([old.ends, old.ends[:, ::-1]]).reshape(2 * len(old.widths), -1)
        away, nearest = KDTree(both).query(found.ends.reshape(len(same), -1))
        nearest %= len(old.widths)
        alike = np.flatnonzero(covered(found, old.take(nearest)).mean(axis=1) > 0.5)
        alike = alike[np.argsort(away[alike])]
        best = alike[np.unique(nearest[alike], return_index=True)[1]]
        same[best] = nearest[best]
    return same


def _ids(forerunners: np.ndarray, old_ids: np.ndarray, next_id: int) -> np.ndarray:
    unused = next_id - 1 + np.cumsum(forerunners < 0)
    return np.where(forerunners < 0, unused, np.append(old_ids, -1)[forerunners])
