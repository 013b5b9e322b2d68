"""Install what is missing, then run `line-segments demo` with any arguments given."""

import os
import sys

from environment import PROGRAMS, QT_PACKAGES, prepare, run

if __name__ == "__main__":
    has_screen = sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    if has_screen and "--no-window" not in sys.argv:
        prepare("all", QT_PACKAGES)
    else:
        prepare("", [])
    run(PROGRAMS / "line-segments", "demo", *sys.argv[1:])
