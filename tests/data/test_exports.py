"""Each kind of export that was once misread, on a small table of simulated sales."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyproj
import pytest
import shapely
from babel.dates import format_date

from hpnet.data.options import DataOptions
from hpnet.data.sales import load_sales
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.tables.dates import to_dates
from hpnet.tables.options import FileOptions
from hpnet.tables.reading import read_table

MARKET = simulate_market(150).sales
BARE = MARKET[["price", "area", "bedrooms"]]
DATES = pd.to_datetime(MARKET.sale_date)
ROWS = np.arange(150)
POINTS = shapely.points(MARKET.longitude, MARKET.latitude)


def load(table=None, path="sales.csv", **options):
    """The schema, and the sales in the file's order."""
    if table is not None:
        table.to_csv(path, index=False)
    split = load_sales(DataOptions(path=path, target="price", **options))
    return split.schema, split.sales[np.argsort(split.sales.row)]


def in_language(pattern, language):
    return [format_date(date, pattern, language) for date in DATES]


DAY, MONTH = (DATES.dt.to_period(unit).dt.start_time for unit in "DM")
QUARTER = DATES.dt.to_period("Q").dt.start_time + pd.Timedelta(days=45)
YEAR = DATES.dt.year.astype(str)
WRITTEN_DATES = {
    "swedish": ({"x": in_language("'Såld' d MMMM y", "sv")}, DAY),
    "spanish": ({"x": in_language("EEE, d 'de' MMM 'de' y", "es")}, DAY),
    "polish": ({"x": in_language("d MMMM y 'r.'", "pl")}, DAY),
    "russian": ({"x": in_language("LLLL y", "ru")}, MONTH),
    "korean": ({"x": in_language("y년 M월 d일", "ko")}, DAY),
    "word first": ({"x": DATES.dt.strftime("Sold %d/%m/%Y")}, DAY),
    "year last": ({"x": DATES.dt.strftime("%a %b %d 09:30:00 CET %Y")}, DAY),
    "quarter": ({"x": YEAR + "Q" + DATES.dt.quarter.astype(str)}, QUARTER),
    "quarter in words": ({"x": in_language("QQQQ y", "en")}, QUARTER),
    "french quarter": ({"x": in_language("QQQQ y", "fr")}, QUARTER),
    "year and quarter": ({"year": YEAR, "quarter": DATES.dt.quarter}, QUARTER),
    "year": ({"year_sold": YEAR}, pd.to_datetime(YEAR + "-07-01")),
    "year.month": ({"date": DATES.dt.strftime("%Y.%m").astype(float)}, MONTH),
    "month as in Excel": ({"x": DATES.dt.strftime("%b-%y")}, MONTH),
    "era": ({"x": [f"令和{d.year - 2018}年{d.month}月{d.day}日" for d in DATES]}, DAY),
    "minguo": ({"x": DATES.dt.strftime("%Y%m%d").astype(int) - 19_110_000}, DAY),
    "buddhist": ({"x": [f"{d.day}/{d.month}/{d.year + 543}" for d in DATES]}, DAY),
    "seconds": ({"x": DATES.astype("datetime64[s]").astype(int)}, DAY),
    "milliseconds": ({"sold_at": DATES.astype("datetime64[ms]").astype(int) + ROWS}, DAY),
    "month and day": ({"a": DATES.dt.strftime("%Y%m"), "b": DATES.dt.day}, DAY),
    "three parts": ({"rok": YEAR, "miesiąc": DATES.dt.month, "dzień": DATES.dt.day}, DAY),
    "few cancelled": ({"a": DATES.where(ROWS < 5), "b": MARKET.sale_date}, DAY),
}


@pytest.mark.parametrize(("columns", "expected"), WRITTEN_DATES.values(), ids=WRITTEN_DATES)
def test_sale_dates(columns, expected):
    schema, sales = load(BARE.assign(**columns))
    assert to_dates(sales.day).tolist() == expected.dt.strftime("%Y-%m-%d").tolist()
    assert schema.names("number") == ["area", "bedrooms"]
    later = schema.align(read_table("sales.csv").head(1))
    assert schema.adapted_to(later, FileOptions()).read(later).day[0] == sales.day[0]


