"""The verdict of a comparison, and what a person should know beside it."""

from collections.abc import Iterator, Mapping, Sequence

from embaudit.comparison.changes import rows_to_resolve, worsening
from embaudit.comparison.result import Change, ColumnChange
from embaudit.metrics import METRICS
from embaudit.model import Finding, Verdict
from embaudit.result import Report
from embaudit.wording import count, first_few, number


def decide(
    candidate: Report, changes: Mapping[str, Change], columns: Sequence[ColumnChange], allow_inconclusive: bool
) -> tuple[Verdict, str, bool]:
    """The verdict, one sentence that says why, and whether the candidate gets through."""
    gated = {name: change for name, change in changes.items() if change.max_drop is not None}
    own = f"the candidate does not pass its own gates: {candidate.reason.removesuffix('.')}"
    failed = [explain(name, change) for name, change in gated.items() if change.status == "fail"]
    failed += [*_fallen_classes(columns), *[own] * (candidate.verdict == "fail")]
    if failed:
        return "fail", "; ".join(failed) + ".", False
    # Only doubt about the size of a change can be waved through, never a value that is missing.
    unknown = [explain(name, change) for name, change in gated.items() if change.delta is None]
    if blocking := [*unknown, *[own] * (candidate.verdict == "inconclusive")]:
        return "inconclusive", "; ".join(blocking) + ".", False
    if doubts := [explain(name, change) for name, change in gated.items() if change.status == "inconclusive"]:
        excuse = " It is let through by --allow-inconclusive." * allow_inconclusive
        return "inconclusive", "; ".join(doubts) + "." + excuse, allow_inconclusive
    if not gated:
        return "pass", f"no change is gated; of the candidate's own, {candidate.reason}", True
    held = explain(*next(iter(gated.items()))) if len(gated) == 1 else f"all {len(gated)} changes are allowed"
    return "pass", f"{held}, and the candidate passes its own gates.", True


def explain(name: str, change: Change) -> str:
    """A gated change in words."""
    if change.delta is None:
        return f"{name} cannot be computed: {change.reason}"
    worse, allowed = worsening(change)[0], change.max_drop
    if worse <= 0:
        return f"{name} is no worse"
    moved = f"{name} {'fell' if change.delta < 0 else 'rose'} by {number(worse, unlike=allowed)}"
    if change.status == "pass":
        return f"{moved}, within the {allowed:g} allowed"
    doubt = (
        f", but that could be chance: about {change.rows_needed:,} rows would settle it" if change.rows_needed else ""
    )
    return f"{moved}, more than the {allowed:g} allowed{doubt}"


def _fallen_classes(columns: Sequence[ColumnChange]) -> Iterator[str]:
    for column in columns:
        where = f" in {column.name!r}" * (len(columns) > 1)
        fallen = [each for each in column.classes if each.status == "fail"]
        if len(fallen) == 1:
            only = fallen[0]
            yield f"class {only.label!r}{where} fell from {number(only.baseline)} to {number(only.value)}"
        elif fallen:
            yield f"{len(fallen):,} classes{where} fell: {first_few([repr(each.label) for each in fallen], 2)}"


def doubts(candidate: Report, changes: Mapping[str, Change], columns: Sequence[ColumnChange]) -> Iterator[Finding]:
    """What these rows are too few to show."""
    results = {column.name: column for column in candidate.columns}
    for name, change in changes.items():
        if change.max_drop and change.interval and change.column and change.status != "fail":
            column, margin = results[change.column], worsening(change)[1]
            if METRICS[change.metric].is_agreement:  # where no row moved, three more still might have
                margin = max(margin, 3 / column.scored_rows)
            if margin > change.max_drop:
                needed = rows_to_resolve(change.max_drop, margin, column.scored_rows)
                message = (
                    f"{count(column.scored_rows, 'row is', 'rows are')} too few to resolve a change of "
                    f"{change.max_drop:g} in {name}: chance alone moves it by up to {number(margin)}. "
                    f"Score about {needed:,}{' with --queries' * column.sampled}, or raise --max-drop."
                )
                yield Finding("too_few_rows", "warn", message)
    for each in columns:
        if unsure := [repr(one.label) for one in each.classes if one.status == "warn"]:
            message = (
                f"{count(len(unsure), 'class', 'classes')} in {each.name!r} fell by more than is allowed, but on too "
                f"few rows to rule out chance: {first_few(unsure)}. More rows of them would settle it."
            )
            yield Finding("unsure_classes", "warn", message)
