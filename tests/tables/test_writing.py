import openpyxl
import pandas as pd
import pytest

from hpnet.errors import HpnetError
from hpnet.tables.reading import read_table
from hpnet.tables.writing import write_table

RISKY = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", "{=A1}"]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.tsv", "a.parquet", "a.xlsx"])
def test_pieces_come_back_with_their_leading_zeros(tmp_path, name):
    table = pd.DataFrame({"id": ["007", "12"], "area": ["", "50"], "estimate": [1.5, -2.5]})
    write_table(tmp_path / name, [table[:1], table[1:]])
    found = read_table(tmp_path / name)
    assert found.id.tolist() == ["007", "12"]
    assert found.estimate.astype(float).tolist() == [1.5, -2.5]


def test_csv_text_never_starts_a_formula(tmp_path):
    write_table(tmp_path / "a.csv", pd.DataFrame({"=x": [*RISKY[:4], "-122.3"]}))
    lines = (tmp_path / "a.csv").read_text().splitlines()
    assert lines == ["'=x", *("'" + text for text in RISKY[:4]), "-122.3"]


def test_workbook_text_stays_text_and_numbers_are_numbers(tmp_path):
    write_table(tmp_path / "a.xlsx", pd.DataFrame({"=x": RISKY, "area": ["50"] * 5}))
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert [(c.value, c.data_type) for c in sheet["A"]] == [(t, "s") for t in ["=x", *RISKY]]
    assert sheet["B2"].value == 50


def test_a_failure_keeps_the_earlier_file(tmp_path):
    def pieces():
        yield pd.DataFrame({"a": [1]})
        raise HpnetError("bad row")

    (tmp_path / "a.csv").write_text("earlier")
    with pytest.raises(HpnetError, match="bad row"):
        write_table(tmp_path / "a.csv", pieces())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
    with pytest.raises(HpnetError, match=r"Use \.csv"):
        write_table(tmp_path / "a.xls", pieces())
