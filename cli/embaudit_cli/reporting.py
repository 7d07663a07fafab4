"""How every command that gives a verdict begins and ends."""

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from embaudit.config import Allowances, Settings
from embaudit.errors import InputError
from embaudit.report.outputs import Destinations
from embaudit.report.terminal import Block, make_console, show
from embaudit_cli.exits import FAILED, PASSED
from embaudit_cli.options import Options


def begin(options: Options, *inputs: str) -> tuple[Destinations, Settings, Allowances]:
    """Earlier reports go aside first, so that not even a mistake in the settings leaves one looking current."""
    destinations = Destinations(options.outputs(), [*inputs, *options.input_paths()])
    destinations.claim()
    settings, allowances = options.configured()
    if options.rows and settings.no_labels:
        raise InputError("--rows scores rows against their labels, which --no-labels leaves out. Drop one of them.")
    return destinations, settings, allowances


def finish(
    result: Any, blocks: Callable[[Any, bool, int], Iterable[Block]], destinations: Destinations, verbose: bool
) -> int:
    destinations.write(result)
    console = make_console(sys.stderr if destinations.takes_standard_output else sys.stdout)
    with suppress(BrokenPipeError):
        show(console, blocks(result, verbose, console.width))
    return PASSED if result.passed else FAILED
