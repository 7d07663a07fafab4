"""The JSON report."""

import json
from dataclasses import asdict
from typing import Any

from embaudit import __version__
from embaudit.model import Check
from embaudit.result import ColumnResult, Report, SetSummary

SCHEMA = 1


def render(report: Report, path: str) -> str:
    return json.dumps(report.to_dict(), indent=2, allow_nan=False) + "\n"


def to_dict(report: Report) -> dict[str, Any]:
    columns, settings = report.columns, report.settings

    def listed(field: str) -> list[dict[str, Any]]:
        return [vars(each) | {"column": column.name} for column in columns for each in getattr(column, field)]

    return {
        "schema": SCHEMA,
        "embaudit": __version__,
        "verdict": report.verdict,
        "reason": report.reason,
        "input": _set(report.data)
        | {
            "classes": len(columns[0].classes) if columns else 0,
            "label_columns": [_column(column) for column in columns],
            "gallery": report.gallery and _set(report.gallery),
        },
        "settings": {
            "metric": settings.metric,
            "k": settings.k,
            "queries": settings.queries,
            "seed": settings.seed,
            "preset": settings.preset,
            "ignore_label": list(settings.ignore_label),
            "device": report.device,
            "threads": report.threads,
        },
        "metrics": {name: check_to_dict(check) for name, check in report.checks.items()},
        "classes": listed("classes"),
        "worst_pairs": listed("worst_pairs"),
        "suspects": listed("suspects"),
        "findings": [asdict(finding) for finding in report.findings],
        "projection": report.projection and report.projection.to_dict(),
    }


def check_to_dict(check: Check) -> dict[str, Any]:
    found, gate = check.measurement, check.gate
    return {
        "value": found.value,
        "interval": found.interval and [float(end) for end in found.interval],
        "chance": found.chance,
        "exact": found.exact,
        "status": check.status,
        "gate": gate and {"min": gate.minimum, "max": gate.maximum},
    } | ({"reason": found.reason} if found.value is None else {})


def _set(summary: SetSummary) -> dict[str, Any]:
    origin = {name: value for name, value in vars(summary.origin).items() if name != "files"}
    return origin | {name: value for name, value in vars(summary).items() if name != "origin"}


def _column(column: ColumnResult) -> dict[str, Any]:
    names = ("name", "should_agree", "labelled_rows", "scored_rows", "sampled", "k", "well_separated")
    return {name: getattr(column, name) for name in names} | {"classes": len(column.classes)}
