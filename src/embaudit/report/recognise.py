"""Telling embaudit's own reports from other files, by how they begin."""

import os
import re

_BEGINNING = re.compile(
    rb'\{\s*"schema":\s*\d+,\s*"embaudit":'
    rb'|<\?xml[^>]*>\s*<testsuites name="embaudit"'
    rb"|## embaudit: "
    rb"|\s*<!doctype html>.*? - embaudit</title>",
    re.DOTALL,
)


def is_report(path: str) -> bool:
    """Whether it is a JSON, JUnit, Markdown or HTML report. A pipe is not read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return bool(_BEGINNING.match(file.read(2**13)))
