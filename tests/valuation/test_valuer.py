from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import dataset_of, rmsle, train

from hpnet import HpnetError
from hpnet.data.simulation import simulate_market, true_index
from hpnet.tables.dates import to_day

OUTPUTS = ["estimate", "lower", "upper", "fsd"]
properties = settings(max_examples=15, deadline=None, derandomize=True, database=None)


def width(valued):
    return np.log(valued["upper"] / valued["lower"]).to_numpy()


@properties
@given(rows=st.lists(st.integers(0, 199), min_size=1, max_size=30))
def test_an_estimate_does_not_depend_on_the_other_rows(run, unseen, rows):
    together = run.valuer.predict(unseen.sales[:200]).iloc[rows]
    apart = run.valuer.predict(unseen.sales.iloc[rows, ::-1].drop(columns="price").assign(extra=1))
    assert apart.index.tolist() == rows
    np.testing.assert_allclose(apart[OUTPUTS], together[OUTPUTS], rtol=1e-5, atol=2e-5)


@properties
@given(cells=st.lists(st.floats() | st.none() | st.text(max_size=4), min_size=8, max_size=8))
def test_any_cells_give_an_ordered_finite_range(run, cells):
    names = ["latitude", "longitude", "area", "lot", "bedrooms", "built", "condition", "style"]
    valued = run.valuer.predict(pd.DataFrame([cells], columns=names)).iloc[0]
    assert 0 < valued["lower"] < valued["estimate"] < valued["upper"] < np.inf


def test_clashing_columns_are_kept_and_an_empty_frame_stays_empty(run, unseen):
    twice = run.valuer.predict(run.valuer.predict(unseen.sales[:3].assign(estimate="mine")))
    assert twice["estimate_input"].tolist() == ["mine"] * 3
    assert twice["estimate_input_input"].equals(twice["estimate"])
    assert run.valuer.predict(unseen.sales[:0]).shape == (0, unseen.sales.shape[1] + 7)


@pytest.mark.parametrize("absent", [[], ["id"]])
def test_a_sale_is_never_its_own_comparable(run, absent):
    cited = run.valuer.explain(pd.read_csv(run.sales_path).drop(columns=absent)).comparables
    assert cited["house"].nunique() == len(run.sales)
    assert not (cited["identifier"] == run.sales["id"].to_numpy()[cited["house"]]).any()


def test_an_earlier_sale_of_the_same_house_is_a_comparable(run):
    cited = run.valuer.explain(run.sales[:50].assign(sale_date="2025-03-15")).comparables
    assert (
        cited["house"][cited["identifier"] == run.sales["id"].to_numpy()[cited["house"]]].nunique()
        == 50
    )


def test_comparables_are_real_sales_and_the_parts_add_up(run, unseen):
    explained = run.valuer.explain(unseen.sales[:100])
    cited = explained.comparables
    assert (
        cited["price"].tolist() == run.sales.set_index("id")["price"][cited["identifier"]].tolist()
    )
    assert cited.groupby("house")["weight"].sum().between(0, 1 + 1e-5).all()
    total = explained.own_value + cited.groupby("house")["effect"].sum()
    np.testing.assert_allclose(total, run.valuer.predict(unseen.sales[:100])["estimate"], atol=0.01)
    # The parts must be the network's own: with no comparables it gives about the own value.
    alone = replace(
        run.valuer, past=replace(run.valuer.past, credibility=0 * run.valuer.past.credibility)
    )
    unaided = np.log(alone.predict(unseen.sales[:100])["estimate"])
    pulled = np.log(explained.estimate / explained.own_value)
    assert np.corrcoef(pulled, np.log(explained.estimate) - unaided)[0, 1] > 0.9
    # Adjusting a comparable must bring its price nearer to the house's true value.
    truth, best = unseen.value[:100], cited.groupby("house").first()
    assert rmsle(best["adjusted_price"], truth) < 0.7 * rmsle(best["price"], truth)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_ranges_cover_what_they_promise(run, unseen, coverage):
    valued = run.valuer.predict(unseen.sales, coverage=coverage)
    assert valued["price"].between(valued["lower"], valued["upper"]).mean() == pytest.approx(
        coverage, abs=0.05
    )


