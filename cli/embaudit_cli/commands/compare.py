from typing import Annotated

import typer

from embaudit.compare import baseline_sources, compare_sources
from embaudit.report import comparison_table
from embaudit_cli.options import CompareOptions, with_options
from embaudit_cli.progress import progress_bar
from embaudit_cli.reporting import begin, finish


@with_options
def compare(
    baseline: Annotated[
        str, typer.Argument(metavar="BASELINE", help="The earlier model's embeddings, or its --rows Parquet file.")
    ],
    candidate: Annotated[str, typer.Argument(metavar="CANDIDATE", help="The new model's embeddings of the same rows.")],
    options: CompareOptions,
) -> int:
    """Compare two checkpoints on the same rows: did it get worse?"""
    destinations, settings, allowances = begin(options, baseline, candidate)
    ours = options.sources(candidate)
    theirs = baseline_sources(baseline, ours, labels=options.baseline_labels, gallery=options.baseline_gallery)
    with progress_bar() as progress:
        comparison = compare_sources(theirs, ours, settings, allowances, progress)
    return finish(comparison, comparison_table.blocks, destinations, options.verbose)
