"""Orange's .tab files, whose header is three rows: names, types and roles."""

import re

import numpy as np

from fsl_duck.data.layout import check_widths
from fsl_duck.data.raw import Column, Declared, Grid, RawTable

TYPES = {
    **dict.fromkeys(("c", "continuous"), Declared.NUMERIC),
    **dict.fromkeys(("d", "discrete"), Declared.NOMINAL),
    **dict.fromkeys(("s", "string", "text"), Declared.STRINGS),
    **dict.fromkeys(("t", "time"), Declared.DATES),
    "": Declared.NOTHING,
}
TARGET_ROLES = {"c", "class"}
OTHER_ROLES = {"m", "meta", "i", "ignore", "w", "weight"}


def has_orange_header(grid: Grid) -> bool:
    if len(grid.cells) < 4:
        return False
    types, roles = grid.cells[1:3].tolist()
    flags = {flag for role in roles for flag in _flags(role)}
    # A type with spaces in it lists the levels of a nominal column.
    known = all(kind in TYPES or " " in kind for kind in types)
    return known and any(types) and flags <= TARGET_ROLES | OTHER_ROLES


def lay_out_orange(grid: Grid) -> RawTable:
    names, types, roles = grid.cells[:3].tolist()
    body = grid.take(np.flatnonzero((grid.cells[3:] != "").any(axis=1)) + 3)
    check_widths(body, len(names))
    columns = [
        Column(name, cells, TYPES.get(kind, Declared.NOMINAL))
        for name, cells, kind in zip(names, body.cells.T, types, strict=True)
    ]
    raw = RawTable(columns, body.numbers, likely_decimal=".")
    flags = {column.name: _flags(role) for column, role in zip(raw.columns, roles, strict=True)}
    targets = [name for name in flags if flags[name] & TARGET_ROLES]
    raw.target = targets[0] if targets else None
    raw.set_aside = (*targets[1:], *(name for name in flags if flags[name] & OTHER_ROLES))
    raw.notes.append("The header is in Orange's format: names, types and roles.")
    return raw


def _flags(role: str) -> set[str]:
    """Return the words of a role cell, without its key=value annotations."""
    return {word for word in re.split(r"(?<!\\) ", role) if word and "=" not in word}
