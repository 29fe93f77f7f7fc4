"""Sales in pieces: several files, parcel tables and filters."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpnet.data.inputs import read_new_sales, read_sales
from hpnet.data.options import DataOptions, InputOptions
from hpnet.data.sales import load_sales
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.features.dataset import load_dataset
from hpnet.report.summary import describe_rows
from hpnet.tables.origin import origin_of

MARKET = simulate_market(200).sales
DEEDS = ["id", "sale_date", "price"]
quick = settings(
    derandomize=True,
    max_examples=4,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
seeds = st.integers(0, 10_000)


def options(path="sales.csv", **more):
    return DataOptions(path=path, target="price", **more)


def model_input(path="sales.csv", **more):
    """Everything that a model learns from."""
    dataset = load_dataset(options(path, **more))
    roles = {column.name: column.role for column in dataset.schema.columns}
    return roles, dataset.fingerprint, pickle.dumps(dataset.encoding.curves)


@pytest.fixture
def parcels():
    MARKET[DEEDS].to_csv("sales.csv", index=False)
    MARKET.drop(columns=DEEDS[1:]).to_csv("parcels.csv", index=False)
    return pd.read_csv("parcels.csv")


@quick
@given(seeds, st.sampled_from([[], ["id"], ["id", "sale_date", "latitude", "longitude"]]))
def test_the_order_of_the_rows_changes_nothing(seed, without):
    table = simulate_market(200, seed=seed).sales.drop(columns=without)
    found = []
    for rows in (table, table.sample(frac=1, random_state=seed), table.sort_values("price")):
        rows.to_csv("sales.csv", index=False)
        found.append(model_input())
    assert found[0] == found[1] == found[2]


@quick
@given(seeds)
def test_files_in_their_own_formats_give_the_same_model(seed):
    table = simulate_market(200, seed=seed).sales
    table.to_csv("sales.csv", index=False)
    a, b, c, d, e = (
        rows for _, rows in table.groupby(np.random.default_rng(seed).integers(5, size=200))
    )
    dates = pd.to_datetime(table.sale_date)
    a.assign(sale_date=dates.dt.strftime("%m/%d/%Y")).to_csv("1.csv", index=False)
    german = b.assign(sale_date=dates.dt.strftime("%d.%m.%Y")).rename(columns=str.upper)
    german["PRICE"] = [f"{price:,.0f}".replace(",", ".") for price in b.price]
    german.to_csv("2.csv", sep=";", decimal=",", index=False)
    c.assign(sale_date=dates).iloc[:, ::-1].to_excel("3.xlsx", index=False)
    d.to_parquet("4.parquet", index=False)
    e.to_json("5.jsonl", orient="records", lines=True)
    assert model_input("[1-5].*") == model_input()


@quick
@given(seeds)
def test_sales_and_parcels_give_the_same_model(seed):
    houses = simulate_market(200, seed=seed).sales
    table = pd.concat([houses, houses[:40].assign(sale_date="2021-01-04", price=houses.price // 2)])
    table.to_csv("sales.csv", index=False)
    table[DEEDS].to_csv("deeds.csv", index=False)
    unsold = simulate_market(20, seed=seed + 1).sales
    every = pd.concat([houses, unsold]).sample(frac=1, random_state=seed)
    every.drop(columns=[*DEEDS[1:], "latitude", "longitude"]).to_excel("parcels.xlsx", index=False)
    every[["id", "latitude", "longitude"]].to_csv("points.csv", sep=";", decimal=",", index=False)
    assert model_input("deeds.csv", join=["parcels.xlsx", "points.csv"]) == model_input()


def test_a_partitioned_folder_and_rows_by_file():
    table = MARKET.assign(price=MARKET.price.mask(MARKET.index == 0, 0))
    table.to_parquet(
        "sales", partition_cols=["style"], basename_template="p{i}.parquet", index=False
    )
    Path("sales/_SUCCESS").touch()
    dataset = load_dataset(options("sales"))
    assert dataset.schema.names("category") == ["style"]
    assert describe_rows(dataset)[-1].endswith(f"row style={MARKET['style'][0]}/p0.parquet:1.")


def test_files_that_are_not_parts_of_one_table(parcels):
    with pytest.raises(HpnetError, match="mostly different columns"):
        load_sales(options(["parcels.csv", "sales.csv"]))
    MARKET[DEEDS].rename(columns={"price": "amount"}).to_csv("b.csv", index=False)
    with pytest.raises(HpnetError, match=r"no column 'price' in b\.csv"):
        load_sales(options(["sales.csv", "b.csv"]))


def test_a_join_reports_and_never_multiplies(parcels):
    sheds = parcels[2:5].assign(area=9)
    pd.concat([sheds, parcels[1:], parcels[9:10]]).to_csv("parcels.csv", index=False)
    table = read_sales(options(join="parcels.csv"))
    assert table.area[1:].astype(int).tolist() == MARKET.area[1:].tolist()
    assert table["rows in parcels.csv"][1:10].tolist() == [1, 2, 2, 2, 1, 1, 1, 1, 1]
    notes = " ".join(describe_rows(load_dataset(options(join="parcels.csv"))))
    assert "1 of 200 rows found no match: row 2." in notes
    assert "3 parcels have several rows" in notes
    assert "Left out 1 (not in the table that describes the houses" in notes


def test_a_joined_table_has_its_own_decimal_mark_now_and_later(parcels):
    MARKET[DEEDS].assign(share=0.5).to_csv("sales.csv", sep=";", decimal=",", index=False)
    lots = parcels[["id", "area"]].assign(lot=[f"{lot + 1000:,.0f}" for lot in parcels.lot])
    lots.to_csv("parcels.csv", index=False)
    schema = load_sales(options(join="parcels.csv")).schema
    for path in ("sales.csv", "parcels.csv"):
        later = schema.align(read_new_sales(path, schema, InputOptions()))
        numbers = schema.adapted_to(later, InputOptions()).read(later).numbers
        assert numbers[:, -1].tolist() == (parcels.lot + 1000).tolist()


def test_row_numbers_are_no_key_and_other_names_need_the_option(parcels):
    MARKET[DEEDS].assign(OBJECTID=range(200)).to_csv("sales.csv", index=False)
    renamed = parcels[::-1].rename(columns={"id": "pin"}).assign(OBJECTID=range(200))
    renamed.to_csv("parcels.csv", index=False)
    with pytest.raises(HpnetError, match=r"--data\.join_on"):
        read_sales(options(join="parcels.csv"))
    table = read_sales(options(join="parcels.csv", join_on={"id": "pin"}))
    assert table.area.astype(int).tolist() == MARKET.area.tolist()


def test_keys_meet_without_their_zeros_unless_that_would_confuse_two():
    sales = pd.DataFrame({"parcel": ["7", "12.10", "12.1", "12.100"]})
    Path("p.csv").write_text("parcel,area\n007,1\n12.1,2\n12.10,3\n")
    assert read_sales(options(join="p.csv"), sales).area.fillna("").tolist() == ["1", "3", "2", ""]


def test_filters():
    chosen = options(None, where={"Style": ["Detached"]}, since=2022, until="2023-06")
    wanted = (MARKET["style"] == "detached") & MARKET.sale_date.between("2022", "2023-06-30")
    assert read_sales(chosen, MARKET).id.tolist() == MARKET.id[wanted].tolist()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"where": {"style": "detatched"}}, "Did you mean 'detached'"),
        ({"since": "1/2/2022"}, "YYYY-MM-DD"),
        ({"since": 2090}, "The sales run from 20"),
        ({"since": 2022, "date": "none"}, "these rows have none"),
        ({"join_on": "id"}, r"needs --data\.join"),
    ],
)
def test_bad_filters(more, message):
    with pytest.raises(HpnetError, match=message):
        read_sales(options(None, **more), MARKET)


def test_a_model_remembers_its_join_and_its_kind_of_sale(parcels):
    schema = load_sales(options(join="parcels.csv", where={"style": "detached"})).schema
    table = read_new_sales("sales.csv", schema, InputOptions())
    assert table.area.astype(int).tolist() == MARKET.area[MARKET["style"] == "detached"].tolist()
    assert "all 200 rows matched" in origin_of(table).notes[0]
    Path("parcels.csv").rename("moved.csv")
    with pytest.raises(HpnetError, match=r"parcels\.csv, which is not there now.*--join"):
        read_new_sales("sales.csv", schema, InputOptions())
    later = read_new_sales("sales.csv", schema, InputOptions(join="moved.csv", since="2024"))
    assert later.id.tolist() == table.id[table.sale_date >= "2024"].tolist()
