"""What our widgets have in common: how they are laid out, report, and close."""

import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from magicgui.widgets import Container, PushButton
from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QFrame, QScrollArea, QSlider, QWidget

from .canvas import enter_canvas, keep_in_view
from .controls import column, status_label
from .dialogs import Declined
from .runner import error_text

Action = Callable[[], str | None]  # it may return a sentence on what it did
_WHEELED = (QAbstractSpinBox, QComboBox, QSlider)
_WIDTH = 345  # that the widest row of controls needs


class Panel(Container[Any]):
    """Controls that scroll when the window is low, over a status line that stays in sight."""

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(labels=False)
        viewer.layers.events.removed.connect(self._enter_canvas, position="first")
        keep_in_view(viewer, self.native)
        self.status = status_label()
        self.native_parent_changed.connect(self._on_parent_changed)
        # A plain slot would run on an object that the collector has emptied, and abort the process.
        living = weakref.WeakMethod(self.let_go)
        slot = weakref.finalize(self, lambda: (call := living()) and call())
        slot.atexit = False
        self.native.destroyed.connect(slot)

    def lay_out(self, rows: Sequence[Any], footer: Sequence[Any] = (), grows: Any = None) -> None:
        """`grows` is the row that takes any spare height. The `footer` does not scroll."""
        body = column(*rows)
        layout = body.native.layout()
        if grows is None:
            layout.addStretch()
        else:
            layout.setStretchFactor(grows, 1)
        self.extend([body, column(self.status, *footer)])
        self.native.layout().insertWidget(0, _Scroller(body.native), stretch=1)

    def button(self, text: str, action: Action, tooltip: str) -> PushButton:
        """A button whose action is reported."""
        button = PushButton(text=text, tooltip=tooltip)
        button.native.clicked.connect(lambda: self.report(action))
        return button

    def report(self, action: Action) -> None:
        """Do something, and say what it did or why it could not."""
        try:
            if (message := action()) is not None:
                self.say(message)
        except Declined:
            self.say("")
        except (OSError, TypeError, ValueError) as error:
            self.say(error_text(error))

    def say(self, message: str) -> None:
        self.status.value = message

    def on_docked(self, is_docked: bool) -> None:
        """Called as the widget is put in a dock, and as that dock is closed."""

    def let_go(self) -> None:
        """Called as the window closes: stop all work, and touch no control."""

    def _enter_canvas(self) -> None:
        with suppress(RuntimeError):  # Qt has deleted a closed widget
            enter_canvas(self.native)

    def _on_parent_changed(self, parent: object) -> None:
        self.on_docked(parent is not None)


class _Scroller(QScrollArea):
    """The wheel scrolls it, and never changes a control that passes under the pointer."""

    def __init__(self, body: QWidget) -> None:
        super().__init__()
        self.setWidget(body)
        self.setWidgetResizable(True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(_WIDTH)
        for control in body.findChildren(_WHEELED):
            control.installEventFilter(self)

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        if (
            event is not None
            and event.type() == QEvent.Type.Wheel
            and isinstance(watched, _WHEELED)
        ):
            event.ignore()  # so that Qt offers it to the parents
            return True
        return super().eventFilter(watched, event)
