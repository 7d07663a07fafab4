"""The one error that is the caller's to fix, and help for wording it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the file, the cause and the fix."""


def suggest(name: str, known: Iterable[str], most: int = 12) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or else lists them."""
    names = list(known)
    by_lower_case = {each.lower(): each for each in names}
    if close := difflib.get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[close[0]]!r}?"
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return f"Choose from {', '.join(names[:most])}{more}."
