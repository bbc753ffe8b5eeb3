"""From raw columns to a checked Table."""

from collections.abc import Sequence

import numpy as np

from fsl_duck.data.dependence import check_left_out
from fsl_duck.data.identifiers import Suspect, may_number_rows, names_subjects, repeats, suspicion
from fsl_duck.data.kinds import CellReader, Coded
from fsl_duck.data.limits import MAX_LEVELS, check_encoded
from fsl_duck.data.missing import USUALLY_MISSING
from fsl_duck.data.numerals import decimal_mark
from fsl_duck.data.options import ReadOptions, spelled
from fsl_duck.data.raw import Column, Declared, RawTable, listed, quoted
from fsl_duck.data.roles import Roles, assign_roles
from fsl_duck.data.spellings import check_spellings
from fsl_duck.data.table import Table
from fsl_duck.data.target import check_doubtful_classes, read_target
from fsl_duck.data.times import time_ranks
from fsl_duck.errors import FslDuckError
from fsl_duck.text import plural

MAX_FAULTS_SHOWN = 10
# A text column with more levels than this is as likely names or addresses as categories.
MANY_LEVELS = 50


def assemble(raw: RawTable, options: ReadOptions, order_settled: bool = False) -> Table:
    """Interpret the cells, adding to `raw.notes` whatever was decided on the way."""
    if raw.row_numbers.size == 0:
        raise FslDuckError("The table has no data rows. Check that it was saved whole.")
    roles = assign_roles(raw, options)
    if not roles.features:
        raise FslDuckError(
            "The table has no feature beside its target. Check --separator and --drop."
        )
    reader = CellReader(raw, _decimal(raw, roles, options), frozenset(options.missing))

    column = raw.columns[roles.target]
    target = read_target(reader, column, options.task, roles.target in roles.nominal)
    target = _without_unlabelled(raw, target)
    features = _read_features(reader, roles)
    groups = None if roles.groups is None else _read_groups(reader, raw.columns[roles.groups])
    time = None if roles.time is None else _read_time(reader, raw.columns[roles.time])
    weights = None if roles.weights is None else _read_weights(reader, raw.columns[roles.weights])
    if groups is None and time is None and not options.no_groups:
        check_left_out(reader, roles.left_out, target, order_settled)
    if roles.target not in roles.nominal and column.declared is Declared.NOTHING:
        check_doubtful_classes(reader, target)
    raw.notes += _missing_notes(reader)

    return Table(
        names=tuple(feature.name for feature in features),
        values=np.ascontiguousarray(np.array([feature.values for feature in features]).T),
        levels=tuple(feature.levels for feature in features),
        target=target.name,
        y=target.values if target.levels is None else target.values.astype(np.int64),
        classes=target.levels,
        group_name=None if groups is None else groups.name,
        groups=None if groups is None else groups.values.astype(np.int64),
        time_name=None if time is None else time.name,
        time=None if time is None else time.values,
        weight_name=None if weights is None else weights.name,
        weights=None if weights is None else weights.values,
    )


def _decimal(raw: RawTable, roles: Roles, options: ReadOptions) -> str:
    if given := options.decimal or raw.decimal:
        return given
    read = (*roles.features, roles.target, roles.weights)
    positions = [at for at in read if at is not None and at not in roles.nominal]
    mark = decimal_mark(raw, [raw.columns[position] for position in positions])
    if mark == ",":
        raw.notes.append("Numbers have decimal commas.")
    return mark


def _without_unlabelled(raw: RawTable, target: Coded) -> Coded:
    unlabelled = np.isnan(target.values)
    if unlabelled.any():
        raw.notes.append(
            f"Left out {plural(unlabelled.sum(), 'row')} without a label, "
            f"starting at {raw.place(int(unlabelled.argmax()))}."
        )
        raw.keep_rows(~unlabelled)
    return target._replace(values=target.values[~unlabelled])


def _read_features(reader: CellReader, roles: Roles) -> list[Coded]:
    """Return the feature columns, or raise one error that covers every faulty one."""
    raw = reader.raw
    features, empty, faults, suspects, serial, crowded = [], [], [], [], [], []
    for position in roles.features:
        try:
            coded = _read_feature(reader, roles, position)
            if np.isnan(coded.values).all():
                empty.append(coded.name)
            elif position not in roles.insisted and (seems := suspicion(raw, position, coded)):
                suspects.append((seems, coded))
            else:
                _check_feature(raw, roles, position, coded)
                features.append(coded)
                if position not in roles.insisted and may_number_rows(coded):
                    serial.append(coded.name)
                if position not in roles.insisted and len(coded.levels or ()) > MANY_LEVELS:
                    crowded.append(coded.name)
        except FslDuckError as error:
            faults.append(str(error))

    if len(faults) > MAX_FAULTS_SHOWN:
        faults[MAX_FAULTS_SHOWN:] = [f"{len(faults):,} columns have faults in all."]
    if suspects:
        faults.insert(0, _suspects_message(suspects, roles))
    if faults:
        raise FslDuckError("\n".join(faults))
    if not features:
        raise FslDuckError(
            f"Every feature is empty: {listed(empty)}. Check the file and --missing."
        )
    if empty:
        raw.notes.append(f"Left out {plural(len(empty), 'empty column')}: {listed(empty)}.")
    if serial:
        raw.notes.append(
            f"Whole numbers that seldom repeat are taken as measurements in {listed(serial)}. "
            "Leave an identifier out with --drop."
        )
    if crowded:
        raw.notes.append(
            f"Doubtful as features, with over {MANY_LEVELS} levels: {listed(crowded)}. Use "
            "--groups for a column of subjects, --drop for names or addresses, or --nominal if "
            "these are categories."
        )
    widths = [1 if feature.levels is None else len(feature.levels) for feature in features]
    check_encoded(raw.row_numbers.size, sum(widths), features[int(np.argmax(widths))].name)
    return features


