"""The Detect widget's buttons that save its settings for the command, and load them again."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from magicgui.widgets import PushButton
from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog

from ...io.settings import Search, load_settings, method_name, save_settings
from ...measure.solar import Limb
from ...methods import METHODS
from ..qt.controls import group, parse
from ..qt.runner import error_text
from ..search.source import Source
from .limb_form import HEADER, NONE, TYPED

if TYPE_CHECKING:
    from .detect import DetectWidget

_KIND = "Settings (*.json)"


class SettingsButtons:
    """`say` shows a status line."""

    def __init__(self, widget: "DetectWidget", say: Callable[[str], None]) -> None:
        self._widget, self._form, self._say = widget, widget.inputs, say
        self.save_button = PushButton(
            text="Save settings",
            tooltip="For later, or to run `line-segments detect` on many files.",
        )
        self.load_button = PushButton(text="Load settings", tooltip="Set the controls from a file.")
        buttons = [self.save_button, self.load_button]
        self.controls = group(buttons, layout="horizontal", labels=False)
        self.save_button.clicked.connect(lambda: self._report(self._save))
        self.load_button.clicked.connect(lambda: self._report(self._load))

    def _report(self, action: Callable[[], str]) -> None:
        try:
            self._say(action())
        except (OSError, TypeError, ValueError) as error:
            self._say(error_text(error))

    def _save(self) -> str:
        widget, form, method = self._widget, self._form, self._widget.method.value
        options = parse(METHODS[method], [*widget.limits, *widget.knobs[method]])
        search = self._search(form.source())
        typed, _ = QFileDialog.getSaveFileName(
            widget.native, "Save settings", "settings.json", _KIND
        )
        if not typed:
            return ""
        # The dialog has asked before replacing the name as it was typed, but no other.
        is_complete = typed.lower().endswith(".json")
        path = Path(typed if is_complete else f"{typed}.json")
        save_settings(options, search, path, overwrite=is_complete)
        text = f"Saved {path.name}. The command line-segments detect takes it with --settings."
        if form.within.value is not None or form.exclude.value is not None:
            text += "\nThe 'Keep to' and 'Exclude' layers are not saved: give --exclude an image."
        return text

    def _search(self, source: Source) -> Search:
        record, region, layer, form = source.record, source.region, source.layer, self._form.limb
        found: dict[str, Any] = {
            **{name: record[name] for name in ("foreground", "threshold", "scales")},
            "spacing": _spacing(source),
            "unit": region.unit or None,
            "volume": len(region.axes) > 2,
            "seed": self._widget.seed.value,
        }
        if isinstance(layer, Labels):
            found |= {"foreground": "high", "threshold": 0}
        axis = min(region.fixed) if len(region.fixed) == 1 else self._form.series.time_axis
        if axis is not None:
            found["time_axis"] = axis
            if layer.units[axis].is_compatible_with("s") and "fits_header" not in layer.metadata:
                found["cadence"] = (abs(layer.scale[axis]) * layer.units[axis]).m_as("s")
        if record["limb"] is not None:
            found["limb"] = (
                "header" if form.way.value == HEADER else form.limb(layer, region, layer)
            )
            found["min_height"], found["max_height"] = record["heights"]
        return Search(**found)

    def _load(self) -> str:
        widget, form = self._widget, self._form
        path, _ = QFileDialog.getOpenFileName(widget.native, "Load settings", "", _KIND)
        if not path:
            return ""
        options, search = load_settings(path)
        if search.scales not in form.widths.choices:
            raise ValueError(f"the widget has no Widths for the scales {search.scales}")
        widget.seed.value = search.seed
        widget.method.value = method = method_name(options)
        _fill([*widget.limits, *widget.knobs[method]], dict(options))
        form.foreground.value = search.foreground  # first, since that clears the threshold
        form.widths.value, form.volume.value = search.scales, search.volume
        _fill([form.threshold], dict(search))
        _fill(form.heights, {"low": search.min_height, "high": search.max_height})
        self._show_limb(search.limb)
        return f"Loaded {Path(path).name}.{self._other_pixels(search)}"

    def _show_limb(self, limb: Limb | str | None) -> None:
        form = self._form.limb
        if isinstance(limb, Limb):
            (row, column), scale = limb.centre, limb.arcsec_per_pixel
            north = "up" if limb.axes[0][0] < 0 else "down"
            _fill(form.circle, {"row": row, "column": column, "radius": limb.radius})
            _fill(form.sky, {"scale": scale, "km": limb.km_per_arcsec, "north": north})
        form.way.value = TYPED if isinstance(limb, Limb) else HEADER if limb else NONE

    def _other_pixels(self, search: Search) -> str:
        """A sentence, if the limits were meant for another scale than the chosen layer's."""
        if self._form.layer.value is None or search.unit is None:
            return ""
        try:
            source = self._form.source()
        except ValueError:  # Detect will say why
            return ""
        if (source.region.unit, _spacing(source)) == (search.unit, search.spacing):
            return ""
        return f" Its limits are in {search.unit}, and this layer has another scale: check them."


def _spacing(source: Source) -> tuple[float, ...] | None:
    """None for a layer from a FITS file, so that each file's own header counts."""
    sizes = source.region.spacing
    if "fits_header" in source.layer.metadata and source.region.unit == "arcsec":
        return None
    return tuple(sizes[:1] if np.ptp(sizes) == 0 else sizes)


def _fill(controls: Any, values: dict[str, Any]) -> None:
    for control in controls:
        value = values[control.name]
        is_text = isinstance(control.value, str)
        control.value = ("" if value is None else str(value)) if is_text else value
