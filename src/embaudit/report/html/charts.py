"""Charts as Plotly figures, for the `chart` macro. assets/page.js gives them their common look."""

import html
from typing import Any

import numpy as np

from embaudit.report.phrases import printable

Figure = dict[str, Any]

BLUE, ORANGE, GREY, RED = "#3b7dd8", "#f28522", "#9aa1ad", "#c2362b"


def literal(text: str) -> str:
    """Plotly reads tags, links and %{fields} in any text, so users' text must come through here."""
    return html.escape(printable(text), quote=False).replace("%", "&#37;")


def figure(traces: list[dict[str, Any]], x_title: str, y_title: str, **layout: Any) -> Figure:
    for axis, title in (("xaxis", x_title), ("yaxis", y_title)):
        layout[axis] = {"title": {"text": title}} | layout.get(axis, {})
    return {"data": traces, "layout": layout}


def distance_histograms(within: np.ndarray, between: np.ndarray, metric: str) -> Figure | None:
    """The two on the same bins. The few most extreme distances are counted in the bins at the ends."""
    sides = [side[np.isfinite(side)] for side in (within, between)]
    if not all(map(len, sides)):
        return None
    both = np.concatenate(sides)
    low, high = np.quantile(both, [0.002, 0.998], method="nearest")
    if high - low <= 1e-9 * high:
        low, high = 0.0, 2 * high or 1.0
    edges = np.linspace(low, high, int(np.clip(np.sqrt(len(both)), 12, 50)) + 1)
    traces = [
        {
            "type": "bar",
            "name": name,
            "x": (edges[:-1] + np.diff(edges) / 2).tolist(),
            "y": (np.histogram(np.clip(side, low, high), edges)[0] / len(side)).tolist(),
            "marker": {"color": color, "opacity": 0.65},
            "hovertemplate": "%{y:.1%} near %{x:.3g}",
        }
        for name, color, side in zip(("Within a class", "Between classes"), (BLUE, ORANGE), sides, strict=True)
    ]
    titles = f"{metric.capitalize()} distance", "Share of random pairs"
    return figure(traces, *titles, barmode="overlay", bargap=0.06, hovermode="x", yaxis={"tickformat": "~%"})