def _read_feature(reader: CellReader, roles: Roles, position: int) -> Coded:
    column = reader.raw.columns[position]
    if position in roles.nominal:
        return reader.nominal(column)
    return reader.numeric(column) if position in roles.numeric else reader.infer(column)


def _check_feature(raw: RawTable, roles: Roles, position: int, coded: Coded) -> None:
    if coded.levels is None:
        if position not in roles.insisted and names_subjects(coded):
            raw.notes.append(
                f"{quoted(coded.name)} is a feature, as the source declares. If it identifies "
                f"subjects, use {spelled('--groups', [coded.name])}."
            )
    elif len(coded.levels) > MAX_LEVELS:
        raise FslDuckError(
            f"{quoted(coded.name)} has {len(coded.levels):,} levels; the limit is "
            f"{MAX_LEVELS:,}. Use {spelled('--drop', [coded.name])}, or merge rare levels."
        )
    elif position not in roles.nominal and raw.columns[position].declared is Declared.NOTHING:
        check_spellings(raw, coded)


def _suspects_message(suspects: Sequence[tuple[Suspect, Coded]], roles: Roles) -> str:
    """Name the columns, and first the option that makes the folds respect them."""
    found = "; ".join(f"{quoted(coded.name)} looks like {seems}" for seems, coded in suspects)
    names = [coded.name for _, coded in suspects]
    keep = " ".join(
        spelled("--numeric" if coded.levels is None else "--nominal", [coded.name])
        for _, coded in suspects
    )
    subjects = [c.name for seems, c in suspects if seems is Suspect.IDENTIFIER and repeats(c)]
    dates = [coded.name for seems, coded in suspects if seems is Suspect.DATES]
    uses = []
    if subjects and roles.groups is None:
        uses.append(f"{spelled('--groups', subjects[:1])} to keep each subject's rows in one fold")
    if dates and roles.time is None:
        uses.append(f"{spelled('--time', dates[:1])} to test on later rows")
    advice = f"Use {', or '.join(uses)}. Otherwise leave" if uses else "Leave"
    return (
        f"{found}. Such a column lets a model memorize rows. {advice} "
        f"{'it' if len(names) == 1 else 'them'} out with {spelled('--drop', names)}, "
        f"or insist with {keep}."
    )


def _read_groups(reader: CellReader, column: Column) -> Coded:
    groups = reader.nominal(column)
    _check_whole(reader.raw, groups, "--groups needs a group")
    if len(groups.levels or ()) < 2:
        raise FslDuckError(
            f"{quoted(column.name)} has only one group, so no fold can hold one out. "
            "Choose another column for --groups."
        )
    return groups


def _read_time(reader: CellReader, column: Column) -> Coded:
    time = Coded(column.name, time_ranks(reader, column))
    _check_whole(reader.raw, time, "--time needs a time")
    if not time.values.any():
        raise FslDuckError(
            f"{quoted(column.name)} has only one time, so no row is later than another. "
            "Choose another column for --time."
        )
    return time


def _read_weights(reader: CellReader, column: Column) -> Coded:
    try:
        weights = reader.numeric(column)
    except FslDuckError as error:
        raise FslDuckError(f"--weights needs a column of numbers. {error}") from error
    _check_whole(reader.raw, weights, "--weights needs a weight")
    if weights.values.min() < 0:
        place = reader.raw.place(int((weights.values < 0).argmax()))
        raise FslDuckError(
            f"{quoted(column.name)} is negative in {place}, and --weights takes 0 or more. "
            "Mend the cell or remove the row."
        )
    if not weights.values.any():
        raise FslDuckError(
            f"{quoted(column.name)} is 0 in every row. Choose another column for --weights."
        )
    return weights


def _check_whole(raw: RawTable, coded: Coded, need: str) -> None:
    absent = np.isnan(coded.values)
    if absent.any():
        raise FslDuckError(
            f"{quoted(coded.name)} is missing in {raw.place(int(absent.argmax()))}, and "
            f"{need} for every row. Fill the cell or remove the row."
        )


def _missing_notes(reader: CellReader) -> list[str]:
    words = sorted((reader.missing_among_numbers | reader.missing_among_words) - {""})
    notes = [f"Read as missing cells: {listed(words)}."] if words else []
    if doubtful := sorted(reader.missing_among_words & USUALLY_MISSING):
        notes.append(f"A text column named in --nominal keeps {listed(doubtful)} as a level.")
    return notes
