"""Rewrites dates that use month names, quarters or other calendars as YYYY-MM-DD."""

import re
from collections.abc import Sequence
from functools import cache

from hpnet.errors import require

_ERAS = {"明治": 1868, "大正": 1912, "昭和": 1926, "平成": 1989, "令和": 2019}
_ERAS |= {"民國": 1912, "民国": 1912, "S": 1926, "H": 1989, "R": 2019}
_ERA_YEAR = re.compile(
    r"(明治|大正|昭和|平成|令和|民[國国]|^[SHR](?=\d\d?[./]\d\d?[./]\d)) ?(\d+|元)"
)
_BUDDHIST_YEAR = re.compile(r"(?<=[-/. ])25[0-9]{2}$|^25[0-9]{2}(?=-)")
_MINGUO = re.compile(r"(\d{2,3})(\d\d)(\d\d)|(\d{2,3})\D(\d\d?)\D(\d\d?)\D?")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_QUARTER = re.compile(
    r"\W*(?:年?第?|q|t|k|qtr|quarter|trim\w*?|kv\w*?|kw\w*?|년)\W*([1-4])\W*(?:st|nd|rd|th|er|e|ème|º|o)?"
    r"\W*(|q|t|qtr|quart\w*|trim\w*|k[vw]\w*|кв\w*|四半期|季度?|분기)\W*(?:of|de)?\W*"
)
_WORD = re.compile(r"[^\d\s!-@[-`{-~]+")
_MOST_WORDS = 6


def western_years(text: str) -> str:
    """`平成24年` gives `2012年`."""
    if text.isascii() and text[:1] not in "SHR":
        return text
    return _ERA_YEAR.sub(lambda era: str(_ERAS[era[1]] + int(era[2].replace("元", "1")) - 1), text)


def from_buddhist(text: str) -> str:
    """`5/2/2565` gives `5/2/2022`."""
    return _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - 543), text)


def from_minguo(text: str) -> str:
    """`1090406` and `109/4/6` give `2020-4-6`."""
    found = _MINGUO.fullmatch(text)
    if not found:
        return ""
    year, month, day = (int(part) for part in found.groups() if part)
    return f"{year + 1911}-{month}-{day}"


def from_quarter(text: str) -> str:
    """`2022Q3` and `3rd quarter 2022` give `2022-7-1`."""
    year = _YEAR.search(text)
    rest = _YEAR.sub(" ", text.casefold(), count=1)
    found = (
        year and _WORD.search(rest.replace("年", "").replace("년", "")) and _QUARTER.fullmatch(rest)
    )
    return f"{year[0]}-{3 * int(found[1]) - 2}-1" if year and found else ""


def from_words(text: str, language: str) -> str:
    """`Såld 3 maj 2021` gives `2021-5-3`: a year, a month's name and any day, in any order."""
    year, words = _YEAR.search(text), _WORD.findall(text.casefold())
    if not year or len(words) > _MOST_WORDS:
        return ""
    names = _month_names(language)
    # A weekday, which comes first, can be spelt like a month.
    months = [names[word] for word in words if word in names]
    days = re.findall(r"\d+", _YEAR.sub(" ", text, count=1)) or ["1"]
    return f"{year[0]}-{months[-1]}-{days[0]}" if months and len(days) == 1 else ""


def has_year_and_word(text: str) -> bool:
    """Whether the text might be a date in words."""
    days = re.findall(r"\d+", _YEAR.sub(" ", text, count=1))
    return (
        bool(_YEAR.search(text))
        and 0 < len(_WORD.findall(text)) <= _MOST_WORDS
        and len("".join(days)) <= 2
    )


def best_languages(texts: Sequence[str]) -> list[str]:
    """Return the languages whose month names match the most words in these texts."""
    from babel.localedata import locale_identifiers

    words = {word for text in texts for word in _WORD.findall(text.casefold())}
    languages = sorted(name for name in locale_identifiers() if len(name) == 2)
    known = {language: len(words & _month_names(language).keys()) for language in languages}
    most = max(known.values())
    return [language for language in languages if known[language] == most > 0]


@cache
def _month_names(language: str) -> dict[str, int]:
    from babel.dates import get_month_names
    from babel.localedata import exists

    require(exists(language), f"{language!r} is not the code of a language, such as sv or fr.")
    names = {
        name.casefold().rstrip(".").split()[-1]: month
        for width in ("abbreviated", "wide")
        for context in ("format", "stand-alone")
        for month, name in get_month_names(width, context, language).items()
    }
    for length in (3, 4):
        # Exports often abbreviate month names in their own way, so accept unique prefixes.
        cut = {(name[:length], month) for name, month in names.items()}
        starts = [start for start, _ in cut]
        names = {start: month for start, month in cut if starts.count(start) == 1} | names
    return {name: month for name, month in names.items() if len(name) > 2}
