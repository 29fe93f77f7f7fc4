"""The error that users are meant to read."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HpnetError(ValueError):
    """Bad input. The message names the cause and the remedy, so commands show no traceback."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest known name, or listing the names when none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    near = near or [folded for folded in by_folded if name.casefold() in folded]
    if near:
        return f"Did you mean {by_folded[near[0]]!r}?"
    return f"The choices are: {listing(by_folded.values(), 30)}."


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, and a count of the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def require(condition: object, message: str) -> None:
    if not condition:
        raise HpnetError(message)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the file's name before any error about its content."""
    try:
        yield
    except HpnetError as error:
        raise HpnetError(f"{source}: {error}") from error
