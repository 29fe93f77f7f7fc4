"""The encoder for text: each column's words as a few numbers that any model can read.

A column gives scores, which are ridge regressions of price on its terms, and topics. A house that
lacks the text gets the numbers that are usual for its attributes.
"""

from dataclasses import dataclass, replace

import numpy as np

from hpnet.data.houses import Houses
from hpnet.features.encoding import Encoding
from hpnet.features.text_folds import FOLDS, Folds
from hpnet.features.vocabulary import Vocabulary
from hpnet.features.word_scores import TermMatrix, fold_ridges, topics

SCORES = 3
_FEWEST_TEXTS = 40
_LEAST_EVIDENCE = 3.0
"""A column is used only if its out-of-fold score foretells prices by this many standard errors."""
_TOPICS = 8
_SHRINKAGE = 8


@dataclass
class Prices:
    """What words are asked to explain."""

    values: np.ndarray
    """Log prices, with the market's level taken out."""
    residuals: np.ndarray
    """What the hedonic model leaves of them."""


@dataclass
class ColumnEncoder:
    column: int
    """Its position among the texts."""
    vocabulary: Vocabulary
    topics: np.ndarray
    """(terms, topics)"""
    weights: np.ndarray
    """(terms, scores, folds). The first score is the words' own effect on log price."""
    offsets: np.ndarray
    """(scores, folds): the mean of each score."""
    evidence: float = 0.0
    """By how many standard errors the first score foretells prices, out of fold."""

    @property
    def width(self) -> int:
        return SCORES + self.topics.shape[1]

    def matrix(self, houses: Houses) -> TermMatrix:
        return TermMatrix(self.vocabulary.blocks(houses.texts[:, self.column]))

    def learnt(
        self, matrix: TermMatrix, prices: Prices, basis: np.ndarray, folds: np.ndarray
    ) -> "ColumnEncoder":
        """This encoder, with weights from these sales."""
        known = _has_terms(matrix)
        heard = (folds[:, None] != np.arange(FOLDS)) & known[:, None]
        fitted = prices.values - prices.residuals
        problems = [
            (prices.residuals, np.column_stack([basis, fitted - fitted.mean()]), 3.0),
            (prices.values, basis, 1.0),
            (prices.values, basis[:, :1], 1.0),
        ]
        weights = [fold_ridges(matrix, y, given, heard, penalty) for y, given, penalty in problems]
        offsets = [matrix.times(each)[known].mean(axis=0) for each in weights]
        return replace(self, weights=np.stack(weights, axis=1), offsets=np.array(offsets))

    def encode(self, matrix: TermMatrix, folds: np.ndarray) -> np.ndarray:
        """(houses, width), with NaN for a house that has no known term."""
        scores = matrix.times(self.weights.reshape(-1, SCORES * FOLDS))
        scores = scores.reshape(-1, SCORES, FOLDS) - self.offsets
        own = np.einsum("hsf,hf->hs", scores, fold_shares(folds))
        words = np.column_stack([own, matrix.times(self.topics)])
        return np.where(_has_terms(matrix)[:, None], words, np.nan)


