"""Which columns are the target, the features, and the groups, times and weights."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import RawTable, listed, quoted
from fsl_duck.errors import FslDuckError, unknown


class Roles(NamedTuple):
    """Positions of columns. `insisted` are features by the user's word; `left_out` have no role."""

    target: int
    groups: int | None
    time: int | None
    weights: int | None
    features: list[int]
    left_out: list[int]
    nominal: set[int]
    numeric: set[int]
    insisted: set[int]


class ColumnFinder:
    """Turns what a user typed into positions."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.positions = {name: position for position, name in enumerate(names)}

    def one(self, given: str) -> int:
        for spelling in (given, *(unicodedata.normalize(form, given) for form in ("NFC", "NFD"))):
            if spelling in self.positions:
                return self.positions[spelling]
        alike = [name for name in self.names if name.casefold() == given.casefold()]
        if len(alike) == 1:
            return self.positions[alike[0]]
        if not re.fullmatch(r"#\d+", given):
            raise unknown("column", given, self.names)
        if not 1 <= int(given[1:]) <= len(self.names):
            raise FslDuckError(f"There is no column {given}. Choose #1 to #{len(self.names)}.")
        return int(given[1:]) - 1

    def several(self, given: Iterable[str]) -> set[int]:
        found = set()
        for entry in given:
            parts = [entry] if entry in self.positions else map(str.strip, entry.split(","))
            found |= {self.one(part) for part in parts if part}
        return found


def assign_roles(raw: RawTable, options: ReadOptions) -> Roles:
    """Apply the column options, adding a note for each choice that they leave open."""
    names = [column.name for column in raw.columns]
    find = ColumnFinder(names)
    dropped, chosen = find.several(options.drop), find.several(options.features)
    nominal, numeric = find.several(options.nominal), find.several(options.numeric)
    given = {"--groups": options.groups, "--time": options.time, "--weights": options.weights}
    special = {option: find.one(str(name)) for option, name in given.items() if name is not None}
    reserved = set(special.values())
    insisted = chosen | nominal | numeric
    set_aside = find.several(raw.set_aside) - insisted - reserved
    no_target = {at for at in set_aside if names[at] != raw.target}
    target = _target(raw, options, find, dropped | reserved | no_target)

    as_target = "the target (choose another with --target)"
    for first, second, both in (
        (nominal, numeric, "--nominal and --numeric"),
        (dropped, chosen, "in --drop and in --features"),
        ({target}, dropped, f"in --drop and {as_target}"),
        ({target}, chosen, f"in --features and {as_target}"),
        *(({at}, {target}, f"{option} and {as_target}") for option, at in special.items()),
        *(({at}, chosen, f"{option} and in --features") for option, at in special.items()),
        *(({special[a]}, {special[b]}, f"{a} and {b}") for a, b in combinations(special, 2)),
    ):
        if clash := first & second:
            raise FslDuckError(f"{quoted(names[min(clash)])} cannot be both {both}.")

    unused = [names[position] for position in sorted(set_aside - dropped - {target})]
    if unused and not chosen:
        raw.notes.append(f"Left out {listed(unused)}, which the source marks as no feature.")
    free = set(range(len(names))) - reserved - {target}
    features = (chosen or free) - dropped - set_aside
    groups, time, weights = map(special.get, given)
    left_out = sorted(free - features)
    return Roles(
        target, groups, time, weights, sorted(features), left_out, nominal, numeric, insisted
    )


def _target(raw: RawTable, options: ReadOptions, find: ColumnFinder, taken: set[int]) -> int:
    if options.target is not None:
        return find.one(str(options.target))
    if raw.target is not None and find.one(raw.target) not in taken:
        target, reason = find.one(raw.target), "as the source declares"
    else:
        target = max(set(range(len(raw.columns))) - taken, default=-1)
        reason = "the last column" + ("" if target == len(raw.columns) - 1 else " left")
    if target < 0:
        raise FslDuckError("No column is left to be the target. Name fewer in --drop.")
    name = quoted(raw.columns[target].name)
    raw.notes.append(f"The target is {name}, {reason}; --target chooses another.")
    return target
