"""The controls that say what to search: the layer, its foreground, and where."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, PushButton
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes
from pydantic import BaseModel, ConfigDict, Field

from ..layers.document import is_result
from ..layers.outputs import is_output
from ..layers.region import Region, shows_volume
from ..qt.controls import column, controls_for, group, parse, status_label
from ..search.frames import Frames
from ..search.source import Settings, Source
from .frames_form import FramesForm
from .limb_form import NONE, LimbForm
from .preview import Preview

_RIDGES = ("bright", "dark", "edges")
_CUTS = ("high", "low")


class _Threshold(BaseModel):
    threshold: float | None = Field(
        default=None,
        allow_inf_nan=False,
        title="Threshold",
        description="For lines and edges, their least signal-to-noise ratio: raise it to keep "
        "only clear ones. Otherwise, the value that parts objects from background.",
    )


class _Heights(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    low: float | None = Field(
        default=None, title="Lowest height", description="Above the limb, in the layer's units."
    )
    high: float | None = Field(
        default=None, title="Highest height", description="Above the limb, in the layer's units."
    )


class SourceForm:
    """Its `controls` describe a `Source`, which it can preview."""

    def __init__(self, viewer: ViewerModel) -> None:
        self._viewer = viewer
        self.status = status_label("What the preview shows.")
        self._preview = Preview(viewer, self._previewed, self._say)
        self._make_foreground()
        self._make_places()
        self.frames = FramesForm(viewer, self.layer)
        rows = [self.volume, self.foreground, self.threshold, self.widths]
        places = group([self.within, self.draw, self.exclude])
        self._places = column(places, self.limb.controls, self.heights)
        self.controls = column(
            group([self.layer]),
            self.frames.controls,
            group(rows),
            self.unfold,
            self._places,
            self.live,
            self.status,
        )
        self._connect()

    @property
    def is_previewing(self) -> bool:
        """Whether the preview is being worked out."""
        return self._preview.is_busy

    def source(self, time_axis: int | None = None) -> Source:
        """The chosen layer with the current settings: the part on show, or else all its frames."""
        layer = self.layer.value
        if layer is None:
            raise ValueError("there is no layer to search: open an image, or File > Open Sample")
        given: dict[str, Any] = {"volume": self.volume.value}
        if not isinstance(layer, Points):
            given |= {"exclude": self.exclude.value, "within": self.within.value}
            if self.limb.way.value != NONE:
                band = parse(_Heights, self.heights)
                region = Region.shown(self._viewer, layer, self.volume.value)
                given["limb"] = self.limb.limb(layer, region, layer)
                given["heights"] = (band.low or 0.0, band.high)
        if isinstance(layer, Image):
            given["foreground"] = self.foreground.value
            given["threshold"] = parse(_Threshold, [self.threshold]).threshold
            given["scales"] = None if self.foreground.value in _CUTS else self.widths.value
        if time_axis is not None:
            return Frames(self._viewer, layer, Settings(**given), time_axis)
        return Source(self._viewer, layer, Settings(**given))

    def refresh(self) -> None:
        """Show the controls that apply, and bring the preview up to date."""
        layer = self.layer.value
        has_pixels, is_image = not isinstance(layer, Points), not isinstance(layer, Labels | Points)
        self.frames.refresh()
        axes = 0 if layer is None else layer.ndim - (self.frames.time_axis is not None)
        self.volume.visible, self.volume.value = axes > 2, self.volume.value and axes > 2
        self.foreground.visible = self.threshold.visible = is_image
        self.widths.visible = is_image and self.foreground.value not in _CUTS
        self.live.visible = self.unfold.visible = has_pixels
        has_limb = self.limb.way.value != NONE
        # What narrows the search is never out of sight.
        in_use = has_limb or self.within.value is not None or self.exclude.value is not None
        self.unfold.enabled = not in_use
        self.unfold.value = self.unfold.value or in_use
        self._places.visible = has_pixels and self.unfold.value
        self.limb.refresh()
        self.heights.visible = has_limb
        self.status.visible = is_live = self.live.value and has_pixels
        self._preview.watch([layer, self.within.value, self.exclude.value] if is_live else [])
        if is_live or self._preview.layer is not None or self._preview.is_busy:
            self._preview.schedule()

    def choose_active(self) -> None:
        """Start on the selected layer, if it can be searched."""
        if (active := self._viewer.layers.selection.active) in self.layer.choices:
            self.layer.value = active
        self._on_layer_chosen()

    def abandon(self) -> None:
        """Stop previewing, and touch no control."""
        self._preview.abandon()

    def _make_foreground(self) -> None:
        self.layer = ComboBox(
            name="layer",
            label="Layer",
            choices=lambda _: self._layers(Image, Labels, Points),
            tooltip="The Image, Labels or Points layer to search.",
        )
        self.volume = CheckBox(
            name="volume",
            text="Search the whole volume",
            tooltip="Find 3-D segments through the stack, not 2-D ones in the plane on show.",
        )
        names = ("automatic", "bright lines", "dark lines", "edges", "high values", "low values")
        self.foreground = ComboBox(
            name="foreground",
            label="Foreground",
            choices=list(zip(names, (None, *_RIDGES, "high", "low"), strict=True)),
            tooltip="Lines and edges suit any background. High or low values take one threshold.",
        )
        [self.threshold] = controls_for(_Threshold)
        self.threshold.native.setPlaceholderText("automatic")
        self.widths = ComboBox(
            name="widths",
            label="Widths",
            choices=[
                ("any", None),
                ("up to 40 px", (1, 2, 4, 8)),
                ("up to 5 px", (1,)),
                ("up to 10 px", (1, 2)),
                ("5 to 40 px", (2, 4, 8)),
                ("10 to 160 px", (4, 8, 16, 32)),
            ],
            tooltip="Roughly how wide the lines of a grey image are.",
        )
        self.live = CheckBox(
            name="live",
            text="Preview the foreground",
            tooltip="Show what Detect will search, as you change the settings or the plane.",
        )

    def _make_places(self) -> None:
        self.unfold = CheckBox(
            name="unfold",
            text="Search only a part",
            tooltip="Keep to a drawn region or a band above the solar limb, or leave pixels out.",
        )
        self.within = ComboBox(
            name="within",
            label="Keep to",
            choices=lambda _: self._named("everywhere", Shapes, Labels),
            tooltip="A layer whose shapes, or non-zero pixels, cover where to search.",
        )
        self.draw = PushButton(
            name="draw",
            text="Draw a region",
            tooltip="Click its corners, and double-click the last.",
        )
        self.exclude = ComboBox(
            name="exclude",
            label="Exclude",
            choices=lambda _: self._named("nothing", Image, Labels),
            tooltip="A layer whose non-zero pixels cover what to ignore, such as a bad column. "
            "Segments can pass through them unbroken.",
        )
        self.limb = LimbForm(self._viewer, self.refresh, sky=False)
        self.limb.way.tooltip = "Keep to a band of heights above the limb."
        self.heights = group(controls_for(_Heights))
        self.heights["low"].native.setPlaceholderText("0")

    def _connect(self) -> None:
        # First, since a threshold for one kind of foreground means nothing for another.
        self.foreground.changed.connect(lambda: setattr(self.threshold, "value", ""))
        others = [self.volume, self.foreground, self.threshold, self.widths, self.live]
        for control in (*others, self.unfold, self.within, self.exclude, *self.heights):
            control.changed.connect(self.refresh)
        self.layer.changed.connect(self._on_layer_chosen)
        self.frames.all_frames.changed.connect(self.refresh)
        self.draw.clicked.connect(self._start_drawing)
        self._viewer.dims.events.ndisplay.connect(self._on_layer_chosen)
        events = self._viewer.layers.events
        events.inserted.connect(self._on_inserted)
        events.removed.connect(self._on_removed)
        events.renamed.connect(self.controls.reset_choices)

    def _layers(self, *kinds: type[Layer]) -> list[Layer]:
        fitting = (x for x in reversed(self._viewer.layers) if isinstance(x, kinds))
        return [
            x for x in fitting if not (is_output(x) or is_result(x) or x is self._preview.layer)
        ]

    def _named(self, none: str, *kinds: type[Layer]) -> list[tuple[str, Layer | None]]:
        return [(none, None), *((layer.name, layer) for layer in self._layers(*kinds))]

    def _say(self, message: str) -> None:
        self.status.value = message

    def _previewed(self) -> Source | None:
        return (
            self.source()
            if self.live.value and isinstance(self.layer.value, Image | Labels)
            else None
        )

    def _start_drawing(self) -> None:
        if not isinstance(self.within.value, Shapes) and (layer := self.layer.value) is not None:
            region = Region.shown(self._viewer, layer)
            width = max(layer.extent.data[1, region.axes].max() / 300, 0.2)
            looks = {"face_color": "transparent", "edge_color": "yellow", "edge_width": width}
            self.within.value = self._viewer.add_shapes(
                name="region", ndim=layer.ndim, **looks, **region.placement
            )
        if self.within.value is not None:
            self._viewer.layers.selection.active = self.within.value
            self.within.value.mode = "add_polygon"

    def _on_layer_chosen(self) -> None:
        layer = self.layer.value
        self.volume.value = layer is not None and shows_volume(self._viewer, layer)
        self.refresh()

    def _on_inserted(self, event: Any) -> None:
        self.controls.reset_choices()
        # A new image hides the old one. New Labels and Points are empty, and yet to be drawn.
        if isinstance(event.value, Image) and event.value in self.layer.choices:
            self.layer.value = event.value

    def _on_removed(self, event: Any) -> None:
        self.controls.reset_choices()
        if event.value is self._preview.layer:
            self.live.value = False
