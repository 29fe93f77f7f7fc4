"""Cells of text as tokens, in any language, without numbers or contact details.

A token is a word or, in a script that is written without spaces, one character. It is kept as a
hash. The hash 0 is a break, which no phrase spans.
"""

import html
import re
import unicodedata
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hpnet.tables.cells import is_missing
from hpnet.tables.number_words import LEAD_INS, NUMBER, NUMBER_PART, THAI_NUMBERS

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
_TOKEN = re.compile(
    rf"{THAI_NUMBERS}|[{UNSPACED}][\u0e31\u0e34-\u0e3a\u0e47-\u0e4e]*"
    rf"|{_LETTER}+(?:(?<=\d)[.,'](?=\d){_LETTER}+)*|[$€£¥₹₩₽₺₪₫]|[.,;!?|()。、।،]"
)
_CONTACT = re.compile(r"[!-~]{0,64}@[!-~]+|(?:https?:|www\.)[!-~]+")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,10};)")
_MARKUP = re.compile(r"</?[a-zA-Z]\w{0,9}(?: [^<>=]{1,30}=[^<>]{0,300})? ?/?>|#[a-zA-Z]{12,}")
"""HTML tags, and hashtags so long that they are words run together."""
_UNSPACED = re.compile(f"[{UNSPACED}]")
_ITEM_BREAK = re.compile(r"[,|/、+]|['\"] ['\"]")
_CHARACTERS_AT_ONCE = 1_000_000
_LONGEST_WORD = 60
_LEAD_IN = 5
"""Up to this many words before a number, such as `priced in the mid`, are dropped with it."""


class _Kind(IntEnum):
    WORD = 0
    BREAK = 1
    LEAD_IN = 2
    NUMBER_PART = 3
    NUMBER = 4


@dataclass(slots=True, frozen=True)
class Passage:
    """One cell of text."""

    text: str
    tokens: bytes
    """32-bit hashes that end in a break, or empty if no word is left.

    An odd hash is a single character of an unspaced script.
    """


BLANK = Passage("", b"")


def read_passages(cells: pd.Series, listed: bool = False) -> np.ndarray:
    """A `Passage` for each cell.

    Args:
        cells: The text.
        listed: Whether the cells are lists, such as `Wood, Tile` or `Roof:Slate;Floor:Wood`.
    """
    codes, distinct = pd.factorize(cells)
    texts = [_without_markup(str(cell)) for cell in distinct.tolist()]
    texts = ["" if len(text) < 12 and is_missing(text) else text for text in texts]
    texts = list(map(_spelt_out, texts)) if listed else texts
    passages = np.full(len(texts) + 1, BLANK, dtype=object)
    for rows in pieces(list(map(len, texts))):
        _, hashes, ends = _tokenise(texts[rows])
        for at, tokens in enumerate(np.split(hashes, ends[:-1]), rows.start):
            if tokens.any():
                passages[at] = Passage(texts[at], tokens.tobytes())
    return passages[codes]


def token_words(passages: np.ndarray) -> list[str]:
    """The word behind each of the passages' tokens, one passage after another."""
    texts = [passage.text for passage in passages if passage.tokens]
    return _tokenise(texts)[0].to_pylist() if texts else []


def joined_tokens(passages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the tokens, and the position of the passage that each belongs to."""
    parts = [passage.tokens for passage in passages]
    rows = np.repeat(np.arange(len(parts)), [len(part) // 4 for part in parts])
    return np.frombuffer(b"".join(parts), dtype=np.uint32), rows


def passage_pieces(passages: np.ndarray) -> Iterator[slice]:
    return pieces([len(passage.tokens) for passage in passages])


def pieces(lengths: list[int]) -> Iterator[slice]:
    """Yield slices of rows that are short enough to process at once, which bounds the memory."""
    piece = np.cumsum(lengths, dtype=np.int64) // _CHARACTERS_AT_ONCE
    starts = [*np.flatnonzero(np.diff(piece, prepend=-1)).tolist(), len(lengths)]
    return map(slice, starts[:-1], starts[1:])


def list_items(text: str) -> list[str]:
    """`Roof:Slate;Floor:Wood, Tile` gives `Roof: Slate`, `Floor: Wood` and `Floor: Tile`."""
    return [item for part in re.split(r"[;\n]", text) for item in _keyed_items(part)]


@lru_cache(maxsize=16_384)
def _keyed_items(part: str) -> list[str]:
    key, colon, values = part.partition(":") if ":" in part else ("", "", part)
    # A comma between digits belongs to a number.
    values = re.sub(r"(?<=\d),(?=\d)", ".", values)
    items = (item.strip(" []{}'\"") for item in _ITEM_BREAK.split(values))
    return [f"{key}{colon} {item}".strip() for item in items if item]


def _without_markup(text: str) -> str:
    text = _ENTITY.sub(lambda found: html.unescape(f"&{found[1]}"), text)
    return _MARKUP.sub(" ", text) if "<" in text or "#" in text else text


def _spelt_out(text: str) -> str:
    return "; ".join(list_items(text))


def _tokenise(texts: list[str]) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Every token's word and hash, and where each text's tokens end."""
    # Python splits each distinct run of characters only once, and the rest is vectorised.
    runs = pc.utf8_split_whitespace(pa.array([text + " ." for text in texts], pa.large_string()))
    distinct = runs.flatten().dictionary_encode()
    split = pa.array(map(_split_run, distinct.dictionary.to_pylist()), pa.list_(pa.string()))
    found = split.take(distinct.indices)
    words = found.flatten().dictionary_encode()
    described = np.array(list(map(_describe, words.dictionary.to_pylist())), dtype=np.uint32)
    hashes, kinds = described.reshape(-1, 2)[words.indices.to_numpy()].T
    ends = found.offsets.to_numpy()[runs.offsets.to_numpy()[1:]]
    return words, np.where(_dropped(kinds), np.uint32(0), hashes), ends


def _split_run(run: str) -> list[str]:
    if run.isascii() and run.isalpha():
        return [run.lower()]
    run = unicodedata.normalize("NFKC", run).casefold()
    return _TOKEN.findall(
        _CONTACT.sub(".", run) if "@" in run or "w." in run or ":/" in run else run
    )


@lru_cache(maxsize=131_072)
def _describe(word: str) -> tuple[int, int]:
    """A word's hash and kind."""
    hashed = zlib.crc32(word.encode()) & ~3 | 2 | bool(_UNSPACED.match(word))
    if len(word) > _LONGEST_WORD:
        return 0, _Kind.BREAK
    if word in LEAD_INS:
        return hashed, _Kind.LEAD_IN
    if NUMBER.fullmatch(word):
        return 0, _Kind.NUMBER
    if NUMBER_PART.fullmatch(word):
        return hashed, _Kind.NUMBER_PART
    return (hashed, _Kind.WORD) if word[0].isalpha() or hashed & 1 else (0, _Kind.BREAK)


def _dropped(kinds: np.ndarray) -> np.ndarray:
    """Mark every number, since any may be a price in some unit, and the words that introduce it."""
    numeric = kinds >= _Kind.NUMBER_PART
    dropped = (kinds == _Kind.NUMBER) | numeric & (np.roll(numeric, 1) | np.roll(numeric, -1))
    leading = dropped
    for _ in range(_LEAD_IN):
        leading = np.roll(leading, -1) & (kinds == _Kind.LEAD_IN)
        dropped = dropped | leading
    return dropped
