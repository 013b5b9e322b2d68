"""The Detect widget's buttons that save its settings for the command, and load them again."""

from typing import Any

import numpy as np
from napari.layers import Labels

from ...io.settings import Search, load_settings, save_settings
from ..qt.controls import fill, row
from ..qt.dialogs import ask_where, ask_which
from ..qt.panel import Panel
from ..search.source import Source
from .limb_form import HEADER
from .method_form import MethodForm
from .source_form import SourceForm

_KINDS = ["Settings (*.json)"]


class SettingsButtons:
    """They write and set two forms, and report in `panel`."""

    def __init__(self, panel: Panel, form: SourceForm, fit: MethodForm) -> None:
        self._parent, self._form, self._fit = panel.native, form, fit
        self.save_button = panel.button(
            "Save settings…", self._save, "For later, or for `line-segments detect` on many files."
        )
        self.load_button = panel.button(
            "Load settings…", self._load, "Set the controls from a file."
        )
        self.controls = row(self.save_button, self.load_button)

    def _save(self) -> str:
        form = self._form
        options, search = self._fit.options(), self._search(form.source())
        path, overwrite, _ = ask_where(self._parent, "Save settings", _KINDS, "settings.json")
        save_settings(options, search, path, overwrite=overwrite)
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
            "seed": self._fit.seed.value,
        }
        if isinstance(layer, Labels):
            found |= {"foreground": "high", "threshold": 0}
        asked = self._form.frames.time_axis
        axis = min(region.fixed) if len(region.fixed) == 1 else asked
        if axis is not None:
            # A named axis ticks All frames on loading. Unnamed, the command takes the first.
            if asked is not None or axis > 0 or "fits_header" in layer.metadata:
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
        form, path = self._form, ask_which(self._parent, "Load settings", _KINDS)
        options, search = load_settings(path)
        if search.scales not in form.widths.choices:
            raise ValueError(f"the widget has no Widths for the scales {search.scales}")
        self._fit.show(options, search.seed)
        form.frames.show(search.time_axis)
        form.foreground.value = search.foreground  # first, since that clears the threshold
        form.widths.value, form.volume.value = search.scales, search.volume
        fill([form.threshold], dict(search))
        fill(form.heights, {"low": search.min_height, "high": search.max_height})
        form.limb.show(search.limb)
        return f"Loaded {path.name}.{self._other_pixels(search)}"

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
