"""Where tasks run: on the active `distributed.Client` if there is one, or else on local threads."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from .core.parallel import is_sharing, sharing, thread_count

R = TypeVar("R")

_TASKS_PER_THREAD = 2  # one running, and one ready for when it ends


def run_tasks(
    function: Callable[..., R], jobs: Iterable[tuple[Any, ...]]
) -> Generator[R, None, None]:
    """Yield `function(*job)` for each job, in order.

    Jobs are drawn only a few ahead of the results. A dask array in a job is computed where the
    task runs, and arrives as a NumPy array. For a cluster, `function` must pickle; give it its
    fixed arguments with `functools.partial`. An error in a task is raised here. Closing the
    generator drops the tasks that have not started. Tasks of a task run one by one, in its thread.
    """
    if is_sharing():
        yield from (function(*map(computed, job)) for job in jobs)
        return
    pending: deque[Any] = deque()
    with ExitStack() as stack:
        if client := active_client():
            submit, threads = partial(_submit, client), sum(client.nthreads().values())
        else:
            threads = thread_count()
            pool: Any = stack.enter_context(ThreadPoolExecutor(threads))
            submit = partial(pool.submit, _run)
        stack.callback(lambda: [future.cancel() for future in pending])
        for job in jobs:
            pending.append(submit(function, *job))
            if len(pending) >= _TASKS_PER_THREAD * max(threads, 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def active_client() -> Any:
    """The `distributed.Client` in use, or None."""
    # It is optional and slow to import, and nobody who has a client has done without it.
    if distributed := sys.modules.get("distributed"):
        try:
            return distributed.Client.current()
        except ValueError:
            pass
    return None


def computed(piece: Any) -> Any:
    """A dask array's values, which a task works out in its own thread. Anything else as it is."""
    scheduler = "synchronous" if is_sharing() else None
    return piece.compute(scheduler=scheduler) if is_lazy(piece) else piece


def is_chunked(array: Any) -> bool:
    """Whether an array is stored in pieces, as dask's and zarr's are."""
    return bool(getattr(array, "chunks", None))


def known_shape(array: Any) -> tuple[int, ...]:
    """An array's shape, which a dask array may not know yet."""
    if not all(size >= 0 for size in array.shape):
        raise ValueError("the array's shape is unknown: call its compute_chunk_sizes() first")
    return tuple(array.shape)


def is_lazy(piece: Any) -> bool:
    """Whether this is a dask collection."""
    return hasattr(piece, "__dask_graph__")


def _run(function: Callable[..., R], *job: Any) -> R:
    with sharing():
        return function(*map(computed, job))


def _submit(client: Any, function: Callable[..., Any], *job: Any) -> Any:
    """The scheduler keeps each task, and so can run it again if a worker dies."""
    from dask.base import optimize  # slow to import
    from dask.delayed import delayed
    from distributed import futures_of

    if futures_of([x for x in job if is_lazy(x)]):  # data on the workers must be fetched for it
        parts = (x if is_lazy(x) else delayed(x, traverse=False) for x in job)
        return client.compute(delayed(partial(_run, function))(*parts))
    # As one task, not one for each chunk, which would cost the scheduler as much as the work.
    culled = (optimize(x)[0] if is_lazy(x) else x for x in job)
    return client.submit(partial(_run, function, *culled), pure=False)
