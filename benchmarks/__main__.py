"""Every speed figure of docs/performance.md, beside its peer and its target."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from benchmarks import agreement, analysis, commands, engines, wide
from benchmarks.common import OTHER_SETS, PAPER_SETS, VARIANTS, Row

PARTS = ("engines", "analysis", "commands", "compile", "wide", "agreement")


def show(title: str, rows: Iterable[Row]) -> pd.DataFrame:
    found = []
    for row in rows:
        print(f"{title}: {row}", file=sys.stderr, flush=True)
        found.append(row)
    table = pd.DataFrame(found)
    print(
        f"\n{title}\n{table.to_string(index=False, na_rep='', float_format='{:.4g}'.format)}",
        flush=True,
    )
    return table


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "shared", type=Path, help="a folder with data/uci, data/files, data/microarray"
    )
    parser.add_argument(
        "--only", nargs="+", choices=PARTS, default=PARTS[:-1], help="default: all but agreement"
    )
    parser.add_argument("--sets", nargs="+", choices=PAPER_SETS + OTHER_SETS)
    parser.add_argument("--models", nargs="+", choices=list(engines.TARGETS))
    given = parser.parse_args()
    if "engines" in given.only:
        names, variants = (
            given.sets or PAPER_SETS + OTHER_SETS,
            given.models or list(engines.TARGETS),
        )
        show(
            "Targets",
            engines.against_targets(show("Engines", engines.rows(given.shared, names, variants))),
        )
    others = {
        "analysis": analysis.rows,
        "commands": lambda: commands.rows(given.shared),
        "compile": commands.compile_rows,
        "wide": lambda: wide.rows(given.shared),
        "agreement": lambda: agreement.rows(
            given.shared, given.sets or PAPER_SETS, given.models or list(VARIANTS)
        ),
    }
    for part, rows in others.items():
        if part in given.only:
            show(part.capitalize(), rows())


if __name__ == "__main__":
    main()
