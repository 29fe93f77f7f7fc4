"""Every line of the evidence means what it says."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from support import dataset_of, rmsle, train

import hpnet
from hpnet.features.encoding import Encoding
from hpnet.valuation.increasing import RisingCurve
from hpnet.valuation.predictor import Average
from hpnet.valuation.rates import Rates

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
    assert after.indicated_value == pytest.approx(1.2 * before.indicated_value, rel=0.04)
    new = after.comparables
    direct = new["weight"] * (new["adjusted_price"] - after.own_value)
    np.testing.assert_allclose(new["direct_effect"], direct)
    rest = after.correction + after.unexplained
    assert after.own_value + direct.sum() + rest == pytest.approx(after.estimate)


def test_the_calibration_has_a_line_of_its_own(run, houses):
    def explained(**settings):
        calibration = replace(run.valuer.calibration, edge_offset=0.0, **settings)
        return replace(run.valuer, calibration=calibration).explain(houses)

    plain, corrected = explained(stretch=0.0, offset=0.0), explained(stretch=0.2, offset=0.05)
    np.testing.assert_allclose(corrected.correction, corrected.estimate - plain.estimate)
    np.testing.assert_allclose(corrected.unexplained, plain.unexplained, atol=0.01)
    np.testing.assert_allclose(corrected.own_value, plain.own_value)


def test_the_adjusted_prices_explain_the_estimate_and_foretell_the_price(run, unseen, houses):
    found, truth = run.valuer.explain(houses), unseen.value[: len(houses)]
    cited = found.comparables
    weighted = (cited["weight"] * cited["adjusted_price"]).groupby(cited["house"]).sum()
    mean = weighted / cited.groupby("house")["weight"].sum()
    np.testing.assert_allclose(found.indicated_value, mean)
    assert np.median(abs(found.unexplained / found.estimate)) < 0.025
    assert np.quantile(abs(found.unexplained / found.estimate), 0.9) < 0.06
    assert rmsle(found.indicated_value, truth) < 1.1 * rmsle(found.estimate, truth)


def test_the_weights_say_how_far_the_estimate_follows_the_sales(run, houses, cited):
    valuer = replace(run.valuer, predictor=_Halfway(run.valuer.predictor))
    halved = valuer.explain(houses).comparables["weight"].sum() / cited["weight"].sum()
    assert halved == pytest.approx(0.5, abs=0.15)


@dataclass
class _Halfway:
    """Attends to the sales as another predictor does, but moves only half as far."""

    other: object

    def predict(self, query):
        own, full = (self.other.predict(q) for q in (replace(query, unaided=True), query))
        return replace(full, value=(own.value + full.value) / 2)


def test_rejecting_a_sale_that_pulls_moves_the_value_the_other_way(run, houses):
    found = run.valuer.explain(houses)
    cited = found.comparables
    pull = cited["weight"] * (cited["adjusted_price"] / found.indicated_value[cited["house"]] - 1)
    for at in [*pull.nlargest(6).index, *pull.nsmallest(6).index]:
        house, names = houses.iloc[[cited["house"][at]]], [cited["identifier"][at]]
        after = run.valuer.explain(house, reject=names)
        assert not after.comparables["identifier"].isin(names).any()
        assert (after.estimate - found.estimate[cited["house"][at]]) * pull[at] < 0
    assert "rejected" in run.valuer.predict(house, reject=names)["warning"].item()


def test_more_bedrooms_are_never_adjusted_down(run, houses):
    at = run.valuer.schema.names("number").index("bedrooms")

    def disliking(query):
        found = run.valuer.adjuster.values(query)
        return replace(found, value=found.value - 0.1 * query.asked.numbers[:, at])

    valuer = replace(run.valuer)
    valuer.adjuster = replace(run.valuer.adjuster, values=disliking)
    cited = valuer.explain(houses).comparables
    more = houses["bedrooms"].to_numpy()[cited["house"]] > valuer.past.sales.numbers[cited.sale, at]
    assert more.any()
    assert (cited["adjustment_for_bedrooms"][more] >= 0).all()


def test_a_street_is_part_of_the_location(addressed):
    assert "Address" in addressed.valuer.schema.names("category")
    cited = addressed.valuer.explain(addressed.sales[:20]).comparables
    assert "adjustment_for_Address" not in cited
    items = cited.filter(regex=ITEMS).sum(axis=1)
    np.testing.assert_allclose(cited["price"] + items, cited["adjusted_price"])


def test_an_unknown_label_is_adjusted_as_a_typical_one(run, houses):
    cited = run.valuer.explain(houses.assign(style=None)).comparables
    assert abs((cited["adjustment_for_style"] / cited["price"]).mean()) < 0.03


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


def test_comparables_are_adjusted_to_the_assumed_value(run, houses):
    at = run.valuer.schema.names("number").index("condition")
    found = run.valuer.explain(houses.assign(condition=np.nan))
    assert np.isnan(np.delete(found.assumed, at, axis=1)).all()
    cited = found.comparables
    more = found.assumed[cited["house"], at] - run.valuer.past.sales.numbers[cited["sale"], at]
    assert set(np.sign(more)) == {-1, 0, 1}
    assert (np.sign(cited["adjustment_for_condition"]) == np.sign(more)).all()


def test_a_blank_is_never_worth_less_than_none(run):
    sales, random = run.valuer.past.sales, np.random.default_rng(0)
    fireplaces = random.choice([np.nan, 0, 1, 2], len(sales))
    sales = replace(sales, numbers=fireplaces[:, None])
    values = np.nan_to_num(0.05 * fireplaces, nan=-0.3)
    rates = Rates.fit(sales, values, Encoding.fit(sales), {}, [], -1)
    premiums = rates(sales, None)[1]
    assert rates.blanks[0, 0] == 0
    np.testing.assert_allclose(
        premiums[np.isnan(fireplaces)], premiums[fireplaces == 0][0], atol=1e-6
    )


def test_an_attribute_that_the_estimate_ignores_is_not_adjusted(run, houses, cited):
    at = run.valuer.schema.names("number").index("condition")
    flat = RisingCurve(at, np.array([-3.0, 3.0]), np.zeros(2), 0.0)
    valuer = replace(run.valuer)
    valuer.adjuster = replace(run.valuer.adjuster, curves=[flat])
    assert cited["adjustment_for_condition"].any()
    assert not valuer.explain(houses).comparables["adjustment_for_condition"].any()
