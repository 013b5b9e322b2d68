"""A whole result in one file: a zip of NumPy arrays and a JSON header. See docs/format.md."""

import json
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
from pydantic import BaseModel
from scipy.sparse import csc_array

from ..core.model import Model
from ..core.paths import Paths
from ..methods import METHODS
from ..options import Options
from ..result import Detection
from .files import PathLike, new_file

T = TypeVar("T")

FORMAT, VERSION, SUFFIX = "napari-line-segments", 1, ".segments"
SERIES_VERSION = 2  # an archive of version 1 files, one for each frame
HEADER = "header.json"
_ARRAYS = (
    *("segments", "widths", "significance", "ids", "shown", "points", "labels", "spacing"),
    *("objective", "deleted", "deleted_widths"),
)
_GREYS = ("contrast", "jitter")  # only in a result from a grey image
_TEXTS = ("origins", "classes", "notes")
_MODEL = ("widths", *Model._fields[1:])  # its paths are the segments
_SPARSE = ("data", "indices", "indptr")


class _Plain(BaseModel):
    """The fields of a Detection that are not arrays of numbers."""

    pixel_size: float
    converged: bool
    next_id: int
    notices: tuple[str, ...]
    filters: dict[str, tuple[float | None, float | None]]
    metadata: dict[str, Any]
    origins: list[str]
    classes: list[str]
    notes: list[str]


def save_result(result: Detection, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write everything in a result to a file, by custom named `*.segments`.

    The file appears whole or not at all, and replaces another only with `overwrite`.
    """
    with new_file(path, overwrite) as draft:
        write_result(result, draft)
    return Path(path)


def write_result(result: Detection, file: IO[bytes]) -> None:
    """Write a result as a zip archive into an open file."""
    result.require_straight("saving")
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": next((k for k, kind in METHODS.items() if type(result.options) is kind), None),
        "options": result.options.model_dump(mode="json"),
        **{name: getattr(result, name) for name in _Plain.model_fields},
    }
    text, matrix = json.dumps(header, default=as_json, indent=1), csc_array(result.memberships)
    arrays = {name: getattr(result, name) for name in _ARRAYS}
    if result.metadata.get("has_contrast"):
        arrays |= {f"grey/{name}": getattr(result, name) for name in _GREYS}
    arrays |= {f"memberships/{part}": getattr(matrix, part) for part in _SPARSE}
    arrays |= {f"history/{k}": segments for k, segments in enumerate(result.history)}
    arrays |= {f"extras/{name}": values for name, values in result.extras.items()}
    if model := result.model:
        parts = zip(_MODEL, (model.paths.widths, *model[1:]), strict=True)
        arrays |= {f"model/{name}": values for name, values in parts}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(HEADER, text)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values, allow_pickle=False)


def load_result(path: PathLike) -> Detection:
    """Read a file that `save_result` or napari wrote."""
    return read_archive(path, read_result)


def read_archive(path: PathLike, read: Callable[[zipfile.ZipFile], T]) -> T:
    """What `read` makes of a saved file, or an error that names the file and its fault."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # Without its own end, a series would pass for the archive of its last frame.
                if min((part.header_offset for part in archive.infolist()), default=0):
                    raise zipfile.BadZipFile("its index is missing")
                return read(archive)
        except KeyError as error:
            cause = f"a part is missing ({error.args[0]})"
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            cause = f"it is cut short, damaged, or another kind of file ({error})"
        except (ValueError, TypeError) as error:
            cause = str(error)
    raise ValueError(f"{Path(path).name} cannot be opened as a saved result: {cause}")


def read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    """The header, if it is of a format and version that this release reads."""
    header: dict[str, Any] = json.loads(archive.read(HEADER))
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if header["version"] not in (VERSION, SERIES_VERSION):
        raise ValueError(
            f"its format version is {header['version']}, and this release reads up to "
            f"{SERIES_VERSION}: upgrade napari-line-segments"
        )
    return header


def read_result(archive: zipfile.ZipFile) -> Detection:
    """The result in an archive that `write_result` wrote."""
    header = read_header(archive)
    if header["version"] == SERIES_VERSION:
        raise ValueError("it holds a series, which load_series opens")
    if header["method"] not in (None, *METHODS):
        raise ValueError(f"this release has no method {header['method']!r}")

    def array(name: str) -> np.ndarray:
        with archive.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)

    def inside(folder: str) -> list[str]:
        names = (name for name in archive.namelist() if name.startswith(f"{folder}/"))
        return [name.removeprefix(f"{folder}/").removesuffix(".npy") for name in names]

    fields: dict[str, Any] = dict(_Plain.model_validate(header))
    fields |= {name: array(name) for name in _ARRAYS}
    fields |= {name: array(f"grey/{name}") for name in _GREYS if inside("grey")}
    fields |= {name: np.array(fields[name], object) for name in _TEXTS}
    shape = len(fields["points"]), len(fields["segments"])
    memberships = csc_array(tuple(array(f"memberships/{part}") for part in _SPARSE), shape)
    memberships.check_format()
    labels = fields["labels"]
    if labels.shape != shape[:1] or ((labels < -1) | (labels >= shape[1])).any():
        raise ValueError("its labels do not fit its points and segments")
    if inside("model"):
        fields["model"] = _model(fields["segments"], *(array(f"model/{x}") for x in _MODEL))
    return Detection(
        memberships=memberships,
        options=METHODS.get(header["method"], Options).model_validate(header["options"]),
        history=tuple(array(f"history/{k}") for k in range(len(inside("history")))),
        extras={name: array(f"extras/{name}") for name in inside("extras")},
        **fields,
    )


def _model(segments: np.ndarray, *arrays: np.ndarray) -> Model:
    (count, _, dims), (widths, strength, roughness, clutter, metric, cores) = segments.shape, arrays
    if [x.shape for x in arrays] != [*[(2 * count,)] * 2, *[(count,)] * 2, (dims,), ()]:
        raise ValueError("its model does not fit its segments")
    paths = Paths.straight(segments, np.empty(count))._replace(widths=widths)
    return Model(paths, strength, roughness, clutter, metric, bool(cores))


def as_json(value: object) -> Any:
    """For `json.dumps`, what it lacks a type for."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"metadata must suit JSON, which a {type(value).__name__} does not")
