"""The controls that turn a detection into one of all frames."""

from magicgui.widgets import CheckBox, ComboBox
from napari.components import ViewerModel
from napari.layers import Points

from ..layers.reading import finest
from ..layers.region import put_on_slider
from ..qt.controls import column, group


class FramesForm:
    """`layer` is the box in which the layer is chosen."""

    def __init__(self, viewer: ViewerModel, layer: ComboBox) -> None:
        self._viewer, self._layer = viewer, layer
        self.all_frames = CheckBox(
            name="all_frames",
            text="All frames",
            tooltip="Search every frame of a time series, not only the one on show.",
        )
        self.axis = ComboBox(
            name="axis",
            label="Time axis",
            choices=self._axes,
            tooltip="The view turns so that this axis is a slider.",
        )
        self._row = group([self.axis])
        self.controls = column(self.all_frames, self._row)
        self.all_frames.changed.connect(self._on_ticked)
        self.axis.changed.connect(self._turn)
        layer.changed.connect(self.refresh)

    @property
    def time_axis(self) -> int | None:
        """The layer's axis along which to search, if all frames are wanted."""
        return self.axis.value if self.all_frames.value and self.axis.choices else None

    def show(self, time_axis: int | None) -> None:
        """Ask for all frames along an axis, if the layer has it; or else for the one on show."""
        count = len(self.axis.choices)
        self.all_frames.value = time_axis is not None and -count <= time_axis < count
        if time_axis is not None and self.all_frames.value:
            self.axis.value = time_axis % count

    def refresh(self) -> None:
        """Show the controls that apply."""
        with self.axis.changed.blocked():
            self.axis.reset_choices()
        self.controls.visible = bool(self.axis.choices)
        self._row.visible = self.all_frames.value

    def _axes(self, _: object) -> list[tuple[str, int]]:
        layer = self._layer.value
        if layer is None or layer.ndim < 3 or isinstance(layer, Points):
            return []
        return [(f"axis {k}: {finest(layer).shape[k]:,} frames", k) for k in range(layer.ndim)]

    def _on_ticked(self) -> None:
        """Start on the first slider that can move."""
        layer, dims = self._layer.value, self._viewer.dims
        self.refresh()
        if self.all_frames.value and self.axis.choices:
            sliders = (k - dims.ndim + layer.ndim for k in dims.not_displayed)
            self.axis.value = next((k for k in sliders if k >= 0 and finest(layer).shape[k] > 1), 0)

    def _turn(self) -> None:
        if self.time_axis is not None and self._layer.value in self._viewer.layers:
            put_on_slider(self._viewer, self._layer.value, self.time_axis)
