"""Markets that need care: identical flats, land sold before building, and named columns."""

import numpy as np
import pandas as pd
import pytest
from support import dataset_of, train

import hpnet
from hpnet.data.simulation import simulate_market


def flats(rows):
    """Twelve blocks with two kinds of flat, so that most sales have exact twins."""
    random = np.random.default_rng(0)
    place, level = random.normal([45, -30], 0.02, (12, 2)), random.normal(0, 0.3, (12, 2))
    block, kind, month = (random.integers(0, most, rows) for most in (12, 2, 12))
    worth = np.exp(12 + 0.4 * kind + level[block, 0] + 0.3 * level[block, 1] * kind)
    table = pd.DataFrame(place[block].round(5), columns=["latitude", "longitude"]).assign(
        flat_id=[f"U{at:05}" for at in range(rows)],
        area=50 + 30 * kind,
        sale_date=[f"2023-{at + 1:02}-01" for at in month],
        price=(worth * np.exp(random.normal(0, 0.04, rows))).round(-3),
    )
    return table, worth


@pytest.mark.parametrize("absent", [[], ["sale_date"]], ids=["dated sales", "undated sales"])
def test_identical_flats_are_evidence_for_each_other_but_not_for_themselves(absent):
    table, worth = flats(1200)
    sold, new = (part.drop(columns=absent) for part in (table[:1000], table[1000:]))
    model = train("comparables", dataset_of(sold), max_epochs=12)[1]
    explained = model.explain(new.drop(columns="sale_date", errors="ignore"))
    assert np.median(abs(explained.estimate / worth[1000:] - 1)) < 0.02
    assert (
        explained.comparables.query("distance_km == 0").groupby("house").size() >= 8
    ).sum() == 200
    cited = model.explain(sold.assign(flat_id="flat " + sold["flat_id"].str[1:])).comparables
    assert not (cited["identifier"] == sold["flat_id"].to_numpy()[cited["house"]]).any()
    assert model.learnt(model.read(sold)[0]).all()
    assert model.learnt(model.read(new)[0]).mean() < 0.02


