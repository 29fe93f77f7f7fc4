"""Values that people write in ways of their own: units, fractions, words, periods and angles."""

import numpy as np
import pandas as pd
import pytest

from hpnet.data.inputs import read_sales, with_joins
from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.data.schema import Column
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.tables.dates import to_dates
from hpnet.tables.numbers import DEGREES, read_number
from hpnet.tables.options import FileOptions
from hpnet.tables.reading import read_table

MARKET = simulate_market(120).sales
BARE = MARKET[["price", "bedrooms"]]
DATES = pd.to_datetime(MARKET.sale_date)
ROWS = np.arange(120)
FEET = MARKET.area * 10.76391


def schema_of(table, **options):
    return infer_schema(table, DataOptions(target="price", **options))


def column_of(table, name, **options):
    return next(column for column in schema_of(table, **options).columns if column.name == name)


def values_of(cells, name="x"):
    table = BARE.assign(**{name: cells})
    column = column_of(table, name)
    assert column.role == "number"
    return column.numbers(table[name])


def later(schema, **cells):
    table = pd.DataFrame(cells)
    return schema.adapted_to(table, FileOptions()).read(table)


@pytest.mark.parametrize(
    ("header", "size"),
    [("floor_area_sqm", 1), ("sqft_living", 10.76391), ("SQUARE FEET", 10.76391), ("Area m²", 1)],
)
def test_a_later_cell_is_converted_to_the_unit_in_the_header(header, size):
    trained = column_of(BARE.assign(**{header: MARKET.area}), header)
    for column in trained, Column(header, "number"):
        found = column.numbers(pd.Series(["92 m2", "92 sqm", "990.28 sq ft", "7"]))
        np.testing.assert_allclose(found, [92 * size] * 3 + [7], rtol=1e-5)


def test_a_header_without_a_unit_of_its_own_converts_nothing():
    assert np.isnan(Column("area", "number").numbers(pd.Series(["92 m2"]))).all()
    assert Column("rent per sqm", "number").numbers(pd.Series(["$12"])) == [12]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3½", "2 1/2", "½", "1 ¾", "2-1/4", "4"], [3.5, 2.5, 0.5, 1.75, 2.25, 4]),
        (["3½ Zimmer", "4 Zimmer", "10½ Zimmer"], [3.5, 4, 10.5]),
        (["ca. 95 m²", "approx. 80 m²", "~70 m²", "约60平米"], [95, 80, 70, 60]),
        (["circa 95", "Ca 80", "70 approx.", "60"], [95, 80, 70, 60]),
        (["₹85.0 L", "₹90.5 L", "₹1.20 Cr"], [85e5, 90.5e5, 1.2e7]),
        (["85 L", "90.5 L", "1.2 Cr"], [85e5, 90.5e5, 1.2e7]),
        (["1,20 млн руб.", "850 тыс. руб.", "990 000 руб."], [1.2e6, 850e3, 990e3]),
        (["R$ 1,2 mi", "R$ 850 mil"], [1.2e6, 850e3]),
        (["1,2 mln zł", "850 tys. zł"], [1.2e6, 850e3]),
        (["950 000 kr", "1,2 mkr", "850 tkr"], [950e3, 1.2e6, 850e3]),
        (["Studio", "1", "2"], [0, 1, 2]),
        (["Ground", "1", "7", "12"], [0, 1, 7, 12]),
        (["None", "1", "2"], [0, 1, 2]),
        (["None", "0", "1", "2", "3"], [np.nan, 0, 1, 2, 3]),
        (["None", "1950", "1960", "1970", "1980"], [np.nan, 1950, 1960, 1970, 1980]),
    ],
)
def test_written_values(cells, values):
    np.testing.assert_allclose(values_of(np.resize(cells, 120)), np.resize(values, 120))


@pytest.mark.parametrize("cell", ["CA 94103", "3/9", "1/2", "2 5/2020"])
def test_labels_like_fractions_and_guesses_are_no_numbers(cell):
    assert np.isnan(read_number(cell))


def test_a_studio_is_read_in_a_later_file_though_the_sales_had_none():
    assert later(schema_of(BARE), bedrooms=["Studio", "2½"]).numbers.tolist() == [[0], [2.5]]


def test_earlier_rules_keep_their_roles_and_units():
    table = BARE.assign(x=np.resize(["ca. 95", "ca. 80", "70"], 120))
    assert column_of(table, "x", rules_of="0.2").role == "category"
    assert read_number("1,2 млн руб.", unit="млнруб") == pytest.approx(1.2)


def test_total_living_and_kitchen_areas():
    schema = schema_of(BARE.assign(x=[f"{a}/{a // 2}/{a // 7}" for a in MARKET.area.astype(int)]))
    found = later(schema, bedrooms=[1, 1, 1], x=["95/57/14", "95,5/-/14", "95"]).numbers[:, 1:]
    np.testing.assert_allclose(found, [[95, 57, 14], [95.5, np.nan, 14], [95, np.nan, np.nan]])


@pytest.mark.parametrize(
    ("trained", "cells", "options", "days"),
    [
        (MARKET.sale_date, [2022, 2023], {}, ["2022-07-01", "2023-07-01"]),
        (MARKET.sale_date, ["2022Q1"], {}, ["2022-02-15"]),
        (MARKET.sale_date, [2022.09, 2022.1], {}, ["2022-09-01", "2022-10-01"]),
        (MARKET.sale_date, ["2022.1", "2022.2"], {}, ["2022-01-01", "2022-02-01"]),
        (MARKET.sale_date, ["Jul-21"], {}, ["2021-07-01"]),
        (DATES.dt.strftime("%Y.%m"), [2022.1], {}, ["2022-10-01"]),
        (DATES.dt.year + DATES.dt.quarter / 4 - 0.25, [2022], {}, ["2022-01-01"]),
        (DATES.dt.year, [2022], {"rules_of": "0.2"}, ["2022-01-01"]),
    ],
)
def test_periods_in_a_later_file(trained, cells, options, days):
    schema = schema_of(BARE.assign(sale_date=trained), **options)
    assert to_dates(later(schema, sale_date=cells).day).tolist() == days


