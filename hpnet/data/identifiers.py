"""Recognises columns that are not attributes: identifiers, row indexes, people, house numbers."""

import re

import numpy as np

from hpnet.data.given_names import GIVEN_NAMES
from hpnet.data.headers import axis_fit, suggests
from hpnet.data.survey import Survey
from hpnet.tables.cells import match_column, words
from hpnet.tables.numbers import plain_numbers

_UNNAMED = re.compile(r"Unnamed: \d+(?:\.\d+)?|__index_level_\d+__")
_CONTACT = re.compile(
    r"\S+@\S+\.\w+|\d{3}-\d\d-\d{4}|\d{6}-[1-4]\d{6}"
    r"|\+\d[\d ()-]{8,16}|\(\d{2,4}\) ?\d{3,5}[ -]?\d{4}|\d{3}[-. ]\d{3}[-. ]\d{4}"
)
_FULL_NAME = re.compile(
    r"[^\W\da-z][^\s\d]*(?: [^\W\da-z][^\s\d]*| (?:&|d[aeiou][lnrs]?|v[ao]n|te[nr]?|l[ae])){1,4}"
    r"|[\u3400-\ud7a3]{2,4}"
)
_PLACES = "address", "place", "town", "district", "named after people"
_SHORT_NUMBER = re.compile(r".{0,10}\d.{0,10}")


def is_personal(survey: Survey, name: str) -> bool:
    """Whether the column holds people's names, contact details or identity numbers."""
    texts = survey.texts[name]
    if not suggests(name, "person"):
        named = suggests(name, "parcel") or suggests(name, "identifier")
        return not named and (survey.share(name, _CONTACT) > 0.5 or _names_people(survey, name))
    amount = r"[-$€£]?[\d.,]+" if suggests(name, "money") else r"[-$€£]?\d{1,6}(?:[.,]\d+)?"
    if survey.share(name, amount) > 0.5:
        # A buyer's age is a number, but an owner's id stands for the person.
        return suggests(name, "identifier") and len(set(texts)) > 2
    if (
        len(set(texts)) > 12
        or survey.share(name, _CONTACT) > 0.5
        or survey.share(name, r"\d+") > 0.5
    ):
        return True
    if suggests(name, "kind of person"):
        return False
    return suggests(name, "name") or survey.share(name, _FULL_NAME) > 0.5


def _names_people(survey: Survey, name: str) -> bool:
    """Whether the cells are full names, many with a common given name, whatever the header."""
    if survey.share(name, _FULL_NAME) < 0.7 or any(suggests(name, kind) for kind in _PLACES):
        return False
    distinct = set(survey.texts[name][:1000])
    # The given name comes first, or after a comma. `Santa Maria` and `Fort George` have neither.
    given = [text.casefold().rpartition(", ")[2].split()[0] for text in distinct]
    known = [first for first in given if first in GIVEN_NAMES]
    least = 0.15 if suggests(name, "bare name") else 0.4
    return len(set(known)) > 1 and len(known) >= least * len(given)


def is_house_number(survey: Survey, name: str) -> bool:
    """Whether the column numbers houses, flats or lots along a street."""
    # If there is a `block` column too, `lot` is the lot's number and not its size.
    cadastral = words(name) == ["lot"] and match_column("block", survey.table.columns)
    named = bool(cadastral) or (suggests(name, "house number") and not suggests(name, "size"))
    return named and len(set(survey.texts[name])) >= 10 and survey.share(name, _SHORT_NUMBER) > 0.5


def is_row_index(survey: Survey, name: str) -> bool:
    """Whether the column only numbers the rows, perhaps restarting for each file merged into it."""
    named = _UNNAMED.fullmatch(name) or suggests(name, "row index")
    values = survey.whole_numbers(name) if named or words(name) == ["index"] else None
    return values is not None and len(np.unique(values)) >= 10 and bool(named or values.min() <= 1)


def identifier_rank(survey: Survey, name: str) -> float:
    """Score how well the column identifies a property. An attribute scores 0."""
    rank = _rank(survey, name)
    # Prefer the join key on a tie, since later files must have it.
    return rank + 0.5 * any(rank and list(join["on"]) == [name] for join in survey.origin.joins)


def _rank(survey: Survey, name: str) -> int:
    texts = survey.texts[name]
    if len(texts) < 2 or len(set(texts)) < 0.3 * len(texts):
        return 0
    values = plain_numbers(survey.sample[name])
    if values is not None and np.nansum(values % 1):
        return 0
    unique = len(set(texts)) / len(texts)
    if _UNNAMED.fullmatch(name):
        return int(unique > 0.95)
    measure = suggests(name, "measure") and not suggests(name, "code")
    if suggests(name, "parcel") and not measure:
        return 5
    if suggests(name, "identifier") and not measure and unique > 0.6:
        return 4
    if values is None:
        coded = unique >= 0.95 and all(re.fullmatch(r"(?=.*\d)[\w-]+", t) for t in texts[:200])
        return 3 * coded
    if survey.current and not measure and unique > 0.6 and suggests(name, "joined identifier"):
        return 4 * (not suggests(name, "code"))
    if unique < 0.95:
        return 0
    digits = 7 if survey.current and not _may_be_amounts(name, values) else 9
    same_width = len({len(text) for text in texts}) == 1 and len(texts[0]) >= digits
    return 2 * (same_width or _counts_rows(survey, name, values))


def _may_be_amounts(name: str, values: np.ndarray) -> bool:
    """Whether long numbers could be amounts, dates or grid references, and not identifiers."""
    return (
        any(suggests(name, meaning) for meaning in ("measure", "money", "amount", "size", "date"))
        or any(axis_fit(name, axis) for axis in ("north", "east"))
        or bool(np.mean(values % 10 == 0) > 0.5 or np.nanmin(values) < 0)
    )


def _counts_rows(survey: Survey, name: str, values: np.ndarray) -> bool:
    """Whether each number from the lowest to the highest is there once."""
    if len(values) < 10 or np.nanmax(values) - np.nanmin(values) >= len(survey.table):
        return False
    every = plain_numbers(survey.table[name])
    if every is None or suggests(name, "measure") or not np.nanmin(every) <= 2:
        return False
    return bool((np.diff(np.sort(every)) == 1).all())
