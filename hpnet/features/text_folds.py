"""Which fold a listing was in, so that its words are never scored by weights that saw its price."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hpnet.data.houses import Houses
from hpnet.tables.cells import STRING, as_labels
from hpnet.tables.sketches import copies, merged_groups, sketch

FOLDS = 8
_MOST_ON_A_SPOT = 20


@dataclass
class Folds:
    keys: np.ndarray
    """Hashes by which a past sale is known again: of its text, its identifier and its spot."""
    folds: np.ndarray
    """The fold of each key."""

    @classmethod
    def fit(cls, sales: Houses) -> tuple["Folds", np.ndarray]:
        """Also gives each sale's fold. Copies of a listing share one."""
        # A home's sales share a fold, so that its spot finds the fold whatever else is edited.
        spot = pd.factorize(_spots(sales))[0]
        few = sales.located & (np.bincount(spot)[spot] <= _MOST_ON_A_SPOT)
        homes = np.where(few, _spots(sales), sales.keys[:, 2])
        groups = pd.factorize(merged_groups(homes, copies(sales.texts)))[0]
        own = np.random.default_rng(0).permutation(groups.max() + 1)[groups] % FOLDS
        keys = _keys(sales)
        pairs = np.unique((keys.astype(np.int64) * FOLDS + own[:, None])[keys > 0])
        distinct, first, counts = np.unique(pairs // FOLDS, return_index=True, return_counts=True)
        # A key that several folds share, such as an agency's wording, singles out no sale.
        folds = (pairs[first] % FOLDS).astype(np.int8)
        return cls(distinct[counts == 1].astype(np.uint32), folds[counts == 1]), own

    def __call__(self, houses: Houses) -> np.ndarray:
        """The fold that most of each house's keys point to, or -1 for a new listing."""
        keys = _keys(houses)
        found = self._index.get_indexer(keys.ravel()).reshape(keys.shape)
        folds = np.append(self.folds, -1)[found]
        votes = np.column_stack([(folds == fold).sum(axis=1) for fold in range(FOLDS)])
        return np.where(votes.any(axis=1), votes.argmax(axis=1), -1)

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.keys)


def _spots(houses: Houses) -> np.ndarray:
    return pd.util.hash_pandas_object(pd.DataFrame(houses.place.round(3)), index=False).to_numpy()


def _keys(houses: Houses) -> np.ndarray:
    """(houses, keys), with 0 for none."""
    names = as_labels(pd.Series(houses.identifier, dtype=STRING))
    others = [
        pd.util.hash_array(names) * (names != ""),
        # Exact attributes are a last resort, since the least edit loses them.
        np.where(houses.located, _spots(houses), houses.keys[:, 2]),
    ]
    return np.column_stack([*map(sketch, houses.texts.T), *others]).astype(np.uint32)
