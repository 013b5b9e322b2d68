"""Controls in rows and columns, and controls made from the fields of an options class."""

import re
from collections.abc import Collection, Iterable
from typing import Any, Literal, TypeVar, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, Container, Label, LineEdit, SpinBox
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

Model = TypeVar("Model", bound=BaseModel)

_LARGEST = 2**31 - 1  # that a Qt spin box can hold


def group(widgets: Iterable[Any], **arguments: Any) -> Container[Any]:
    """Widgets one under another, each with its label, and with no margin."""
    container: Container[Any] = Container(widgets=list(widgets), **arguments)
    container.native.setStyleSheet("QLabel { min-width: 7.5em }")  # lines up all the groups
    container.margins = (0, 0, 0, 0)
    return container


def row(*widgets: Any) -> Container[Any]:
    """Widgets side by side."""
    return group(widgets, layout="horizontal", labels=False)


def column(*widgets: Any) -> Container[Any]:
    """Widgets one under another, be they magicgui's or Qt's."""
    container = group((x for x in widgets if not isinstance(x, QWidget)), labels=False)
    for index, widget in enumerate(widgets):
        if isinstance(widget, QWidget):
            container.native.layout().insertWidget(index, widget)
    return container


def tabs(pages: dict[str, QWidget]) -> QTabWidget:
    """Widgets one behind another, by title."""
    widget = QTabWidget()
    for title, page in pages.items():
        widget.addTab(page, title)
    return widget


def status_label(tooltip: str = "") -> Label:
    """Wrapped text that stays plain, whatever names or errors it quotes."""
    label = Label(tooltip=tooltip)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    # Or one long word would widen the dock.
    label.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def controls_for(model: type[BaseModel], without: Collection[str] = ()) -> list[Any]:
    """A control for each field of a model, named as the field is."""
    return [_control(k, field) for k, field in model.model_fields.items() if k not in without]


def parse(model: type[Model], controls: Iterable[Any]) -> Model:
    """The model that controls describe. Blanks take defaults; errors name the controls' labels."""
    try:
        return model(**{c.name: c.value for c in controls if str(c.value).strip()})
    except ValidationError as error:
        text = "\n".join(
            ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
            for fault in error.errors()
        )
        titles = {name: field.title or name for name, field in model.model_fields.items()}
        raise ValueError(re.sub(r"\w+", lambda word: titles.get(word[0], word[0]), text)) from error


def fill(controls: Iterable[Any], values: dict[str, Any]) -> None:
    """Set controls by their names: the reverse of `parse`."""
    for control in controls:
        value = values[control.name]
        is_text = isinstance(control.value, str)
        control.value = ("" if value is None else str(value)) if is_text else value


def _control(name: str, field: FieldInfo) -> Any:
    kind, default = field.annotation, field.default
    shared: dict[str, Any] = {"name": name, "label": field.title, "tooltip": field.description}
    if kind is bool:
        return CheckBox(value=default, **shared)
    if get_origin(kind) is Literal:
        return ComboBox(value=default, choices=get_args(kind), **shared)
    if kind is int:
        low = max(_bound(field, "ge", -_LARGEST), _bound(field, "gt", -_LARGEST) + 1)
        high = min(_bound(field, "le", _LARGEST), _bound(field, "lt", _LARGEST) - 1)
        return SpinBox(value=default, min=low, max=high, **shared)
    # Text, since a spin box cannot be blank and rounds to decimals that suit no unknown unit.
    control = LineEdit(value="" if default is None else str(default), **shared)
    control.native.setPlaceholderText("optional" if default is None else str(default))
    return control


def _bound(field: FieldInfo, kind: str, default: int) -> int:
    return next((getattr(rule, kind) for rule in field.metadata if hasattr(rule, kind)), default)
