"""Named columns from a CSV file, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from .files import PathLike

Decimal: TypeAlias = Literal[".", ","]

_SEPARATORS = ",;\t| "
_HEADER_WITHIN = 200  # lines
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_THOUSANDS_OR_NOT = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f\u2019])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average|median|sd|min|max):?", re.IGNORECASE)
_UNIT = re.compile(r"\b([nu\u00b5\u03bcmck]?m|micron|arcsec)(?=s?\b)")
_MISSING = ("", "nan", "na", "n/a", "#n/a", "inf", "-inf", "null", "none", "-")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(str(text)) else str(text)


@dataclass(frozen=True)
class Sheet:
    """The cells of a file by column. Names are in lower case, with no spaces or units."""

    columns: Mapping[str, Sequence[str]]
    lines: Sequence[int]  # each row's line in the file
    layout: Sequence[str]  # the one that the header matched
    separator: str
    unit: str  # that the file states for the layout's columns; empty for pixels or none

    def texts(self, name: str) -> list[str]:
        """A column as text, with `protect` undone."""
        return [x.removeprefix("'") if _FORMULA.match(x) else x for x in self.columns[name]]

    def numbers(
        self, names: Sequence[str], decimal: Decimal, default: float | None = None
    ) -> np.ndarray:
        """(rows, names) numbers. A missing one is `default`, or without that an error."""
        values = np.empty((len(self.lines), len(names)))
        for k, name in enumerate(names):
            for row, cell in enumerate(self.columns[name]):
                plain = _plain(cell, decimal)
                if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)):
                    values[row, k] = float(plain)
                elif default is not None and cell.lower() in _MISSING:
                    values[row, k] = default
                else:
                    raise ValueError(
                        f"line {self.lines[row]}: {name} is {cell!r}, "
                        f"and should be a number such as 1{decimal}5"
                    )
        return values

    def decimal(self, names: Sequence[str]) -> Decimal:
        """The decimal mark of these columns, or an error if it could also part thousands."""
        cells = [
            (n, x) for name in names for n, x in zip(self.lines, self.columns[name], strict=True)
        ]
        doubtful = []
        for line, cell in cells:
            if _THOUSANDS_OR_NOT.fullmatch(cell):
                doubtful.append((line, cell))
            elif mark := re.fullmatch(r"(?!.*([.,]).*\1).*([.,])[\deE+-]+", cell):
                return "," if mark[2] == "," else "."
        has_bare = len(doubtful) < len(cells)
        for line, cell in doubtful:
            if "," in cell or (self.separator == ";" and has_bare):
                raise ValueError(
                    f"line {line}: {cell!r} may have decimals or thousands: "
                    "save the file with one more decimal, or set decimal to '.' or ','"
                )
        return "."


def read_sheet(path: PathLike, layouts: Sequence[Sequence[str]], expected: str) -> Sheet:
    """The table under the first line that names all the columns of one of the `layouts`."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text: save it as 'CSV UTF-8'") from None
    lines = io.StringIO(text).readlines()
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for separator in _SEPARATORS:
            header = re.sub(r"^#\s*|\s+(?=[(\[])", "", line[:10_000])
            titles: list[str] = next(_reader([header], separator, False), [])
            names = [_name(title) for title in titles]
            if layout := next((x for x in layouts if set(x) <= set(names)), None):
                if twice := [name for name in layout if names.count(name) > 1]:
                    raise ValueError(f"line {number}: two columns are called {twice[0]}")
                return _sheet(
                    titles, dict(_rows(lines, number, names, separator)), layout, separator
                )
    raise ValueError(f"no line names the columns: add a header such as {expected}")


def _sheet(
    titles: list[str], rows: dict[int, list[str]], layout: Sequence[str], separator: str
) -> Sheet:
    """Without any row of units at the top, or of totals at the bottom."""
    names = [_name(title) for title in titles]
    first = names.index(layout[0])
    stated = [titles[first]]
    if rows and not re.search(r"\d", "".join(rows[min(rows)])):
        stated.append(rows.pop(min(rows))[first])
    while rows and _is_summary(rows, max(rows)):
        del rows[max(rows)]
    columns = {name: [row[k] for row in rows.values()] for k, name in enumerate(names)}
    if not layout[0].endswith("px"):
        stated += columns.get("unit", [])[:1]
    unit = _UNIT.search(" ".join(stated).lower())
    return Sheet(columns, list(rows), layout, separator, unit[0] if unit else "")


def _is_summary(rows: dict[int, list[str]], line: int) -> bool:
    """Whether a row is headed "Total" or the like, and no other is, as it would be for a class."""
    return any(
        _SUMMARY.fullmatch(cell) and sum(row[k] == cell for row in rows.values()) == 1
        for k, cell in enumerate(rows[line][:2])
    )


def _reader(lines: Sequence[str], separator: str, strict: bool) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(
    lines: list[str], header: int, names: list[str], separator: str
) -> Iterator[tuple[int, list[str]]]:
    """The line and cells of each row, but for empty ones, comments and repeats of the header."""
    reader = _reader(lines[header:], separator, True)
    try:
        for row in reader:
            line, cells = header + reader.line_num, [cell.strip() for cell in row]
            if not any(cells) or lines[line - 1].strip() == lines[header - 1].strip():
                continue
            if cells[0].startswith("#") and (separator == " " or not any(cells[1:])):
                continue
            if any(cells[len(names) :]):
                raise ValueError(
                    f"line {line} has {len(cells)} cells under {len(names)} names: "
                    f"put quotes round any cell that holds {separator!r}"
                )
            yield line, cells + [""] * (len(names) - len(cells))
    except csv.Error as error:
        raise ValueError(f"line {header + reader.line_num}: check the quotes ({error})") from None


def _name(cell: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()).replace("column", "col")


def _plain(cell: str, decimal: Decimal) -> str:
    """A number as Python spells it, if it is one."""
    cell = cell.replace("\u2212", "-")
    if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != decimal:
        cell = cell.replace(grouped[1], "")
    return cell if decimal == "." else cell.replace(".", "?").replace(",", ".")
