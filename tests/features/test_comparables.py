import numpy as np
import pandas as pd
from support import dataset_of

from hpnet.data.simulation import simulate_market
from hpnet.features.comparables import Search


def searched(sales, nearest=10, alike=5):
    dataset = dataset_of(sales)
    search = Search.of(dataset.train, dataset.similarity)
    return dataset.train.sales, search.find(
        dataset.train.query_itself(), search.sales, nearest, alike
    ).sale


def test_the_first_comparables_are_the_nearest_other_sales():
    past, found = searched(simulate_market(600).sales)
    distance = np.linalg.norm(past.place[:, None] - past.place, axis=2)
    fifth = np.sort(distance, axis=1)[:, 5]
    assert (np.take_along_axis(distance, found[:, :10], 1) <= fifth[:, None]).sum(1).mean() > 4.9
    for own, row in enumerate(found):
        assert own not in row
        assert len(set(row)) >= 12


def test_rows_that_cannot_be_told_apart_do_not_cite_each_other():
    sales = simulate_market(200).sales.drop(columns=["id", "sale_date"])
    past, found = searched(pd.concat([sales] * 3, ignore_index=True))
    assert not ((past.keys[found, 1] == past.keys[:, 1:2]) & (found >= 0)).any()


def test_fewer_sales_than_comparables_leaves_empty_slots():
    past, found = searched(simulate_market(40).sales, nearest=50)
    assert ((found >= 0).sum(axis=1) == len(past) - 1).all()


def test_in_one_tower_the_alike_flats_are_chosen():
    past, found = searched(simulate_market(5000).sales.assign(latitude=45.0, longitude=9.0))
    area = np.log(past.numbers[:, 0])
    assert abs(area[found[:, 0]] - area).mean() < 0.1 * area.std()