@dataclass
class TextEncoder:
    encoding: Encoding
    columns: list[ColumnEncoder]
    """The text columns that say something about prices."""
    folds: Folds
    centre: np.ndarray
    scale: np.ndarray
    level_means: list[np.ndarray]
    """For each category, (levels, width): how each level's words depart from the usual."""
    slopes: np.ndarray
    """(basis, width): the words that are usual for a house's attributes."""

    @classmethod
    def fit(
        cls, sales: Houses, encoding: Encoding, prices: Prices
    ) -> tuple["TextEncoder | None", np.ndarray]:
        """The encoder, or None if no text helps, and the sales' words, out of fold."""
        folds, own = Folds.fit(sales)
        basis, columns, parts = _basis(sales, encoding), [], []
        for at, passages in enumerate(sales.texts.T):
            empty = np.zeros(0)
            column = ColumnEncoder(at, Vocabulary.fit(passages), empty, empty, empty)
            matrix = column.matrix(sales)
            if _has_terms(matrix).sum() < _FEWEST_TEXTS:
                continue
            column.topics = topics(matrix, _TOPICS)
            column = column.learnt(matrix, prices, basis, own)
            words = column.encode(matrix, own)
            column.evidence = _evidence(words[:, 0], prices, basis)
            if column.evidence >= _LEAST_EVIDENCE:
                columns.append(column)
                parts.append(words)
        if not columns:
            return None, sales.words
        words = np.hstack(parts)
        centre, scale = np.nanmean(words, axis=0), np.nanstd(words, axis=0) + 1e-9
        words = _standardised(words, centre, scale)
        usual = _usual_words(words, basis, encoding.codes(sales), list(map(len, encoding.levels)))
        return cls(encoding, columns, folds, centre, scale, *usual), words

    def refitted(self, sales: Houses, prices: Prices) -> tuple["TextEncoder", np.ndarray]:
        """`fit` for more sales. Terms, topics and scales stay, so words keep their meaning."""
        folds, own = Folds.fit(sales)
        basis, columns, parts = _basis(sales, self.encoding), [], []
        for column in self.columns:
            matrix = column.matrix(sales)
            columns.append(column.learnt(matrix, prices, basis, own))
            parts.append(columns[-1].encode(matrix, own))
        words = _standardised(np.hstack(parts), self.centre, self.scale)
        return replace(self, columns=columns, folds=folds), words

    def outline(self) -> "TextEncoder":
        """Just what `refitted` keeps, for a checkpoint."""
        empty = np.zeros(0)
        columns = [replace(column, weights=empty, offsets=empty) for column in self.columns]
        return replace(self, columns=columns, folds=Folds(empty, empty))

    @property
    def spans(self) -> list[slice]:
        """Where each column's numbers lie among the words."""
        ends = np.cumsum([column.width for column in self.columns]).tolist()
        return list(map(slice, [0, *ends], ends))

    def encode(self, houses: Houses) -> np.ndarray:
        """(houses, width), with NaN for the columns that a house lacks."""
        if not len(houses) or not houses.texts.shape[1]:
            return np.full((len(houses), len(self.centre)), np.nan, dtype=np.float32)
        folds = self.folds(houses)
        parts = [column.encode(column.matrix(houses), folds) for column in self.columns]
        return _standardised(np.hstack(parts), self.centre, self.scale)

    def effects(self, words: np.ndarray) -> np.ndarray:
        """What each house's completed words add to its log price, by the ridge regressions."""
        first = [span.start for span in self.spans]
        return words[:, first] @ self.scale[first]

    def lack(self, words: np.ndarray) -> np.ndarray:
        """From 0 to 1: how much of the telling text each house lacks."""
        worth = np.array([column.evidence for column in self.columns]) ** 2
        return np.isnan(words[:, [span.start for span in self.spans]]) @ (worth / worth.sum())

    def completed(self, houses: Houses) -> np.ndarray:
        """The houses' words, with the usual ones in place of those that they lack."""
        rows = np.isnan(houses.words).any(axis=1)
        if not rows.any():
            return houses.words
        lacking, words = houses[rows], houses.words.copy()
        usual = _basis(lacking, self.encoding) @ self.slopes
        for means, codes in zip(self.level_means, self.encoding.codes(lacking).T, strict=True):
            usual += means[codes]
        words[rows] = np.where(np.isnan(lacking.words), usual, lacking.words)
        return words


def fold_shares(folds: np.ndarray) -> np.ndarray:
    """(houses, folds): a past listing is scored by its own fold's weights, a new one by all."""
    return np.where(folds[:, None] < 0, 1 / FOLDS, folds[:, None] == np.arange(FOLDS))


def _has_terms(matrix: TermMatrix) -> np.ndarray:
    return np.concatenate([np.diff(block.indptr) > 0 for block in matrix.blocks])


def _basis(houses: Houses, encoding: Encoding) -> np.ndarray:
    """A constant, then the attributes, the place and the date, and their squares."""
    numbers = np.column_stack([encoding.attributes(houses), encoding.place_and_time(houses)])
    return np.column_stack([np.ones(len(houses), dtype=np.float32), numbers, numbers**2])


def _standardised(words: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return ((words - centre) / scale).clip(-5, 5).astype(np.float32)


def _evidence(score: np.ndarray, prices: Prices, basis: np.ndarray) -> float:
    """The t statistic of the score's slope, beside what is known without words."""
    known = ~np.isnan(score)
    controls = np.column_stack([basis, prices.values - prices.residuals])[known]
    both = np.column_stack([score, prices.residuals])[known]
    products = (both - controls @ np.linalg.lstsq(controls, both)[0]).prod(axis=1)
    return float(products.sum() / (np.linalg.norm(products) + 1e-12))


def _usual_words(
    words: np.ndarray, basis: np.ndarray, codes: np.ndarray, levels: list[int]
) -> tuple[list[np.ndarray], np.ndarray]:
    """An additive model of the words, by backfitting: each category's part, and the slopes."""
    known = ~np.isnan(words)
    left, slopes = np.nan_to_num(words), np.zeros((basis.shape[1], words.shape[1]))
    means = [np.zeros((count, words.shape[1]), dtype=np.float32) for count in levels]
    for at, rows in enumerate(known.T):
        given, own, rest = basis[rows].astype(float), codes[rows], left[rows, at]
        inverse = np.linalg.inv(given.T @ given + 10 * np.eye(given.shape[1]))
        for _ in range(3):
            step = inverse @ (rest @ given)
            slopes[:, at] += step
            rest = rest - given @ step
            for table, column in zip(means, own.T, strict=True):
                rest = rest + table[column, at]
                counts = np.bincount(column, minlength=len(table))
                table[:, at] = np.bincount(column, rest, len(table)) / (counts + _SHRINKAGE)
                rest = rest - table[column, at]
    return means, slopes
