"""The phrases that raise and lower values.

A phrase's effect is what it adds to its text's score of the price, with the attributes held
constant. A model keeps only hashes, so the words come from the houses that it is shown.
"""

import re

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.features.text import ColumnEncoder, fold_shares
from hpnet.features.vocabulary import FEWEST_LISTINGS, find_terms
from hpnet.tables.cells import STRING
from hpnet.tables.passages import UNSPACED, token_words
from hpnet.valuation.valuer import Valuer

_LEAST_EFFECT = 0.001
_MOST_SALES = 3000
_FUNCTION_WORD = (
    "(?:[a-z]|an|and|are|as|at|be|but|by|for|has|if|in|is|it|its|of|on|or|so|the|to|was|we|you"
    "|al|da|de|del|der|di|die|du|el|en|et|il|im|la|le|les|un|una|und|une)"
)
_EMPTY_PHRASE = re.compile(f"(?!as is$){_FUNCTION_WORD}(?: {_FUNCTION_WORD})*")
"""It has a weight, but tells a reader nothing."""
_BETWEEN_CHARACTERS = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")


def house_phrases(valuer: Valuer, houses: Houses, most: int = 8) -> pd.DataFrame:
    """The phrases that counted most in each house's own text.

    Args:
        valuer: The model.
        houses: The parsed houses, which are the first result of `valuer.read`.
        most: How many phrases to give for a house.

    Returns:
        `house` (a position), `column`, `phrase` and `effect` (0.02 for 2%), the largest first
        within each house. A word that lies within a stronger phrase counts toward that phrase.
    """
    rows = []
    for (house, column), terms in _term_effects(valuer, houses).groupby(["house", "column"]):
        effects = _without_overlaps(terms).items()
        rows += [(house, column, *each) for each in effects if not _EMPTY_PHRASE.fullmatch(each[0])]
    phrases = pd.DataFrame(rows, columns=["house", "column", "phrase", "effect"])
    phrases = _largest_first(phrases.assign(effect=np.expm1(phrases.effect.astype(float))))
    phrases = phrases[phrases.effect.abs() >= _LEAST_EFFECT].groupby("house").head(most)
    return phrases.sort_values("house", kind="stable", ignore_index=True)


def market_phrases(valuer: Valuer, sales: Houses, most: int = 15) -> pd.DataFrame:
    """The phrases that raise and lower prices most, among those that several sales share.

    Args:
        valuer: The model.
        sales: Sales with their texts.
        most: How many phrases to give in each direction.

    Returns:
        `column`, `phrase`, `sales` (how many have it) and its mean `effect`, the highest first.
    """
    terms = _term_effects(valuer, sales[:: len(sales) // _MOST_SALES + 1]).astype(
        {"phrase": STRING}
    )
    phrases = terms.groupby(["column", "phrase"], as_index=False).agg(
        sales=("effect", "size"), effect=("effect", "mean")
    )
    common = phrases[(phrases.sales >= FEWEST_LISTINGS) & (phrases.effect.abs() >= _LEAST_EFFECT)]
    common = common[~common.phrase.map(_EMPTY_PHRASE.fullmatch).astype(bool)]
    # A word that nearly always comes in one pair would only repeat that pair.
    pairs = common[common.phrase.str.contains(" ")]
    parts = pairs.assign(phrase=pairs.phrase.str.split()).explode("phrase")
    within = parts.groupby(["column", "phrase"]).sales.max()
    paired = within.reindex(pd.MultiIndex.from_frame(common[["column", "phrase"]]), fill_value=0)
    common = common[paired.to_numpy() < 0.8 * common.sales]
    # A weight is surer for a phrase that more sales have.
    order = (common.effect.abs() * common.sales**0.25).sort_values(ascending=False, kind="stable")
    chosen = common.loc[order.index].groupby(common.effect > 0).head(most)
    chosen = chosen.assign(effect=np.expm1(chosen.effect.astype(float)))
    return chosen.sort_values("effect", ascending=False, ignore_index=True)


def _term_effects(valuer: Valuer, houses: Houses) -> pd.DataFrame:
    """Each known term of each text, once, with its place among the tokens and its log effect."""
    text, names = valuer.past.text, valuer.schema.names("text")
    if not text or not houses.texts.size:
        return pd.DataFrame(columns=["house", "column", "phrase", "start", "length", "effect"])
    shares = fold_shares(text.folds(houses))
    return pd.concat(
        _column_effects(column, houses.texts[:, column.column], shares).assign(
            column=names[column.column]
        )
        for column in text.columns
    )


def _column_effects(column: ColumnEncoder, texts: np.ndarray, shares: np.ndarray) -> pd.DataFrame:
    hashes, house, start, length = find_terms(texts)
    term = column.vocabulary.positions(hashes)
    found = pd.DataFrame({"house": house, "term": term, "start": start, "length": length})
    found = found[term >= 0].drop_duplicates(["house", "term"])
    rarity = column.vocabulary.rarity[found.term]
    size = rarity / np.sqrt(np.bincount(found.house, rarity**2))[found.house]
    weight = (column.weights[found.term, 0] * shares[found.house]).sum(axis=1)
    words = token_words(texts)
    spans = zip(found.start, found.start + found.length, strict=True)
    phrases = [_BETWEEN_CHARACTERS.sub("", " ".join(words[first:end])) for first, end in spans]
    return found.assign(phrase=pd.array(phrases, dtype=STRING), effect=size * weight)


def _without_overlaps(terms: pd.DataFrame) -> dict[str, float]:
    """Each term's effect goes to the strongest phrase that shares a word with it."""
    effects: dict[str, float] = {}
    owners: dict[int, str] = {}
    # A pair is preferred to its words, since it reads better.
    terms = terms.iloc[np.argsort(-(terms.effect.abs() * terms.length**2), kind="stable")]
    for phrase, start, length, effect in zip(
        terms.phrase, terms.start, terms.length, terms.effect, strict=True
    ):
        places = range(start, start + length)
        owner = next((owners[at] for at in places if at in owners), phrase)
        if owner == phrase:
            owners |= dict.fromkeys(places, phrase)
        effects[owner] = effects.get(owner, 0.0) + effect
    return effects


def _largest_first(phrases: pd.DataFrame) -> pd.DataFrame:
    return phrases.sort_values("effect", key=np.abs, ascending=False, kind="stable")
