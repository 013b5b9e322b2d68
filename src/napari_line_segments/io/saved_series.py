"""A series or its tracks in one file: a zip of saved results, one a frame. See docs/format.md."""

import json
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import numpy as np
from pydantic import BaseModel, NonNegativeInt

from ..measure.solar import Limb
from ..series.result import Series
from ..series.tracking import Tracks
from . import saved
from .files import PathLike, new_file


class _PlainSeries(BaseModel, from_attributes=True):
    shape: tuple[int, ...]
    times: list[float] | None
    unit: str
    time_axis: int
    metadata: dict[str, Any]


class _PlainTracks(BaseModel, from_attributes=True):
    links: list[tuple[int, int, NonNegativeInt]]
    max_missed: NonNegativeInt
    limb: Limb | None
    to_world: list[list[float]] | None
    classes: dict[int, str]
    notes: dict[int, str]
    next_track: int


def save_series(result: Series | Tracks, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write a series, or tracks with their series, to a file, by custom named `*.segments`.

    The file appears whole or not at all, and replaces another only with `overwrite`.
    """
    series = result.series if isinstance(result, Tracks) else result
    header = {
        "format": saved.FORMAT,
        "version": saved.SERIES_VERSION,
        "frames": list(series.frames),
        **_PlainSeries.model_validate(series).model_dump(),
        "tracks": None if result is series else _PlainTracks.model_validate(result).model_dump(),
    }
    with new_file(path, overwrite) as draft, ZipFile(draft, "w") as archive:
        archive.writestr(saved.HEADER, json.dumps(header, default=saved.as_json))
        for frame, found in series.frames.items():
            saved.write_result(found, buffer := BytesIO())
            archive.writestr(_member(frame), buffer.getvalue())
    return Path(path)


def load_series(path: PathLike) -> Series | Tracks:
    """Read the series or the tracks that `save_series` or napari wrote."""
    return saved.read_archive(path, _read_series)


def _read_series(archive: ZipFile) -> Series | Tracks:
    header = saved.read_header(archive)
    if header["version"] != saved.SERIES_VERSION:
        raise ValueError("it holds a single result, which load_result opens")
    frames = {
        frame: saved.read_result(ZipFile(BytesIO(archive.read(_member(frame)))))
        for frame in header["frames"]
    }
    series = Series(frames, **dict(_PlainSeries.model_validate(header)))
    if header["tracks"] is None:
        return series
    fields = dict(_PlainTracks.model_validate(header["tracks"]))
    fields["links"] = np.array(fields["links"], int).reshape(-1, 3)
    fields["to_world"] = fields["to_world"] and np.array(fields["to_world"])
    return Tracks(series, **fields).updated(series)


def _member(frame: int) -> str:
    return f"frames/{frame}{saved.SUFFIX}"
