"""Texts as sparse rows of weighted terms (TF-IDF). A term is a word or a short phrase, hashed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from hpnet.tables.passages import joined_tokens, passage_pieces
from hpnet.tables.sketches import MIXER

FEWEST_LISTINGS = 5
"""A rarer term could identify a person, and says little of prices."""
_MOST_TERMS = 100_000
_COUNTED_TOKENS = 4_000_000


@dataclass
class Vocabulary:
    terms: np.ndarray
    """Hashes, so that a model file holds no words."""
    rarity: np.ndarray
    """Each term's inverse document frequency."""

    @classmethod
    def fit(cls, passages: np.ndarray) -> "Vocabulary":
        """The terms that several of these passages share."""
        tokens = sum(len(passage.tokens) for passage in passages) // 4
        passages = passages[:: tokens // _COUNTED_TOKENS + 1]
        used = [np.zeros(0, dtype=np.uint32)]
        for piece in passage_pieces(passages):
            terms, rows, _, _ = find_terms(passages[piece])
            pairs = np.sort(rows << 32 | terms)
            used.append(pairs[np.diff(pairs, prepend=-1) > 0].astype(np.uint32))
        terms, counts = np.unique(np.concatenate(used), return_counts=True)
        common = np.flatnonzero(counts >= FEWEST_LISTINGS)
        common = common[np.argsort(-counts[common], kind="stable")[:_MOST_TERMS]]
        rarity = 1 + np.log((1 + len(passages)) / (1 + counts[common]))
        return cls(terms[common], rarity.astype(np.float32))

    def __len__(self) -> int:
        return len(self.terms)

    def positions(self, terms: np.ndarray) -> np.ndarray:
        """Each term's place in the vocabulary, or -1."""
        return self._index.get_indexer(terms)

    def matrix(self, passages: np.ndarray) -> csr_array:
        """(passages, terms), with rows of length 1, or of 0 where no term is known."""
        terms, rows, _, _ = find_terms(passages)
        columns = self.positions(terms)
        pairs = np.sort((rows << 32 | columns)[columns >= 0])
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]
        rows, columns = pairs >> 32, pairs.astype(np.int32)
        weights = self.rarity[columns]
        weights /= np.sqrt(np.bincount(rows, weights**2))[rows].astype(np.float32)
        starts = np.searchsorted(rows, np.arange(len(passages) + 1)).astype(np.int32)
        return csr_array((weights, columns, starts), (len(passages), len(self)))

    def blocks(self, passages: np.ndarray) -> list[csr_array]:
        """`matrix` in runs of rows, which need never be copied into one."""
        return [self.matrix(passages[piece]) for piece in passage_pieces(passages)]

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.terms)


def find_terms(passages: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Every token, pair of tokens and run of three characters.

    Returns:
        Each term's hash, its passage, its first token among all the passages', and its length.
    """
    tokens, rows = joined_tokens(passages)
    single = np.flatnonzero(tokens)
    double = single[tokens[single + 1] > 0]
    triple = double[(tokens[double] & tokens[double + 1] & tokens[double + 2] & 1) > 0]
    terms = [
        tokens[single],
        tokens[double] * MIXER + tokens[double + 1],
        (tokens[triple] * MIXER + tokens[triple + 1]) * MIXER + tokens[triple + 2],
    ]
    starts = np.concatenate([single, double, triple])
    lengths = np.repeat(np.arange(1, 4, dtype=np.int8), list(map(len, terms)))
    return np.concatenate(terms), rows[starts], starts, lengths
