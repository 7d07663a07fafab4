from typing import Annotated

import typer

from embaudit.compare import baseline_sources, compare_sources
from embaudit.comparison.result import Comparison
from embaudit.compute.resources import Progress
from embaudit.compute.team import Team
from embaudit.config import Allowances, Settings
from embaudit.report import comparison_table
from embaudit_cli.options import CompareOptions, with_options
from embaudit_cli.reporting import give_verdict


@with_options
def compare(
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="The earlier model's embeddings, or its --rows Parquet file.")
    ],
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE", help="The new model's embeddings of the same rows.")],
    options: CompareOptions,
) -> int:
    """Compare two checkpoints on the same rows: did it get worse?"""

    def work(settings: Settings, allowances: Allowances, progress: Progress | None, team: Team) -> Comparison:
        ours = options.sources(candidate)
        theirs = baseline_sources(baseline, ours, labels=options.baseline_labels, gallery=options.baseline_gallery)
        return compare_sources(theirs, ours, settings, allowances, progress, team)

    return give_verdict(options, [baseline, candidate], work, comparison_table.blocks)
