import pickle

import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.features.dataset import load_dataset
from hpnet.report.summary import describe_rows

SALES = simulate_market(600).sales
YEARS = (pd.to_datetime(SALES.sale_date).dt.year - 2021).to_numpy()
NOISE = np.random.default_rng(0).lognormal(0, 0.05, 600)


def load(sales, **options):
    return load_dataset(DataOptions(target="price", **options), sales)


def reasons(dataset):
    return dict(zip(dataset.screened.row, dataset.screened.reason, strict=True))


def parts(dataset):
    return dataset.train.sales, dataset.validation, dataset.test


def test_the_newest_sales_are_scored_and_nothing_clean_is_screened():
    train, validation, test = parts(load(SALES))
    assert test.day.min() > max(train.day.max(), validation.day.max())
    assert len(test) == pytest.approx(60, abs=3)
    assert sorted([*train.row, *validation.row, *test.row]) == list(range(600))


def test_without_dates_the_split_is_random_and_seeded():
    undated = SALES.drop(columns="sale_date")
    first, again, other = (load(undated, split_seed=seed) for seed in (0, 0, 1))
    assert "random" in first.split_name
    assert first.test.row.tolist() == again.test.row.tolist() != other.test.row.tolist()


def test_a_parcel_stays_in_one_part():
    dataset = load(SALES.assign(id=np.arange(600) // 3), split="parcel", identifier="id")
    assert sum(len(set(part.identifier)) for part in parts(dataset)) == 200


@pytest.mark.parametrize("split", ["time", "random", "parcel"])
def test_the_test_rows_prices_change_nothing_that_is_learned(split):
    def learned(data):
        return pickle.dumps((data.train, data.validation, data.encoding, data.schema.columns))

    before, changed = load(SALES, split=split), SALES.copy()
    rows = before.test.row
    changed.loc[rows, "price"] = changed.area[rows] * 90_000
    changed.loc[rows[:2], "price"] = [0, 1]
    after = load(changed, split=split)
    assert learned(after) == learned(before)
    assert after.test.row.tolist() == rows[2:].tolist()
    assert "2 of them test rows" in describe_rows(after)[1]


@pytest.mark.parametrize(
    "cells",
    [
        (SALES.price / SALES.area).round(),
        (SALES.price / (SALES.area * 10.764)).round(),
        SALES.price * 1.08**YEARS,
        SALES.price * 1.08**YEARS / SALES.area,
        0.02 * SALES.price + 0.05 * (SALES.price - 250_000).clip(0),
        np.log(SALES.price),
        pd.qcut(SALES.price, 3, labels=["low", "middle", "high"]),
    ],
    ids=["per m2", "per ft2", "adjusted", "adjusted per m2", "tax", "log", "band"],
)
def test_a_giveaway_is_left_out_unless_kept(cells):
    sales = SALES.assign(extra=cells)
    [ignored] = load(sales).schema.having("ignore")
    assert ignored.name == "extra"
    assert "--data.keep" in ignored.note
    assert not load(sales, keep=["extra"]).schema.having("ignore")


def test_a_strong_honest_predictor_stays_unless_it_is_the_rival():
    sales = SALES.assign(assessed=(SALES.price * NOISE).round(-2))
    assert "assessed" in load(sales).schema.names("number")
    dataset = load(sales, rival="assessed")
    assert dataset.schema.names("ignore") == ["assessed"]
    assert dataset.rival.tolist() == sales.assessed[dataset.test.row].tolist()


def test_a_third_of_the_register_is_nominal_transfers():
    sales = SALES.copy()
    sales.loc[::3, "price"] = [0, 1, 10, 100] * 50
    assert reasons(load(sales)) == dict.fromkeys(range(0, 600, 3), "not a market price")
    assert len(load(sales, screen=False).screened) == 50


def test_a_slipped_digit_is_screened_from_training_but_not_from_the_scores():
    clean, sales = load(SALES), SALES.copy()
    trained, scored = clean.train.sales.row.min(), clean.test.row.min()
    sales.loc[[trained, scored], "price"] *= 10
    dataset = load(sales)
    assert reasons(dataset) == {trained: "a gross recording error"}
    assert scored in dataset.test.row
    assert not {trained, scored} & set(dataset.everything.sales.row)
    assert f"Left out 1 (a gross recording error): row {trained}." in describe_rows(dataset)


@pytest.mark.parametrize("without", [[], ["id"]])
def test_a_sale_entered_twice(without):
    sales = pd.concat([SALES, SALES[:1]], ignore_index=True).drop(columns=without)
    assert reasons(load(sales)) == {600: "the same sale entered twice"}


def test_alike_flats_at_one_price_are_neither_duplicates_nor_giveaways():
    flats = pd.concat([SALES[:100]] * 6, ignore_index=True)
    for sales in (flats.assign(id=SALES.id), flats.drop(columns=["id", "sale_date"])):
        dataset = load(sales)
        assert (reasons(dataset), dataset.schema.names("ignore")) == ({}, [])


@pytest.mark.parametrize("parcel", [{}, {"parcel": [f"P{row}" for row in range(601)]}])
def test_one_sale_over_several_rows(parcel):
    sales = pd.concat([SALES, SALES[:1].assign(area=20)], ignore_index=True).assign(**parcel)
    assert reasons(load(sales)) == dict.fromkeys([0, 600], "one sale over several rows")


def test_one_price_for_several_houses():
    sales, rows = SALES.copy(), SALES.price.sub(SALES.price.median()).abs().nsmallest(40).index
    rows = rows[rows.isin(load(sales).train.sales.row)][:4]
    sales.loc[rows, ["sale_date", "price"]] = "2022-03-04", sales.price[rows].sum()
    assert reasons(load(sales)) == dict.fromkeys(rows, "one price for several houses")


def test_an_unreadable_cell_is_reported():
    sales = SALES.astype({"area": str})
    sales.loc[7, "area"] = "3 perches"
    assert "Read 1 of 'area' as missing: row 7." in describe_rows(load(sales))


def test_a_line_of_totals_and_an_unpriced_row():
    extra = pd.DataFrame({"id": ["Total", "X1"], "area": [9e4, 50], "price": [2e8, None]})
    found = reasons(load(pd.concat([SALES, extra], ignore_index=True)))
    assert found == {600: "no attributes, or a line of totals", 601: "no readable price"}


@pytest.mark.parametrize(
    ("sales", "options", "message"),
    [
        (SALES[:29], {}, "at least 30 usable sales, and there are 29"),
        (SALES.assign(price="ask"), {}, "no usable prices: row 0 has 'ask'"),
        (SALES[["id", "sale_date", "price"]], {}, "No column describes|no attributes"),
        (SALES.drop(columns="id"), {"split": "parcel"}, "--data.identifier"),
        (SALES.drop(columns="sale_date"), {"split": "time"}, "--data.split random"),
        (SALES, {"test_share": 0.9}, "at most 0.5"),
    ],
)
def test_unusable_sales(sales, options, message):
    with pytest.raises(HpnetError, match=message):
        load(sales, **options)
