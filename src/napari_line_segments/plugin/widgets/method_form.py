"""The controls that say how lines are fitted: their shape, the limits, and the method."""

from typing import Any

from magicgui.widgets import CheckBox, ComboBox, Label, SpinBox

from ...io.settings import method_name
from ...methods import METHODS, Method
from ...options import Options
from ..qt.controls import column, controls_for, fill, group, parse


class MethodForm:
    """Its `controls` describe an options object and a seed."""

    def __init__(self) -> None:
        self.limits = group(controls_for(Options))
        self.lines = ComboBox(
            name="curved",
            label="Lines",
            choices=[("straight", False), ("curved", True)],
            tooltip="Straight segments, or one path along each bent object. "
            "Only the first method finds curves.",
        )
        self.method = ComboBox(
            label="Method",
            choices=list(METHODS),
            tooltip="How segments are fitted. The first suits most inputs.",
        )
        self.knobs = {
            name: group(controls_for(model, without={*Options.model_fields, "curved"}))
            for name, model in METHODS.items()
        }
        self.seed = SpinBox(
            label="Seed", max=999_999, tooltip="The same seed gives the same result."
        )
        self.unfold = CheckBox(
            text="Show the method's settings",
            tooltip="They seldom need changing, and apply whether shown or not.",
        )
        self._folded = column(*self.knobs.values(), group([self.seed]))
        heading = Label(value="Limits, in the layer's world units:")
        limits = group([self.lines]), heading, self.limits
        self.controls = column(*limits, group([self.method]), self.unfold, self._folded)
        self.method.changed.connect(self.refresh)
        self.unfold.changed.connect(self.refresh)

    def options(self) -> Method:
        """The chosen method, as it is set."""
        return parse(METHODS[self.method.value], self._applying())

    def show(self, options: Method, seed: int) -> None:
        """Set every control."""
        self.seed.value, self.method.value = seed, method_name(options)
        fill(self._applying(), dict(options))

    def refresh(self) -> None:
        """Show the controls that apply."""
        self._folded.visible = self.unfold.value
        for name, form in self.knobs.items():
            form.visible = name == self.method.value
        self.lines.enabled = self._can_curve()
        self.lines.value &= self.lines.enabled

    def _can_curve(self) -> bool:
        return "curved" in METHODS[self.method.value].model_fields

    def _applying(self) -> list[Any]:
        lines = [self.lines] * self._can_curve()
        return [*lines, *self.limits, *self.knobs[self.method.value]]
