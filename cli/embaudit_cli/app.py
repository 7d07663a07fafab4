"""The `embaudit` command."""

import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from embaudit import __version__
from embaudit_cli.commands.batch import batch
from embaudit_cli.commands.check import check
from embaudit_cli.commands.compare import compare
from embaudit_cli.commands.metrics import metrics
from embaudit_cli.exits import INTERRUPTED, guarded

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (check, compare, batch, metrics):
    app.command()(guarded(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"embaudit {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Audit embeddings against their labels, in the full space.

    Exit codes: 0 pass, 1 a gate failed or was inconclusive, 2 bad input or usage, 3 internal error,
    130 interrupted.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    code = 0
    try:
        app()
    except SystemExit as leaving:
        code = int(leaving.code or 0)
    except KeyboardInterrupt:
        code = INTERRUPTED
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)  # everything is written, and unloading torch takes longer than a small audit
