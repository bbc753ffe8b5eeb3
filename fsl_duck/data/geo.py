"""GEO's series matrix: samples in columns, under lines that describe them."""

import csv
from collections import defaultdict
from itertools import takewhile

import numpy as np

from fsl_duck.data.layout import check_widths
from fsl_duck.data.options import ReadOptions
from fsl_duck.data.raw import TEXT, Column, RawTable, gather, listed, split_lines
from fsl_duck.errors import FslDuckError

BEGIN, END = "!series_matrix_table_begin", "!series_matrix_table_end"
CHARACTERISTICS = "!Sample_characteristics_ch1"


def read_series_matrix(text: str, options: ReadOptions) -> RawTable:
    """Take the probes as features. The samples' characteristics are set aside, but the target."""
    lines = split_lines(text)
    described = [
        line.rstrip("\n")
        for line in takewhile(lambda line: not line.startswith(BEGIN), lines)
        if line.startswith(CHARACTERISTICS)
    ]
    table = filter(str.strip, takewhile(lambda line: not line.startswith(END), lines))
    grid = gather(csv.reader(table, delimiter="\t"))
    if len(grid.cells) < 2:
        raise FslDuckError(
            "This series matrix holds no measurements. GEO keeps those of a sequencing study "
            "in the series' supplementary files; load one of them with --transpose."
        )
    if END not in text:
        raise FslDuckError(f"The series matrix is cut short: it lacks {END}. Download it again.")
    check_widths(grid, grid.widths[0])

    samples = Column("geo_accession", grid.cells[0, 1:])
    probes = [Column(row[0], row[1:]) for row in grid.cells[1:]]
    traits = _characteristics(described, samples.cells.size)
    varying = [trait.name for trait in traits if len(set(trait.cells.tolist()) - {""}) > 1]
    if len(varying) != 1 and options.target is None and options.labelled:
        found = (
            f"differ in {listed(varying, 30)}" if varying else f"do not differ in {CHARACTERISTICS}"
        )
        raise FslDuckError(f"The samples {found}. Name what to predict with --target.")
    numbers = np.arange(1, samples.cells.size + 1)
    raw = RawTable([samples, *traits, *probes], numbers, "sample", decimal=".")
    raw.target = varying[0] if varying else None
    raw.set_aside = tuple(column.name for column in raw.columns[: 1 + len(traits)])
    return raw


def _characteristics(lines: list[str], n_samples: int) -> list[Column]:
    """Collect `name: value` cells by name, since one line may hold different names."""
    found: dict[str, list[str]] = defaultdict(lambda: [""] * n_samples)
    for number, row in enumerate(csv.reader(lines, delimiter="\t"), start=1):
        for sample, cell in enumerate(row[1 : n_samples + 1]):
            name, value = cell.split(":", 1) if ":" in cell else (f"characteristic_{number}", cell)
            if cell:
                found[name.strip()][sample] = value.strip()
    return [Column(name, np.array(cells, dtype=TEXT)) for name, cells in found.items()]
