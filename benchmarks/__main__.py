"""Every speed figure of docs/performance.md, beside its peer and its target, as Markdown tables."""

import argparse
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import agreement, analysis, commands, engines, scores, targets, wide
from benchmarks.common import OTHER_SETS, PAPER_SETS, VARIANTS, Row

PARTS = (
    *("targets", "engines", "scores", "pipelines", "widths"),
    *("analysis", "commands", "compile", "wide", "agreement"),
)


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def show(title: str, rows: Iterable[Row]) -> pd.DataFrame:
    """Print each row as it comes, under a new header whenever it has a new column."""
    print(f"\n## {title}")
    found: list[Row] = []
    columns: list[str] = []
    for row in rows:
        if not set(row) <= set(columns):
            columns = list(row)
            print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
        print(f"| {' | '.join(_cell(row.get(name)) for name in columns)} |", flush=True)
        found.append(row)
    return pd.DataFrame(found)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("shared", type=Path, help="a folder with data/uci, data/files, data/microarray")
    add("--only", nargs="+", choices=PARTS, default=PARTS, help="parts to run")
    add("--sets", nargs="+", choices=PAPER_SETS + OTHER_SETS, help="for engines and agreement")
    add("--models", nargs="+", choices=sorted({*VARIANTS, *engines.TARGETS}))
    add("--work", nargs="+", choices=targets.JOBS, default=targets.JOBS, help="rows of targets")
    add("--sizes", nargs="+", choices=targets.SIZES, default=targets.SIZES, help="their tables")
    add("--through", nargs="+", choices=targets.DOORS, default=targets.DOORS, help="their callers")
    add("--jobs", type=int, default=os.cpu_count(), help="their workers")
    add(
        "--seconds",
        type=float,
        default=30,
        help="the least time of a row of targets or agreement; CPU times take a twentieth of it",
    )
    return parser.parse_args()


def main() -> None:
    given = _arguments()
    shared, brief = given.shared, given.seconds / 20
    models = [model for model in given.models or VARIANTS if model in VARIANTS]

    def measure_engines() -> Iterable[Row]:
        names = given.sets or PAPER_SETS + OTHER_SETS
        variants = [each for each in given.models or engines.TARGETS if each in engines.TARGETS]
        return engines.against_targets(show("Sets", engines.rows(shared, names, variants, brief)))

    parts: dict[str, Callable[[], Iterable[Row]]] = {
        "targets": lambda: targets.rows(
            given.work, given.sizes, given.through, given.seconds, given.jobs
        ),
        "engines": measure_engines,
        "scores": lambda: scores.rows(models, brief),
        "pipelines": lambda: scores.pipeline_rows(models, brief),
        "widths": lambda: scores.width_rows(models, brief),
        "analysis": analysis.rows,
        "commands": lambda: commands.rows(shared),
        "compile": commands.compile_rows,
        "wide": lambda: wide.rows(shared),
        "agreement": lambda: agreement.rows(
            shared, given.sets or PAPER_SETS, models, given.seconds
        ),
    }
    with threadpool_limits(1):
        for part in given.only:
            show(part.capitalize(), parts[part]())


if __name__ == "__main__":
    main()
