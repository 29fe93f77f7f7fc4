from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hpnet import api, revalue
from hpnet.data.inputs import with_joins
from hpnet.data.simulation import simulate_market

AS_OF = "2025-01-01"


@pytest.fixture(scope="module")
def parcels(run, unseen):
    """Sold and unsold parcels, with previous values a fifth below the model's."""
    table = pd.concat([run.sales[:600], unseen.sales[:600]], ignore_index=True)
    values = run.valuer.predict(table, as_of=AS_OF, own_sales=False)["estimate"]
    noise = np.random.default_rng(0).lognormal(0, 0.05, len(table))
    return table.drop(columns=["price", "sale_date"]).assign(
        assessed=(values * noise / 1.25).round()
    )


def test_the_roll_has_predicts_values_and_ranks_the_largest_changes(run, parcels, capsys):
    odd = parcels.copy()
    odd.loc[[7, 700, 701], "assessed"] *= [3, 0.5, 0]
    odd.to_csv("parcels.csv", index=False)
    options = f"--model {run.model} --input parcels.csv --as_of {AS_OF} --previous assessed"
    revalue.main([*options.split(), "--output", "roll.csv"])
    roll = pd.read_csv("roll.csv")
    assert roll["estimate"].equals(
        run.valuer.predict(parcels, as_of=AS_OF, own_sales=False)["estimate"]
    )
    assert roll["review_rank"][[7, 700]].tolist() == [1, 2]
    assert np.isnan(roll["change"][701])
    assert roll["last_sold"][:600].tolist() == run.sales["sale_date"][:600].tolist()
    assert roll["last_sold"][600:].isna().all()
    assert "They changed alike" in capsys.readouterr().out


def test_previous_values_that_chased_sales_are_found(run, parcels):
    chased = parcels.assign(assessed=parcels["assessed"] * np.where(parcels.index < 600, 1.15, 1))
    result = api.revalue(run.valuer, chased, as_of=AS_OF, previous="assessed", months=48)
    assert result.alike is False
    assert result.gap["gap"] == pytest.approx(125 / 1.15 - 125, abs=2)


def test_a_parcel_with_two_buildings_gets_one_value(run, parcels):
    cottages = parcels[:20].assign(area=40, bedrooms=1)
    terms = {"as_of": AS_OF, "previous": "assessed"}
    alone, both = (
        api.revalue(run.valuer, table, **terms).table
        for table in (parcels, pd.concat([cottages, parcels]))
    )
    assert both["estimate"].tolist() == pytest.approx(alone["estimate"].tolist())


def test_a_parcel_has_one_value_however_it_is_given():
    sales, terms = simulate_market(600).sales, {"as_of": AS_OF, "own_sales": False}
    homes = sales.drop(columns=["price", "sale_date"])
    # A smaller building that would be the dearer one, if it were valued alone.
    annexes = homes[::3].assign(area=homes["area"] - 1, condition=5, built=2019)
    sales.loc[::3, "price"] *= 1.3
    sales[["id", "price", "sale_date"]].to_csv("sales.csv", index=False)
    buildings = pd.concat([annexes, homes])
    buildings.to_csv("buildings.csv", index=False)
    valuer = api.train("sales.csv", join="buildings.csv", model="linear", logs=False)
    by_key, by_row = (
        valuer.predict(with_joins(table, valuer.schema), **terms)["estimate"].tolist()
        for table in (homes[["id"]], homes)
    )
    assert by_row == by_key
    uncounted = valuer.predict(homes, **terms)["estimate"]
    assert (by_key / uncounted)[::3].median() > 1.2
    Path("buildings.csv").unlink()
    roll = api.revalue(valuer, buildings.assign(old=1e5), as_of=AS_OF, previous="old")
    assert roll.table["estimate"].tolist() == pytest.approx(by_key)
    roll = api.revalue(valuer, homes.assign(old=1e5), as_of=AS_OF, previous="old")
    assert "each parcel counts as having one building" in " ".join(roll.notes)


def test_homes_that_share_a_joined_row_each_keep_their_value():
    sales = simulate_market(300).sales.assign(block=np.arange(300) % 10)
    blocks = pd.DataFrame({"block": range(10), "storeys": range(3, 13)})
    blocks.to_csv("blocks.csv", index=False)
    valuer = api.train(sales, join="blocks.csv", join_on="block", model="linear", logs=False)
    homes = sales.merge(blocks).drop(columns="id")
    assert len(api.revalue(valuer, homes, as_of=AS_OF, previous="price").table) == 300
