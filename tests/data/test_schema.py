import numpy as np
import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.data.simulation import simulate_market
from hpnet.errors import HpnetError
from hpnet.tables.dates import to_dates
from hpnet.tables.options import FileOptions
from hpnet.tables.reading import read_table

GERMAN = pd.DataFrame(
    {
        "date": ["25.12.2019", "01.02.2020", "03.04.2020"],
        "area": ["68,5", "1.250", "90"],
        "lat": ["52,5", "52,511", "52,6"],
        "lon": ["13,4", "13,411", "13,5"],
    }
)


def later(schema, table, **options):
    table = schema.align(table)
    return schema.adapted_to(table, FileOptions(**options)).read(table)


@pytest.fixture(scope="module")
def german():
    return infer_schema(GERMAN, DataOptions())


def test_one_row_is_read_as_the_training_file_was(german):
    houses = later(german, GERMAN.iloc[[1], ::-1].rename(columns=str.upper))
    assert (to_dates(houses.day)[0], houses.numbers[0, 0]) == ("2020-02-01", 1250)
    assert houses.place.tolist() == [[0, 0]]


def test_a_junk_date_leaves_the_other_rows_alone(german):
    houses = later(german, GERMAN.assign(date=["01.02.2020", "unknown", "2021-05-06"]))
    assert to_dates(houses.day).tolist() == ["2020-02-01", "", "2021-05-06"]


def test_degrees_take_either_mark(german):
    houses = later(german, GERMAN.iloc[[0]].assign(lat="52.511", lon="13.411"))
    assert houses.place.tolist() == [[0, 0]]


def test_other_conventions_need_the_option(german):
    points = GERMAN.assign(area=["68.5", "1.250", "90"])
    with pytest.raises(HpnetError, match=r"'1\.250' in column 'area'.* --decimal"):
        later(german, points)
    assert later(german, points, decimal=".").numbers[:, 0].tolist() == [68.5, 1.25, 90]
    american = GERMAN.assign(date=["12/25/2019", "01/02/2020", ""])
    with pytest.raises(HpnetError, match=r"'12/25/2019'.* --date_format"):
        later(german, american)
    assert to_dates(later(german, american, date_format="%m/%d/%Y").day)[1] == "2020-01-02"


def test_a_missing_or_doubled_column_is_named(german):
    with pytest.raises(HpnetError, match="no column 'area'"):
        later(german, GERMAN.drop(columns="area"))
    with pytest.raises(HpnetError, match=r"no column 'area'.*'lat' too"):
        later(german, GERMAN.drop(columns=["area", "lat"]))
    with pytest.raises(HpnetError, match="Two columns are called 'area'"):
        later(german, pd.concat([GERMAN, GERMAN.area], axis=1))


def test_a_sale_has_the_same_keys_however_it_was_loaded(tmp_path):
    sales = simulate_market(120).sales.assign(
        id=[f"{row:06d}" for row in range(120)],
        zip=["02134", "02135", None] * 40,
        veneer=["None", "Brick", "NA"] * 40,
        pool=[True, False] * 60,
        storeys=["1.50", "2", "split", "loft"] * 30,
    )
    path = tmp_path / "sales.csv"
    sales.to_csv(path, index=False)
    typed = pd.read_csv(path, parse_dates=["sale_date"])
    typed.to_excel(tmp_path / "sales.xlsx", index=False)
    schema = infer_schema(read_table(path), DataOptions(target="price"))
    keys = schema.read(read_table(path)).keys
    for table in (
        pd.read_csv(path),
        read_table(tmp_path / "sales.xlsx"),
        typed.convert_dtypes().set_axis(["same"] * 120),
        typed.astype({"style": "category", "area": "float32"}).set_index(["id", "lot"], drop=False),
        pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow"),
        typed.astype(object),
    ):
        np.testing.assert_array_equal(later(schema, table).keys, keys)
        np.testing.assert_array_equal(later(schema, table.iloc[5:6]).keys, keys[5:6])


@pytest.mark.parametrize("cells", [["25.12.2019"] * 3, ["2020-01-05"] * 3, [20200105] * 3])
def test_a_renamed_date_is_known_by_its_cells(german, cells):
    renamed = GERMAN.drop(columns="date").assign(verkauft=cells)
    with pytest.raises(HpnetError, match="from 'date', and here there is 'verkauft'"):
        german.align(renamed)
    assert "date" not in german.align(renamed.assign(Date="junk"), needs_date=False)


def test_a_constant_is_remembered_unless_it_is_personal():
    schema = infer_schema(GERMAN.assign(kind="House", owner="A. Roe"), DataOptions())
    assert {c.name: c.constant for c in schema.having("ignore")} == {"kind": "house", "owner": ""}
    assert schema.align(GERMAN.assign(KIND="parking")).kind[0] == "parking"


def test_stray_words_and_codes_for_unknown_are_missing_and_reported():
    table = pd.DataFrame(
        {"baths": ["1", "2", "3", "2", "No dat"], "lot": [500, -9999, 700, 0, 90]}
    ).assign(height=[-99, -3, 4, 8, 9])
    schema = infer_schema(table, DataOptions())
    table.loc[0, "lot"] = -999
    unread = schema.unread(table, schema.read(table))
    assert {name: np.flatnonzero(rows).tolist() for name, rows in unread.items()} == {
        "baths": [4],
        "lot": [0, 1],
    }
