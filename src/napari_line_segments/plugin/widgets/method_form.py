"""The controls that say how segments are fitted: the limits, the method and its settings."""

from magicgui.widgets import CheckBox, ComboBox, Label, SpinBox

from ...io.settings import method_name
from ...methods import METHODS, Method
from ...options import Options
from ..qt.controls import column, controls_for, fill, group, parse


class MethodForm:
    """Its `controls` describe an options object and a seed."""

    def __init__(self) -> None:
        self.limits = group(controls_for(Options))
        self.method = ComboBox(
            label="Method",
            choices=list(METHODS),
            tooltip="How segments are fitted. The first suits most inputs.",
        )
        self.knobs = {
            name: group(controls_for(model, without=Options.model_fields))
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
        rows = heading, self.limits, group([self.method]), self.unfold, self._folded
        self.controls = column(*rows)
        self.method.changed.connect(self.refresh)
        self.unfold.changed.connect(self.refresh)

    def options(self) -> Method:
        """The chosen method, as it is set."""
        return parse(METHODS[self.method.value], [*self.limits, *self.knobs[self.method.value]])

    def show(self, options: Method, seed: int) -> None:
        """Set every control."""
        self.seed.value, self.method.value = seed, method_name(options)
        fill([*self.limits, *self.knobs[self.method.value]], dict(options))

    def refresh(self) -> None:
        """Show the controls that apply."""
        self._folded.visible = self.unfold.value
        for name, form in self.knobs.items():
            form.visible = name == self.method.value
