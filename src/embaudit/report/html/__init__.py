"""Reports as one HTML file that needs no network. Each kind of report has a module here, and a template."""

import importlib
from typing import Any

# By the name of the report's class: the module whose `page(report)` renders it.
PAGES = {"Report": "check", "Comparison": "compare", "Batch": "batch"}


def render(report: Any, path: str) -> str:
    return importlib.import_module(f"{__name__}.{PAGES[type(report).__name__]}").page(report)
