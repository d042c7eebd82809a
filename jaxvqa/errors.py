"""The error that commands report in one message, without a traceback."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """Something that the user supplied is wrong; the message names it and gives the cause."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing if no choice is close."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def first_few(items: Sequence[object], most: int = 5) -> str:
    """A list short enough for a message, which says how many it leaves out."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
