"""The parts of a page that are about single rows."""

from collections.abc import Iterator

import numpy as np

from embaudit.compute import first_places, joint_codes
from embaudit.report.view.parts import Detail, RowFinder, RowSet, Section
from embaudit.results.audit import Report
from embaudit.wording import count


def copies(report: Report, detail: Detail) -> Iterator[Section]:
    """By the first label column. Groups whose labels differ come first, then the largest."""
    scores = report.columns[0].scores if detail.page and report.columns else None
    if scores is None or not len(copied := np.flatnonzero(scores.copy_group >= 0)):
        return
    _, group, sizes = np.unique(scores.copy_group[copied], return_inverse=True, return_counts=True)
    one_of_each_label = first_places(joint_codes(group, scores.codes[copied]))
    is_mixed = np.bincount(group[one_of_each_label]) > 1
    rows = scores.rows[copied[np.lexsort((group, -sizes[group], ~is_mixed[group]))]]
    said = f"Exact or near copies: {count(len(rows), 'scored row')}, in {count(len(sizes), 'group')}."
    if is_mixed.any():
        said += f" The labels differ in {is_mixed.sum():,} of the groups, which are listed first."
    yield Section("Copies", said, RowSet("copies", "Rows with copies", 0, rows))


def finder(report: Report, detail: Detail) -> Iterator[Section]:
    if detail.page:
        yield Section("Rows", RowFinder(report))