def test_ranges_follow_the_true_noise(run, unseen):
    valued = run.valuer.predict(unseen.sales)
    assert (
        width(valued[valued["built"] < 1935]).mean()
        > 1.25 * width(valued[valued["built"] > 2005]).mean()
    )
    assert np.sqrt((valued["fsd"] ** 2).mean()) == pytest.approx(
        (valued["estimate"] / valued["price"]).std(), rel=0.2
    )


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"latitude": 47.0}, "outside the area of the sales"),
        ({"latitude": np.nan}, "no coordinates"),
        ({"area": 3000}, "area is beyond that of the sales"),
        ({"area": np.nan}, "area is missing"),
        ({"area": "large"}, "area could not be read"),
        ({"style": "castle"}, "style is missing or new"),
        ({"sale_date": "2028-01-01"}, "over a year from the period of the sales"),
    ],
)
def test_an_unlike_house_gets_a_reason_and_a_wider_range(run, unseen, change, warning):
    usual, unlike = (run.valuer.predict(unseen.sales[:200].assign(**c)) for c in ({}, change))
    assert (usual["warning"] == "").mean() > 0.97
    assert unlike["warning"].str.contains(warning).all()
    assert width(unlike).mean() > 1.03 * width(usual).mean()


@pytest.mark.parametrize("cell", ["large", -1])
def test_one_bad_cell_gets_one_warning(run, unseen, cell):
    houses = unseen.sales[:2].assign(area=[cell, None])
    spoilt, empty = run.valuer.predict(houses)["warning"]
    assert spoilt.count("area") == 1
    assert empty == "area is missing"


def test_a_switch_must_be_a_boolean(run, unseen):
    houses, later = unseen.sales[:5], {"as_of": "2025-12-01"}
    with pytest.raises(HpnetError, match="forecast must be true or false"):
        run.valuer.predict(houses, forecast="false")
    flat, same = (run.valuer.predict(houses, forecast=no, **later) for no in (False, np.False_))
    assert flat.equals(same)


def test_past_the_last_sale_the_market_is_forecast_and_ranges_widen(run, unseen):
    houses = unseen.sales[:20]
    undated = run.valuer.predict(houses.drop(columns="sale_date"))
    soon, late = (run.valuer.predict(houses, as_of=day) for day in ("2025-03-01", "2025-12-01"))
    flat = run.valuer.predict(houses, as_of="2025-12-01", forecast=False)
    assert set(undated["valued_on"]) == {run.sales["sale_date"].max()}
    assert undated["estimate"].equals(flat["estimate"])
    assert (late["estimate"] > flat["estimate"]).all()
    assert (width(undated) < width(soon)).all()
    assert (width(soon) < width(late)).all()
    assert (width(late) < width(flat)).all()


def test_values_move_with_the_true_market(run, unseen):
    early, late = "2021-06-01", "2024-06-01"
    first, last = (
        run.valuer.predict(unseen.sales[:200], as_of=day)["estimate"] for day in (early, late)
    )
    truth = np.diff(true_index(np.array([to_day(early), to_day(late)]))).item()
    assert np.log(last / first).mean() == pytest.approx(truth, abs=0.03)


def test_the_index_is_within_one_percent_of_the_truth(run):
    index = run.valuer.past.index
    error = index.levels - true_index(index.days)
    assert abs(error - error.mean()).mean() < 0.01


def test_a_model_without_dates_refuses_a_valuation_date():
    sales = simulate_market(100).sales.drop(columns="sale_date")
    with pytest.raises(HpnetError, match="no dates"):
        train("comparables", dataset_of(sales))[1].predict(sales, as_of="2024-01-01")
