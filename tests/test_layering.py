"""Imports run one way, and only the plugin needs napari or Qt."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import napari_line_segments

ROOT = Path(napari_line_segments.__file__).parent
# A module or package imports only from those before it.
ORDER = """
    compiling progress core scheduling options result colours measure inputs fit methods grey
    foreground fitting tiles detection imaging edit series searching io samples examples plugin cli
"""
GUI = {"napari", "qtpy", "magicgui", "superqt"}


def imports(path):
    """The full names, as lists, of all that a file imports, in functions too."""
    package = ".".join(path.parent.relative_to(ROOT.parent).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_imports_run_one_way():
    rank = ORDER.split().index
    for path in set(ROOT.rglob("*.py")) - {ROOT / "__init__.py"}:
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for name in imports(path):
            assert name[0] != ROOT.name or rank(name[1]) <= rank(own), (path, name)
            assert name[0] not in GUI or own == "plugin", (path, name)
