"""Options that several commands share, and the wrapper that every command runs in."""

import ast
import functools
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from fsl_duck.cli.output import Format
from fsl_duck.errors import FslDuckError
from fsl_duck.options import DEFAULT_WAREHOUSE
from fsl_duck.text import printable

Function = Callable[..., None]


Data = Annotated[
    str, typer.Argument(help="A file, a stored dataset, a bundled set such as wine, or openml:ID.")
]
Dataset = Annotated[list[str] | None, typer.Option(help="Only this dataset. Repeatable.")]
Label = Annotated[list[str] | None, typer.Option(help="Only this model label. Repeatable.")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        help="knn, svc, lr, dt, rf, nb, all (those six), lda, ridge, gb, cfs, a stored label, or "
        "package.module:factory. Repeatable. Default: knn, nb and dt, and lr and knn scaled."
    ),
]
Output = Annotated[Format, typer.Option("--format", help="How to print the table.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only estimate the time and the size.")]

_DB = Annotated[Path, typer.Option("--db", envvar="FSL_DUCK_DB", help="The warehouse file.")]


def takes(*groups: type, only: Sequence[str] = ()) -> Callable[[Function], Function]:
    """Give a command these groups of options, which reach it as `**options` if they are used."""

    def mark(function: Function) -> Function:
        vars(function)["shared"] = {
            each.name: _annotation(*each.metadata["cli"])
            for group in groups
            for each in fields(group)
            if not only or each.name in only
        }
        return function

    return mark


def _annotation(typed: Any, help: str, spellings: tuple[str, ...], metavar: str | None) -> Any:
    return Annotated[typed | None, typer.Option(*spellings, help=help, metavar=metavar)]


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
        except MemoryError:
            _fail("Error: Out of memory. Use fewer --jobs or features, or a larger machine.", 1)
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
