import numpy as np
import pandas as pd
import pytest

from hpnet.data import screening
from hpnet.data.options import DataOptions
from hpnet.data.sales import load_sales, screen_new_sales
from hpnet.data.simulation import simulate_market

SALES = simulate_market(300).sales


def screened(table, reason, **options):
    split = load_sales(DataOptions(target="price", **options), table)
    return sorted(split.sales.row[split.reasons == reason]), split


@pytest.mark.parametrize(
    ("name", "fair", "unfair"),
    [
        ("qualified", "Y", "N"),
        ("Qual_Code", "Q", "U"),
        ("Not Full Market Price", "No", "Yes"),
        ("isArmsLength", True, False),
        ("unqualified", 0, 1),
        ("Sale Validity", "0 - Valid sale", "Family transfer"),
        ("Non Use Code", "", "14 - Foreclosure"),
        ("remark", "", "Not arm's length"),
    ],
)
def test_a_flag_screens_and_is_no_attribute(name, fair, unfair):
    table = SALES.assign(**{name: [unfair, *[fair] * 9] * 30})
    rows, split = screened(table, screening.UNQUALIFIED)
    assert rows == list(range(0, 300, 10))
    assert split.schema.names("ignore") == [name]
    later = screen_new_sales(split.schema.read(table), table, split.schema, split.sales)
    assert np.flatnonzero(later).tolist() == rows


@pytest.mark.parametrize(("name", "cells"), [("Qual", [1, 0]), ("geocode", ["valid", "invalid"])])
def test_other_columns_are_no_flags(name, cells):
    assert screened(SALES.assign(**{name: cells * 150}), screening.UNQUALIFIED)[0] == []


@pytest.mark.parametrize("kind", [{"style": "parking"}, {"area": 12}])
def test_a_cheap_kind_of_property_is_no_nominal_transfer(kind):
    prices = np.linspace(0.006, 0.03, 30) * SALES.price.median()
    spaces = SALES[:30].assign(id=[f"P{n}" for n in range(30)], price=prices.round(), **kind)
    table = pd.concat([SALES, spaces], ignore_index=True)
    table.loc[[5, 310], "price"] = prices[0], 1
    assert screened(table, screening.NOMINAL)[0] == [5, 310]
