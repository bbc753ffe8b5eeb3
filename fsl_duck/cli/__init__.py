"""The `fsl-duck` command. Each subcommand parses, calls the API and prints."""

import io
import signal
import sys
from typing import Annotated

import typer

from fsl_duck.cli import advising, building, reading, sharing, studying, wide
from fsl_duck.cli.options import command
from fsl_duck.process import collect_less

app = typer.Typer(
    help="Score every feature subset of a dataset, and see what the landscape looks like.\n\n"
    "Start with: fsl-duck run wine",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        typer.echo(f"fsl-duck {metadata.version('fsl-duck')}")
        raise typer.Exit


@app.callback()
def _before_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Declare the options that come before a command."""


for module in (building, advising, wide, reading, studying, sharing):
    for name, function in module.COMMANDS.items():
        app.command(name)(command(function))


def main() -> None:
    # A cluster's queue ends a job this way, and finished work should be stored as on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    collect_less()
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    app(prog_name="fsl-duck")
