"""Weka's ARFF files, dense and sparse."""

import re
from collections.abc import Iterator

import arff

from fsl_duck.data.limits import check_size
from fsl_duck.data.raw import Column, Declared, RawTable, gather, quoted
from fsl_duck.errors import FslDuckError

ATTRIBUTE = re.compile(
    r"""@attribute\s+('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\s{]+)\s*(\{.*\}|\w+)""", re.IGNORECASE
)
TYPES = {
    **dict.fromkeys(("numeric", "real", "integer"), Declared.NUMERIC),
    "string": Declared.STRINGS,
    "date": Declared.DATES,
}
FAULTS = {
    arff.BadDataFormat: "does not have one cell for each attribute",
    arff.BadNominalValue: "has a value that its attribute does not declare",
}


def read_arff(text: str) -> RawTable:
    lines = re.split(r"\r\n?|\n", text)
    attributes = _take_attributes(lines)
    check_size(0, len(attributes))
    grid = gather(_rows(lines))
    # With no rows the grid has no columns either, and `assemble` says so.
    columns = [
        Column(name, cells, declared)
        for (name, declared), cells in zip(attributes, grid.cells.T, strict=False)
    ]
    return RawTable(columns, grid.numbers, "data row", decimal=".")


def _take_attributes(lines: list[str]) -> list[tuple[str, Declared]]:
    """Return the declarations, rewriting their lines so that liac-arff hands over bare text.

    Left alone, it would refuse dates and repeated names, and cut 2.5 to 2 in an integer column.
    """
    attributes: list[tuple[str, Declared]] = []
    for number, line in enumerate(map(str.strip, lines)):
        lines[number] = line
        if line.lower().startswith("@data"):
            return attributes
        if line.lower().startswith("@relation"):
            lines[number] = "@relation table"
        elif match := ATTRIBUTE.match(line):
            name, kind = match.groups()
            is_nominal = kind.startswith("{")
            if not is_nominal and kind.lower() not in TYPES:
                raise FslDuckError(
                    f"Line {number + 1} declares the type {kind!r}. Only numeric, nominal, string "
                    "and date attributes can be read; convert or remove that one."
                )
            name = re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name
            attributes.append((name, Declared.LABELS if is_nominal else TYPES[kind.lower()]))
            lines[number] = f"@attribute a{number} {kind if is_nominal else 'string'}"
    raise FslDuckError("The file has no @data line, so it is not ARFF. Check its extension.")


def _rows(lines: list[str]) -> Iterator[list[str]]:
    # The library numbers only the errors of the header, so count the lines as it takes them.
    taken = 0

    def feed() -> Iterator[str]:
        nonlocal taken
        for line in lines:
            taken += 1
            yield line

    try:
        for row in arff.load(feed(), return_type=arff.DENSE_GEN)["data"]:
            yield [cell or "" for cell in row]
    except (arff.ArffException, ValueError) as error:
        # The library's own message cannot be printed if the line holds a percent sign.
        fault = FAULTS.get(type(error), "is not valid ARFF")
        raise FslDuckError(
            f"Line {taken} {fault}: {quoted(lines[taken - 1])}. Mend that line."
        ) from error
