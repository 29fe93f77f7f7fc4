from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from listings import EFFECTS, random_words, with_addresses, with_listings
from support import dataset_of

from hpnet.data.addresses import split_address
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError


@pytest.fixture(scope="module")
def sales():
    return with_listings(1200)


@pytest.fixture(scope="module")
def dataset(sales):
    return dataset_of(sales)


def test_roles(sales):
    random = np.random.default_rng(0)
    items = ["Wood", "Tile", "Carpet", "Stone", "Vinyl"]
    names = [name.title() for name in random_words(len(sales), count=2)]
    table = sales.assign(
        floors=[", ".join(random.choice(items, 2, replace=False)) for _ in names],
        agent_notes=sales.remarks,
        lister=names,
        surface=[
            f"{area} m² - see the {name}" for area, name in zip(sales.area, names, strict=True)
        ],
    ).drop(columns="area")
    schema = dataset_of(table).schema
    assert schema.names("text") == ["remarks", "floors (items)"]
    assert {"agent_notes", "lister"} <= set(schema.names("ignore"))
    assert np.array_equal(schema.read(table).numbers[:, -1], sales.area)
    assert not dataset_of(table, rules_of="0.2").schema.names("text")
    assert not dataset_of(table, only=["lot"]).schema.names("text")
    assert dataset_of(table, roles={"lister": "text"}).schema.names("text")[0] == "lister"


@pytest.mark.parametrize("chinese", [False, True])
def test_scores_follow_the_words(chinese):
    dataset = dataset_of(with_listings(1200, chinese=chinese))
    unseen = with_listings(500, seed=1, chinese=chinese)
    truth = np.log(unseen.price / simulate_market(500, 1).sales.price)
    score = dataset.train.with_words(dataset.schema.read(unseen)).words[:, 0]
    assert np.corrcoef(score, truth)[0, 1] > 0.75


def test_a_price_in_the_text_changes_nothing(sales, dataset):
    stated = sales.remarks + [f". Sold for ${price:,.0f}" for price in sales.price]
    words = dataset_of(sales.assign(remarks=stated)).train.sales.words
    assert np.array_equal(words, dataset.train.sales.words)


def test_random_words_are_left_out(sales, dataset):
    noisy = dataset_of(sales.assign(blurb=random_words(len(sales), seed=5)))
    assert noisy.schema.names("text") == ["remarks", "blurb"]
    assert np.array_equal(noisy.train.sales.words, dataset.train.sales.words)


def test_text_alone_is_refused(sales):
    with pytest.raises(HpnetError, match="Text alone"):
        dataset_of(sales[["remarks", "price"]])


def test_held_out_rows_do_not_shape_the_encoder(sales, dataset):
    held = sales.id.isin([*dataset.test.identifier, *dataset.validation.identifier])
    changed = sales.assign(remarks=sales.remarks.mask(held, sales.remarks + " gazebo"))
    changed.loc[held, "price"] *= 1.3
    assert np.array_equal(dataset_of(changed).train.sales.words, dataset.train.sales.words)


def test_a_past_listing_is_scored_by_weights_that_never_saw_it(sales, dataset):
    past = dataset.everything
    again = sales.set_index("id").loc[past.sales.identifier].reset_index(drop=True)
    again = again.assign(remarks=again.remarks.str.upper() + "!", lot=again.lot + 1, latitude=45.0)
    words = past.with_words(dataset.schema.read(again)).words
    assert np.allclose(words, past.sales.words, atol=1e-4)
    # Those scores hold nothing of the prices' noise, and in-sample ones would.
    noise = np.log(sales.price[: len(sales)] / simulate_market(len(sales)).value)
    noise -= sum(effect * sales.remarks.str.contains(key) for key, effect in EFFECTS.items())
    noise = noise.set_axis(sales.id)[past.sales.identifier]
    assert abs(np.corrcoef(words[:, 0], noise)[0, 1]) < 0.08
    forgetful = replace(past.text, folds=replace(past.text.folds, keys=past.text.folds.keys + 1))
    assert np.corrcoef(forgetful.encode(dataset.schema.read(again))[:, 0], noise)[0, 1] > 0.12


def test_a_fold_learns_its_own_weights(dataset):
    fold = dataset.refitted(np.arange(500))
    assert len(fold.train.sales.words) == len(fold.texts) == 500
    assert len(fold.train.text.columns[0].vocabulary) < len(
        dataset.train.text.columns[0].vocabulary
    )


@pytest.mark.parametrize("split", ["random", "parcel", "time"])
def test_a_listing_posted_twice_stays_on_one_side(sales, split):
    first = sales.head(400)
    later = (pd.to_datetime(first.sale_date) + pd.Timedelta(days=60)).dt.strftime("%Y-%m-%d")
    twice = first.assign(id=first.id + "b", lot=first.lot + 5, sale_date=later)
    dataset = dataset_of(pd.concat([sales, twice], ignore_index=True), split=split)
    train, test = (
        {name[:12] for name in h.identifier} for h in (dataset.train.sales, dataset.test)
    )
    assert test & set(first.id) and not test & train


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("flat 2, 10 high street, leeds, ls1 4ab", ("leeds", "high st", "10")),
        ("rose court, 10 high st., leeds", ("leeds", "high st", "10")),
        ("350 5th avenue #12b", ("", "5th ave", "350")),
        ("via roma, 12, 20121 milano", ("milano", "via roma", "12")),
        ("hauptstrasse 5a, 10115 berlin", ("berlin", "hauptstr", "5a")),
        ("東京都港区六本木3丁目2-1", ("東京都港区", "六本木3丁目", "2-1")),
        ("", ("", "", "")),
    ],
)
def test_addresses_are_taken_apart(line, parts):
    town, _, street, number = split_address(line)
    assert (town, street, number) == parts


def test_a_house_without_coordinates_is_placed_on_its_street():
    dataset, houses = dataset_of(with_addresses(2000)), with_addresses(300, seed=1)
    given = dataset.schema.read(houses.drop(columns=["latitude", "longitude"]))
    miss = np.hypot(*(dataset.train.prepared(given).place - dataset.schema.read(houses).place).T)
    assert np.mean(miss < 1) > 0.85 and not (miss > 1.1).any()
