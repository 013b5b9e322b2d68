"""Make the README's picture. Needs a screen: on a server, run it under xvfb-run."""

import time
from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

from napari_line_segments.plugin.demo import open_demo

TARGET = Path(__file__).resolve().parents[1] / "docs" / "screenshot.png"


def let_events_run(seconds: float) -> None:
    """Let the window lay itself out and draw."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        QApplication.processEvents()
        time.sleep(0.01)


def main() -> None:
    """Run the demo, and photograph its window."""
    viewer = napari.Viewer()
    viewer.window.resize(1500, 800)
    widget = open_demo(viewer)
    while not widget.detect_button.enabled:
        let_events_run(0.1)
    if len(viewer.layers) != 3:
        raise SystemExit(widget.status.value)
    let_events_run(1)
    viewer.reset_view()
    let_events_run(1)
    viewer.screenshot(str(TARGET), canvas_only=False, flash=False)
    viewer.close()


if __name__ == "__main__":
    main()
