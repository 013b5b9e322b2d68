"""Install what is missing, then run pytest with any arguments given."""

import os
import sys

from environment import PROGRAMS, QT_PACKAGES, ROOT, prepare, run

if __name__ == "__main__":
    prepare("dev", [*QT_PACKAGES, "xauth", "xvfb"])
    pytest = [PROGRAMS / "python", "-m", "pytest", *sys.argv[1:]]
    if sys.platform == "linux":
        # The platform is named because Qt would prefer a Wayland desktop to the virtual screen.
        xvfb = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24"]
        run(*xvfb, *pytest, cwd=ROOT, env=os.environ | {"QT_QPA_PLATFORM": "xcb"})
    else:
        run(*pytest, cwd=ROOT)
