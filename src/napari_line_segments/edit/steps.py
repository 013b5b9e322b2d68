"""The edits. Places are in array coordinates, and segments are named by their ids."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.ends import distances, project
from ..result import Detection
from .bars import Bars, joined
from .change import changed, new_rows, places_of, rows_of, shape_of
from .density import grain_of
from .members import Members, amended, box_of
from .search import among
from .snapping import LENIENT, default_reach, pick_along, snapped, typical_width


def add_at(
    result: Detection, place: ArrayLike, *, reach: float | None = None, image: Any = None
) -> Detection:
    """Add the missed object at a place; it becomes the last segment.

    Parameters
    ----------
    reach
        How far from the object the place may be, in the unit of `spacing`. By default 4 pixels,
        or the median width if that is more.
    image
        The grey image, which is searched too, for an object that the foreground lacks.
    """
    spot, reach = _checked(result, "place", place), _checked_reach(result, reach)
    on = segment_at(result, place, reach=grain_of(result) / 100, hidden=True)
    bar = None if on is not None else snapped(result, np.array([spot, spot]), reach, image)
    if bar is not None:
        return changed(result, places_of(result, []), new_rows(result, bar))
    if (on := segment_at(result, place, reach=reach, hidden=True)) is not None:
        hidden = "" if result.shown[places_of(result, on)].all() else ", which the filters hide"
        raise ValueError(f"that is segment {on} already{hidden}")
    raise ValueError("no object was found there: draw a line over it instead")


def add_line(
    result: Detection,
    ends: ArrayLike,
    *,
    snap: bool = True,
    width: float | None = None,
    reach: float | None = None,
    image: Any = None,
) -> Detection:
    """Add a segment along a rough line; it becomes the last segment.

    It snaps to the unexplained object under the line. If there is none, or `snap` is False, it
    stays as drawn, with `width` or else the median width. `reach` and `image` are as for `add_at`.
    """
    line, reach = _checked(result, "ends", ends, 2), _checked_reach(result, reach)
    if width is not None and not 0 < width < np.inf:
        raise ValueError(f"width must be a positive number, not {width!r}")
    bar = snapped(result, line, reach, image) if snap else None
    bar = bar or Bars(line[None], np.array([width or typical_width(result)], float))
    return changed(result, places_of(result, []), new_rows(result, bar))


def move(result: Detection, ids: ArrayLike, ends: ArrayLike) -> Detection:
    """Put one segment exactly between (2, D) ends, or k segments between (k, 2, D)."""
    places = places_of(result, ids)
    lines = _checked(result, "ends", ends, *[len(places)] * np.ndim(ids), 2)
    bars = Bars(lines.reshape(len(places), 2, len(result.spacing)), result.widths[places])
    return changed(result, places, _reshaped(result, places, bars))


def delete(result: Detection, ids: ArrayLike) -> Detection:
    """Delete segments. Their points go to the segments that cross them, or to clutter."""
    places = places_of(result, ids)
    rejected = places[result.origins[places] != "drawn"]
    return changed(
        result,
        places,
        deleted=np.concatenate([result.deleted, result.segments[rejected]]),
        deleted_widths=np.concatenate([result.deleted_widths, result.widths[rejected]]),
    )


def merge(result: Detection, ids: ArrayLike) -> Detection:
    """Make one segment of several. It has the lowest of their ids, and all their text."""
    places = places_of(result, ids)
    if len(places) < 2:
        raise ValueError(f"merging takes two segments or more, not {len(places)}")
    places = places[np.argsort(result.ids[places])]
    rows = _reshaped(result, places[:1], joined(Bars.of(result, places)))
    if (result.origins[places] != "drawn").any():
        rows["origins"][0] = "edited"
    for name in ("classes", "notes"):
        rows[name][0] = "; ".join(dict.fromkeys(filter(None, getattr(result, name)[places])))
    return changed(result, places, rows)


def split(result: Detection, place: ArrayLike, id: int | None = None) -> Detection:
    """Cut a segment in two at a place, and fit each piece to its own points.

    By default it is the segment at that place. The longer piece keeps the id, the other becomes
    the last segment, and both have its class and note.
    """
    spot = _checked(result, "place", place)
    if id is None and (id := segment_at(result, place)) is None:
        raise ValueError("there is no segment there to split")
    [k] = places = places_of(result, [id])
    bar = Bars.of(result, places)
    ends, along = bar.ends[0], project(spot, bar.ends[0])[0]
    if not grain_of(result) <= along <= bar.lengths[0] - grain_of(result):
        raise ValueError(f"segment {id} can be split only between its ends")
    cut = ends[0] + along * bar.axes[0]
    head, tail = (_fitted_piece(result, k, np.array([cut, end])) for end in ends)
    pieces = Bars(np.stack([head.ends[0, ::-1], tail.ends[0]]), np.append(head.widths, tail.widths))
    rows = _reshaped(result, places.repeat(2), pieces)
    rows["ids"][1 - pieces.lengths.argmax()] = result.next_id
    return changed(result, places, rows)


def annotate(
    result: Detection, ids: ArrayLike, *, class_: str | None = None, note: str | None = None
) -> Detection:
    """Give segments a class, a note or both. An empty string takes it away."""
    result.require_straight("editing")
    places, changes = places_of(result, ids), {}
    for name, text in {"classes": class_, "notes": note}.items():
        if not isinstance(text, str | None):
            raise TypeError(f"a class or a note must be text, not {text!r}")
        if text is not None:
            changes[name] = getattr(result, name).copy()
            changes[name][places] = text
    return amended(result, **changes)


def segment_at(
    result: Detection, place: ArrayLike, *, reach: float | None = None, hidden: bool = False
) -> int | None:
    """The id of the nearest segment whose side is within reach of a place, or None.

    Those that the filters hide count only with `hidden`.
    """
    away = distances(_checked(result, "place", place), Bars.of(result).ends)
    near = (away <= result.widths / 2 + _checked_reach(result, reach)) & (result.shown | hidden)
    return int(result.ids[near][away[near].argmin()]) if near.any() else None


def _fitted_piece(result: Detection, k: int, piece: np.ndarray) -> Bars:
    """The fit to the points of segment k along a piece that runs from the cut to an end.

    The piece stays as it is if the fit would lose that end, which the user may have placed.
    """
    members, width = Members.of(result), result.widths[k]
    reach = 2 * (width + grain_of(result))
    box = box_of(piece, reach) / result.spacing
    rows = members.rows_in(box)
    places = members.points[rows] * result.spacing
    rows = rows[(project(places, piece)[0] >= 0) & (distances(places, piece) <= reach)]
    free = np.isin(members.at(rows)[1], (k, -1))
    bar = pick_along(among(result, box, rows[free], rows[~free], LENIENT), piece, reach)
    if bar is None or np.linalg.norm(bar.ends[0, 1] - piece[1]) > reach:
        return Bars(piece[None], np.array([width]))
    return bar


def _reshaped(result: Detection, places: np.ndarray, bars: Bars) -> dict[str, np.ndarray]:
    """The rows of some segments with a new shape. They show, whatever the filters say."""
    rows = rows_of(result, places) | shape_of(result, bars)
    rows["origins"][rows["origins"] == "detected"] = "edited"
    rows["shown"][:] = True
    return rows


def _checked(result: Detection, name: str, given: ArrayLike, *counts: int) -> np.ndarray:
    """Array coordinates, scaled by the result's spacing."""
    result.require_straight("editing")
    values, shape = np.asarray(given, float), (*counts, len(result.spacing))
    if values.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, not {values.shape}")
    if not np.isfinite(values).all():
        raise ValueError(f"{name} must be finite, not {values.tolist()}")
    return np.asarray(values * result.spacing)


def _checked_reach(result: Detection, reach: float | None) -> float:
    if reach is not None and not 0 < reach < np.inf:
        raise ValueError(f"reach must be a positive number, not {reach!r}")
    return default_reach(result) if reach is None else reach
