"""`HpnetError`, and the helpers that word its messages."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HpnetError(ValueError):
    """The error for bad input. Its message names the cause and the remedy.

    The commands print the message without a traceback.
    """


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the closest known name, or lists them if none is close."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    near = near or [folded for folded in by_folded if name.casefold() in folded]
    if near:
        return f"Did you mean {by_folded[near[0]]!r}?"
    return f"The choices are: {listing(by_folded.values(), 30)}."


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join the first `most` items with commas, and add a count of the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def require(condition: object, message: str) -> None:
    """Raise `HpnetError` with this message unless the condition holds."""
    if not condition:
        raise HpnetError(message)


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Prefix the message of any `HpnetError` raised in the block with `source`, such as a file."""
    try:
        yield
    except HpnetError as error:
        raise HpnetError(f"{source}: {error}") from error
