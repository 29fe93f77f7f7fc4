"""Labels that form a scale, such as letter grades or poor to excellent, and their ranks."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from hpnet.data.headers import suggests
from hpnet.errors import HpnetError, listing, require
from hpnet.tables.cells import as_label

NO_GRADE = "none"
"""The house lacks the graded feature. It is read as missing, as pandas reads it."""
_LETTER_GRADE = re.compile(
    r"(a{1,3}|[b-g])(?: ?(\+(?: ?\+){0,2}|-(?: ?-)?)(?: ?[\w(].*)?| \(?[a-z].*)?"
)
_LETTERS = [
    letter + sign
    for letter in ("G", "F", "E", "D", "C", "B", "A", "AA", "AAA")
    for sign in ("--", "-", "", "+", "++", "+++")
]
_WORDS = {
    "unsound": "dilapidated",
    "very poor": "vp vpoor",
    "poor": "po pr",
    "fair": "fa fr",
    "below average": "belowavg",
    "average": "ta av avg typical normal",
    "above average": "aboveavg",
    "good": "gd",
    "very good": "vg vgood vgd",
    "excellent": "ex exc excel",
}
_SPELLINGS = {
    spelling: word
    for word, others in _WORDS.items()
    for spelling in (word.replace(" ", ""), *others.split())
}
_SCALES = [_LETTERS, list(_WORDS)]


def grade_of(label: str) -> str:
    """Normalise a grade's spelling: `c - hist` gives `C-`, and `gd` gives `good`."""
    label = as_label(label).replace("−", "-").replace("–", "-")
    if word := _SPELLINGS.get(re.sub(r"^\d+\W+|[\W_]", "", label)):
        return word
    letter = _LETTER_GRADE.fullmatch(label)
    return letter[1].upper() + (letter[2] or "").replace(" ", "") if letter else label


def ranks(order: Sequence[str], labels: Iterable[str]) -> dict[str, int]:
    """Map each of the `labels` that is in `order` to its position there."""
    exact = {as_label(label): rank for rank, label in enumerate(order)}
    by_grade = {grade_of(label): rank for rank, label in enumerate(order)}
    found = {label: exact.get(as_label(label), by_grade.get(grade_of(label))) for label in labels}
    return {label: rank for label, rank in found.items() if rank is not None}


def inferred_order(header: str, texts: Sequence[str]) -> list[str]:
    """The whole scale, worst first, if the cells clearly follow one. Otherwise an empty list."""
    if len(set(texts)) > 100 or suggests(header, "zone"):
        return []
    counts = _counts(texts)
    for scale in _SCALES:
        ranked = ranks(scale, counts)
        grades = {scale[rank] for rank in ranked.values()}
        others = [count for text, count in counts.items() if text not in ranked]
        if len(grades) < 2 or len(others) > 3 or sum(others) > 0.05 * counts.total():
            continue
        if scale is not _LETTERS:
            if len(grades) > 2 or suggests(header, "quality"):
                return _spelt_as(scale, ranked)
        # Bare letters also name blocks, and A, E, F and G are the initials of other grades.
        elif {"B", "C"} & {grade[0] for grade in grades} and (
            suggests(header, "quality") or sum("+" in grade for grade in grades) > 1
        ):
            return _spelt_as(scale, ranked)
    return []


def given_order(header: str, listed: Sequence[str], texts: Sequence[str]) -> list[str]:
    """Check the user's order of labels. Two grades of a known scale stand for the whole scale."""
    option = f"--data.order for {header!r}"
    require(
        len({as_label(label) for label in listed}) == len(listed) > 1,
        f"{option} takes two or more different labels, from the worst to the best.",
    )
    counts, order = _counts(texts), list(listed)
    for scale in _SCALES if len(listed) == 2 else []:
        if len(ends := ranks(scale, listed)) == 2 and len(set(ends.values())) == 2:
            worst, best = ends.values()
            order = _spelt_as(scale, ranks(scale, counts))[:: 1 if worst < best else -1]
    ranked = ranks(order, counts)
    omitted = [text for text, _ in counts.most_common() if text not in ranked]
    if sum(counts[text] for text in omitted) > 0.05 * counts.total():
        raise HpnetError(
            f"{option} does not place {listing(map(repr, omitted), 12)}. "
            "List every label, from the worst to the best."
        )
    return order


def _counts(texts: Sequence[str]) -> Counter[str]:
    return Counter({text: n for text, n in Counter(texts).items() if as_label(text) != NO_GRADE})


def _spelt_as(scale: list[str], ranked: dict[str, int]) -> list[str]:
    """The scale, with the file's shortest spelling of each grade that it has."""
    longest_first = sorted(ranked, key=lambda text: (len(text), text), reverse=True)
    spelt = {ranked[text]: text for text in longest_first}
    return [spelt.get(rank, grade) for rank, grade in enumerate(scale)]
