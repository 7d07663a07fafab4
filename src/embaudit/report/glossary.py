"""What the metrics mean, for the terminal and for the manual."""

from collections.abc import Iterator

from embaudit.metrics import METRICS, MetricInfo


def facts(info: MetricInfo) -> Iterator[tuple[str, str]]:
    direction = f"; {info.better} is better" if info.better else ""
    yield "Range", f"{info.range}{direction}."
    yield "Chance", info.chance
    yield "Default gate", f"{info.default.words.capitalize()}." if info.default else "None."
    if info.costly:
        yield "Cost", f"It needs a deeper search, so ask for it: --with {info.name}."
    yield "Typical", info.typical
    yield "Blind spots", info.blind_spots
    yield "What to do", info.advice


def manual_page() -> str:
    """The text of docs/metrics.md."""
    lines = [
        "# Metrics",
        "",
        "`embaudit metrics NAME` prints any entry below, and `make docs` writes this page from the same source.",
        "[How rows are scored](scoring.md) has the rules that all of them share.",
    ]
    for info in METRICS.values():
        lines += ["", f"## `{info.name}`", "", info.definition, ""]
        lines += [f"- **{heading}:** {text}" for heading, text in facts(info)]
    return "\n".join(lines) + "\n"
