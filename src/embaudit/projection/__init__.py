"""Two-dimensional pictures of an embedding, and tests of what they claim."""

from embaudit.projection.pipeline import MAP_METRICS, check_request, project
from embaudit.projection.result import Claim, Island, Panel, Projection, Sweep
from embaudit.projection.settings import MOST_ROWS_DRAWN, MapSettings, neighbors_needed

__all__ = [
    "MAP_METRICS",
    "MOST_ROWS_DRAWN",
    "Claim",
    "Island",
    "MapSettings",
    "Panel",
    "Projection",
    "Sweep",
    "check_request",
    "neighbors_needed",
    "project",
]
