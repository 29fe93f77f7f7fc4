from dataclasses import replace

import numpy as np
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.features.dataset import load_dataset
from hpnet.features.papers.attribute_options import AttributeOptions
from hpnet.features.papers.attribute_types import Binned, Graded, best_range, infer_type
from hpnet.features.papers.attributes import Attributes, PriceScale, interpolated, without_dearest
from hpnet.features.papers.pixel_layout import lay_out, pixel_matrices

KNOWN = np.linspace(0, 10, 1001)


@pytest.fixture(scope="module")
def table():
    sales = simulate_market(500).sales
    return sales.assign(lot=sales.lot.where(sales.index % 7 > 0))


@pytest.fixture(scope="module")
def dataset(table):
    return load_dataset(DataOptions(target="price"), table)


def fit(dataset, scaling="range", **options):
    return Attributes.fit(dataset.train, dataset.schema, AttributeOptions(**options), scaling)


@pytest.mark.parametrize(
    ("best", "expected"),
    [
        ((10, 10), [0, 0, 0.2, 0.5, 0.9, 1, 1, 0.5]),
        ((0, 0), [1, 1, 0.8, 0.5, 0.1, 0, 0, 0.5]),
        ((4, 4), [0, 0, 0.5, 5 / 6, 1 / 6, 0, 0, 5 / 6]),
        ((4, 8), [0, 0, 0.5, 1, 0.5, 0, 0, 1]),
    ],
    ids=["large", "small", "intermediate", "interval"],
)
def test_the_maps(best, expected):
    graded = Graded.fit("", KNOWN, best, even=False, clip=True)
    assert graded(np.array([-5, 0, 2, 5, 9, 10, 99, np.nan]))[:, 0] == pytest.approx(expected)


def test_without_clipping_the_line_goes_on_but_stays_finite():
    graded = Graded.fit("large", KNOWN, (10, 10), even=False, clip=False)
    assert graded(np.array([-5, 20, 1e300]))[:, 0] == pytest.approx([-0.5, 2, 101])


def test_an_enumerated_number_is_one_hot():
    assert Binned.fit(KNOWN, 4)(KNOWN).sum(axis=0).tolist() == [251, 250, 250, 250]
    few = Binned.fit(np.array([1.0, 2, 2, 5]), 4)
    assert few(np.array([1, 2, 9, np.nan])).tolist() == np.eye(4, 3).tolist()


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("large", KNOWN),
        ("small", -np.sqrt(KNOWN)),
        ("intermediate", -abs(KNOWN - 5)),
        ("interval", -abs(KNOWN - 5).clip(3)),
    ],
)
def test_types_are_inferred(kind, target):
    assert infer_type(KNOWN, target, peaks=True) == kind
    assert infer_type(KNOWN, target, peaks=False) in ("large", "small")


def test_an_interval_is_found():
    assert best_range("interval", KNOWN, -abs(KNOWN - 5).clip(3)) == pytest.approx((2, 8))


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("built", 1950, 1970),
        ("latitude", 45.01, 45.03),
        ("longitude", -30.04, -30.01),
        ("sale_date", "2022-01-01", "2022-06-30"),
    ],
)
def test_thresholds_are_in_the_files_units(dataset, table, name, low, high):
    attributes = fit(dataset, types={name: f"interval {low} {high}"}, even=False)
    at = [each.name for each in attributes.attributes].index(name)
    pixel = attributes.pixels(dataset.schema.read(table))[:, at]
    np.testing.assert_array_equal(pixel == 1, table[name].between(low, high))


def test_coordinates_can_be_enumerated(dataset):
    binned = fit(dataset, types={"latitude": "enumerated", "Longitude": "Enumerated"}, bins=5)
    assert len(binned.selected) == len(fit(dataset).selected) + 2 * 4


@pytest.mark.parametrize("scaling", ["range", "centred"])
def test_inputs_stay_within_one_for_any_house(dataset, scaling):
    attributes = fit(dataset, scaling)
    for number in (np.nan, 1e300, -1e300):
        odd = replace(dataset.test, numbers=np.full_like(dataset.test.numbers, number))
        assert abs(attributes.inputs(odd)).max() <= 1 + 1e-6


def test_pearson_selection_keeps_exactly_the_strong_pixels(dataset):
    sales = dataset.train.sales
    pixels = fit(dataset).pixels(sales)
    strong = abs(np.corrcoef(pixels.T, dataset.train.values(sales))[-1, :-1]) >= 0.3
    assert 0 < strong.sum() < len(strong)
    chosen = fit(dataset, least_correlation=0.3).pixels(sales)
    np.testing.assert_array_equal(chosen, pixels[:, strong])


def test_the_dearest_sales_are_dropped(dataset):
    past = dataset.train
    kept, everything = without_dearest(past, 0.05).sales, np.sort(past.values(past.sales))
    assert len(kept) == pytest.approx(0.95 * len(everything), abs=1)
    np.testing.assert_array_equal(np.sort(past.values(kept)), everything[: len(kept)])
    assert len(without_dearest(past, 0).sales) == len(everything)


def test_interpolation_adds_each_midpoint_once():
    examples = np.array([[0.0, 10], [1, 900], [5, 30]])
    assert interpolated(examples, 1).tolist() == [*examples.tolist(), [0.5, 455], [3, 465]]
    assert len(interpolated(examples, 9)) == 6


@pytest.mark.parametrize(("log", "middle"), [(True, 200), (False, 250)])
def test_the_price_scale_inverts_and_is_bounded(log, middle):
    scale, values = PriceScale(log, np.log(100), np.log(400)), np.log([100, middle, 400])
    assert scale(values) == pytest.approx([-1, 0, 1])
    assert scale.values(scale(values)) == pytest.approx(values)
    assert np.exp(scale.values(np.array([-1e9, 1e9]))) == pytest.approx([100 / np.e, 400 * np.e])


def test_the_related_layout_puts_correlated_columns_together():
    random = np.random.default_rng(0)
    pixels = np.tile(random.normal(size=(300, 4)), 2) + random.normal(0, 0.2, (300, 8))

    def pairs_adjacent(kind):
        cells = np.array([np.argwhere(lay_out(pixels, kind) == column)[0] for column in range(8)])
        return (abs(cells[:4] - cells[4:]).sum(axis=1) == 1).sum()

    assert pairs_adjacent("related") >= 3 > pairs_adjacent("plain")
    assert sorted(lay_out(pixels, "related").ravel()) == list(range(9))
    matrix = pixel_matrices(pixels, lay_out(pixels, "plain"))[0]
    assert matrix.tolist() == np.append(pixels[0], 0).reshape(3, 3).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"types": {"aera": "large"}}, "Did you mean 'area'"),
        ({"types": {"area": "larg"}}, "Did you mean 'large'"),
        ({"types": {"area": "interval 3"}}, "interval FROM TO"),
        ({"types": {"area": "intermediate big"}}, "intermediate PEAK"),
        ({"types": {"style": "large"}}, "--data.roles"),
        ({"least_correlation": 0.99}, "Lower --model.attributes.least_correlation"),
        ({"drop_dearest": 0.7}, "below 0.5"),
        ({"layout": "spiral"}, "plain, related"),
    ],
)
def test_bad_options_name_the_remedy(dataset, options, message):
    with pytest.raises(HpnetError, match=message):
        fit(dataset, **options)