def test_a_given_format_may_have_its_year_after_the_time_but_must_have_one():
    written = "%a %b %d %H:%M:%S EDT %Y"
    table = BARE.assign(date=DATES.dt.strftime(written))
    assert to_dates(load(table, date_format=written)[1].day).tolist() == MARKET.sale_date.tolist()
    with pytest.raises(HpnetError, match="with a year"):
        load(table, date_format="%a %b %d")


def test_viewings_are_no_dates_and_no_inputs():
    schema, _ = load(BARE.assign(**{"Sold date": "", "Next open house": MARKET.sale_date}))
    assert schema.names("date", "number") == ["area", "bedrooms"]


PLACES = {
    "wkt": {"x": shapely.to_wkt(POINTS)},
    "polygon": {"x": shapely.to_wkt(shapely.buffer(POINTS, 1e-3), 9)},
    "hex": {"x": shapely.to_wkb(POINTS, hex=True)},
    "geojson": {"x": shapely.to_geojson(POINTS)},
    "pair": {"x": [f"1 Elm St\n({p.y:.6f}, {p.x:.6f})" for p in POINTS]},
    "unfamiliar": {"enlem": MARKET.latitude, "boylam": MARKET.longitude},
}


def assert_placed(sales):
    np.testing.assert_allclose(sales.place, load(MARKET, "m.csv")[1].place, atol=0.001)


@pytest.mark.parametrize("columns", PLACES.values(), ids=PLACES)
def test_places(columns):
    schema, sales = load(BARE.assign(**columns))
    assert_placed(sales)
    later = read_table("sales.csv").rename(columns=str.upper).head(2)
    assert schema.read(schema.align(later)).place.tolist() == sales.place[:2].tolist()


def test_logarithms_are_no_places():
    assert not load(BARE.assign(a=np.log(MARKET.area), b=np.log(MARKET.lot)))[0].projection


def test_geojson():
    features = [
        {"type": "Feature", "properties": house, "geometry": point.__geo_interface__}
        for house, point in zip(BARE.to_dict("records"), POINTS, strict=True)
    ]
    Path("a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    assert_placed(load(path="a.geojson")[1])


def test_projected_feet():
    east, north = 1_000_000 + 100.0 * ROWS, 200_000 + 50.0 * ROWS
    table = pa.Table.from_pandas(BARE.assign(shape=shapely.to_wkb(shapely.points(east, north))))
    system = pyproj.CRS(2263).to_json_dict()
    geo = {"primary_column": "shape", "columns": {"shape": {"encoding": "WKB", "crs": system}}}
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo)}), "a.parquet")
    for _, sales in (
        load(path="a.parquet"),
        load(BARE.assign(X=east, Y=north, lot_sqft=MARKET.lot)),
        load(BARE.assign(X=east, Y=north), coordinate_unit="feet"),
    ):
        assert sales.place[100, 0] - sales.place[0, 0] == pytest.approx(3.048, rel=1e-4)


def test_full_postcodes_place_a_house_by_their_leading_parts():
    codes = [f"AB{row % 3} {row % 4}{chr(65 + row % 25)}{chr(65 + row // 25)}" for row in ROWS]
    schema, sales = load(BARE.assign(x=codes))
    assert sales.categories[5].tolist() == ["ab21", "ab2"]
    assert schema.inputs() == ["area", "bedrooms", "x"]


@pytest.mark.parametrize(
    ("cells", "first_rows"),
    [
        (["900 sqft", "1,200 sqft", "2 Marla", "1 Kanal"], [[900], [1200], [450], [4500]]),
        (["42 m²  2 rum", "61,5 m² 3 rum", "80 m²", "35 m², 1 rum"], [[42, 2], [61.5, 3]]),
        (["3室1厅", "2室2厅"], [[1, 3], [2, 2]]),
        ([f"{n} {['bigha', 'm2'][n % 2]}" for n in range(30)], [[0, np.nan], [np.nan, 1]]),
        (["1億2,000万円", "3500万円"], [[1.2e8], [3.5e7]]),
    ],
)
def test_sizes_in_several_units(cells, first_rows):
    _, sales = load(MARKET[["price"]].assign(size=(cells * 75)[:150], rooms=MARKET["style"]))
    np.testing.assert_allclose(sales.numbers[: len(first_rows)], first_rows)


