"""The error that commands report in one message, without a traceback."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence


class InputError(ValueError):
    """Something that the user supplied is wrong; the message names it and gives the cause."""


class UnfinishedRun(UserWarning):
    """Weights come from a run that was stopped before its end."""


class InferredWorld(UserWarning):
    """A world was read off the scenes. The message is the content of its file."""


@contextlib.contextmanager
def located(place: object) -> Iterator[None]:
    """Begins the message of any `InputError` in the block with where it arose."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


@contextlib.contextmanager
def os_errors(place: object) -> Iterator[None]:
    """Reports a missing file, a full disk and the like as an `InputError`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from error


def check_choice(what: str, name: str, choices: Collection[str]) -> None:
    if not isinstance(name, str) or name not in choices:
        hint = did_you_mean(str(name), choices) or f"; choose from {', '.join(choices)}"
        raise InputError(f"unknown {what} {name!r}{hint}")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or nothing if no choice is close."""
    close = difflib.get_close_matches(word, list(choices), n=1)
    return f" (did you mean {close[0]!r}?)" if close else ""


def first_few(items: Sequence[object], most: int = 5) -> str:
    """A list short enough for a message, which says how many it leaves out."""
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more
