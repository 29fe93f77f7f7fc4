"""A simulated market whose true values are known. It holds no real sale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hpnet.tables.dates import DAYS_IN_YEAR, to_dates, to_day

_START = to_day("2021-01-01")
_YEARS = 4


@dataclass
class SimulatedMarket:
    """Simulated sales, with the true values behind their prices."""

    sales: pd.DataFrame
    """A data frame of id, sale_date, price, latitude, longitude and six attributes."""
    value: np.ndarray
    """Each house's true value on the day of its sale. Its price is this value with noise."""


def true_index(days: np.ndarray) -> np.ndarray:
    """The simulated market's log price level: a steady rise with a slow swing."""
    years = (days - _START) / DAYS_IN_YEAR
    return 0.05 * years + 0.04 * np.sin(2.2 * years)


def simulate_market(rows: int = 5000, seed: int = 0) -> SimulatedMarket:
    """Simulate four years of sales in an imaginary town.

    Log value is the sum of attribute effects, a location premium and a trend. The noise has a
    standard deviation of 0.06 in log price, which rises to 0.14 for the oldest houses.

    Args:
        rows: The number of sales.
        seed: The seed of the draw. Every seed draws from the same town and the same price surface.

    Returns:
        The `SimulatedMarket`.
    """
    random = np.random.default_rng(seed)
    place = random.normal(0, 3, (rows, 2))
    area = np.round(random.lognormal(4.8, 0.33, rows))
    lot = np.round(area * random.lognormal(1.2, 0.5, rows))
    built = random.integers(1920, 2021, rows)
    condition = random.choice([1, 2, 3, 4, 5], rows, p=[0.05, 0.15, 0.45, 0.25, 0.1])
    style = random.choice(3, rows, p=[0.55, 0.25, 0.2])
    bedrooms = np.round(area / 40 + random.normal(0, 0.6, rows)).clip(1).astype(int)
    day = _START + random.integers(0, int(_YEARS * DAYS_IN_YEAR), rows)
    age = (2020 - built) / 100
    log_value = (
        12.7
        + 0.65 * np.log(area / 120)
        + 0.08 * np.log(lot / 400)
        + 0.06 * (condition - 3) * (1 + age)
        + 0.5 * (age - 0.6) ** 2
        + np.array([0.0, -0.06, -0.13])[style]
        + _location(place)
        + true_index(day)
    )
    noise = random.normal(0, 0.06 + 0.08 * age)
    sales = pd.DataFrame(
        {
            "id": [f"SIM{seed}-{number:07d}" for number in range(rows)],
            "sale_date": to_dates(day),
            "price": np.exp(log_value + noise).round(-2).astype(int),
            "latitude": (45 + place[:, 1] / 111.2).round(6),
            "longitude": (-30 + place[:, 0] / 78.6).round(6),
            "area": area.astype(int),
            "lot": lot.astype(int),
            "bedrooms": bedrooms,
            "built": built,
            "condition": condition,
            "style": np.array(["detached", "semi-detached", "terraced"])[style],
        }
    )
    return SimulatedMarket(sales, np.exp(log_value))


def _location(place: np.ndarray) -> np.ndarray:
    """A premium for the centre, plus neighbourhoods a kilometre or two across."""
    town = np.random.default_rng(2021)
    premium = -0.05 * np.hypot(*place.T)
    for direction, phase in zip(town.normal(0, 1.1, (24, 2)), town.uniform(0, 7, 24), strict=True):
        premium += 0.05 * np.cos(place @ direction + phase)
    return premium
