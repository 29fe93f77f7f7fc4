"""Finds near-duplicate texts in linear time, with MinHash."""

import numpy as np
import pandas as pd

from hpnet.tables.passages import joined_tokens, passage_pieces

_BANDS, _HASHES_IN_BAND = 8, 3
_FEWEST_WORDS = 12
"""Shorter texts agree by chance."""
_AGREEING_BANDS = 4
_MOST_COPIES = 20
"""A text that more rows than this share is boilerplate, and not one listing."""
MIXER = np.uint32(0x9E3779B1)


def sketch(passages: np.ndarray) -> np.ndarray:
    """(rows, 8) hashes, most of which survive a small edit. Zeros for a short text."""
    bands = np.zeros((len(passages), _BANDS), dtype=np.uint32)
    factors = np.random.RandomState(0).randint(2**31, size=(_BANDS, _HASHES_IN_BAND)) * 2 + 1
    for piece in passage_pieces(passages):
        tokens, rows = joined_tokens(passages[piece])
        tokens, rows = tokens[tokens > 0], rows[tokens > 0]
        long = (np.bincount(rows)[rows[2:]] >= _FEWEST_WORDS) & (rows[2:] == rows[:-2])
        triples = ((tokens[:-2] * MIXER + tokens[1:-1]) * MIXER + tokens[2:])[long]
        triples ^= triples >> 15
        rows = rows[2:][long]
        starts = np.flatnonzero(np.diff(rows, prepend=-1))
        for band, own in enumerate(factors.astype(np.uint32) if len(starts) else []):
            least = [np.minimum.reduceat(triples * factor, starts) for factor in own]
            bands[piece][rows[starts], band] = np.bitwise_xor.reduce(least) | 1
    return bands


def copies(passages: np.ndarray) -> np.ndarray:
    """(pairs, 2): rows with nearly the same text in any column of `passages` (rows, columns)."""
    pairs = [np.zeros((0, 2), dtype=int)]
    for bands in map(sketch, passages.T):
        for band in bands.T:
            codes = pd.factorize(band)[0]
            first = np.unique(codes, return_index=True)[1][codes]
            rows = np.flatnonzero((band > 0) & (np.bincount(codes)[codes] <= _MOST_COPIES))
            rows = rows[(bands[rows] == bands[first[rows]]).sum(axis=1) >= _AGREEING_BANDS]
            pairs.append(np.column_stack([rows, first[rows]])[rows != first[rows]])
    return np.unique(np.vstack(pairs), axis=0)


def merged_groups(groups: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return each row's group, after merging the groups of each pair of rows."""
    if not len(pairs):
        return groups
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    codes = pd.factorize(groups)[0]
    links = coo_array((np.ones(len(pairs)), tuple(codes[pairs].T)), (len(codes), len(codes)))
    return connected_components(links, directed=False)[1][codes]
