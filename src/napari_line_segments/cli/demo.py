"""`line-segments demo`."""

import os
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path

from numba.core.event import install_listener

from .. import samples
from ..compiling import NOTICE, Watch
from ..detection import detect
from ..io.files import new_file
from ..io.overlay import overlay


def run_demo(no_window: bool) -> None:
    if not no_window and _has_screen():
        if find_spec("napari"):
            from ..plugin import demo

            demo.run_demo()
            return
        print("napari is not installed, so no window opens; the extra [all] brings it.")
    mask = samples.spicules()
    with install_listener("numba:compile", Watch(lambda: print(NOTICE, flush=True))):
        result = detect(mask)
    table, picture = _free_paths("line-segments-demo", ".csv", ".png")
    result.table().to_csv(table, index=False, mode="x")
    with new_file(picture) as file:
        overlay(result, mask).save(file, "png")
    print(f"Found {len(result.segments)} segments. Wrote {table} and {picture}.")


def _has_screen() -> bool:
    return sys.platform in ("darwin", "win32") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )


def _free_paths(stem: str, *suffixes: str) -> list[Path]:
    """Paths with one stem, numbered if need be, none of which is taken."""
    stems = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    groups = ([Path(name + suffix) for suffix in suffixes] for name in stems)
    return next(paths for paths in groups if not any(map(os.path.lexists, paths)))
