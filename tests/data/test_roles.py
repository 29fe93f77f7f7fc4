import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.tables.dates import to_dates
from hpnet.tables.reading import read_table

ROWS = np.arange(60)


def read(tmp_path, columns, target="price", **options):
    frame = pd.DataFrame({"Price": 1000 + ROWS**2} | columns)
    frame.to_csv(tmp_path / "sales.csv", index=False)
    table = read_table(tmp_path / "sales.csv")
    schema = infer_schema(table, DataOptions(target=target, **options))
    return schema, schema.read(table)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("zipcode", 98000 + ROWS % 5, "category"),
        ("Post Code", [f"98125-{1000 + row % 3}" for row in ROWS], "category"),
        ("kommune", ["0301", "1103", "4601"] * 20, "category"),
        ("district", ["Mitte", "Pankow"] * 30, "category"),
        ("district_population", 5000 + 100 * (ROWS % 5), "number"),
        ("lot_area", [f"{row * row:05d}" for row in ROWS], "number"),
        ("no of rooms", ROWS % 6, "number"),
        ("parcel_area", 300 + ROWS**2, "number"),
        ("flat_type", ["2 ROOM", "3 ROOM", "EXECUTIVE", "MULTI-GENERATION"] * 15, "category"),
        ("PARCELNO", 622_280_070_620 + 7 * ROWS, "identifier"),
        ("id", ROWS, "identifier"),
        ("MLSNUM", 500 + ROWS**2, "identifier"),
        ("listingid", 500 + ROWS**2, "identifier"),
        ("entry", 7_100_003 + 7 * ROWS**2, "identifier"),
        ("land_value", 7_100_003 + 7 * ROWS**2, "number"),
        ("mortgage", 7_100_000 + 100 * ROWS**2, "number"),
        ("", ROWS, "ignore"),
        ("remarks", [f"A lovely home, number {row} of its kind" for row in ROWS], "text"),
        ("owner", [f"Person {chr(65 + row % 20)}" for row in ROWS], "ignore"),
        ("country", ["NO"] * 60, "ignore"),
    ],
)
def test_roles(tmp_path, name, cells, role):
    schema, _ = read(tmp_path, {name: cells, "rooms": ROWS % 4})
    assert [column.role for column in schema.columns] == ["price", role, "number"]


def test_an_earlier_releases_run_still_reads_a_listings_number_as_a_number(tmp_path):
    schema, _ = read(tmp_path, {"MLSNUM": 7_100_003 + 7 * ROWS**2}, rules_of="0.2")
    assert schema.names("number") == ["MLSNUM"]


@pytest.mark.parametrize(("header", "given"), [("总价", "总价"), (" SALE  PRICE", "sale_price")])
def test_headers_in_any_script_case_or_spacing(tmp_path, header, given):
    assert read(tmp_path, {header: ROWS + 5}, given)[1].price[:2].tolist() == [5, 6]


@pytest.mark.parametrize(
    ("north", "east"), [("Lattitude", "Longtitude"), ("lat", "Lng"), ("纬度", "经度"), ("Y", "X")]
)
def test_degrees_become_kilometres(tmp_path, north, east):
    _, houses = read(tmp_path, {east: [9.99, 10, 10.01] * 20, north: [59.99, 60, 60.01] * 20})
    np.testing.assert_allclose(houses.place[2], [0.556, 1.112], atol=0.001)


def test_hemispheres_give_the_sign(tmp_path):
    columns = {
        "lat": ["59.99° S", "60° S", "60.01° S"] * 20,
        "lon": ["9.99 W", "10 W", "10.01 W"] * 20,
    }
    schema, houses = read(tmp_path, columns)
    assert (schema.projection.north, schema.projection.east) == (-60, -10)
    np.testing.assert_allclose(houses.place[2], [-0.556, -1.112], atol=0.001)


def test_metres_in_columns_called_lat_and_long(tmp_path):
    columns = {"lat": [194e3, 195e3, 197e3] * 20, "long": [483e3, 484e3, 487e3] * 20}
    assert read(tmp_path, columns)[1].place[2].tolist() == [3, 2]


def test_missing_and_zero_coordinates_are_unknown(tmp_path):
    _, houses = read(tmp_path, {"lat": [0, None, 47.5] * 20, "lon": [0, -122, -122.2] * 20})
    assert houses.located[:3].tolist() == [False, False, True]
    assert houses.place[2].tolist() == [0, 0]


def test_an_address_stands_in_for_coordinates_as_its_street(tmp_path):
    addresses = [f"{row + 1} {['Elm', 'Oak', 'Ash'][row % 3]} Road" for row in ROWS]
    _, houses = read(tmp_path, {"Address": addresses})
    assert houses.categories[:2, 0].tolist() == ["elm road", "oak road"]


def test_options_override_each_role(tmp_path):
    columns = {"id": ROWS, "a": 50 + ROWS / 99, "b": ROWS / 99, "zip": ROWS % 3, "c": ROWS % 4}
    roles = {"zip": "number", "c": "category"}
    schema, _ = read(tmp_path, columns, coordinates=["a", "b"], exclude=["ID"], roles=roles)
    assert schema.names("coordinate", "number", "category", "ignore") == [*"ab", "zip", "c", "id"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "prize"}, "Did you mean 'Price'"),
        ({"exclude": ["price"]}, "two roles"),
        ({"coordinates": ["area"]}, "two columns"),
        ({"decimal": {"aera": ","}}, "Did you mean 'area'"),
        ({"date": "area"}, "should hold sale dates, but row 2"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(HpnetError, match=message):
        read(tmp_path, {"area": ROWS + 50}, **options)


def test_a_date_split_into_three_columns_is_the_sale_date():
    sales = simulate_market(60).sales
    dates = pd.to_datetime(sales.pop("sale_date")).dt
    table = sales.assign(date_year=dates.year, date_month=dates.month, date_day=dates.day)
    schema = infer_schema(table, DataOptions(target="price"))
    assert schema.names("date") == ["date_year", "date_month", "date_day"]
    assert to_dates(schema.read(table).day).tolist() == dates.strftime("%Y-%m-%d").tolist()


@pytest.mark.parametrize(("word", "role"), [("EXECUTIVE", "category"), ("unknown", "number")])
def test_a_word_among_a_few_counts(word, role):
    table = pd.DataFrame({"price": 100 + ROWS, "kind": ["3 ROOM", "4 ROOM", "5 ROOM", word] * 15})
    assert infer_schema(table, DataOptions(target="price")).names(role) == ["kind"]
