"""The settings of a run, as the widget saves them and the command reads them."""

import json
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, ValidationError

from ..measure.solar import Limb
from ..methods import METHODS, Method
from .files import PathLike, new_file

FORMAT, VERSION = "napari-line-segments settings", 1


class Search(BaseModel):
    """What to search in an input, and how large its pixels are."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    foreground: Literal["bright", "dark", "edges", "high", "low"] | None = Field(
        default=None,
        description="Bright or dark lines, edges, or high or low values. "
        "If unset, chosen for each input.",
    )
    threshold: float | None = Field(
        default=None,
        description="For lines and edges, their least signal-to-noise ratio. "
        "Otherwise, the value that parts objects from background.",
    )
    scales: tuple[int, ...] | None = Field(
        default=None,
        description="For lines and edges, powers of two. "
        "Each finds lines up to five times as wide. If unset, any width.",
    )
    spacing: tuple[PositiveFloat, ...] | None = Field(
        default=None,
        description="The size of a pixel: one number, or one for each searched axis. "
        "If unset, that of a FITS header, or 1.",
    )
    unit: str | None = Field(
        default=None,
        description="The unit of the spacing, and so of limits and tables. "
        "With no spacing, the file's own scale is converted to it.",
    )
    volume: bool = Field(
        default=False, description="Find 3-D segments through a stack, not 2-D ones in each frame."
    )
    time_axis: int | None = Field(
        default=None,
        description="The axis of a stack's frames, in array order. "
        "If unset, that which the file calls time, or the first.",
    )
    cadence: PositiveFloat | None = Field(
        default=None,
        description="Seconds from frame to frame, for tracks. "
        "If unset, the file's, when its scale is used.",
    )
    limb: Literal["header"] | Limb | None = Field(
        default=None, description="Measure from the solar limb, and search only above it."
    )
    min_height: float = Field(default=0, description="Search from this height above the limb.")
    max_height: float | None = Field(
        default=None, description="Search up to this height above the limb."
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same result.")


def method_name(options: Method) -> str:
    """The key in `METHODS` of an options object."""
    return next(name for name, kind in METHODS.items() if type(options) is kind)


def as_text(options: Method, search: Search) -> str:
    """What a settings file holds."""
    settings = {"format": FORMAT, "version": VERSION, "method": method_name(options)}
    parts = {"options": options.model_dump(mode="json"), "search": search.model_dump(mode="json")}
    return json.dumps(settings | parts, indent=1) + "\n"


def save_settings(
    options: Method, search: Search, path: PathLike, *, overwrite: bool = False
) -> None:
    """Write settings as JSON, whole or not at all."""
    with new_file(path, overwrite) as file:
        file.write(as_text(options, search).encode())


def load_settings(path: PathLike) -> tuple[Method, Search]:
    """Read a file that `save_settings` or the widget wrote."""
    try:
        return _parsed(json.loads(Path(path).read_bytes()))
    except ValidationError as error:
        cause = "; ".join(faults(error))
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        cause = f"it is not JSON ({error})"
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"{Path(path).name} cannot be opened as settings: {cause}")


def faults(error: ValidationError) -> list[str]:
    """A line for each wrong value, which starts with its field's name."""
    return [
        ": ".join([*map(str, fault["loc"][:1]), fault["msg"].removeprefix("Value error, ")])
        for fault in error.errors()
    ]


def _parsed(saved: Any) -> tuple[Method, Search]:
    if not isinstance(saved, dict) or saved.get("format") != FORMAT:
        raise ValueError("it is another kind of file")
    if saved.get("version") != VERSION:
        raise ValueError(
            f"its format version is {saved.get('version')!r}, and this release reads {VERSION}: "
            "upgrade napari-line-segments"
        )
    if unknown := saved.keys() - {"format", "version", "method", "options", "search"}:
        raise ValueError(f"{min(unknown)!r} belongs under 'options' or 'search', if anywhere")
    if (method := str(saved.get("method"))) not in METHODS:
        raise ValueError(f"this release has no method {method!r}")
    options = METHODS[method].model_validate(saved.get("options", {}))
    return options, Search.model_validate(saved.get("search", {}))
