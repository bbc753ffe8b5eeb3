"""Weka's ARFF files, dense and sparse.

No library reads them all: SciPy lacks strings and sparse rows, and liac-arff lacks dates.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fsl_duck.data.limits import check_size
from fsl_duck.data.raw import Column, Declared, RawTable, gather, quoted, split_lines
from fsl_duck.errors import FslDuckError

QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)", re.IGNORECASE)
# Each matches one cell and the comma after it; a sparse cell starts with its column's number.
DENSE = re.compile(rf"\s*({QUOTED}|[^,]*)\s*,")
SPARSE = re.compile(rf"\s*(?:(\d+)\s+)?({QUOTED}|[^,]*)\s*,")
ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
TYPES = {
    **dict.fromkeys(("numeric", "real", "integer"), Declared.NUMERIC),
    "string": Declared.STRINGS,
    "date": Declared.DATES,
}


class Attribute(NamedTuple):
    """`labels` are in the declared order, and empty unless the attribute is nominal."""

    name: str
    declared: Declared
    labels: list[str]


def read_arff(text: str) -> RawTable:
    numbered = enumerate(map(str.strip, split_lines(text)), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("%"))
    attributes = _attributes(lines)
    check_size(0, len(attributes))
    grid = gather(_rows(lines, attributes))
    # With no rows the grid has no columns either, and `assemble` says so.
    columns = [
        Column(attribute.name, cells, attribute.declared)
        for attribute, cells in zip(attributes, grid.cells.T, strict=False)
    ]
    return RawTable(columns, grid.numbers, "data row", decimal=".")


def _attributes(lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    attributes: list[Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data"):
            return attributes
        if not line.lower().startswith("@attribute"):
            continue
        if not (match := ATTRIBUTE.match(line)):
            raise _fault(number, line, "lacks a name or a type")
        name, kind = _unquoted(match[1]), match[2]
        if kind.startswith("{"):
            attributes.append(Attribute(name, Declared.LABELS, _cells(kind[1:-1])))
        elif kind.lower() in TYPES:
            attributes.append(Attribute(name, TYPES[kind.lower()], []))
        else:
            raise FslDuckError(
                f"Line {number} declares the type {kind!r}. Only numeric, nominal, string "
                "and date attributes can be read; convert or remove that one."
            )
    raise FslDuckError("The file has no @data line, so it is not ARFF. Check its extension.")


def _rows(lines: Iterator[tuple[int, str]], attributes: list[Attribute]) -> Iterator[list[str]]:
    omitted = [(*attribute.labels, "0")[0] for attribute in attributes]
    allowed = {at: {"", *each.labels} for at, each in enumerate(attributes) if each.labels}
    for number, line in lines:
        if line.startswith("{") and line.endswith("}"):
            row = omitted.copy()
            for at, cell in SPARSE.findall(line[1:-1] + ",") if line[1:-1].strip() else ():
                if not at or int(at) >= len(row):
                    raise _fault(number, line, "has a cell without the number of an attribute")
                row[int(at)] = _unquoted(cell)
        else:
            row = _cells(line)
        if len(row) != len(attributes):
            raise _fault(number, line, "does not have one cell for each attribute")
        if any(row[at] not in labels for at, labels in allowed.items()):
            raise _fault(number, line, "has a value that its attribute does not declare")
        yield row


def _cells(line: str) -> list[str]:
    return list(map(_unquoted, DENSE.findall(line + ",")))


def _unquoted(cell: str) -> str:
    """Return a cell's text, which is empty for the bare question mark of a missing one."""
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: ESCAPES.get(match[1], match[1]), cell[1:-1]).strip()
    return "" if cell == "?" else cell


def _fault(number: int, line: str, problem: str) -> FslDuckError:
    return FslDuckError(f"Line {number} {problem}: {quoted(line)}. Mend that line.")
