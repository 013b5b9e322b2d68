"""The `line-segments` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import numpy as np
from numba.core.event import install_listener
from PIL import Image, ImageDraw

from . import samples
from .colours import point_colours, segment_colours
from .compiling import NOTICE, Watch
from .detection import detect
from .result import Detection


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(
        prog="line-segments", description="Find one line segment per object in a mask."
    )
    parser.add_argument("--version", action="version", version=version("napari-line-segments"))
    commands = parser.add_subparsers(dest="command", required=True)
    about = "detect generated spicules: in napari, or without a screen to a CSV and a picture"
    demo = commands.add_parser("demo", help=about, description=about)
    demo.add_argument("--no-window", action="store_true", help="write the files even on a screen")
    arguments = parser.parse_args(argv)

    if not arguments.no_window and _has_screen():
        if find_spec("napari"):
            from .plugin.demo import run_demo

            run_demo()
            return
        print("napari is not installed, so no window opens; the extra [all] brings it.")
    try:
        _write_demo()
    except OSError as error:
        parser.exit(1, f"line-segments: {error}\n")


def _has_screen() -> bool:
    return sys.platform in ("darwin", "win32") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )


def _write_demo() -> None:
    mask = samples.spicules()
    with install_listener("numba:compile", Watch(lambda: print(NOTICE, flush=True))):
        result = detect(mask)
    table, picture = _free_paths("line-segments-demo", ".csv", ".png")
    result.table().to_csv(table, index=False, mode="x")
    with picture.open("xb") as file:
        _overlay(result, mask.shape).save(file, "png")
    print(f"Found {len(result.segments)} segments. Wrote {table} and {picture}.")


def _free_paths(stem: str, *suffixes: str) -> list[Path]:
    """Paths with one stem, numbered if need be, none of which is taken."""
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    groups = ([Path(name + suffix) for suffix in suffixes] for name in stems)
    return next(paths for paths in groups if not any(map(os.path.lexists, paths)))


def _overlay(result: Detection, shape: tuple[int, ...], zoom: int = 3) -> Image.Image:
    """The points coloured by posterior, with the segments drawn over them in white."""
    pixels = np.zeros((*shape, 3), np.uint8)
    colours = point_colours(result.memberships, segment_colours(result))
    pixels[tuple(result.points.round().astype(int).T)] = 255 * colours
    picture = Image.fromarray(pixels.repeat(zoom, axis=0).repeat(zoom, axis=1))
    pen = ImageDraw.Draw(picture)
    for ends in (result.segments[..., ::-1] + 0.5) * zoom:
        pen.line(ends.ravel().tolist(), "white", 2)
    return picture
