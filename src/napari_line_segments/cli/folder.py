"""The output folder: which input has which name there, and what is done already.

Each input's files are made in a hidden folder and then moved in. A receipt, written before the
move, tells a later run which of the files are that input's, and under which settings.
"""

import json
import os
import shutil
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import file_digest, sha256
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from ..io.files import new_file
from ..io.images import image_suffix

TABLE, OVERLAY, ROIS, RESULT = ".csv", ".overlay.png", ".rois.zip", ".segments"
FRAMES, TRACKS = ".overlay.tif", ".tracks.csv"
ENDINGS = (TABLE, OVERLAY, FRAMES, ROIS, RESULT, TRACKS)
_EXTRA_OF = {
    OVERLAY: "overlay",
    FRAMES: "overlay",
    ROIS: "rois",
    RESULT: "result",
    TRACKS: "tracks",
}
HIDDEN = ".line-segments"


class Receipt(NamedTuple):
    source: str  # the input, relative to the folder
    state: str  # a digest of the input's size and time, and of the settings
    extras: list[str]  # what was asked for besides the table
    files: dict[str, str]  # the digest of each, by its ending


class Folder:
    def __init__(self, path: Path, overwrite: bool) -> None:
        self.path, self._overwrite, self._hidden = path, overwrite, path / HIDDEN
        try:
            self._hidden.mkdir(parents=True, exist_ok=True)
            for folder in (path, self._hidden):
                TemporaryFile(dir=folder).close()
        except OSError as error:
            raise OSError(f"cannot write to the folder {path}: {error.strerror}") from error
        self._receipts = _receipts(path)

    def names(self, inputs: Sequence[Path]) -> dict[Path, str]:
        """A name for each input that no other has, now or from an earlier run, in any case."""
        earlier = {receipt.source: name for name, receipt in self._receipts.items()}
        here = (x for x in chain(inputs, map(Path.resolve, inputs)) if x.parent.samefile(self.path))
        taken = {x.name.casefold() for x in here}
        taken |= {file for name in self._receipts for file in _files(name)}
        wanted = Counter(name.casefold() for path in inputs for name in set(_candidates(path)))
        names = {}
        for path in inputs:
            own = (name for name in _candidates(path) if wanted[name.casefold()] == 1)
            numbered = (f"{_candidates(path)[0]}-{number}" for number in count(1))
            names[path] = earlier.get(self._source(path)) or next(
                name for name in chain(own, numbered) if taken.isdisjoint(_files(name))
            )
            taken.update(_files(names[path]))
        return names

    def extras(self, name: str) -> set[str]:
        """What earlier runs left besides the table, and would go stale if not made with it."""
        made = self._receipts[name].files if name in self._receipts else {}
        return {
            x for end, x in _EXTRA_OF.items() if end in made and (self.path / (name + end)).exists()
        }

    def is_done(self, name: str, state: str, extras: Collection[str]) -> bool:
        """Whether all that is asked for was made from the input as it is, with these settings."""
        receipt = self._receipts.get(name)
        if self._overwrite or receipt is None or not set(extras) <= set(receipt.extras):
            return False
        return self._own(name, state).keys() == receipt.files.keys()

    def check(self, name: str, state: str, endings: Collection[str]) -> None:
        """Refuse to replace a file, unless asked to, or it is this very run's and is unchanged."""
        own = self._own(name, state)
        for ending in () if self._overwrite else endings:
            if ending not in own and os.path.lexists(file := self.path / (name + ending)):
                raise FileExistsError(
                    f"{file} exists, and is not from this input and these settings, or was "
                    "changed since: pass --overwrite, or choose another folder"
                )

    def keep(
        self, path: Path, name: str, state: str, extras: Collection[str], files: dict[str, bytes]
    ) -> None:
        """Put an input's files in the folder, by their endings."""
        self.check(name, state, files)
        own = self._own(name, state)
        digests = own | {end: sha256(content).hexdigest() for end, content in files.items()}
        receipt = Receipt(source=self._source(path), state=state, extras=[*extras], files=digests)
        text = json.dumps(receipt._asdict())
        with self._drafts(name) as drafts:
            for ending, content in (files | {".json": text.encode()}).items():
                with new_file(drafts / f"draft{ending}") as file:
                    file.write(content)
            (drafts / "draft.json").replace(self._hidden / f"{name}.json")
            for ending in files:
                (drafts / f"draft{ending}").replace(self.path / (name + ending))

    @contextmanager
    def _drafts(self, name: str) -> Iterator[Path]:
        drafts = self._hidden / f"{name}.part"
        shutil.rmtree(drafts, ignore_errors=True)  # left by a run that was killed
        drafts.mkdir()
        try:
            yield drafts
        finally:
            shutil.rmtree(drafts)

    def _own(self, name: str, state: str) -> dict[str, str]:
        """The digests of the files that are as a run in this state left them."""
        receipt = self._receipts.get(name)
        files = receipt.files if receipt and receipt.state == state else {}
        return {end: x for end, x in files.items() if _digest(self.path / (name + end)) == x}

    def _source(self, path: Path) -> str:
        try:
            return os.path.relpath(path.resolve(), self.path.resolve())
        except ValueError:  # on another drive
            return str(path.resolve())


def outputs_in(folder: Path) -> set[Path]:
    """What earlier runs wrote in a folder."""
    real = folder.resolve()
    return {real / (name + end) for name, x in _receipts(folder).items() for end in x.files}


def _receipts(folder: Path) -> dict[str, Receipt]:
    found = {}
    for file in (folder / HIDDEN).glob("*.json"):
        # The files of a damaged one count as someone else's, and are kept.
        with suppress(ValueError, TypeError):
            found[file.stem] = Receipt(**json.loads(file.read_bytes()))
    return found


def state_of(paths: Sequence[Path], settings: str) -> str:
    """A digest that changes with the settings, or with any file at or under the paths."""
    files = (x for path in paths for x in (sorted(path.rglob("*")) if path.is_dir() else [path]))
    stamps = [(x.st_size, x.st_mtime_ns) for x in map(Path.stat, filter(Path.is_file, files))]
    return sha256(repr((stamps, settings)).encode()).hexdigest()


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _files(name: str) -> list[str]:
    return [(name + ending).casefold() for ending in ENDINGS]


def _candidates(path: Path) -> list[str]:
    """An input's name: bare, with its kind, and then with more and more of its folders."""
    path = Path(os.path.abspath(path))
    suffix = image_suffix(path) or path.suffix
    stem = path.name[: len(path.name) - len(suffix)] or "input"
    ends = [stem, stem + suffix.replace(".", "-")]
    folders = path.parts[1:-1]
    starts = [folders[len(folders) - depth :] for depth in range(min(len(folders), 3) + 1)]
    return ["-".join([*start, end]) for start in starts for end in ends]
