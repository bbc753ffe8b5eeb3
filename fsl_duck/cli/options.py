"""Options that several commands share, and the wrapper that every command runs in."""

import ast
import functools
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from fsl_duck.cli.output import Format
from fsl_duck.errors import FslDuckError
from fsl_duck.options import DEFAULT_WAREHOUSE
from fsl_duck.text import printable

Function = Callable[..., None]


def option(kind: Any, help: str, *spellings: str, metavar: str | None = None) -> Any:
    return Annotated[kind | None, typer.Option(*spellings, help=help, metavar=metavar)]


def several(help: str, *spellings: str, metavar: str = "COLUMN") -> Any:
    return option(list[str], f"{help} Repeatable.", *spellings, metavar=metavar)


Data = Annotated[
    str, typer.Argument(help="A file, a stored dataset, a bundled set such as wine, or openml:ID.")
]
Dataset = Annotated[list[str] | None, typer.Option(help="Only this dataset. Repeatable.")]
Label = Annotated[list[str] | None, typer.Option(help="Only this model label. Repeatable.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        help="knn, svc, lr, dt, rf, nb, all, cfs, a stored label, or package.module:factory. "
        "Repeatable. Default: knn, nb and dt."
    ),
]
Output = Annotated[Format, typer.Option("--format", help="How to print the table.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only estimate the time and the size.")]

READING = {
    "name": option(str, "Name of the dataset. Default: the file's stem."),
    "target": option(str, "Column to predict. Default: the last.", metavar="COLUMN"),
    "drop": several("Leave this column out."),
    "features": several("Use only this column as a feature."),
    "nominal": several("Read this column as categories."),
    "numeric": several("Read this column as numbers."),
    "groups": option(str, "Keep rows that share this column in one fold.", metavar="COLUMN"),
    "task": option(str, "What the target is.", metavar="classification|regression"),
    "missing": several("Another word for a missing cell.", metavar="WORD"),
    "separator": option(str, "Character between cells, or tab or space."),
    "decimal": option(str, "Decimal mark: . or ,"),
    "encoding": option(str, "Text encoding, such as cp1250."),
    "sheet": option(str, "Sheet of a workbook."),
    "header": option(bool, "Whether the first row names the columns.", "--header/--no-header"),
    "skip_rows": option(int, "Rows to skip at the top."),
    "transpose": option(bool, "The file has a feature in each row.", "--transpose"),
}
FITTING = {
    "params": several("A parameter of the model.", "--param", metavar="NAME=VALUE"),
    "scoring": option(str, "A scikit-learn scorer. Default: accuracy, or r2."),
    "folds": option(int, "Cross-validation folds. Default: 5."),
    "runs": option(int, "Seeded runs to average. Default: 10 for dt and rf, otherwise 1."),
    "scale": option(bool, "Standardize numeric columns in each training fold.", "--scale"),
    "engine": option(str, "Both give the same scores. Default: auto.", metavar="auto|sklearn"),
}
WORKERS = {
    "jobs": option(int, "Worker processes. Default: one a core."),
    "scheduler": option(str, "Run on the Dask scheduler at this address.", metavar="ADDRESS"),
}
LANDSCAPE = {
    **FITTING,
    "seed": option(int, "Shuffle the folds with this seed. Default: no shuffling."),
    "keep": several("A feature that is in every subset."),
    "bundles": several("Columns that are one feature.", "--bundle", metavar="NAME=A,B"),
    "label": option(str, "Label to store the landscape under."),
    "from_selection": option(
        bool, "Use the best features that `select` found.", "--from-selection"
    ),
    "method": option(str, "With --from-selection: whose selection. Default: the latest."),
    "top": option(int, "With --from-selection: how many features. Default: up to 12."),
    **WORKERS,
    **READING,
}
_DB = Annotated[Path, typer.Option("--db", envvar="FSL_DUCK_DB", help="The warehouse file.")]


def takes(*groups: dict[str, Any]) -> Callable[[Function], Function]:
    """Give a command these shared options, which reach it as `**options` if they are used."""

    def mark(function: Function) -> Function:
        vars(function)["shared"] = {name: kind for group in groups for name, kind in group.items()}
        return function

    return mark


def command(function: Function) -> Function:
    """Add --db and the shared options, and print expected failures without a traceback.

    The function's first parameter receives the Warehouse.
    """
    shared = getattr(function, "shared", {})

    @functools.wraps(function)
    def run(db: Path, **given: Any) -> None:
        from fsl_duck.api import Warehouse

        try:
            used = {k: v for k, v in given.items() if k not in shared or v not in (None, [])}
            function(Warehouse(db), **{k: _PARSERS.get(k, lambda v: v)(v) for k, v in used.items()})
            sys.stdout.flush()
        except BrokenPipeError:
            # The reader, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except FslDuckError as error:
            _fail(f"Error: {error}", 1)
        except OSError as error:
            _fail(f"Error: {error}. Check the path, its permissions and the free disk space.", 1)
        except KeyboardInterrupt:
            _fail("Stopped. Finished work is kept, and the same command carries on.", 130)

    _, *own = (
        p for p in inspect.signature(function).parameters.values() if p.kind != p.VAR_KEYWORD
    )
    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    added = [keyword(name, default=None, annotation=kind) for name, kind in shared.items()]
    added.append(keyword("db", default=Path(DEFAULT_WAREHOUSE), annotation=_DB))
    vars(run)["__signature__"] = inspect.Signature([*own, *added])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return run


def _fail(message: str, code: int) -> NoReturn:
    print(printable(message), file=sys.stderr)
    raise typer.Exit(code)


def _pairs(texts: list[str], example: str) -> dict[str, str]:
    for text in texts:
        if "=" not in text:
            raise FslDuckError(f"{text!r} has no '='. Write it as in: {example}")
    return dict(text.split("=", 1) for text in texts)


def _value(text: str) -> Any:
    """Read a number, a list, True, False or None; anything else is a word."""
    try:
        return ast.literal_eval(text.title() if text.lower() in ("true", "false", "none") else text)
    except (ValueError, SyntaxError):
        return text


_PARSERS: dict[str, Callable[[list[str]], Any]] = {
    "params": lambda texts: {k: _value(v) for k, v in _pairs(texts, "--param max_depth=3").items()},
    "bundles": lambda texts: {k: v.split(",") for k, v in _pairs(texts, "--bundle xy=x,y").items()},
}
