"""The table of measurements after an edit, at the cost of the edit's neighbourhood."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ..measure.shape import overlapping
from ..result import PER_SEGMENT, Detection
from .members import Members, differing


def remeasured(
    table: pd.DataFrame,
    old: Detection,
    new: Detection,
    measure: Callable[[Detection], pd.DataFrame],
) -> pd.DataFrame:
    """`measure(new)`, given `table = measure(old)` and that one is an edit of the other.

    `measure` is `measure_segments` with its other arguments bound.
    """
    members, shown = Members.of(new), np.flatnonzero(new.shown)
    stale = np.intersect1d(shown, _stale(old, new))
    rows = members.rows_of(stale)
    if len(stale) > len(shown) / 2 or (len(stale) and not len(rows)):
        return measure(new)
    kept = table[~table["id"].isin(new.ids[stale])]
    if len(stale):
        # Their neighbours come too, since a point that is shared counts in part for each.
        near = np.union1d(stale, _holders(members, rows))
        fresh = measure(_part(new, near, rows))
        kept = pd.concat([kept, fresh[fresh["id"].isin(new.ids[stale])]])
    updated = kept.set_index("id").loc[new.ids[shown]].reset_index()
    updated["overlap"] = overlapping(_part(new, shown, rows[:0]))
    updated.attrs = table.attrs
    return updated


def _stale(old: Detection, new: Detection) -> np.ndarray:
    """The places of the segments that are new or changed, or share a point with any that is."""
    was = pd.Index(old.ids).get_indexer(new.ids)
    both = np.flatnonzero(was >= 0)
    is_same = was >= 0
    for name in PER_SEGMENT:
        before, after = getattr(old, name)[was[both]], getattr(new, name)[both]
        equal = (before == after) | (pd.isna(before) & pd.isna(after))
        is_same[both] &= equal.all(axis=tuple(range(1, equal.ndim)))
    return np.union1d(np.flatnonzero(~is_same), _holders(Members.of(new), differing(old, new)))


def _holders(members: Members, rows: np.ndarray) -> np.ndarray:
    """The places of the segments that have a share in any of these points."""
    return np.flatnonzero(np.diff(members.at(rows)[0].indptr))


def _part(result: Detection, places: np.ndarray, rows: np.ndarray) -> Detection:
    """Some of the segments, with some of the points. It has no labels to speak of."""
    return replace(
        result,
        points=result.points[rows],
        memberships=Members.of(result).at(rows)[0][:, places],
        labels=np.full(len(rows), -1),
        extras={},
        model=None,
        **{name: getattr(result, name)[places] for name in PER_SEGMENT},
    )
