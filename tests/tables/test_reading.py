import gzip
import zipfile

import pandas as pd
import pytest

from hpnet.data.options import DataOptions
from hpnet.errors import HpnetError
from hpnet.tables import reading
from hpnet.tables.options import FileOptions
from hpnet.tables.origin import origin_of
from hpnet.tables.reading import read_chunks, read_table

TEXT = "id,town,area,price\n007,Besançon,50,100000\n008,Orléans,60,120000\n009,Nîmes,70,140000\n"
ROWS = [line.split(",") for line in TEXT.splitlines()]


def read(tmp_path, content, name="sales.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, FileOptions(**options))


def cells(table):
    return [list(table), *table.to_numpy().tolist()]


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.replace(",", delimiter) for delimiter in (",", ";", "\t", "|", ", ")),
        *(TEXT.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "cp1252")),
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", ",,\n"),
        TEXT.replace("\n008", "\n\n,,,\n008"),
        "Sales of 2024\nPrinted by the registry,,,\n\n" + TEXT,
        TEXT.replace("price\n", "price\nnuméro,ville,surface,prix\n"),
    ],
)
def test_saved_forms_give_the_same_cells(tmp_path, content):
    assert cells(read(tmp_path, content)) == ROWS


def test_an_accent_far_down_the_file_sets_the_encoding(tmp_path):
    text = "id,town,price\n" + "1,Paris,100000\n" * 100_000 + "2,Nîmes,90000\n"
    assert read(tmp_path, text).town.iloc[-1] == "Nîmes"


def test_gbk(tmp_path):
    text = "小区,面积,总价\n朝阳区望京花园,50,300\n海淀区中关村,60,500\n"
    assert cells(read(tmp_path, text.encode("gbk"))) == [r.split(",") for r in text.splitlines()]


def test_gzip_and_zip(tmp_path):
    assert cells(read(tmp_path, gzip.compress(TEXT.encode()), "sales.csv.gz")) == ROWS
    with zipfile.ZipFile(tmp_path / "sales.zip", "w") as archive:
        archive.writestr("2024/sales.csv", TEXT)
    assert cells(read_table(tmp_path / "sales.zip")) == ROWS


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    assert list(read(tmp_path, "Sales\n" + TEXT.replace("\n009", "\n\n009")).index) == [3, 4, 6]


def test_unnamed_and_repeated_headers_get_names(tmp_path):
    table = read(tmp_path, ",area,area, Sale   Price \n0,1,2,3\n1,4,5,6\n")
    assert list(table) == ["Unnamed: 0", "area", "area (2)", "Sale Price"]


def test_chunks_add_up_to_the_table(tmp_path):
    whole = read(tmp_path, TEXT)
    chunks = [chunk for chunk, _ in read_chunks(tmp_path / "sales.csv", cells=5)]
    assert len(chunks) == 3
    pd.testing.assert_frame_equal(pd.concat(chunks), whole)


def test_workbook_sheets(tmp_path):
    path = tmp_path / "sales.xlsx"
    sales = pd.DataFrame({"id": ["007", "008"], "area": [50, 60], "price": [100, 120]})

    def save(**sheets):
        with pd.ExcelWriter(path) as writer:
            pd.DataFrame(columns=["Cover"]).to_excel(writer, sheet_name="Notes", index=False)
            for name, sheet in sheets.items():
                sheet.to_excel(writer, sheet_name=name, index=False, startrow=2)

    save(north=sales)
    assert cells(read_table(path)) == cells(sales)
    save(north=sales, south=sales.assign(price=[7, 8]))
    both = read_table(path)
    assert both.price.tolist() == [100, 120, 7, 8]
    assert origin_of(both).row_labels(both.index)[2] == "sales.xlsx#south:4"
    save(north=sales, south=sales.assign(price=[7, 8]), parcels=sales.drop(columns="price"))
    with pytest.raises(HpnetError, match=r"north, south.*--data\.sheet"):
        read_table(path, DataOptions())
    assert len(read_table(path, FileOptions(sheet="*th"))) == 4
    assert "price" not in read_table(f"{path}#parcels")
    assert read_table(path, FileOptions(sheet="south")).price.tolist() == [7, 8]


def test_parquet_keeps_long_identifiers_beside_missing_ones(tmp_path):
    ids = pd.array([2**60 + 1, None], dtype="Int64")
    pd.DataFrame({"id": ids, "tags": [["a"], None]}).to_parquet(tmp_path / "sales.parquet")
    assert cells(read_table(tmp_path / "sales.parquet"))[1] == [2**60 + 1, "['a']"]


