"""The flags of `detect`. Those for settings are made from the fields of the options classes."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from ..io.settings import Search, faults, load_settings, method_name
from ..methods import METHODS, Method, Plsc
from ..options import Options

EXTRAS = {
    "overlay": "Write NAME.overlay.png, the segments over the image; for a stack, a .tif.",
    "rois": "Write NAME.rois.zip, lines for ImageJ.",
    "tracks": "For a stack, write NAME.tracks.csv, and add `track` to its table.",
    "result": "Write NAME.segments, which napari opens for editing.",
}
_KNOBS = {name for model in METHODS.values() for name in model.model_fields}


def add_flags(parser: ArgumentParser) -> None:
    kinds = "PNG, JPEG, TIFF, FITS, zarr or CSV points, or folders of them."
    parser.add_argument("files", nargs="+", type=Path, metavar="FILES", help=kinds)
    add = parser.add_argument_group("output").add_argument
    add("--out", required=True, type=Path, metavar="DIR", help="Where each input's NAME.csv goes.")
    for name, about in EXTRAS.items():
        add(f"--{name}", action="store_true", help=about)
    add("--overwrite", action="store_true", help="Do every input afresh, and replace its files.")
    add("--quiet", action="store_true", help="Print only what went wrong.")
    add("--scheduler", metavar="ADDRESS", help="Run on the dask cluster with this scheduler.")

    add = parser.add_argument_group("input").add_argument
    add("--settings", type=Path, metavar="FILE", help="As saved by the widget. Flags override it.")
    about = "Search only this index of an axis, such as a channel. Both count from 0."
    add("--at", action="append", default=[], type=_place, metavar="AXIS=INDEX", help=about)
    add("--exclude", type=Path, metavar="IMAGE", help="Ignore the pixels under its non-zero ones.")
    add("--decimal", choices=".,", metavar="MARK", help="Of CSV files whose numbers do not tell.")
    for name, field in Search.model_fields.items():
        add(_flag(name), **_reading(field), help=_help(field))

    add = parser.add_argument_group("limits, in pixels or the unit of the spacing").add_argument
    for name, field in Options.model_fields.items():
        add(_flag(name), **_reading(field), help=_help(field))

    add = parser.add_argument_group("the method, whose settings seldom need changing").add_argument
    add("--method", choices=METHODS, help="How segments are fitted. The first suits most inputs.")
    knobs: dict[str, dict[str, FieldInfo]] = {}
    for method, model in METHODS.items():
        for name, field in model.model_fields.items():
            knobs.setdefault(name, {})[method] = field
    for name, fields in knobs.items():
        if name not in Options.model_fields:
            first = next(iter(fields.values()))
            each = " ".join(f"[{method}] {_help(field)}" for method, field in fields.items())
            about = _help(first) if name in Method.model_fields else each
            add(_flag(name), **_reading(first), help=about)


def settings_of(arguments: Namespace) -> tuple[Method, Search]:
    """The settings file, if there is one, with the flags laid over it."""
    options, search = (
        load_settings(arguments.settings) if arguments.settings else (Plsc(), Search())
    )
    given, method = vars(arguments), arguments.method or method_name(options)
    model = METHODS[method]
    if foreign := given.keys() & _KNOBS - model.model_fields.keys():
        raise ValueError(f"{_flag(min(foreign))} is not a setting of the method {method}")
    # Other methods have knobs of the same name and another meaning.
    kept = model.model_fields if type(options) is model else Options.model_fields
    saved = dict(search)
    if given.get("foreground", search.foreground) != search.foreground:
        del saved["threshold"]  # as in the widget: it means nothing for another kind
    if "spacing" in given and search.unit == "px":
        del saved["unit"]
    try:
        knobs = {name: given[name] for name in model.model_fields if name in given}
        options = model(**{name: getattr(options, name) for name in kept} | knobs)
        search = Search(**saved | {k: given[k] for k in Search.model_fields if k in given})
    except ValidationError as error:
        text = re.sub(r"^\w+(?=:)|\w+_\w+", lambda name: _flag(name[0]), faults(error)[0])
        raise ValueError(text) from None
    if search.limb is None and (search.min_height, search.max_height) != (0, None):
        raise ValueError("a band of heights needs --limb")
    wanted = [name for name in ("rois", "tracks", "result") if given[name]]
    if wanted and options.seeks_curves:
        raise ValueError(f"--{wanted[0]} is not possible with --curved yet")
    return options, search


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _reading(field: FieldInfo) -> dict[str, Any]:
    """How argparse takes a field's text, which the model then checks and converts."""
    kinds = [field.annotation, *get_args(field.annotation)]
    how: dict[str, Any] = {"metavar": "NAME" if str in kinds else "N"}
    if bool in kinds:
        how = {"action": BooleanOptionalAction}
    for kind in kinds:
        if get_origin(kind) is Literal:
            how = {"choices": get_args(kind)}
        elif get_origin(kind) is tuple:
            how = {"type": lambda text: text.split(","), "metavar": "N,N"}
    return how | {"default": SUPPRESS}


def _help(field: FieldInfo) -> str:
    default = field.default
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    ending = "" if default is None or default is False else f" Default: {shown}."
    return f"{field.description}{ending}".replace("%", "%%")


def _place(text: str) -> tuple[int, int]:
    if not (place := re.fullmatch(r"(\d+)=(\d+)", text)):
        raise ArgumentTypeError(f"{text!r} should be an axis and an index, such as 1=0")
    return int(place[1]), int(place[2])
