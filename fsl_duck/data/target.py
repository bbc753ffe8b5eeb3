"""Reading the target column, and checking that it suits the task."""

import numpy as np

from fsl_duck.data.identifiers import ID_NAME, counts_rows, mostly_distinct
from fsl_duck.data.kinds import CellReader, Coded, as_levels, has_fractions
from fsl_duck.data.limits import MAX_LEVELS
from fsl_duck.data.missing import ALWAYS_MISSING, USUALLY_MISSING
from fsl_duck.data.options import spelled
from fsl_duck.data.raw import Column, Declared, listed, quoted
from fsl_duck.data.spellings import check_spellings
from fsl_duck.data.times import holds_dates
from fsl_duck.errors import FslDuckError

# Integers are taken for a count, not for classes, past the first of these numbers of values,
# or past the second if the values have few rows each.
MAX_INTEGER_CLASSES = 100
MAX_THIN_CLASSES = 20
THIN_CLASS_ROWS = 10


def read_target(reader: CellReader, column: Column, task: str | None, is_nominal: bool) -> Coded:
    """Return classes, or numbers for regression, with NaN where a row has no label."""
    name = quoted(column.name)
    if task == "regression":
        if is_nominal:
            raise FslDuckError(f"The target {name} cannot be --nominal with --task regression.")
        coded = _read_quantity(reader, column)
    elif is_nominal or column.declared is Declared.STRINGS:
        coded = reader.nominal(column)
    else:
        coded = reader.infer(column, ALWAYS_MISSING)

    distinct = np.unique(coded.values[~np.isnan(coded.values)])
    if distinct.size == 0:
        raise FslDuckError(f"The target {name} is empty. Choose another with --target.")
    if distinct.size == 1:
        only = "value" if task == "regression" else "class"
        raise FslDuckError(
            f"The target {name} has only one {only}, {listed(as_levels(coded).levels or ())}, so "
            "there is nothing to predict. Choose another with --target."
        )
    if task == "regression":
        return coded

    if task is None and not is_nominal:
        _check_holds_classes(coded, distinct, column, _transpose_hint(reader, column))
    if distinct.size > MAX_LEVELS:
        raise FslDuckError(
            f"The target {name} has {distinct.size:,} classes; the limit is {MAX_LEVELS:,}. "
            "Choose another with --target, or use --task regression for a quantity."
        )
    return as_levels(coded)


def check_doubtful_classes(reader: CellReader, target: Coded) -> None:
    """Note labels that may not mean what they say, and refuse those that likely do not."""
    check_spellings(reader.raw, target)
    doubtful = sorted(USUALLY_MISSING.intersection(target.levels or ()))
    if not doubtful:
        return
    as_missing = spelled("--missing", doubtful)
    if reader.missing_among_numbers.intersection(doubtful):
        raise FslDuckError(
            f"{listed(doubtful)} marks missing numbers in this table and is also a label in "
            f"{quoted(target.name)}. Use {as_missing} to leave those rows out, or "
            f"{spelled('--nominal', [target.name])} to keep it as a class."
        )
    reader.raw.notes.append(
        f"{listed(doubtful)} is read as a class; {as_missing} leaves its rows out."
    )


def _read_quantity(reader: CellReader, column: Column) -> Coded:
    try:
        coded = reader.numeric(column)
    except FslDuckError as error:
        raise FslDuckError(f"--task regression needs a target of numbers. {error}") from error
    if counts_rows(coded.values) and ID_NAME.fullmatch(column.name):
        raise FslDuckError(
            f"The target {quoted(column.name)} is an identifier. Choose another with --target."
        )
    return coded


def _check_holds_classes(coded: Coded, distinct: np.ndarray, column: Column, hint: str) -> None:
    name = quoted(coded.name)
    remedy = f"Choose another with --target, or insist with --task classification.{hint}"
    if coded.levels is not None:
        if column.declared is Declared.DATES or holds_dates(coded.levels):
            raise FslDuckError(f"The target {name} holds dates or times. {remedy}")
        if mostly_distinct(coded):
            raise FslDuckError(
                f"The target {name} looks like an identifier: it has {distinct.size:,} different "
                f"values in {coded.values.size:,} rows. {remedy}"
            )
        return

    thin = distinct.size > max(MAX_THIN_CLASSES, coded.values.size / THIN_CLASS_ROWS)
    if has_fractions(distinct):
        seems = "is continuous"
    elif thin or distinct.size > MAX_INTEGER_CLASSES or mostly_distinct(coded):
        seems = "looks like a continuous quantity or an identifier"
    else:
        return
    raise FslDuckError(
        f"The target {name} {seems}: it has {distinct.size:,} different numbers from "
        f"{distinct[0]:g} to {distinct[-1]:g}. To predict it, use --task regression. {remedy}"
    )


def _transpose_hint(reader: CellReader, target: Column) -> str:
    """Suggest --transpose where the first column could be the names of features."""
    first = reader.raw.columns[0]
    if first.name == target.name or not first.is_text or reader.raw.row_word != "row":
        return ""
    names = first.cells[:100].tolist()
    could_be_names = len(set(names)) == len(names) and any(map(str.isalpha, "".join(names)))
    return " If each row is a feature, use --transpose." if could_be_names else ""
