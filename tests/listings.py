"""The simulated market, with listings whose words explain a part of each price."""

import numpy as np

from hpnet.data.simulation import simulate_market

EFFECTS = {"renovated": 0.12, "lake view": 0.18, "needs work": -0.16, "busy road": -0.1}
CHINESE = {"renovated": "精装修", "lake view": "湖景", "needs work": "毛坯", "busy road": "临街"}
_LETTERS = list("bcdfghjlmprv")
FILLER = [f"{a}a{b}{end}" for a in _LETTERS for b in _LETTERS for end in ("ip", "op")]
_CHARACTERS = [chr(0x5C00 + at) for at in range(120)]


def random_words(rows, seed=0, count=24, words=FILLER, gap=" "):
    drawn = np.random.default_rng(seed).choice(words, (rows, count))
    return [gap.join(row) for row in drawn]


def with_listings(rows, seed=0, chinese=False):
    sales = simulate_market(rows, seed).sales
    has = np.random.default_rng(seed + 100).random((rows, len(EFFECTS))) < 0.25
    phrases = np.array([CHINESE[phrase] if chinese else phrase for phrase in EFFECTS])
    words, gap = (_CHARACTERS, "") if chinese else (FILLER, " ")
    filler = random_words(rows, seed + 200, words=words, gap=gap)
    return sales.assign(
        price=(sales.price * np.exp(has @ list(EFFECTS.values()))).round(-2),
        remarks=[gap.join([*phrases[own], rest]) for own, rest in zip(has, filler, strict=True)],
    )


def with_addresses(rows, seed=0):
    """Each square of 700 metres is one street, and each quarter of the town is a town."""
    sales = simulate_market(rows, seed).sales
    north, east = (sales.latitude - 45) * 111.2, (sales.longitude + 30) * 78.6
    squares = (np.floor(np.column_stack([north, east]) / 0.7).astype(int) + 100).tolist()
    numbers = np.random.default_rng(seed).integers(1, 200, rows)
    return sales.assign(
        address=[
            f"{number} {FILLER[a]}{FILLER[b]} Road, {FILLER[2 * (a < 100) + (b < 100)]}ton"
            for number, (a, b) in zip(numbers, squares, strict=True)
        ]
    )
