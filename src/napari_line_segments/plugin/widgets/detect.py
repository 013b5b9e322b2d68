"""The "Detect line segments" widget."""

from typing import Any

import napari
from magicgui.widgets import CheckBox, ProgressBar
from qtpy.QtCore import QTimer

from ...progress import Progress
from ..layers.outputs import show_certainty
from ..qt.controls import row
from ..qt.panel import Panel
from ..qt.runner import Runner, error_text
from ..search.frames import Frames
from ..search.jobs import Job, SeriesJob, SingleJob
from .method_form import MethodForm
from .settings_buttons import SettingsButtons
from .source_form import SourceForm

_COLLECT_MS = 300  # between showings of the frames that have come


class DetectWidget(Panel):
    """Runs a `Job` in a worker, and shows its progress and its errors."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self._viewer = napari_viewer
        self._job: Job | None = None
        self._runner = Runner(self.say, self._on_progress)
        self._collector = QTimer(self.native)
        self._collector.timeout.connect(self._collect)
        self.inputs, self.fit = SourceForm(napari_viewer), MethodForm()
        self.layer = self.inputs.layer
        self.settings = SettingsButtons(self, self.inputs, self.fit)
        self._make_actions()
        self.lay_out(
            [self.inputs.controls, self.fit.controls, self.certainty, self.settings.controls],
            [self.other_button, self.progress, row(self.detect_button, self.cancel_button)],
        )
        self.certainty.changed.connect(self._recolour)
        self._viewer.layers.events.removed.connect(self._on_removed)
        self.inputs.choose_active()
        self.fit.refresh()
        self._on_progress(None)
        self._offer()
        self.layer.changed.connect(lambda: self._offer())

    def detect(self) -> None:
        """Start detecting with the current settings, unless a run is under way."""
        if self._job is None:
            self.report(self._start)

    def cancel(self) -> None:
        """Free the widget at once. The worker stops at its next step, and is not heard again."""
        self._end("Cancelled.")

    def on_docked(self, is_docked: bool) -> None:
        self.cancel()
        self.inputs.live.value = False

    def let_go(self) -> None:
        self._runner.abandon()
        self._job = None
        self.inputs.abandon()

    def _make_actions(self) -> None:
        self.detect_button = self.button(
            "Detect", self.detect, "Add a layer of segments and a layer of points coloured by them."
        )
        self.cancel_button = self.button(
            "Cancel", self.cancel, "Stop. The frames of a series that are done stay."
        )
        self.other_button = self.button(
            "", self._detect_other, "Bright and dark lines explain this image about equally well."
        )
        self.progress = ProgressBar(max=100, tooltip="Progress of this stage.")
        self.certainty = CheckBox(
            text="Colour points by certainty",
            tooltip="Show each point's largest membership: yellow is 1, green-blue a half as at "
            "a crossing, and purple 0, which is clutter.",
        )

    def _detect_other(self) -> None:
        self.inputs.foreground.value = self._other
        self.detect()

    def _offer(self, other: str | None = None) -> None:
        """Show a button for the other foreground, or hide it."""
        self._other, self.other_button.visible = other, other is not None
        self.other_button.text = f"Find {other} lines instead"

    def _start(self) -> str:
        self._offer()
        source = self.inputs.source(self.inputs.frames.time_axis)
        given = self._viewer, self.fit.options(), self.fit.seed.value
        job: Job
        if isinstance(source, Frames):
            job = SeriesJob(source, *given)
        else:
            job = SingleJob(source, *given, refills=True)
        self._job = job
        self._runner.start(job.steps(), lambda _: self._end(), lambda e: self._end(error_text(e)))
        self._collector.start(_COLLECT_MS)
        return ""

    def _end(self, cause: str = "") -> None:
        """`cause` says why the job was cut short, if it was."""
        job, self._job = self._job, None
        if job is not None:
            self._runner.stop()
            self._collector.stop()
            self.say("\n".join([cause, *job.stop()] if cause else job.finish()))
            self._offer(job.other_foreground)
            if self.certainty.value:
                self._recolour()

    def _on_removed(self, event: Any) -> None:
        if self._job is not None and event.value in (self._job.layer, *self._job.layers[:1]):
            self._end("Cancelled, because the layer was removed.")

    def _on_progress(self, progress: Progress | None) -> None:
        self.detect_button.enabled = progress is None
        self.cancel_button.enabled = self.progress.visible = progress is not None
        if progress is not None:
            self.progress.value = round(100 * min(max(progress.fraction, 0), 1))
            self.progress.native.setFormat(progress.stage)

    def _collect(self) -> None:
        if self._job is not None and self._job.collect() and self.certainty.value:
            self._recolour()

    def _recolour(self) -> None:
        show_certainty(self._viewer, self.certainty.value)
