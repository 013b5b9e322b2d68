"""Asking for a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from qtpy.QtWidgets import QFileDialog, QMessageBox

TABLES = ["CSV table (*.csv)", "ECSV table (*.ecsv)", "FITS table (*.fits)"]
PLOTS = ["PNG (*.png)", "SVG (*.svg)"]


class Declined(Exception):
    """The user closed the dialog."""


class Target(NamedTuple):
    """Where to write."""

    path: Path
    overwrite: bool  # whether the user has agreed to replace this very name
    kind: str


def ask_where(parent: Any, title: str, kinds: Sequence[str], name: str = "") -> Target:
    """A path that ends as one of the kinds does, each of which reads like "PNG (*.png)"."""
    name = name.replace("/", " ").replace("\\", " ")  # a layer's name is no path
    typed, kind = QFileDialog.getSaveFileName(parent, title, name, ";;".join(kinds))
    if not typed:
        raise Declined
    suffixes = {x: x.partition("(")[2].rstrip(")").replace("*", "").split() for x in kinds}
    if any(Path(typed).suffix.lower() in x for x in suffixes.values()):
        return Target(Path(typed), True, kind)
    path = Path(typed + suffixes[kind or kinds[0]][0])
    if not path.exists():
        return Target(path, False, kind)
    buttons = QMessageBox.StandardButton
    question = f"{path.name} already exists. Do you want to replace it?"
    if (
        QMessageBox.warning(parent, title, question, buttons.Yes | buttons.No, buttons.No)
        != buttons.Yes
    ):
        raise Declined
    return Target(path, True, kind)


def ask_which(parent: Any, title: str, kinds: Sequence[str]) -> Path:
    """A file to read."""
    path, _ = QFileDialog.getOpenFileName(parent, title, "", ";;".join(kinds))
    if not path:
        raise Declined
    return Path(path)
