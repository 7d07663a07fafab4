import sys
from contextlib import suppress
from typing import Annotated

import typer

from embaudit.audit import Auditor
from embaudit.errors import InputError
from embaudit.inputs import Sources
from embaudit.report import table
from embaudit.report.outputs import Destinations
from embaudit.report.terminal import make_console, show
from embaudit_cli.exits import FAILED, PASSED
from embaudit_cli.options import Options, with_options
from embaudit_cli.progress import progress_bar


@with_options
def check(
    embeddings: Annotated[
        str, typer.Argument(metavar="EMBEDDINGS", help="A file, a folder of shards or a quoted glob.")
    ],
    options: Options,
) -> int:
    """Audit one dump, and print a verdict table."""
    destinations = Destinations(options.outputs(), [embeddings, *options.input_paths()])
    destinations.set_earlier_aside()
    settings = options.settings()
    if options.rows and settings.no_labels:
        raise InputError("--rows scores rows against their labels, which --no-labels leaves out. Drop one of them.")
    sources = Sources(
        embeddings,
        options.labels,
        gallery=options.gallery,
        gallery_labels=options.gallery_labels,
        coords=options.coords,
    )
    with progress_bar() as progress:
        auditor = Auditor(sources, settings, progress)
        report = auditor.judge(auditor.read())
    destinations.write(report)
    console = make_console(sys.stderr if destinations.takes_standard_output else sys.stdout)
    with suppress(BrokenPipeError):
        show(console, table.blocks(report, options.verbose, console.width))
    return PASSED if report.passed else FAILED
