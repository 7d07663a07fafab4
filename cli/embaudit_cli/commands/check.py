from typing import Annotated

import typer

from embaudit.audit import Auditor
from embaudit.report import table
from embaudit_cli.options import Options, with_options
from embaudit_cli.progress import progress_bar
from embaudit_cli.reporting import begin, finish


@with_options
def check(
    embeddings: Annotated[
        str, typer.Argument(metavar="EMBEDDINGS", help="A file, a folder of shards or a quoted glob.")
    ],
    options: Options,
) -> int:
    """Audit one dump, and print a verdict table."""
    destinations, settings, _ = begin(options, embeddings)
    with progress_bar() as progress:
        auditor = Auditor(options.sources(embeddings), settings, progress)
        report = auditor.judge(auditor.read())
    return finish(report, table.blocks, destinations, options.verbose)
