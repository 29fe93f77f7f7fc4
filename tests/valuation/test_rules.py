"""The rules of a valuation, for the default model, an average and one of the papers' networks."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hpnet
from hpnet import compare, fit
from hpnet.data.simulation import simulate_market

GRADES = ["E", "D", "C", "B", "A"]
FILES = ["--data.path", "sales.csv", "--data.target", "price", "--output", "m"]
COMMANDS = {
    "default": (fit, []),
    "average": (compare, []),
    "cnn": (fit, ["--model", "CNN", "--trainer.max_epochs", "16"]),
}
properties = settings(max_examples=4, deadline=None, derandomize=True, database=None)


def market(rows, seed):
    """The simulated town, with letter grades and a bathroom count that adds little."""
    sales = simulate_market(rows, seed).sales
    baths = np.random.default_rng(seed).poisson(sales["area"] / 100) + 1
    return sales.assign(
        grade=np.array(GRADES)[sales.pop("condition") - 1],
        bathrooms=baths,
        kind="house",
        price=(sales["price"] * 1.015**baths).round(-2),
    )


SALES, NEW = market(1500, 0), market(1000, 1)
TODAY = SALES["sale_date"].max()
SOLD = SALES[:500].drop(columns="price")


@pytest.fixture(scope="module", params=COMMANDS)
def trained(request, tmp_path_factory):
    """Fits, once for each table, the model that is being tested."""
    command, options = COMMANDS[request.param]
    folder, models = tmp_path_factory.mktemp(request.param), {}

    def train(name="clean", sales=SALES):
        if name not in models:
            with contextlib.chdir(folder):
                sales.to_csv("sales.csv", index=False)
                command.main([*FILES, *options])
                models[name] = hpnet.load("m")
        return models[name]

    return train


@pytest.fixture(scope="module")
def model(trained):
    return trained()


def change(model, after, before, **terms):
    return (
        model.predict(after, **terms)["estimate"] / model.predict(before, **terms)["estimate"] - 1
    )


def cites_own_sale(model, houses, **terms):
    cited = model.explain(houses, **terms).comparables
    return cited["house"][cited["identifier"] == SALES["id"].to_numpy()[cited["house"]]].nunique()


@properties
@given(day=st.dates(pd.Timestamp("2021-06-01").date(), pd.Timestamp("2025-06-01").date()))
def test_as_of_ignores_the_date_column_and_cites_nothing_later(model, day):
    undated = SOLD[:100].drop(columns="sale_date")
    columns = ["estimate", "lower", "upper", "warning"]
    for houses in (SOLD[:100], undated.assign(sale_date="soon"), undated.assign(sold="2022-01-01")):
        assert model.predict(houses, as_of=day)[columns].equals(
            model.predict(undated, as_of=day)[columns]
        )
    assert (model.explain(undated, as_of=day).comparables["date"] <= str(day)).all()


@pytest.mark.parametrize("days", [-30, 3, 40, 150])
def test_ranges_hold_as_of_a_date_with_few_earlier_sales(model, days):
    day = pd.Timestamp(SALES["sale_date"].min()) + pd.Timedelta(days=days)
    valued = model.predict(NEW, as_of=day.date())
    # Each price is carried to that date as the model's own values are, with every sale in view.
    price = NEW["price"] * (1 + change(model, NEW.assign(sale_date=str(day.date())), NEW))
    assert price.between(valued["lower"], valued["upper"]).mean() > 0.85
    if days < 10 and len(model.explain(NEW[:1]).comparables):
        assert valued["warning"].str.contains("too few sales before").all()
        assert valued["confidence"].isin(["low", "none"]).all()


def test_an_undated_house_is_valued_as_one_dated_on_the_models_date(model):
    assert not change(model, SOLD.drop(columns="sale_date"), SOLD.assign(sale_date=TODAY)).any()


@properties
@given(column=st.sampled_from(["area", "lot", "latitude"]), dated=st.booleans())
def test_values_are_continuous(model, column, dated):
    houses = SOLD if dated else SOLD.drop(columns="sale_date")
    nudged = houses[column] + 1e-5 if column == "latitude" else houses[column] * 1.001
    assert abs(change(model, houses.assign(**{column: nudged}), houses)).max() < 0.02


@pytest.mark.parametrize(
    "edit",
    [
        {},
        {"id": "P-" + SOLD["id"].str.replace("-", "/")},
        {"id": range(500)},
        {"sale_date": SOLD["sale_date"].str[:8] + "01", "id": None},
        {"area": SOLD["area"] + 30, "id": None},
        {"style": "terraced", "latitude": SOLD["latitude"].round(4), "id": None},
        {"latitude": SOLD["latitude"] + 0.001},
    ],
    ids=["as sold", "reformatted", "renumbered", "month", "area", "style", "moved"],
)
def test_the_sale_being_valued_is_never_evidence(model, edit):
    assert cites_own_sale(model, SOLD.assign(**edit)) == 0
    assert model.learnt(model.read(SALES[:500].assign(**edit))[0]).mean() > 0.99


def test_new_sales_are_not_taken_for_learnt_ones(model):
    resold = SALES[:500].assign(sale_date="2025-03-01", price=SALES["price"] * 1.1)
    assert not model.learnt(model.read(pd.concat([NEW, resold]))[0]).any()


def test_earlier_sales_are_evidence_unless_refused_or_of_another_building(model):
    later = SOLD.assign(sale_date="2025-06-01")
    cites = len(model.explain(later).comparables) > 0
    assert cites_own_sale(model, later) >= 495 * cites
    assert cites_own_sale(model, later, own_sales=False) == 0
    assert cites_own_sale(model, later.assign(built=2025)) == 0


def test_without_its_own_sales_a_learnt_home_is_valued_like_a_new_one(model):
    errors = [
        np.log(model.predict(sales, own_sales=False)["estimate"] / sales["price"]).std()
        for sales in (SALES, NEW)
    ]
    assert errors[0] > 0.9 * errors[1]


@pytest.mark.parametrize("houses", [SOLD, NEW], ids=["sold", "new"])
def test_more_or_better_is_not_worth_less(model, houses):
    houses = houses.drop(columns="sale_date")
    better = houses["grade"].map(dict(zip(GRADES, [*GRADES[1:], "A"], strict=True)))
    for edit in (
        {"area": houses["area"] * 1.1},
        {"grade": better},
        {"bathrooms": houses["bathrooms"] + 1},
    ):
        gain = change(model, houses.assign(**edit), houses)
        assert (gain < -0.01).mean() < 0.005
        assert gain.mean() > 0.002


def test_faulty_rows_do_not_move_other_values(trained):
    faulty = SALES.copy()
    faulty.loc[0, "sale_date"] = "2051-03-01"
    faulty.loc[1:75, "sale_date"] = None
    faulty.loc[100:109, "price"] *= 4
    faulty.loc[110:115, "price"] = (faulty["price"] * 2.2).round()
    clean, dirty = trained(), trained("faulty", faulty)
    houses = NEW.drop(columns="sale_date")
    before, after = clean.predict(houses), dirty.predict(houses)
    assert set(after["valued_on"]) == {TODAY}
    assert abs(np.median(after["estimate"] / before["estimate"]) - 1) < 0.015
    widths = [np.log(each["upper"] / each["lower"]) for each in (after, before)]
    assert np.median(widths[0] / widths[1]) == pytest.approx(1, abs=0.25)
    next_door = SOLD[100:116].assign(id=None, latitude=SOLD["latitude"] + 3e-4, sale_date=TODAY)
    lift = dirty.predict(next_door)["estimate"] / clean.predict(next_door)["estimate"]
    assert lift.mean() < 1.04
    # Two fits always differ a little, and the neighbours must differ no more than others do.
    assert lift[:10].max() < max(1.15, (after["estimate"] / before["estimate"]).max())
    # A price only twice too high could be real, so it is doubted but not always dismissed.
    assert lift[10:].max() < 1.3


@pytest.mark.parametrize("absent", [[], ["latitude", "longitude"], ["area", "bedrooms", "lot"]])
def test_ranges_hold_whatever_is_missing(model, absent):
    valued = model.predict(NEW.assign(**dict.fromkeys(absent)))
    assert 0.85 < valued["price"].between(valued["lower"], valued["upper"]).mean() < 0.97


@pytest.mark.parametrize(
    ("edit", "warning", "grades"),
    [
        ({"lot": -999}, "lot could not be read", {"medium", "low"}),
        ({"lot": -50}, "lot is negative", {"medium", "low"}),
        ({"lot": 0.1}, "lot is beyond", {"low"}),
        ({"area": NEW["area"][:5] * 10.76}, "area", {"low", "none"}),
        ({"kind": "parking"}, "kind is not house", {"low"}),
        ({"built": 2030}, "before it was built", {"low"}),
        ({"latitude": 52.0}, "outside the area", {"none"}),
        (dict.fromkeys(NEW), "nothing describes the home", {"none"}),
    ],
)
def test_what_the_model_cannot_know_is_said_in_a_field(model, edit, warning, grades):
    valued = model.predict(NEW[:5].assign(**edit))
    assert valued["warning"].str.contains(warning).all()
    assert set(valued["confidence"]) <= grades


def test_ordinary_houses_have_no_warning_and_the_confidence_of_their_fsd(model):
    valued = model.predict(NEW).query("warning == ''")
    assert len(valued) > 0.98 * len(NEW)
    expected = pd.cut(valued["fsd"], [0, 0.13, 0.2, 1], labels=["high", "medium", "low"])
    assert valued["confidence"].tolist() == expected.tolist()


@pytest.mark.parametrize(("column", "factor"), [("area", 10.764), ("lot", 1 / 4047)])
def test_a_column_in_another_unit_is_refused_but_large_homes_are_not(model, column, factor):
    with pytest.raises(hpnet.HpnetError, match=f"another unit.*'{column}'.*unit of the sales"):
        model.predict(NEW[:50].assign(**{column: NEW[column] * factor}))
    assert len(model.predict(NEW.nlargest(12, column))) == 12
