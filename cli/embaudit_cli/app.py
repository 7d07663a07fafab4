"""The `embaudit` command."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from embaudit import __version__
from embaudit.errors import InputError
from embaudit.report.stale import set_aside_named
from embaudit_cli.exits import BAD_INPUT, INTERRUPTED, guarded, printing, say
from embaudit_cli.help import EXAMPLES, GroupedCommand
from embaudit_cli.options import leave_out_untyped

_COMMANDS = "check", "compare", "batch", "metrics"  # each is a module of `commands`, and a function in it
_HELP = ["-h", "--help"]


class _Commands(TyperGroup):
    """A usage error stops a run before its command starts, and must not leave a report looking current either."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._arguments = list(args)
        is_named = bool(args) and args[0] in _COMMANDS
        for name in args[:1] if is_named else _COMMANDS:  # building each takes a while
            self.commands[name] = _command(name, args if is_named and not ctx.resilient_parsing else None)
        with self._minding_reports():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with self._minding_reports():
            return super().invoke(ctx)

    @contextmanager
    def _minding_reports(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:  # the reader of the help has seen enough; Typer would exit 1, as a failed gate does
            raise typer.Exit from None
        except Exception as error:  # a command that started always ends in `Exit`
            if not isinstance(error, typer.Exit) and set(_HELP).isdisjoint(self._arguments):
                set_aside_named(self._arguments)
            raise


app = typer.Typer(
    cls=_Commands,
    epilog=EXAMPLES["embaudit"],
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": _HELP},
)


def _command(name: str, words: list[str] | None) -> Any:
    """With the `words` of a command line, it need understand only those."""
    function = guarded(getattr(import_module(f"embaudit_cli.commands.{name}"), name))
    alone = typer.Typer(add_completion=False, rich_markup_mode=None)
    alone.command(cls=GroupedCommand, epilog=EXAMPLES[name])(
        function if words is None else leave_out_untyped(function, words)
    )
    return typer.main.get_command(alone)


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
    _prepare_streams()
    code = BAD_INPUT  # it stays if a usage error cannot be shown
    try:
        with printing():
            try:
                app(windows_expand_args=False)  # a glob may stand for one dump's shards, and must arrive whole
            except SystemExit as leaving:
                code = int(leaving.code or 0)
            if code == 0:  # help and completion scripts; a command has flushed its own text
                sys.stdout.flush()
    except InputError as error:
        code = say(f"error: {error}", BAD_INPUT)
    except KeyboardInterrupt:
        code = INTERRUPTED
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(code)  # everything is written, and unloading torch takes longer than a small audit


def _prepare_streams() -> None:
    """Writing to a closed standard output fails as it does on a full one. A closed standard error is silent."""
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
