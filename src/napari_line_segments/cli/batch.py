"""`line-segments detect`: every input in turn, whatever becomes of the others."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numba.core.event import install_listener
from tqdm import tqdm

from ..compiling import NOTICE, Watch
from ..io.images import read_image
from ..io.settings import Search, as_text
from ..measure.table import SOFTWARE
from ..methods import Method
from ..progress import Steps, drain
from ..scheduling import active_client, computed, run_tasks
from .flags import EXTRAS
from .folder import TABLE, Folder, outputs_in, state_of
from .inputs import Input, listed, read_input
from .job import Job, Outcome

_SMALL = 2**22  # values in an input that shares the machine with others
_CONNECTING = 10  # seconds


class _Entry(NamedTuple):
    path: Path
    name: str
    state: str
    extras: frozenset[str]


def run_batch(arguments: Namespace, options: Method, search: Search) -> int:
    """Return the exit status: 1 if any input failed."""
    job = Job(options, search, _exclusion(arguments.exclude))
    with ExitStack() as stack:
        if arguments.scheduler:
            stack.enter_context(_client(arguments.scheduler))
        # With no terminal there is no bar, only a line for each input.
        shape = "{percentage:3.0f}% |{bar:20}| {elapsed}, {remaining} left{postfix}"
        bar = stack.enter_context(
            tqdm(
                total=1, bar_format=shape, miniters=0, leave=False, disable=arguments.quiet or None
            )
        )
        batch = _Batch(arguments, job, bar)
        stack.enter_context(install_listener("numba:compile", Watch(lambda: batch.say(NOTICE))))
        batch.run()
    if not batch.counts:
        raise ValueError("the given files are all the command's own output")
    counts = ", ".join(f"{count:,} {end}" for end, count in sorted(batch.counts.items()))
    batch.say(f"{counts}. The tables are in {arguments.out}")
    return int("failed" in batch.counts)


class _Batch:
    def __init__(self, arguments: Namespace, job: Job, bar: Any) -> None:
        self._arguments, self._job, self._bar = arguments, job, bar
        self._folder = Folder(arguments.out, arguments.overwrite)
        self._total = 0
        self.counts: Counter[str] = Counter()

    def run(self) -> None:
        for is_task, group in groupby(self._unfinished(), lambda pair: _is_task(pair[1])):
            if is_task:
                with closing(run_tasks(partial(_attempt, self._job), group)) as outcomes:
                    for entry, outcome in outcomes:
                        self._keep(entry, outcome)
                continue
            for entry, given in group:
                with self._guarding(entry.path):
                    self._keep(
                        entry, drain(self._shown(entry, self._job.steps(given, entry.extras)))
                    )

    def say(self, line: str) -> None:
        if not self._arguments.quiet:  # A file's name need not suit the terminal's encoding.
            encoding = sys.stdout.encoding
            tqdm.write(line.encode(encoding, "backslashreplace").decode(encoding))
            sys.stdout.flush()

    def _paths(self) -> list[Path]:
        """Each input once. What earlier runs wrote is none, even if a wildcard has caught it."""
        skipped = {self._folder.path.resolve(), *outputs_in(self._folder.path)}
        found: dict[Path, Path] = {}
        if self._arguments.exclude:
            skipped.add(self._arguments.exclude.resolve())
        for given in self._arguments.files:
            with self._guarding(given):
                if not (paths := list(listed(given, skipped))):
                    raise ValueError("it holds no PNG, JPEG, TIFF, FITS, zarr or CSV file")
                found |= {path.resolve(): path for path in paths}
        return [path for real, path in found.items() if real not in skipped]

    def _unfinished(self) -> Iterator[tuple[_Entry, Input]]:
        arguments, job, folder = self._arguments, self._job, self._folder
        paths, at = self._paths(), dict(arguments.at)
        self._total = self._bar.total = len(paths) + self.counts.total()
        settings = as_text(job.options, job.search), sorted(at.items()), arguments.decimal
        extras = frozenset(name for name in EXTRAS if getattr(arguments, name))
        others = [arguments.exclude] if arguments.exclude else []
        for path, name in folder.names(paths).items():
            with self._guarding(path):
                state = state_of([path, *others], repr((settings, SOFTWARE)))
                if folder.is_done(name, state, extras):
                    self._count("done before", f"{path}: done before -> {name}{TABLE}")
                    continue
                folder.check(name, state, [TABLE])
                entry = _Entry(path, name, state, extras | folder.extras(name))
                yield entry, read_input(path, job.search, at, arguments.decimal)

    def _shown(self, entry: _Entry, steps: Steps[Outcome]) -> Steps[Outcome]:
        with closing(steps):
            try:
                while True:
                    stage, fraction = progress = next(steps)
                    self._show(f"{entry.path.name}: {stage}, {fraction:.0%}", 0.99 * fraction)
                    yield progress
            except StopIteration as end:
                outcome: Outcome = end.value
                return outcome

    def _keep(self, entry: _Entry, outcome: Outcome | str) -> None:
        with self._guarding(entry.path):
            if isinstance(outcome, str):
                raise ValueError(outcome)
            self._folder.keep(*entry, outcome.files)
            notices = "".join(f"\n    {notice}" for notice in outcome.notices)
            self._count("done", f"{entry.path}: {outcome.summary} -> {entry.name}{TABLE}{notices}")

    @contextmanager
    def _guarding(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as error:  # the libraries that decode files raise dozens of kinds
            self.counts["failed"] += 1
            cause = _cause(error).removeprefix(f"{path.name}: ").replace(f"{path.name} ", "it ", 1)
            tqdm.write(f"line-segments: {path}: {cause}", sys.stderr)

    def _count(self, end: str, line: str) -> None:
        self.counts[end] += 1
        self.say(f"[{self.counts.total()}/{self._total}] {line}")
        self._show("", 0.0)

    def _show(self, text: str, fraction: float) -> None:
        self._bar.set_postfix_str(text, refresh=False)
        self._bar.update(max(self.counts.total() + fraction - self._bar.n, 0))


def _is_task(given: Input) -> bool:
    """Stacks and tiled images are many tasks, and a large image has use for every core here."""
    is_whole = given.time_axis is None and not given.is_tiled
    return is_whole and (given.data.size <= _SMALL or active_client() is not None)


def _attempt(job: Job, entry: _Entry, given: Input) -> tuple[_Entry, Outcome | str]:
    try:
        return entry, drain(job.steps(replace(given, data=computed(given.data)), entry.extras))
    except Exception as error:
        return entry, _cause(error)


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    if isinstance(error, OSError | ValueError | TypeError):
        return str(error)
    return f"{type(error).__name__}: {error}"


def _exclusion(path: Path | None) -> np.ndarray | None:
    if path is None:
        return None
    try:
        picture = read_image(path)
        covered = np.asarray(picture.data) != 0
    except Exception as error:
        raise ValueError(f"--exclude {path}: {_cause(error)}") from error
    return np.asarray(covered[..., :3].any(axis=-1) if picture.is_colour else covered)


@contextmanager
def _client(address: str) -> Iterator[None]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise ValueError("--scheduler needs the package distributed: install it") from None

    try:
        client = Client(address, timeout=_CONNECTING)
    except OSError:
        raise OSError(f"no dask scheduler answers at {address}") from None
    with client:
        if not client.nthreads():
            print(f"Waiting for a worker to join {address}.", file=sys.stderr)
            client.wait_for_workers(1)
        try:
            yield
        except (KilledWorker, CancelledError) as error:
            raise OSError(f"the cluster gave up; run this again to resume: {error}") from error