def test_a_sale_of_the_lot_is_no_evidence_for_the_home_built_on_it():
    market = simulate_market(1000)
    sales = market.sales
    late = sales.index[sales["sale_date"] > "2024"][:60]
    sales.loc[late, "built"] = 2023
    lots = sales.loc[late].assign(sale_date="2022-05-01", price=sales["price"] // 5)
    dataset = dataset_of(pd.concat([sales, lots], ignore_index=True), split="random")
    assert set(dataset.screened["reason"]) == {"sold before the home was built"}
    model = train("comparables", dataset, max_epochs=12)[1]
    homes = sales.loc[late].drop(columns="sale_date")
    explained = model.explain(homes)
    assert not explained.comparables["price"].isin(lots["price"]).any()
    assert np.median(explained.estimate / homes["price"]) == pytest.approx(1, abs=0.15)
    then = model.predict(homes, as_of="2022-05-01")
    assert then["warning"].str.contains("valued as land").all()
    assert np.median(then["estimate"] / lots["price"]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("name", ["comparables", "mlp"])
def test_a_named_column_never_lowers_any_value(name):
    sales, houses = simulate_market(400).sales, simulate_market(200, seed=1).sales
    order = {"style": ["terraced", "semi-detached", "detached"]}
    model = train(name, dataset_of(sales, increasing=["bedrooms", "lot"], order=order))[1]
    steps = {"bedrooms": [1, 2, 3, 4, 9], "lot": [90, 400, 401, 2000], **order}
    for column, values in steps.items():
        estimates = [
            model.predict(houses.assign(**{column: value}))["estimate"] for value in values
        ]
        assert (np.diff(np.log(estimates), axis=0) > -1e-6).all()


def test_only_numbers_can_be_named_increasing():
    with pytest.raises(hpnet.HpnetError, match=r"'style'.*--data\.order"):
        dataset_of(simulate_market(100).sales, increasing=["style"])


def test_a_model_records_where_it_came_from():
    dataset = dataset_of(simulate_market(100).sales, exclude=["lot"])
    first, again, other = (train("mlp", dataset, seed)[1] for seed in (0, 0, 1))
    first.save("model.hpnet")
    recorded = hpnet.load("model.hpnet").provenance
    assert recorded.identifier == again.provenance.identifier != other.provenance.identifier
    assert recorded.data_options["exclude"] == ["lot"]
    assert recorded.version[0].isdigit()


def test_parking_spaces_are_learnt_as_a_kind_of_property_and_not_screened():
    sales, random = simulate_market(1000).sales.assign(kind="house"), np.random.default_rng(0)
    spaces = sales[:40].assign(
        kind="parking",
        area=random.integers(11, 18, 40),
        bedrooms=0,
        price=(6000 * random.lognormal(0, 0.15, 40)).round(),
    )
    dataset = dataset_of(pd.concat([spaces[:30], sales[40:]]))
    assert dataset.screened.empty
    valued = train("comparables", dataset, max_epochs=18)[1].predict(spaces[30:])
    assert np.median(valued["estimate"]) == pytest.approx(6000, rel=0.2)


def test_without_coordinates_an_unknown_locality_is_warned_of_and_widens_the_range():
    sales = simulate_market(1000).sales
    cells = (
        (sales.pop("latitude") * 130).round().astype(str)
        + "/"
        + (sales.pop("longitude") * 90).round().astype(str)
    )
    model = train("comparables", dataset_of(sales.assign(locality="at " + cells)), max_epochs=8)[1]
    known, unknown = (
        model.predict(sales.assign(locality=name)) for name in ("at " + cells, "Mumbai")
    )
    assert unknown["warning"].str.contains("locality is missing or new").all()
    assert unknown["fsd"].median() > 1.1 * known["fsd"].median()


def test_a_gap_is_not_read_as_the_few_odd_sales_with_that_gap_taught():
    sales, houses = simulate_market(1000).sales, simulate_market(300, seed=1).sales
    odd = sales.index < 30
    sales = sales.assign(
        area=sales["area"].mask(odd),
        style=sales["style"].mask(odd),
        price=sales["price"] * (1 - 0.4 * odd),
    )
    model = train("comparables", dataset_of(sales), max_epochs=12)[1]
    whole, partial = (
        model.predict(each)["estimate"] for each in (houses, houses.assign(area=None, style=None))
    )
    assert np.median(partial / whole) == pytest.approx(1, abs=0.04)
    assert np.log(partial / whole).std() < 0.15


def test_renovators_resales_do_not_drag_down_a_home_that_has_just_sold_well():
    market = simulate_market(2500).sales
    bought, others = market[:400], market[400:]
    later = pd.to_datetime(bought["sale_date"]) + pd.Timedelta(days=150)
    resold = bought.assign(sale_date=later.dt.strftime("%Y-%m-%d"), price=1.15 * bought["price"])
    resold = resold[resold["sale_date"] <= market["sale_date"].max()]
    sales = pd.concat([others, bought.assign(price=0.7 * bought["price"]), resold])
    valuer = train("comparables", dataset_of(sales), max_epochs=16)[1]
    later = pd.to_datetime(resold["sale_date"]) + pd.Timedelta(days=150)
    homes = resold.assign(sale_date=later.dt.strftime("%Y-%m-%d"))
    sold, unsold = (valuer.predict(homes, own_sales=own)["estimate"] for own in (True, False))
    assert np.median(sold / unsold) > 0.97


def test_a_count_of_rooms_that_is_headed_size_is_not_held_to_rise():
    sales = simulate_market(1000).sales
    rooms = np.random.default_rng(0).integers(1, 6, len(sales))
    sales = sales.assign(size=rooms, price=sales["price"] * 1.1**rooms)

    def increasing(table):
        dataset = dataset_of(table)
        return [dataset.schema.names("number")[at] for at in dataset.increasing_columns]

    assert "area" in increasing(sales)
    assert "size" not in increasing(sales)
    assert "size" in increasing(sales.drop(columns=["area", "lot"]))


def test_a_kind_of_property_that_never_sold_has_no_value():
    sales = simulate_market(600).sales.assign(UseCode=["house", "house", "duplex"] * 200)
    sales.loc[5, "UseCode"] = "fire station"
    valuer = hpnet.train(sales, model="linear", logs=False)
    houses = sales.iloc[[10] * 4].assign(UseCode=["duplex", None, "fire station", "hotel"])
    valued = valuer.predict(houses.drop(columns="id"))
    assert valued["confidence"].tolist()[2:] == ["low", "none"]
    assert valued["warning"].tolist()[2:] == [
        "too few sales had this UseCode",
        "no sale had this UseCode",
    ]
    assert not valued["warning"][:2].str.contains("had this").any()


def test_a_view_is_worth_something_even_if_the_model_has_missed_it():
    sales = simulate_market(1500).sales
    sales["view"] = np.random.default_rng(0).choice(5, len(sales), p=[0.9, 0.04, 0.03, 0.02, 0.01])
    sales["price"] *= 1.06 ** sales["view"]
    # So shallow a tree never splits on the view.
    valuer = hpnet.train(sales, model="decision_tree", options={"max_depth": 3}, logs=False)
    plain, best = (valuer.predict(sales[:200].assign(view=view))["estimate"] for view in (0, 4))
    assert (best / plain).between(1.05, 1.3).all()
