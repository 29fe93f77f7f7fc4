"""Finding each house's comparable sales: the nearest ones, then the most alike a little further.

Every comparable has a gate from 0 to 1, which scales its weight. The gate closes as the sale nears
the edge of the search, so that no small change in a house switches a sale on or off at full weight.
"""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from hpnet.features.recognition import Recogniser, Subjects
from hpnet.features.similarity import Description, Similarity
from hpnet.features.training_sales import Query, TrainingSales

_HOUSES_AT_ONCE = 1000
_THREADS = min(os.cpu_count() or 1, 8)
_SPARE = 3
"""Candidates beyond those wanted, since some may not be cited."""
_WIDER = 6
_TIE_BREAK = 0.002


class Comparables(NamedTuple):
    """Both are (houses, comparables)."""

    sale: np.ndarray
    """Positions among the past sales, or -1."""
    gate: np.ndarray


class _KnownSales(NamedTuple):
    """The sales that were made by some day."""

    positions: np.ndarray
    """Their positions among the past sales, then -1."""
    trees: list[KDTree]
    """One for each search, or none if there are no such sales."""

    def nearest(
        self, points: list[np.ndarray], rows: np.ndarray, counts: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """For these rows: both searches' sales side by side, and each search's distances."""
        results = [
            tree.query(own[rows], int(count), eps=slack)
            for tree, own, count, slack in zip(self.trees, points, counts, (0, 0.5), strict=True)
        ]
        sales = self.positions[np.hstack([positions for _, positions in results])]
        return sales, [distance for distance, _ in results]


@dataclass
class Search:
    """Past sales, ready to be searched."""

    past: TrainingSales
    similarity: Similarity
    _trees: dict[float, _KnownSales] = field(default_factory=dict)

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
        known = self._known_on(query.known_on)

        def fill(rows: np.ndarray) -> None:
            # A house whose candidates are mostly barred, as among identical flats, looks further.
            for pool in (counts, counts * _WIDER):
                if not len(rows):
                    return
                sales, reach = known.nearest(points, rows, pool)
                allowed = self._allowed(subjects, rows, sales)
                found.sale[rows], found.gate[rows] = _choose(sales, reach, allowed, nearest, alike)
                barred = np.where(sales >= 0, 1 - allowed, 0)[:, : pool[0]].sum(axis=1)
                rows = rows[barred > _SPARE]

        if known.trees and len(query.asked) <= _HOUSES_AT_ONCE:
            fill(np.arange(len(query.asked)))
        elif known.trees:
            # Neighbouring houses in turn, so that a search finds the last one's sales in the cache.
            order = KDTree(points[0], leafsize=64, balanced_tree=False).indices
            with ThreadPoolExecutor(_THREADS) as threads:
                list(threads.map(fill, _pieces(order)))
        return found

    def candidates(self, query: Query) -> Iterator[tuple[Subjects, np.ndarray, np.ndarray]]:
        """In pieces: the houses, their rows, and the sales (rows, sales) that could be theirs."""
        houses, known = self.similarity.describe(query.houses), self._known_on(query.known_on)
        subjects, points = self.recogniser.subjects(query, houses), _points(houses)
        indexed = self.recogniser.looked_up(query.asked)
        for rows in _pieces(np.arange(len(query.asked))) if known.trees else ():
            near = known.nearest(points, rows, np.array([48, 16]))[0]
            sales = np.sort(np.column_stack([near, indexed[rows]]), axis=1)
            sales[:, 1:][sales[:, 1:] == sales[:, :-1]] = -1
            yield subjects, rows, sales

    def _allowed(self, subjects: Subjects, rows: np.ndarray, sales: np.ndarray) -> np.ndarray:
        allowed = self.past.credibility[sales] * (sales >= 0)
        if subjects.query.rejected is not None:
            allowed *= ~np.isin(sales, subjects.query.rejected)
        return allowed * (1 - self.recogniser.barred(subjects, rows, sales))

    def _known_on(self, day: float) -> _KnownSales:
        day = day if day < self._newest else np.inf
        if (found := self._trees.get(day)) is None:
            known = np.flatnonzero((self.past.sales.day <= day) | (day == np.inf))
            # Sales at one point differ along an axis of their own, which keeps them in one order.
            order = np.random.default_rng(0).uniform(0, _TIE_BREAK, len(self.past.sales))
            points = [each[known] for each in _points(self.sales, order) if len(known)]
            trees = [KDTree(each, leafsize=24, balanced_tree=False) for each in points]
            found = _KnownSales(np.append(known, -1), trees)
            self._trees = {at: kept for at, kept in self._trees.items() if at == np.inf}
            self._trees[day] = found
        return found

    @cached_property
    def _newest(self) -> float:
        return float(np.nanmax(self.past.sales.day, initial=-np.inf))


def _pieces(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[at : at + _HOUSES_AT_ONCE] for at in range(0, len(rows), _HOUSES_AT_ONCE)]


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
