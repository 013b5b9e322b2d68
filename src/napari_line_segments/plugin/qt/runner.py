"""One job at a time in a worker, of which only the latest is heard."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from napari.qt.threading import create_worker
from numba.core import event
from qtpy.QtCore import QTimer

from ...compiling import NOTICE, Watch
from ...progress import Progress, Steps

_POLL_MS, _PAUSE_MS = 200, 150

# For the life of the process, since a compilation outlasts the cancelled run that began it.
_watch = Watch()
event.register("numba:compile", _watch)


class Runner:
    """Its callbacks run on the GUI thread. `say` is given errors and the compiling notice."""

    def __init__(
        self,
        say: Callable[[str], None],
        progressed: Callable[[Progress | None], None] = lambda _: None,
    ) -> None:
        """`progressed` is given None when a job is over."""
        self._say, self._progressed = say, progressed
        self._worker: Any = None
        self._next: Callable[[], object] | None = None
        self._was_compiling = False
        self._poll, self._pause = QTimer(), QTimer()
        self._poll.timeout.connect(self._check_compiler)
        self._pause.timeout.connect(self._on_paused)

    @property
    def is_busy(self) -> bool:
        """Whether a job is awaited, or about to start."""
        return self._worker is not None or self._next is not None

    def start(
        self,
        steps: Steps[Any],
        returned: Callable[[Any], None],
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """Run a job in place of any other."""
        self.abandon()
        worker = self._worker = create_worker(_run, steps, _start_thread=False, _ignore_errors=True)
        failed = failed or (lambda error: self._say(error_text(error)))

        def end(report: Callable[[Any], None], value: Any) -> None:
            if worker is self._worker:
                if self._was_compiling:
                    self._say("")
                self.stop()
                report(value)

        worker.yielded.connect(lambda step: worker is self._worker and self._progressed(step))
        worker.returned.connect(lambda value: end(returned, value))
        worker.errored.connect(lambda error: end(failed, error))
        self._progressed(Progress("Starting", 0.0))
        self._poll.start(_POLL_MS)
        worker.start()

    def soon(self, start: Callable[[], object]) -> None:
        """Drop any job, and call `start` once such calls pause: a drag is then worked on once."""
        self.abandon()
        self._next = start
        self._pause.start(_PAUSE_MS)

    def stop(self) -> None:
        """Be free at once. The worker stops at its next step, and is not heard again."""
        self.abandon()
        self._progressed(None)

    def abandon(self) -> None:
        """As `stop`, with no callback: for when the controls are gone."""
        if self._worker is not None:
            self._worker.quit()
        self._worker, self._next, self._was_compiling = None, None, False
        with suppress(RuntimeError):  # at exit, Qt may delete the timers before the widget
            self._poll.stop()
            self._pause.stop()

    def _on_paused(self) -> None:
        start = self._next
        self.abandon()
        if start is not None:
            start()

    def _check_compiler(self) -> None:
        if _watch.is_compiling != self._was_compiling:
            self._was_compiling = not self._was_compiling
            self._say(NOTICE if self._was_compiling else "")


def error_text(error: Exception) -> str:
    """An error as a status line."""
    return f"Error: {str(error) or repr(error)}"


def _run(steps: Steps[Any]) -> Steps[Any]:
    try:
        return (yield from steps)
    except RuntimeError as error:  # napari's worker would swallow it, and never finish
        raise ValueError(str(error) or repr(error)) from error
