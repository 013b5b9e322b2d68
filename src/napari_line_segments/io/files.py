"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeAlias
from uuid import uuid4

PathLike: TypeAlias = str | os.PathLike[str]


@contextmanager
def new_file(path: PathLike, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A file that appears at `path` once it is complete. After an error, nothing has changed."""
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists: choose another name, or pass overwrite=True")
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {target.parent}")
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            target.touch(exist_ok=False)  # fails if another writer has come between
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def checked_suffix(path: PathLike, *allowed: str) -> str:
    """The path's suffix in lower case, which must be one of those allowed."""
    suffix = Path(path).suffix.lower()
    if suffix not in allowed:
        raise ValueError(f"the name {Path(path).name!r} must end in {' or '.join(allowed)}")
    return suffix
