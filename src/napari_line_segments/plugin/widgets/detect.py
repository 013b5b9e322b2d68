"""The "Detect line segments" widget."""

from functools import partial
from typing import Any

import napari
from magicgui.widgets import CheckBox, ComboBox, Container, Label, ProgressBar, PushButton, SpinBox
from qtpy.QtCore import QTimer

from ...methods import METHODS
from ...options import Options
from ...progress import Progress
from ..layers.outputs import show_certainty
from ..qt.controls import controls_for, group, parse, status_label
from ..qt.runner import Runner, error_text
from ..search.job import Job, Outcome
from ..search.series_job import Frames, SeriesJob
from .docking import open_as_tab, when_destroyed
from .settings_buttons import SettingsButtons
from .source_form import SourceForm

_COLLECT_MS = 300  # between showings of the frames that have come


class DetectWidget(Container[Any]):
    """Runs a `Job` in a worker, and shows its progress and its errors."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self._job: Job | SeriesJob | None = None
        self._collector = QTimer()
        self._collector.timeout.connect(self._collect)
        self._runner = Runner(self._say, self._on_progress)
        self.inputs = SourceForm(napari_viewer)
        self.layer = self.inputs.layer
        self._make_options()
        self._make_actions()
        self.settings = SettingsButtons(self, self._say)
        super().__init__(labels=False)
        self._lay_out()
        self._connect()
        self.inputs.choose_active()
        self._on_method_chosen()
        self._on_progress(None)

    def detect(self) -> None:
        """Start detecting with the current settings, unless a run is under way."""
        if self._runner.is_busy:
            return
        method = self.method.value
        try:
            source = self.inputs.source(self.inputs.series.time_axis)
            options = parse(METHODS[method], [*self.limits, *self.knobs[method]])
        except (TypeError, ValueError) as error:
            self._say(error_text(error))
            return
        self._say("")
        if isinstance(source, Frames):
            self._job = series = SeriesJob(self._viewer, source, options, self.seed.value)
            self._runner.start(series.steps(), lambda _: self._say("\n".join(series.notes())))
            self._collector.start(_COLLECT_MS)
        else:
            self._job = job = Job(self._viewer, source, options, self.seed.value)
            self._runner.start(job.steps(), partial(self._on_returned, job))

    def cancel(self) -> None:
        """Free the widget at once. The worker stops at its next step, and is not heard again."""
        if self._runner.is_busy:
            job = self._job
            self._runner.stop()
            self._say(
                "\n".join(["Cancelled.", *(job.notes() if isinstance(job, SeriesJob) else ())])
            )

    def _make_options(self) -> None:
        self.limits = group(controls_for(Options), name="limits")
        self.method = ComboBox(
            name="method",
            label="Method",
            choices=list(METHODS),
            tooltip="How segments are fitted. The first suits most inputs.",
        )
        self.knobs = {
            name: group(controls_for(model, without=Options.model_fields))
            for name, model in METHODS.items()
        }
        self.seed = SpinBox(
            name="seed", label="Seed", max=999_999, tooltip="The same seed gives the same result."
        )
        self.unfold = CheckBox(
            name="unfold",
            text="Show the method's settings",
            tooltip="They seldom need changing, and apply whether shown or not.",
        )

    def _make_actions(self) -> None:
        self.detect_button = PushButton(
            name="detect_button",
            text="Detect",
            tooltip="Add a layer of segments and a layer of points coloured by segment.",
        )
        self.cancel_button = PushButton(
            name="cancel_button",
            text="Cancel",
            tooltip="Stop. The frames of a series that are done stay.",
        )
        self.progress = ProgressBar(name="progress", max=100, tooltip="Progress of this stage.")
        self.certainty = CheckBox(
            name="certainty",
            text="Colour points by certainty",
            tooltip="Show each point's largest membership: yellow is 1, green-blue a half as at "
            "a crossing, and purple 0, which is clutter.",
        )
        self.status = status_label("What the last run did.")

    def _lay_out(self) -> None:
        heading = Label(value="Limits, in the layer's world units:")
        buttons = group([self.detect_button, self.cancel_button], layout="horizontal", labels=False)
        self._folded = group([*self.knobs.values(), group([self.seed])], labels=False)
        self.extend([self.inputs.controls, heading, self.limits, group([self.method]), self.unfold])
        self.extend([self._folded, buttons, self.progress, self.certainty, self.status])
        self.append(self.settings.controls)
        self.native.layout().addStretch()

    def _connect(self) -> None:
        self.method.changed.connect(self._on_method_chosen)
        self.unfold.changed.connect(self._on_method_chosen)
        self.certainty.changed.connect(self._recolour)
        self.detect_button.clicked.connect(self.detect)
        self.cancel_button.clicked.connect(self.cancel)
        self.native_parent_changed.connect(self._on_moved)  # as when its dock is closed
        open_as_tab(self)
        when_destroyed(self, self._abandon)
        self._viewer.layers.events.removed.connect(self._on_removed)

    def _on_moved(self) -> None:
        self.cancel()
        self.inputs.live.value = False

    def _on_removed(self, event: Any) -> None:
        if self._runner.is_busy and self._job is not None and event.value in self._job_layers():
            self._runner.stop()
            self._say("Cancelled, because the layer was removed.")

    def _job_layers(self) -> list[Any]:
        job = self._job
        return [job and job.layer, *(job.layers[:1] if isinstance(job, SeriesJob) else ())]

    def _on_method_chosen(self) -> None:
        self._folded.visible = self.unfold.value
        for name, form in self.knobs.items():
            form.visible = name == self.method.value

    def _on_progress(self, progress: Progress | None) -> None:
        self.detect_button.enabled = progress is None
        self.cancel_button.enabled = self.progress.visible = progress is not None
        if progress is None:
            self._collector.stop()
            self._collect()
            self._job = None
        else:
            self.progress.value = round(100 * min(max(progress.fraction, 0), 1))
            self.progress.native.setFormat(progress.stage)

    def _collect(self) -> None:
        if isinstance(self._job, SeriesJob):
            self._job.collect()
            if self.certainty.value:
                self._recolour()

    def _on_returned(self, job: Job, outcome: Outcome) -> None:
        self._say("\n".join(outcome.notes))
        job.finish(outcome)
        if self.certainty.value:
            self._recolour()

    def _recolour(self) -> None:
        show_certainty(self._viewer, self.certainty.value)

    def _say(self, message: str) -> None:
        self.status.value = message

    def _abandon(self) -> None:
        self._runner.abandon()
        self._job = None
        self.inputs.abandon()
