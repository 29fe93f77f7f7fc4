import datetime
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from hpnet.errors import HpnetError
from hpnet.tables.cells import as_text, map_distinct
from hpnet.tables.reading import read_chunks, read_table
from hpnet.tables.writing import Style, write_table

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
        write_table(tmp_path / "a.html", pieces())


def copied(source, target):
    [(chunk, _)] = read_chunks(source)
    write_table(target, chunk, Style.of(chunk))


def texts(path):
    table = read_table(path)
    return [map_distinct(cells, as_text).tolist() for _, cells in table.items()]


FORMATS = ["csv", "tsv", "parquet", "xlsx"]
AWKWARD = {
    "row": ["a", "b", "c"],
    "label": ["12.10", "12.1", "3"],
    "long": pd.array([10**17 + 1, 10**17 + 2, None], dtype="Int64"),
    "blank": pd.array([1, None, 3], dtype="Int64"),
    "text": ["Łódź", 'a "b", c', "007"],
}


@pytest.mark.parametrize("source", [*FORMATS, "json"])
@settings(derandomize=True, max_examples=3, deadline=None, database=None)
@given(cells=st.lists(st.text("0019.,-e é", max_size=20), min_size=3, max_size=3))
def test_cells_survive_every_pair_of_formats(tmp_path_factory, source, cells):
    table, path = (
        pd.DataFrame(AWKWARD | {"any": cells}),
        tmp_path_factory.mktemp("a") / f"a.{source}",
    )
    table.to_json(path, orient="records") if source == "json" else write_table(path, table)
    expected = [map_distinct(cells, as_text).tolist() for _, cells in table.items()]
    for target in FORMATS:
        copied(path, f"b.{target}")
        assert texts(f"b.{target}") == expected


def test_a_german_file_keeps_its_conventions():
    Path("a.csv").write_text("Preis;Fläche\n560.300;68,5\n1.251;70\n", encoding="utf-8")
    table = read_table("a.csv")
    write_table("b.csv", table.assign(estimate=1.5), Style.of(table))
    assert (
        Path("b.csv").read_text("utf-8").startswith("\ufeffPreis;Fläche;estimate\n560.300;68,5;1,5")
    )
    copied("a.csv", "b.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook("b.xlsx").active[3]] == ["1.251", 70]


def test_parquet_keeps_its_types_and_its_geometry():
    columns = {
        "day": [datetime.date(2020, 1, 5), None],
        "price": [Decimal("10.50"), None],
        "tags": [["a"], []],
        "pool": [True, None],
        "shape": [shapely.to_wkb(shapely.Point(1, 2)), None],
    }
    geo = {"geo": '{"primary_column": "shape", "columns": {"shape": {"encoding": "WKB"}}}'}
    pq.write_table(pa.table(columns, metadata=geo), "a.parquet")
    copied("a.parquet", "b.parquet")
    assert pq.read_table("b.parquet").equals(pq.read_table("a.parquet"), check_metadata=True)
    for name in ("b.csv", "b.xlsx"):
        copied("a.parquet", name)
        assert texts(name)[-1] == ["POINT (1 2)", ""]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX modes, signals and limits")
class TestOnPosix:
    @pytest.mark.parametrize("ending", FORMATS)
    def test_a_private_file_stays_private(self, ending):
        Path(f"a.{ending}").touch(0o600)
        write_table(f"a.{ending}", pd.DataFrame({"a": [1]}))
        assert Path(f"a.{ending}").stat().st_mode & 0o777 == 0o600

    def test_a_full_disk_is_a_plain_error(self):
        import resource

        table, usual = pd.DataFrame({"a": range(500)}), resource.getrlimit(resource.RLIMIT_FSIZE)
        with pytest.raises(HpnetError, match=r"Cannot write a\.xlsx"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (1000, usual[1]))
            try:
                write_table("a.xlsx", table)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert not list(Path().iterdir())

    def test_sigterm_leaves_no_scratch_file(self):
        script = "import signal; from hpnet.tables.files import replacing\n"
        script += "with replacing('a.csv') as path: path.touch(); signal.raise_signal(15)"
        assert subprocess.run([sys.executable, "-c", script]).returncode == 143
        assert not list(Path().iterdir())