def test_a_price_with_three_decimals_is_never_taken_for_units():
    thousands = MARKET.price // 1000 % 900 + 20
    table = BARE.assign(price=thousands.astype(str) + ".000TL", bedrooms=MARKET.bedrooms + 0.5)
    assert load(table)[1].price.tolist() == (thousands * 1000).tolist()
    with pytest.raises(HpnetError, match=r"'price'.*--data\.decimal"):
        load(table.assign(price=thousands.astype(str) + ".000"))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("owner_phone", 4_345_550_000 + 37 * ROWS),
        ("buyer_ssn", [f"123-45-{row:04d}" for row in ROWS]),
        ("x", [f"434-555-{row:04d}" for row in ROWS]),
        ("y", [f"p{row % 9}@example.com" for row in ROWS]),
        ("purchaser", ["Ann Roe", "Bo Doe", "Cy Poe"] * 50),
        ("agent_name", ["ann", "bo", "cy"] * 50),
        ("deed_no", [f"D{row}" if row < 9 else "" for row in ROWS]),
        ("StreetNumber", ROWS % 70),
        ("", ROWS % 50),
    ],
)
def test_columns_that_are_neither_inputs_nor_the_identifier(name, cells):
    schema, _ = load(BARE.assign(**{name: cells}))
    assert schema.names("identifier", "number", "category") == ["area", "bedrooms"]


def test_kinds_of_owner_and_lot_labels_are_categories():
    labels = ["659-4", "88", "12-1", "70-3", "5"] * 30
    schema, _ = load(BARE.assign(seller_type=["Private Person", "Big Bank"] * 75, x=labels))
    assert schema.names("category") == ["seller_type", "x"]


@pytest.mark.parametrize(
    "cells",
    [
        (MARKET.price / MARKET.area).round(),
        (MARKET.price / MARKET.area).round(-2).where(ROWS % 4 == 0),
        ((MARKET.price / MARKET.area / 500).round() * 500).where(ROWS % 2 == 0, 0),
    ],
    ids=["whole", "rounded and rare", "coarse, with zeros"],
)
def test_the_unit_price_goes_and_the_size_stays(cells):
    schema, _ = load(BARE.assign(**{"$/area": cells}).sort_values("price"))
    assert schema.names("ignore") == ["$/area"]


def test_a_unit_price_is_found_beside_an_area_that_was_rounded_afterwards():
    unit_price = (MARKET.price / MARKET.area).round(-1).where(ROWS % 3 == 0)
    assert load(BARE.assign(area=MARKET.area // 5 * 5, x=unit_price))[0].names("ignore") == ["x"]


def test_a_sale_collected_twice_is_kept_once():
    table = MARKET.assign(estimate=MARKET.lot * 300)
    again = pd.concat([table, table[:5].assign(estimate=table.estimate[:5] + 900)])
    split = load_sales(DataOptions(target="price"), again.reset_index(drop=True))
    assert list(split.reasons[split.reasons != ""]) == ["the same sale entered twice"] * 5


def test_many_unreadable_prices_stop_the_reading():
    prices = MARKET.price.astype(str).mask(ROWS % 3 == 0, "12/3/x")
    with pytest.raises(HpnetError, match="50 with 'no readable price'"):
        load(BARE.assign(price=prices))
    assert len(load(BARE.assign(price=prices.replace("12/3/x", "on request")))[1]) == 150


def test_parquet_dates_and_decimals():
    table = pa.Table.from_pandas(BARE.assign(closed=[d.date() for d in DATES], tags=[["a"]] * 150))
    price = table["price"].cast(pa.float64()).cast(pa.decimal128(12, 2))
    pq.write_table(table.set_column(0, "price", price), "a.parquet")
    _, sales = load(path="a.parquet")
    assert sales.price.tolist() == MARKET.price.tolist()
    assert datetime.date.fromisoformat(to_dates(sales.day)[0]) == DATES[0].date()