def test_a_month_and_its_day_are_not_a_month_and_its_year():
    assert not schema_of(BARE.assign(x=DATES.dt.strftime("%b-%d"))).names("date")


def two_files(first, second, in_feet=FEET):
    BARE.assign(**{first: MARKET.area})[:60].to_csv("a.csv", index=False)
    BARE.assign(**{second: in_feet})[60:].to_csv("b.csv", index=False)
    return read_sales(DataOptions(path=["a.csv", "b.csv"], target="price"))


def test_files_in_different_units_are_refused_unless_they_name_them():
    with pytest.raises(HpnetError, match=r"'area'.* a\.csv .* b\.csv.*'area \(sq ft\)'"):
        two_files("area", "area")
    assert len(two_files("area", "area", MARKET.area * 2)) == 120
    assert len(two_files("area (m2)", "area (m2)")) == 120


@pytest.mark.parametrize("written", [FEET, FEET.map("{:,.0f}".format)])
def test_headers_that_differ_in_their_unit_are_one_column(written):
    table = two_files("area (m2)", "Area (sq ft)", written)
    schema = schema_of(table)
    assert schema.names("number") == ["bedrooms", "area (m2)"]
    np.testing.assert_allclose(schema.read(table).numbers[:, 1], MARKET.area, atol=0.05)
    assert [note.split()[0] for note in schema.notes] == ["Converted"]


def test_german_text_with_euro_signs(tmp_path):
    rows = [f"{100 + row}.000,- €;ca. {50 + row} m²;Hans Müller" for row in ROWS]
    (tmp_path / "a.csv").write_text("\n".join(["Kaufpreis;Wohnfläche;Käufer", *rows]), "cp1252")
    assert list(read_table(tmp_path / "a.csv")) == ["Kaufpreis", "Wohnfläche", "Käufer"]


@pytest.mark.parametrize(
    ("header", "cells", "role"),
    [
        ("Koper", ["Sjoerd de Vries", "Femke van der Berg", "Joris Smit"], "ignore"),
        ("Nome", ["Maria da Silva", "João Santos", "Iara Lima", "Caio Reis"], "ignore"),
        ("Ostaja", ["Anna Virtanen", "Korhonen, Maria", "Eero Laine"], "ignore"),
        ("Name", ["Sunset Towers", "Marina Bay", "Park View"], "category"),
        ("x", ["Santa Maria", "San Jose", "Fort George", "Ann Arbor"], "category"),
        ("rue", ["Jean Moulin", "Paul Bert", "Pierre Curie"], "category"),
    ],
)
def test_repeating_names_of_people_are_ignored(header, cells, role):
    assert column_of(BARE.assign(**{header: np.resize(cells, 120)}), header).role == role


def sexagesimal(degrees, sides):
    minutes, seconds = divmod(round(abs(degrees) * 3600, 2), 60)
    return f"{minutes // 60:.0f}°{minutes % 60:.0f}′{seconds:.2f}″{sides[degrees < 0]}"


@pytest.mark.parametrize(
    "written",
    [lambda x, _: round(x * 1e6), lambda x, _: round(x * 1e7), sexagesimal],
    ids=["millionths", "ten millionths", "minutes and seconds"],
)
def test_degrees_in_other_forms(written):
    plain = BARE.assign(lat=MARKET.latitude, lon=MARKET.longitude)
    table = plain.assign(
        lat=[written(x, "NS") for x in plain.lat], lon=[written(x, "EW") for x in plain.lon]
    )
    schema, expected = schema_of(table), schema_of(plain).read(plain).place
    np.testing.assert_allclose(schema.read(table).place, expected, atol=0.002)
    np.testing.assert_allclose(schema.read(plain).place, expected, atol=0.002)


@pytest.mark.parametrize("cell", ["47°30'36\"S", "S 47° 30.6'", "-47:30:36", "47 30 36,0 s"])
def test_minutes_and_seconds(cell):
    assert read_number(cell, unit=DEGREES) == pytest.approx(-47.51)


def test_grid_coordinates_under_compass_letters_or_under_latitude():
    east, north = 2_683_000 + 37 * ROWS, 1_247_000 + ROWS**2
    assert schema_of(BARE.assign(E=east, N=north)).names("coordinate") == ["N", "E"]
    assert not schema_of(BARE.assign(E=ROWS % 5, N=ROWS % 7)).names("coordinate")
    assert not schema_of(BARE.assign(lon=east, lat=north)).projection.degrees


def test_a_data_frame_gets_the_columns_of_the_training_join():
    MARKET[["id", "sale_date", "price"]].to_csv("sales.csv", index=False)
    MARKET[["id", "area"]].drop_duplicates("id").to_csv("parcels.csv", index=False)
    schema = schema_of(
        read_sales(DataOptions(path="sales.csv", join="parcels.csv", target="price"))
    )
    houses = with_joins(MARKET[["id"]][:3].set_axis(list("abc")), schema)
    assert houses.area.astype(float).tolist() == MARKET.area[:3].tolist()