@pytest.mark.parametrize(
    ("content", "name", "options", "message"),
    [
        ("", "sales.csv", {}, "is empty"),
        ("id,price\n", "sales.csv", {}, "no rows"),
        ("1,2,3\n4,5,6\n", "sales.csv", {}, "--header_row"),
        (TEXT + "010,Paris, 5e,30,90000\n", "sales.csv", {}, "row 5 has more cells"),
        (TEXT.encode("cp1252"), "sales.csv", {"encoding": "utf-8"}, "--encoding"),
        (TEXT, "sales.csv", {"header_row": 9}, "no row 9"),
        (TEXT, "sales.xlsx", {}, "Cannot read .*sales.xlsx"),
        (TEXT, "sales.parquet", {}, "Cannot read .*sales.parquet"),
        (",".join(f"c{n}" for n in range(501)) + "\n" + "1," * 500 + "1", "a.csv", {}, "is 500"),
    ],
    ids=range(9),
)
def test_bad_files_are_named(tmp_path, content, name, options, message):
    with pytest.raises(HpnetError, match=message):
        read(tmp_path, content, name, **options)


def test_row_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_ROWS", 2)
    with pytest.raises(HpnetError, match="3 rows, and the limit is 2"):
        read(tmp_path, TEXT)


def test_missing_file_suggests_its_neighbour(tmp_path):
    read(tmp_path, TEXT)
    with pytest.raises(HpnetError, match=r"Did you mean 'sales\.csv'"):
        read_table(tmp_path / "sale.csv")


@pytest.mark.parametrize(
    ("encoding", "header", "towns"),
    [
        ("cp1251", "город,площадь,цена", ["Москва", "Казань", "Самара"]),
        ("cp1250", "miejscowość,metraż,cena", ["Łódź", "Gdańsk", "Kraków"]),
        ("big5", "鄉鎮市區,面積,總價元", ["大安區", "信義區", "中山區"]),
        ("cp949", "시군구,전용면적,거래금액", ["서울특별시 강남구", "부산광역시 해운대구"]),
    ],
)
def test_any_encoding(tmp_path, encoding, header, towns):
    text = "\n".join([header, *(f"{town},50,900" for town in towns * 20)])
    assert cells(read(tmp_path, text.encode(encoding))) == [r.split(",") for r in text.split("\n")]


def test_a_file_without_names_keeps_its_first_sale(tmp_path):
    text = "".join(f"A{n},Oslo,flat,new,{n}00\n" for n in range(1, 9))
    with pytest.raises(HpnetError, match="--header_row 0"):
        read(tmp_path, text)
    assert cells(read(tmp_path, text, header_row=0))[:2] == [
        [*"12345"],
        ["A1", "Oslo", "flat", "new", "100"],
    ]


def test_stray_returns_are_mended_and_other_broken_rows_are_refused(tmp_path):
    header, row = "town,price,sold,postcode,area\n", "Perth,500000,12-2022{},6002,177\n"
    assert read(tmp_path, header + row.format("\r") * 20).postcode.tolist() == ["6002"] * 20
    with pytest.raises(HpnetError, match="fewer cells than its 5 columns"):
        read(tmp_path, header + row.format("\n") * 20)
    with pytest.raises(HpnetError, match="no line end between them"):
        read(tmp_path, header.strip() + row.format("") * 20)
    assert len(read(tmp_path, header + (row.format("") + "Perth,1,12-2022,6002\n") * 9)) == 18


@pytest.mark.parametrize(
    ("written", "cell"),
    [
        (r'"a \"big\", old barn"', 'a "big", old barn'),
        (r'"C:\old\"', "C:\\old\\"),
        ("x" * 300_000, "x" * 300_000),
    ],
    ids=["escaped quotes", "last backslash", "long"],
)
def test_awkward_cells(tmp_path, written, cell):
    table = read(tmp_path, f"id,note,price\n1,{written},5\n2,b,6\n3,c,7\n")
    assert cells(table)[1] == ["1", cell, "5"]


@pytest.mark.parametrize(
    "content",
    [
        '[{"id": 1152921504606846977, "lot": {"area": 5}}, {"lot": {"area": 6}}]',
        '{"id": 1152921504606846977, "lot.area": 5}\n{"id": null, "lot.area": 6}\n',
        '{"n": 2, "a": {"rows": [{"id": 1152921504606846977, "lot.area": 5}, {"lot.area": 6}]}}',
        '{"id": {"0": 1152921504606846977, "1": null}, "lot.area": {"0": 5, "1": 6}}',
    ],
    ids=["array", "lines", "envelope", "by column"],
)
def test_json(tmp_path, content):
    table = read(tmp_path, content, "sales.txt")
    assert (table.id[1], table["lot.area"].tolist()) == (2**60 + 1, [5, 6])


def test_merged_cells_belong_to_each_of_their_rows(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as writer:
        table = pd.DataFrame({"town": ["", "", "", "Nice"], "area": 50, "price": 9})
        table.to_excel(writer, sheet_name="a", index=False, startrow=1)
        writer.sheets["a"].merge_range("A1:C1", "Sales")
        writer.sheets["a"].merge_range("A3:A5", "Lyon")
    assert read_table(tmp_path / "a.xlsx").town.tolist() == ["Lyon"] * 3 + ["Nice"]
