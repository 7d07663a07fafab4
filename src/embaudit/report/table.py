"""The audit as a person reads it in a terminal: one screen, or everything with `verbose`."""

import io
from collections.abc import Iterator

from rich.table import Table
from rich.text import Text

from embaudit.report import phrases
from embaudit.report.terminal import STYLES, findings_list, grid, make_console, plain, shortened, show, verdict_line
from embaudit.result import ColumnResult, Report
from embaudit.wording import count, number, percent

Block = list[Text | Table]

_FEW = 3


def as_text(report: Report, verbose: bool = False, width: int = 80) -> str:
    text = io.StringIO()
    show(make_console(text, width), blocks(report, verbose, width))
    return text.getvalue()


def blocks(report: Report, verbose: bool, width: int) -> Iterator[Block]:
    yield [plain(line) for line in phrases.what_was_read(report)]
    agreeing = [column for column in report.columns if column.should_agree and column.scores]
    prefixes = [f"{column.name}: " if len(report.columns) > 1 else "" for column in agreeing]
    separation = [
        plain(f"{prefix}{phrases.separation(column, report)}")
        for prefix, column in zip(prefixes, agreeing, strict=True)
    ]
    yield [_checks(report, verbose, width), *separation]
    # When most labels look wrong, the vectors or their order are at fault, and single rows say nothing.
    rows_matter = verbose or not any(
        finding.severity == "fail" and finding.code != "invalid_rows" for finding in report.findings
    )
    for prefix, column in zip(prefixes, agreeing, strict=True):
        yield _classes(column, prefix, verbose, width)
        if verbose:
            yield _pairs(column, prefix)
        if rows_matter and (verbose or len(agreeing) == 1):
            yield _suspects(column, prefix, verbose, width)
    serious = [finding for finding in report.findings if finding.severity != "info" or finding.code == "k_lowered"]
    shown = report.findings if verbose else serious[:_FEW]
    notes: Block = [findings_list(shown)] if shown else []
    if hidden := len(report.findings) - len(shown):
        notes.append(
            Text(f"-v shows {count(hidden, 'more note' if shown else 'note')}, every metric and every class.", "dim")
        )
    yield [*notes, verdict_line(report.verdict, report.reason)]


def _checks(report: Report, verbose: bool, width: int) -> Table:
    asked = {name.rpartition(".")[2] for name in report.settings.with_metrics} | {"leakage"}
    lines = []
    for name, check in sorted(report.checks.items(), key=lambda item: item[1].gate is None):
        if verbose or check.gate or check.metric in asked or not report.columns:
            *cells, result = phrases.check_cells(name, check)
            lines.append([*cells, result])
    columns = list(zip(phrases.CHECK_HEADINGS, *lines, strict=True))
    kept = [place for place, column in enumerate(columns) if place == 0 or any(column[1:])]
    if sum(max(map(len, columns[place])) + 2 for place in kept) - 2 > width and 2 in kept:
        lines = [[*line[:2], line[2].replace(" to ", ".."), *line[3:]] for line in lines]
    styles = {"PASS": "pass", "WARN": "warn", "FAIL": "fail", "UNSURE": "inconclusive", "": "info"}
    cells_shown: list[list[str | Text]] = [[*line[:-1], Text(line[-1], STYLES[styles[line[-1]]])] for line in lines]
    return grid(
        [phrases.CHECK_HEADINGS[place] for place in kept],
        [[line[place] for place in kept] for line in cells_shown],
        numbers=[at for at, place in enumerate(kept) if place in (1, 3)],
        names=[0],
    )


def _classes(column: ColumnResult, prefix: str, verbose: bool, width: int) -> Block:
    worst = phrases.worst_classes(column)
    if not verbose:
        worst = [each for each in worst if each.nn_agreement != 1 or each.lost][:_FEW]
    headings = ["Rows", "Agrees", *(["Ratio", "Silh."] if verbose else [])]
    room = max((width - 8 * len(headings) - 8) // 2, 8)
    lines: list[list[str | Text]] = []
    for each in worst:
        values = [each.nn_agreement, *([each.separation_ratio, each.silhouette] if verbose else [])]
        share = f" {percent(each.confused_share)}" if each.confused_share else ""
        confused = shortened(each.confused_with or "", room) + share
        lines.append([shortened(each.label, room), f"{each.rows:,}", *map(number, values), confused])
    title = prefix + ("Classes, worst first" if verbose else "Worst classes")
    numbers = range(1, len(headings) + 1)
    return [grid([title, *headings, "Confused with"], lines, numbers, names=[0, len(headings) + 1])] if lines else []


def _pairs(column: ColumnResult, prefix: str) -> Block:
    lines = [
        [pair.label, pair.other, *map(number, (pair.within_distance, pair.across_distance, pair.ratio))]
        for pair in column.worst_pairs[:10]
    ]
    headings = [prefix + "Worst pairs", "Against", "Within", "Across", "Ratio"]
    return [grid(headings, lines, numbers=[2, 3, 4], names=[0, 1])] if lines else []


def _suspects(column: ColumnResult, prefix: str, verbose: bool, width: int) -> Block:
    suspects = column.suspects if verbose else column.suspects[:_FEW]
    if not suspects:
        return []
    by_id, has_text = suspects[0].id is not None, any(each.text for each in suspects)
    keys = [shortened(each.id or str(each.row), width // 5) for each in suspects]
    free = width - max(3, *(key.cell_len for key in keys)) - 6
    room = max(free // (4 if has_text and not verbose else 3 if has_text else 2), 8)
    lines = [
        [key, shortened(each.label, room), shortened(each.suggested_label, room)]
        for key, each in zip(keys, suspects, strict=True)
    ]
    headings = ["Id" if by_id else "Row", prefix + "Suspect label", "Looks like"]
    if has_text:
        left = free - sum(max(len(headings[at]), *(line[at].cell_len for line in lines)) for at in (1, 2))
        for line, each in zip(lines, suspects, strict=True):
            line.append(shortened(each.text or "", 300 if verbose else max(left, 8)))
        headings.append("Text")
    return [grid(headings, lines, names=[3] if has_text else [1, 2])]
