import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpnet.data.options import DataOptions
from hpnet.data.roles import infer_schema
from hpnet.errors import HpnetError
from hpnet.tables.numbers import read_number, read_numbers
from hpnet.tables.reading import read_table

NAN = np.nan
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def numbers(tmp_path, columns, **options):
    pd.DataFrame(columns).assign(town="a").to_csv(tmp_path / "sales.csv", sep=";", index=False)
    table = read_table(tmp_path / "sales.csv")
    schema = infer_schema(table, DataOptions(**options))
    return schema.read(table).numbers.T


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["€700,352.42", "€85,000"], [700_352.42, 85_000]),
        (["68000,00", "1.250,50", "1.250"], [68_000, 1250.5, 1250]),
        (["6 450 000 kr", "950\xa0000 kr"], [6_450_000, 950_000]),
        (["1'250'000", "12,34,567"], [1_250_000, 1_234_567]),
        (["1.2M", "2.5M", "850K"], [1_200_000, 2_500_000, 850_000]),
        (["450 k€", "1,2 Mio €"], [450_000, 1_200_000]),
        (["3", "NULL", "-", "", "#N/A", "4"], [3, NAN, NAN, NAN, NAN, 4]),
        (["2 BHK", "4 Bedroom"], [2, 4]),
        (["37 m²", "52 m2", "1 ha"], [37, 52, 10_000]),
        (["10 TO 12", "01 TO 03"], [11, 2]),
        (["2100 - 2850", "1056"], [2475, 1056]),
        (["61 years 06 months", "70 years"], [61.5, 70]),
        (["(122.5)", "122.5-", "−3", "950.-"], [-122.5, -122.5, -3, 950]),
        (["TRUE", "FALSE"], [1, 0]),
        (["$100", "$200", "$300", "€400"], [100, 200, 300, NAN]),
        (["1000", "1200", "900", "34Sq. Meter"], [1000, 1200, 900, NAN]),
    ],
)
def test_written_numbers(tmp_path, cells, values):
    np.testing.assert_allclose(numbers(tmp_path, {"figure": cells}), [values])


def test_other_units_are_converted_to_the_headers(tmp_path):
    found = numbers(tmp_path, {"total_sqft": ["1000", "1200", "100Sq. Meter"]})
    np.testing.assert_allclose(found, [[1000, 1200, 1076.391]])


def test_each_column_has_its_own_decimal_mark(tmp_path):
    found = numbers(tmp_path, {"area": ["68,5", "1,250"], "baths": ["1.5", "1.250"]})
    assert found.tolist() == [[68.5, 1.25], [1.5, 1.25]]


def test_an_ambiguous_mark_needs_the_option(tmp_path):
    columns = {"area": ["1.250", "2.400"]}
    with pytest.raises(HpnetError, match=r"'area', '2\.400'|'area', '1\.250'.*--data\.decimal"):
        numbers(tmp_path, columns)
    assert numbers(tmp_path, columns, decimal=",").tolist() == [[1250, 2400]]
    assert numbers(tmp_path, columns, decimal={"area": "."}).tolist() == [[1.25, 2.4]]


@quick
@given(st.integers(-(10**11), 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_grouped_amount_is_read_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert read_number(text) == read_number(text + " €", ",") == cents / 100


@quick
@given(st.text("0123456789.,- e€mk", max_size=8) | st.text(max_size=6), st.sampled_from(".,"))
def test_a_cell_reads_the_same_alone_and_in_a_long_column(cell, decimal):
    alone = read_numbers(pd.Series([cell], dtype="str"), decimal)
    among = read_numbers(pd.Series([cell] + ["12"] * 200, dtype="str"), decimal)
    np.testing.assert_array_equal(alone, among[:1])
