import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.estimators.effects import attribute_effects
from hpnet.features.dataset import load_dataset


@pytest.fixture
def sales():
    """10 more of area adds 5%, a garage 8%, and being a flat takes off 20%."""
    random = np.random.default_rng(0)
    area, garages = random.integers(50, 200, 1500), random.integers(0, 3, 1500)
    flat = random.random(1500) < 0.3
    value = 1e5 * 1.05 ** (area / 10) * 1.08**garages * 0.8**flat
    price = (value * random.lognormal(0, 0.1, 1500)).round()
    kind = np.where(flat, "flat", "house")
    return pd.DataFrame({"price": price, "area": area, "garages": garages, "kind": kind})


def effects_of(table):
    return attribute_effects(load_dataset(DataOptions(target="price"), table)).set_index(
        "attribute"
    )


def test_known_effects_are_recovered_in_natural_units(sales):
    effects = effects_of(sales)
    assert effects.per.to_dict() == {"area": "+10", "garages": "+1", "kind: flat": "against house"}
    assert ((effects.lower < [5, 8, -20]) & (effects.upper > [5, 8, -20])).all()
    assert (effects.upper - effects.lower).max() < 2.5


def test_a_collinear_column_is_left_out(sales):
    effects = effects_of(sales.assign(spaces=2 * sales.garages + 1))
    pd.testing.assert_frame_equal(effects, effects_of(sales), rtol=0.02)


def test_missing_cells_and_many_levels_leave_the_effects_alone(sales):
    wards = [f"ward {chr(97 + n % 26)}{chr(97 + n % 60 // 26)}" for n in np.arange(1500) % 60]
    effects = effects_of(sales.assign(garages=sales.garages.mask(sales.index < 500), ward=wards))
    assert effects.effect["garages"] == pytest.approx(8, abs=1)
    assert effects.index.str.startswith("ward").sum() == 8
    assert np.isfinite(effects[["effect", "lower", "upper"]]).all(axis=None)


def test_a_district_keeps_its_premium_from_the_map(sales):
    north = np.linspace(45, 45.1, 1500)
    district = np.array(["south", "middle", "north"])[np.searchsorted([45.04, 45.07], north)]
    price = (sales.price * np.exp(5 * (north - 45))).round()
    east = np.random.default_rng(0).normal(-30, 0.001, 1500)
    effects = effects_of(sales.assign(price=price, latitude=north, longitude=east, zone=district))
    assert effects.effect["zone: north"] == pytest.approx(100 * np.expm1(5 * 0.065), abs=3)
