"""Whether numba is compiling one of our kernels, which is when a run seems to stand still."""

from collections.abc import Callable

from numba.core import event

NOTICE = "Compiling, which is needed once after installing and can take a minute."


class Watch(event.Listener):
    """Counts our compilations under way on any thread, and calls `started` at the first."""

    def __init__(self, started: Callable[[], object] = lambda: None) -> None:
        self._started, self._has_started = started, False
        self._depth = 0  # numba holds its lock while it tells us

    @property
    def is_compiling(self) -> bool:
        """Loading from the cache does not count."""
        return self._depth > 0

    def on_start(self, event: event.Event) -> None:
        """Called by numba."""
        self._depth += _is_ours(event)
        if self._depth and not self._has_started:
            self._has_started = True
            self._started()

    def on_end(self, event: event.Event) -> None:
        """Called by numba."""
        self._depth = max(self._depth - _is_ours(event), 0)


def _is_ours(happening: event.Event) -> bool:
    return str(happening.data["dispatcher"].py_func.__module__).startswith(__package__)
