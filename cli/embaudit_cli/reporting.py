"""How every command that gives a verdict begins and ends."""

import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from embaudit.compute.resources import Progress
from embaudit.compute.team import Team
from embaudit.config import Allowances, Settings
from embaudit.errors import InputError
from embaudit.report.outputs import Destinations
from embaudit.report.terminal import Block, make_console, show
from embaudit_cli.exits import FAILED, PASSED
from embaudit_cli.options import Options
from embaudit_cli.progress import progress_bar


def give_verdict(
    options: Options,
    inputs: Sequence[str],
    work: Callable[[Settings, Allowances, Progress | None, Team], Any],
    blocks: Callable[[Any, bool, int], Iterable[Block]],
) -> int:
    """Under torchrun every rank works, and rank 0 alone prints, writes and exits with the verdict."""
    with Team.from_launcher() as team:
        if team.rank:
            shared: Any = team.gather(None)[0]
            work(shared[0], shared[1], None, team)
            team.gather(None)
            return PASSED
        destinations, settings, allowances = begin(options, *inputs)
        team.gather((settings, allowances))
        with progress_bar() as progress:
            result = work(settings, allowances, progress, team)
        team.gather(None)  # no verdict unless every rank is still there
    return finish(result, blocks, destinations, options.verbose)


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
