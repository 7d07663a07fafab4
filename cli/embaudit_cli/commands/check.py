from typing import Annotated

import typer

from embaudit.audit import Auditor
from embaudit.compute.resources import Progress
from embaudit.compute.team import Team
from embaudit.config import Allowances, Settings
from embaudit.report import table
from embaudit.result import Report
from embaudit_cli.options import Options, with_options
from embaudit_cli.reporting import give_verdict


@with_options
def check(
    embeddings: Annotated[
        str, typer.Argument(metavar="EMBEDDINGS", help="A file, a folder of shards or a quoted glob.")
    ],
    options: Options,
) -> int:
    """Audit one dump, and print a verdict table."""

    def work(settings: Settings, _: Allowances, progress: Progress | None, team: Team) -> Report:
        auditor = Auditor(options.sources(embeddings), settings, progress, team)
        return auditor.judge(auditor.read())

    return give_verdict(options, [embeddings], work, table.blocks)
