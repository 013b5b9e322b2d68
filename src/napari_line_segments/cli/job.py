"""One input becomes the contents of its files. It can run on any thread or machine."""

from dataclasses import dataclass
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ..foreground.masking import described
from ..io.export import write_table
from ..io.export_series import write_series_rois
from ..io.overlay import overlay
from ..io.rois import write_rois
from ..io.saved import save_result
from ..io.saved_series import save_series
from ..io.settings import Search
from ..measure.table import measure_segments, shape_table
from ..methods import Method
from ..progress import Progress, Steps
from ..result import Detection
from ..series.measuring import measure_series
from ..series.result import Series
from ..series.stacks import Stack
from ..series.tracking import Tracks, track
from .folder import FRAMES, OVERLAY, RESULT, ROIS, TABLE, TRACKS
from .inputs import Input
from .searching import greys, in_frames, in_single

_Said = tuple[str, list[str]]  # a summary, and notices


class Outcome(NamedTuple):
    files: dict[str, bytes]  # by the ending of their names
    summary: str
    notices: list[str]


@dataclass(frozen=True, eq=False)
class Job:
    options: Method
    search: Search
    exclude: np.ndarray | None

    def steps(self, given: Input, extras: frozenset[str]) -> Steps[Outcome]:
        if self.exclude is not None and self.exclude.shape != given.shape:
            own = f"is searched in the shape {given.shape}" if given.shape else "holds points"
            raise ValueError(f"it {own}, but --exclude has the shape {self.exclude.shape}")
        with TemporaryDirectory() as folder:
            write = self._single if given.time_axis is None else self._stack
            summary, notices = yield from write(given, extras, str(Path(folder, "_")))
            files = {path.name[1:]: path.read_bytes() for path in Path(folder).iterdir()}
        return Outcome(files, summary, list(dict.fromkeys([*given.notices, *notices])))

    def _single(self, given: Input, extras: frozenset[str], stem: str) -> Steps[_Said]:
        pixels = greys(given, self.search) if given.shape else None
        result = yield from in_single(given, pixels, self.options, self.search, self.exclude)
        yield Progress("Measuring", 1.0)
        notices = [*result.notices]
        if self.options.seeks_curves:
            table = shape_table(result, given.unit)
        else:
            table = measure_segments(result, pixels, limb=given.limb, unit=given.unit)
        write_table(table, stem + TABLE)
        if "overlay" in extras:
            overlay(result, pixels).save(stem + OVERLAY, compress_level=1)
        if "rois" in extras and _is_flat(given, notices):
            write_rois(result, stem + ROIS)
        if "result" in extras:
            save_result(result, stem + RESULT)
        if "tracks" in extras:
            notices.append("No tracks: it is not a stack of frames.")
        return _counted(len(table), "segment") + _foreground(result), notices

    def _stack(self, given: Input, extras: frozenset[str], stem: str) -> Steps[_Said]:
        pixels = greys(given, self.search)
        series = yield from in_frames(given, pixels, self.options, self.search, self.exclude)
        yield Progress("Measuring", 1.0)
        notices = series.notices
        found = track(series, limb=given.limb) if "tracks" in extras else series
        if self.options.seeks_curves:
            table = series.stacked(
                {k: shape_table(x, given.unit) for k, x in series.frames.items()}
            )
        else:
            table = measure_series(found, pixels, limb=given.limb)
        write_table(table, stem + TABLE)
        summary = f"{_counted(len(table), 'segment')} in {_counted(len(series.frames), 'frame')}"
        if isinstance(found, Tracks):
            write_table(found.summary, stem + TRACKS)
            summary += f", {_counted(len(found.summary), 'track')}"
        if "overlay" in extras:
            _write_overlays(series, Stack(pixels, series.time_axis), stem + FRAMES)
        if "rois" in extras and _is_flat(given, notices):
            write_series_rois(found, stem + ROIS)
        if "result" in extras:
            save_series(found, stem + RESULT)
        return summary + _foreground(series[0]), notices


def _is_flat(given: Input, notices: list[str]) -> bool:
    if len(given.spacing) > 2:
        notices.append("No ROIs: ImageJ's lines lie in a plane.")
    return len(given.spacing) == 2


def _write_overlays(series: Series, stack: Stack, path: str) -> None:
    import tifffile  # slow to import

    with tifffile.TiffWriter(path, bigtiff=prod(stack.shape) > 2**26) as file:
        for number, frame in enumerate(stack.frames(list(series.frames))):
            picture = np.asarray(overlay(series[number], frame))
            file.write(picture, compression="zlib", compressionargs={"level": 1}, metadata=None)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _foreground(result: Detection) -> str:
    return f" ({how})" if (how := described(result.metadata)) else ""
