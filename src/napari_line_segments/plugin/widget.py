"""The "Detect line segments" widget."""

from functools import partial
from typing import Any

import napari
from magicgui.widgets import CheckBox, ComboBox, Container, Label, ProgressBar, PushButton, SpinBox
from napari.layers import Image, Labels, Layer, Points
from napari.qt.threading import create_worker
from pydantic import BaseModel, Field
from qtpy.QtCore import Qt

from ..kernels import is_compiled
from ..methods import METHODS
from ..options import Options
from ..progress import Progress, Steps
from .controls import controls_for, group, parse
from .job import Job, Outcome
from .outputs import is_output, show_certainty
from .region import shows_volume

COMPILING = "The first run after installing compiles the detector, which can take a minute."


class _Reading(BaseModel):
    threshold: float | None = Field(
        default=None,
        allow_inf_nan=False,
        title="Threshold",
        description="The value that parts objects from background in a grey image. "
        "If blank, it is found automatically and reported below.",
    )


class DetectWidget(Container[Any]):
    """Runs a `Job` in a worker, and shows its progress and its errors."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        self._viewer = napari_viewer
        self._job: Job | None = None
        self._worker: Any = None
        self._make_inputs()
        self._make_options()
        self._make_actions()
        super().__init__(labels=False)
        self._lay_out()
        self._connect()
        active = self._viewer.layers.selection.active
        if active in self.layer.choices:
            self.layer.value = active
        self._on_layer_chosen()
        self._on_method_chosen()
        self._set_idle("")

    def detect(self) -> None:
        """Start detecting with the current settings, unless a run is under way."""
        if self._job is not None:
            return
        try:
            job = self._make_job()
        except (TypeError, ValueError) as error:
            self._set_idle(_error_text(error))
            return
        self._job = job
        self._worker = create_worker(_run, job, _start_thread=False, _ignore_errors=True)
        self._worker.yielded.connect(partial(self._on_progress, job))
        self._worker.returned.connect(partial(self._on_returned, job))
        self._worker.errored.connect(partial(self._on_errored, job))
        self._set_busy(True, "" if is_compiled() else COMPILING)
        self._on_progress(job, Progress("Starting", 0.0))
        self._worker.start()

    def cancel(self) -> None:
        """Free the widget at once. The worker stops at its next step, and is not heard again."""
        if self._job is not None:
            self._set_idle("Cancelled.")

    def _make_inputs(self) -> None:
        self.layer = ComboBox(
            name="layer",
            label="Layer",
            choices=self._sources,
            tooltip="The Image, Labels or Points layer to search.",
        )
        self.volume = CheckBox(
            name="volume",
            text="Search the whole volume",
            tooltip="Find 3-D segments through the stack, not 2-D ones in the plane on show.",
        )
        self.foreground = ComboBox(
            name="foreground",
            label="Foreground",
            choices=[("automatic", None), ("high (bright)", "high"), ("low (dark)", "low")],
            tooltip="Whether the objects have the image's high or its low values.",
        )
        [self.threshold] = controls_for(_Reading)
        self.threshold.native.setPlaceholderText("automatic")
        self.exclude = ComboBox(
            name="exclude",
            label="Exclude",
            choices=self._exclusions,
            tooltip="A layer whose non-zero pixels cover what to ignore, such as a bad column. "
            "Segments can pass through them unbroken.",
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
            name="cancel_button", text="Cancel", tooltip="Stop, and leave the layers as they are."
        )
        self.progress = ProgressBar(name="progress", max=100, tooltip="Progress of this stage.")
        self.certainty = CheckBox(
            name="certainty",
            text="Colour points by certainty",
            tooltip="Show each point's largest membership: yellow is 1, green-blue a half as at "
            "a crossing, and purple 0, which is clutter.",
        )
        self.status = Label(name="status", tooltip="What the last run did.")
        self.status.native.setTextFormat(Qt.TextFormat.PlainText)
        self.status.native.setWordWrap(True)

    def _lay_out(self) -> None:
        inputs = [self.layer, self.volume, self.foreground, self.threshold, self.exclude]
        heading = Label(value="Limits, in the layer's world units:")
        buttons = group([self.detect_button, self.cancel_button], layout="horizontal", labels=False)
        self._folded = group([*self.knobs.values(), group([self.seed])], labels=False)
        self.extend([group(inputs), heading, self.limits, group([self.method]), self.unfold])
        self.extend([self._folded, buttons, self.progress, self.certainty, self.status])
        self.native.layout().addStretch()

    def _connect(self) -> None:
        self.layer.changed.connect(self._on_layer_chosen)
        self.method.changed.connect(self._on_method_chosen)
        self.unfold.changed.connect(self._on_method_chosen)
        self.certainty.changed.connect(self._recolour)
        self.detect_button.clicked.connect(self.detect)
        self.cancel_button.clicked.connect(self.cancel)
        self.native_parent_changed.connect(self.cancel)  # as when its dock is closed
        self.native.destroyed.connect(lambda: self._stop())  # as when the window is closed
        self._viewer.dims.events.ndisplay.connect(self._on_layer_chosen)
        events = self._viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removed.connect(self._on_removed)
        events.renamed.connect(self.reset_choices)

    def _sources(self, _: object) -> list[Layer]:
        layers = reversed(self._viewer.layers)
        return [x for x in layers if isinstance(x, Image | Labels | Points) and not is_output(x)]

    def _exclusions(self, _: object) -> list[tuple[str, Layer | None]]:
        layers = reversed(self._viewer.layers)
        return [("nothing", None), *((x.name, x) for x in layers if isinstance(x, Image | Labels))]

    def _make_job(self) -> Job:
        layer, method = self.layer.value, self.method.value
        if layer is None:
            raise ValueError("there is no layer to search: open an image, or File > Open Sample")
        options = parse(METHODS[method], [*self.limits, *self.knobs[method]])
        settings: dict[str, Any] = {"volume": self.volume.value}
        if not isinstance(layer, Points):
            settings["exclude"] = self.exclude.value
        if isinstance(layer, Image):
            reading = parse(_Reading, [self.threshold])
            settings |= {"foreground": self.foreground.value, "threshold": reading.threshold}
        return Job(self._viewer, layer, options, self.seed.value, **settings)

    def _on_inserted(self, event: Any) -> None:
        self.reset_choices()
        # A new image hides the old one. New Labels and Points are empty, and yet to be drawn.
        if isinstance(event.value, Image):
            self.layer.value = event.value

    def _on_removed(self, event: Any) -> None:
        self.reset_choices()
        if self._job is not None and self._job.layer is event.value:
            self._set_idle("Cancelled, because the layer was removed.")

    def _on_layer_chosen(self) -> None:
        layer = self.layer.value
        self.volume.visible = layer is not None and layer.ndim > 2
        self.foreground.visible = self.threshold.visible = not isinstance(layer, Labels | Points)
        self.exclude.visible = not isinstance(layer, Points)
        self.volume.value = layer is not None and shows_volume(self._viewer, layer)

    def _on_method_chosen(self) -> None:
        self._folded.visible = self.unfold.value
        for name, form in self.knobs.items():
            form.visible = name == self.method.value

    def _on_progress(self, job: Job, progress: Progress) -> None:
        if job is self._job:
            self.progress.value = round(100 * min(max(progress.fraction, 0), 1))
            self.progress.native.setFormat(progress.stage)

    def _on_returned(self, job: Job, outcome: Outcome) -> None:
        if job is self._job:
            self._set_idle("\n".join(outcome.notes))
            job.finish(outcome)
            if self.certainty.value:
                self._recolour()

    def _on_errored(self, job: Job, error: Exception) -> None:
        if job is self._job:
            self._set_idle(_error_text(error))

    def _recolour(self) -> None:
        show_certainty(self._viewer, self.certainty.value)

    def _stop(self) -> None:
        if self._worker is not None:
            self._worker.quit()
        self._job = self._worker = None

    def _set_idle(self, message: str) -> None:
        self._stop()
        self._set_busy(False, message)

    def _set_busy(self, busy: bool, message: str) -> None:
        self.detect_button.enabled = not busy
        self.cancel_button.enabled = self.progress.visible = busy
        self.status.value = message


def _run(job: Job) -> Steps[Outcome]:
    try:
        return (yield from job.steps())
    except RuntimeError as error:  # napari's worker would swallow it, and never finish
        raise ValueError(str(error) or repr(error)) from error


def _error_text(error: Exception) -> str:
    return f"Error: {str(error) or repr(error)}"
