"""Every line of the evidence means what it says."""

from dataclasses import replace

import numpy as np
import pytest
from support import dataset_of, train

import hpnet
from hpnet.valuation.predictor import Average

ITEMS = "^(time_|location_|adjustment_for_)"


@pytest.fixture(scope="module")
def houses(unseen):
    return unseen.sales[:150].drop(columns="price")


@pytest.fixture(scope="module")
def cited(run, houses):
    return run.valuer.explain(houses).comparables


def test_the_adjustments_add_up(cited):
    items = cited.filter(regex=ITEMS)
    assert items.shape[1] == 8
    np.testing.assert_allclose(cited["price"] + items.sum(axis=1), cited["adjusted_price"])
    np.testing.assert_allclose(items.sum(axis=1), cited["net_adjustment"], atol=1e-6)
    np.testing.assert_allclose(items.abs().sum(axis=1), cited["gross_adjustment"])


@pytest.mark.parametrize("name", ["area", "lot", "bedrooms", "built", "condition", "style"])
def test_only_a_difference_is_adjusted_and_more_is_worth_more(run, houses, cited, name):
    own = houses[name].to_numpy()[cited["house"]]
    theirs = run.sales.set_index("id")[name][cited["identifier"]].to_numpy()
    adjustment = cited[f"adjustment_for_{name}"].to_numpy()
    assert (own == theirs).any()
    assert not adjustment[own == theirs].any()
    if name in ("area", "lot", "condition"):
        assert (np.sign(adjustment) == np.sign(own - theirs)).all()


def test_the_rates_are_those_of_the_simulated_market(run, houses, cited):
    sold = run.sales.set_index("id").loc[cited["identifier"]]
    smaller = np.log(houses["area"].to_numpy()[cited["house"]] / sold["area"].to_numpy())
    base = np.sqrt((cited["price"] + cited["time_adjustment"]) * cited["adjusted_price"])
    assert np.polyfit(smaller, cited["adjustment_for_area"] / base, 1)[0] == pytest.approx(
        0.65, 0.2
    )
    index = run.valuer.market_index()

    def level(dates):
        days = (np.array(each, "datetime64[D]").astype(float) for each in (dates, index["date"]))
        return np.interp(*days, index["index"])

    moved = level(houses["sale_date"].to_numpy()[cited["house"]]) / level(cited["date"])
    np.testing.assert_allclose(cited["time_adjustment"] / cited["price"], moved - 1, atol=0.005)


def test_a_homes_own_sale_is_adjusted_for_time_alone(run):
    home = run.sales[run.sales["sale_date"] < "2023"][:1].drop(columns="sale_date")
    own = run.valuer.explain(home).comparables.set_index("identifier").loc[home["id"].item()]
    assert own["gross_adjustment"] == pytest.approx(own["time_adjustment"])
    assert own["time_adjustment"] > 0


@pytest.mark.parametrize("averaged", [False, True])
def test_dearer_comparables_move_nothing_but_their_own_lines(run, houses, averaged):
    valuer = run.valuer
    if averaged:
        valuer = replace(valuer, predictor=Average([valuer.predictor] * 2, [0.3, 0.7]))
    before, price = valuer.explain(houses[:1]), valuer.past.sales.price.copy()
    price[before.comparables["sale"]] *= 1.2
    past = replace(valuer.past, sales=replace(valuer.past.sales, price=price))
    after = replace(valuer, past=past).explain(houses[:1])
    assert after.own_value == pytest.approx(before.own_value, rel=1e-6)
    assert after.estimate > 1.08 * before.estimate
    old, new = (each.comparables.set_index("sale").sort_index() for each in (before, after))
    np.testing.assert_allclose(new["adjusted_price"], 1.2 * old["adjusted_price"])
    direct = new["weight"] * (new["adjusted_price"] - after.own_value)
    np.testing.assert_allclose(new["direct_effect"], direct)
    assert after.own_value + direct.sum() + after.allowance == pytest.approx(after.estimate)


def test_the_sales_explain_most_of_the_step_from_the_own_value(run, houses):
    found = run.valuer.explain(houses)
    assert np.median(abs(found.allowance / found.estimate)) < 0.05
    assert found.allowance.std() < 0.6 * (found.estimate - found.own_value).std()


def test_rejecting_the_sale_that_adds_most_lowers_the_value(run, houses, cited):
    changes = []
    for _, sale in cited.nlargest(10, "direct_effect").iterrows():
        house, names = houses.iloc[[sale["house"]]], [sale["identifier"]]
        before, after = run.valuer.predict(house), run.valuer.predict(house, reject=names)
        assert not run.valuer.explain(house, reject=names).comparables.identifier.isin(names).any()
        assert "rejected" in after["warning"].item()
        changes.append(after["estimate"].item() - before["estimate"].item())
    assert np.mean(np.array(changes) < 0) >= 0.8


def test_a_model_without_comparables_has_none_to_reject(run, houses):
    valuer = train("mlp", dataset_of(run.sales[:200]))[1]
    found = valuer.explain(houses)
    np.testing.assert_allclose(found.own_value, valuer.predict(houses)["estimate"], atol=0.01)
    assert found.comparables.empty
    with pytest.raises(hpnet.HpnetError, match="cites no comparables"):
        valuer.predict(houses, reject=[valuer.past.sales.identifier[0]])


def test_addresses_survive_the_model_file(addressed):
    addressed.valuer.save("model.hpnet")
    cited = hpnet.load("model.hpnet").explain(addressed.sales[:20]).comparables
    written = addressed.sales.set_index("id")["Address"][cited["identifier"]]
    assert cited["address"].tolist() == written.tolist()


def test_addresses_are_put_together_or_left_out(addressed):
    sales = addressed.sales
    for options in ({"address": "none"}, {"exclude": ["Address"]}):
        assert not len(dataset_of(sales, **options).wording.addresses)
    owners = sales.rename(columns={"Address": "Owner address"})
    assert not len(dataset_of(owners).wording.addresses)
    with pytest.raises(hpnet.HpnetError, match="identifier none"):
        dataset_of(sales, identifier="Address", address="none")
    parts = sales["Address"].str.partition(" ")
    apart = sales.drop(columns="Address").assign(StreetName=parts[2], StreetNumber=parts[0])
    assert "2 McKay Street" in dataset_of(apart).wording.addresses


def test_an_unknown_size_is_adjusted_to_what_the_model_assumes(run, houses):
    large = houses.nlargest(10, "bedrooms")
    known, unknown = (
        run.valuer.explain(each).comparables["adjustment_for_area"].mean()
        for each in (large, large.assign(area=np.nan))
    )
    assert unknown > 0.4 * known > 0
