"""ImageJ lines and label stacks of a series or its tracks. Tables go through `write_table`."""

from collections.abc import Iterator

import numpy as np
from roifile import ImagejRoi

from ..series.result import Series
from ..series.tracking import Tracks
from .export import label_image
from .files import PathLike, checked_suffix, new_file
from .rois import line_rois, write_roi_set


def write_series_rois(result: Series | Tracks, path: PathLike, *, overwrite: bool = False) -> None:
    """Write a RoiSet.zip with each line on its frame's slice. Its name tells frame and track."""
    series, numbers = _numbered(result)

    def rois() -> Iterator[ImagejRoi]:
        for frame, found in series.frames.items():
            lines = line_rois(found, [frame], f"frame-{frame}-")
            for roi, number in zip(lines, numbers[frame], strict=True):
                if isinstance(result, Tracks):
                    roi.name = f"track-{number}-{roi.name}"
                yield roi

    write_roi_set(rois(), path, overwrite)


def write_series_labels(
    result: Series | Tracks, path: PathLike, *, overwrite: bool = False
) -> None:
    """Write a TIFF stack, time first, of each pixel's track + 1, or for a series its id + 1."""
    import tifffile  # slow to import

    checked_suffix(path, ".tif", ".tiff")
    series, numbers = _numbered(result)
    highest = max(int(x.max(initial=0)) for x in numbers.values()) + 1
    dtype, shape = np.promote_types(np.min_scalar_type(highest), np.uint16), series.shape

    def pages() -> Iterator[np.ndarray]:
        for frame in range(shape[0]):
            labels = np.zeros(shape[1:], dtype)
            if found := series.frames.get(frame):
                values = np.zeros(found.next_id + 1, dtype)
                values[found.ids + 1] = numbers[frame] + 1
                labels = values[label_image(found, shape[1:])]
            yield from labels.reshape(-1, *shape[-2:])

    with new_file(path, overwrite) as file:
        tifffile.imwrite(
            file, pages(), shape=shape, dtype=dtype, photometric="minisblack", compression="zlib"
        )


def _numbered(result: Series | Tracks) -> tuple[Series, dict[int, np.ndarray]]:
    """What shows, and by frame the track of each segment, or without tracks its id."""
    if isinstance(result, Series):
        series = result.visible()
        return series, {frame: found.ids for frame, found in series.frames.items()}
    series, table = result.series.visible(), result.detections
    walls = np.searchsorted(table["frame"], list(series.frames)[1:])
    return series, dict(zip(series.frames, np.split(table["track"].to_numpy(), walls), strict=True))
