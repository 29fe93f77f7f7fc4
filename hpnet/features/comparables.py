"""Finding each house's comparable sales: the nearest ones, then the most alike a little further.

Every comparable has a gate from 0 to 1, which scales its weight. The gate closes as the sale nears
the edge of the search, so that no small change in a house switches a sale on or off at full weight.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hpnet.features.recognition import Recogniser, Subjects
from hpnet.features.similarity import Description, Similarity
from hpnet.features.training_sales import Query, TrainingSales

_CANDIDATES_AT_ONCE = 400_000
_SPARE = 3
"""Candidates beyond those wanted, since some may not be cited."""
_WIDER = 6
_TIE_BREAK = 0.002


class Comparables(NamedTuple):
    """Both are (houses, comparables)."""

    sale: np.ndarray
    """Positions among the past sales, or -1."""
    gate: np.ndarray


@dataclass
class Search:
    """Past sales, ready to be searched."""

    past: TrainingSales
    similarity: Similarity
    _trees: dict[float, tuple[np.ndarray, list[KDTree]]] = field(default_factory=dict)

    @classmethod
    def of(cls, past: TrainingSales, similarity: Similarity) -> "Search":
        return past.derived(similarity, lambda: cls(past, similarity))

    @cached_property
    def sales(self) -> Description:
        return self.similarity.describe(self.past.prepared(self.past.sales))

    @cached_property
    def recogniser(self) -> Recogniser:
        return Recogniser(self.past, self.similarity.encoding, self.sales)

    def find(self, query: Query, houses: Description, nearest: int, alike: int) -> Comparables:
        """Each house's comparables, the nearest first.

        Args:
            query: The houses, and which sales they may cite.
            houses: The query's houses as the model reads them.
            nearest: How many to choose by distance.
            alike: How many more to choose by distance and attributes together.
        """
        shape = len(query.asked), nearest + alike
        found = Comparables(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
        subjects, points = self.recogniser.subjects(query, houses), _points(houses)
        counts = np.array([nearest, nearest + alike]) + 1 + _SPARE
        # Neighbouring houses in turn, so that each search finds the last one's sales in the cache.
        waiting = KDTree(points[0], leafsize=64, balanced_tree=False).indices
        # A house whose candidates are mostly barred, as among identical flats, looks further.
        for pool in (counts, counts * _WIDER):
            short = []
            for rows, sales, reach in self._candidates(query, points, waiting, pool):
                allowed = self._allowed(subjects, rows, sales)
                found.sale[rows], found.gate[rows] = _choose(sales, reach, allowed, nearest, alike)
                barred = np.where(sales >= 0, 1 - allowed, 0)[:, : pool[0]].sum(axis=1)
                short.append(rows[barred > _SPARE])
            waiting = np.concatenate(short or [waiting])
        return found

    def candidates(self, query: Query) -> Iterator[tuple[Subjects, np.ndarray, np.ndarray]]:
        """In pieces: the houses, their rows, and the sales (rows, sales) that could be theirs."""
        houses = self.similarity.describe(query.houses)
        subjects, every = self.recogniser.subjects(query, houses), np.arange(len(query.asked))
        indexed = self.recogniser.looked_up(query.asked)
        for rows, sales, _ in self._candidates(query, _points(houses), every, np.array([48, 16])):
            sales = np.sort(np.column_stack([sales, indexed[rows]]), axis=1)
            sales[:, 1:][sales[:, 1:] == sales[:, :-1]] = -1
            yield subjects, rows, sales

    def _allowed(self, subjects: Subjects, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        allowed = self.past.credibility[sales] * (sales >= 0)
        if subjects.query.rejected is not None:
            allowed *= ~np.isin(sales, subjects.query.rejected)
        return allowed * (1 - self.recogniser.barred(subjects, rows, sales))

    def _candidates(
        self, query: Query, points: list[np.ndarray], rows: np.ndarray, counts: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray, list[np.ndarray]]]:
        """In pieces: rows, both searches' sales side by side, and each search's distances."""
        known, trees = self._known_on(query.known_on)
        step = max(1, _CANDIDATES_AT_ONCE // counts.sum())
        for start in range(0, len(rows) if trees else 0, step):
            piece = rows[start : start + step]
            workers = -1 if len(piece) > 500 else 1
            results = [
                tree.query(own[piece], int(count), eps=slack, workers=workers)
                for tree, own, count, slack in zip(trees, points, counts, (0, 0.5), strict=True)
            ]
            sales = known[np.hstack([positions for _, positions in results])]
            yield piece, sales, [distance for distance, _ in results]

    def _known_on(self, day: float) -> tuple[np.ndarray, list[KDTree]]:
        """The positions of the sales made by this day, then -1, and a tree for each search."""
        day = day if day < self._newest else np.inf
        if (found := self._trees.get(day)) is None:
            known = np.flatnonzero((self.past.sales.day <= day) | (day == np.inf))
            # Sales at one point differ along an axis of their own, which keeps them in one order.
            order = np.random.default_rng(0).uniform(0, _TIE_BREAK, len(self.past.sales))
            points = [each[known] for each in _points(self.sales, order) if len(known)]
            trees = [KDTree(each, leafsize=24, balanced_tree=False) for each in points]
            found = np.append(known, -1), trees
            self._trees = {at: kept for at, kept in self._trees.items() if at == np.inf}
            self._trees[day] = found
        return found

    @cached_property
    def _newest(self) -> float:
        return float(np.nanmax(self.past.sales.day, initial=-np.inf))


def _points(houses: Description, order: np.ndarray | None = None) -> list[np.ndarray]:
    last = np.zeros(len(houses.where)) if order is None else order
    return [np.column_stack([houses.points(alike), last]) for alike in (False, True)]


def _choose(
    sales: np.ndarray, reach: list[np.ndarray], allowed: np.ndarray, nearest: int, alike: int
) -> tuple[np.ndarray, np.ndarray]:
    split = reach[0].shape[1]
    near, near_fade, near_allowed = _first(sales[:, :split], reach[0], allowed[:, :split], nearest)
    # The second search takes a sale up just as far as the first has let it go.
    rest, unused = sales[:, split:], allowed[:, split:].copy()
    shared = near[:, :, None] == rest[:, None]
    house, first, second = np.unravel_index(np.flatnonzero(shared), shared.shape)
    unused[house, second] *= 1 - near_fade[house, first]
    like, like_fade, like_allowed = _first(rest, reach[1], unused, alike)
    gate = np.hstack([near_fade * near_allowed, like_fade * like_allowed])
    return np.where(gate > 0, np.hstack([near, like]), -1), gate


def _first(
    sales: np.ndarray, distance: np.ndarray, allowed: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first `count` sales, how far each is from fading out, and how far it is allowed."""
    # An empty slot lies beyond every sale, so that in a small market none fades.
    furthest = np.where(sales >= 0, distance, 0).max(axis=1, keepdims=True)
    distance = np.where(sales >= 0, distance, 2 * furthest + 1)
    # A barred sale gives up its slot by degrees, as if it moved to the edge of the search.
    distance += (distance[:, -1:] - distance) * np.square(np.square(1 - allowed))
    order = np.argsort(distance, axis=1, kind="stable")[:, : count + 1]
    distance = np.take_along_axis(distance, order, 1)
    edge, inner = distance[:, -1:], distance[:, [max(count - 2, 0)]]
    fade = ((edge - distance[:, :-1]) / (edge - inner + 1e-12)).clip(0, 1)
    sales, allowed = (np.take_along_axis(each, order[:, :-1], 1) for each in (sales, allowed))
    return sales, fade, allowed
