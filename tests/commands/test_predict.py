import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import python, refusal

from hpnet.cli import predict
from hpnet.report import explanations


def arguments(run, *more):
    return ["--model", str(run.model), "--input", "houses.csv", "--output", "valued.csv", *more]


@pytest.fixture
def houses(unseen):
    table = unseen.sales[:4].drop(columns="price").assign(id=["007", "=1+1", "0", "x"])
    table.to_csv("houses.csv", index=False)
    return table


def test_a_new_process_gives_the_same_estimates_without_lightning(run, houses):
    script = f"from hpnet import predict; predict.main({arguments(run)})\n"
    script += "import sys; print('lightning' in sys.modules)"
    assert python("-c", script).endswith("False\n")
    valued = pd.read_csv("valued.csv", dtype={"id": str})
    added = ["estimate", "lower", "upper", "fsd", "warning", "valued_on", "confidence"]
    assert list(valued) == [*houses, *added]
    assert valued["id"].tolist() == ["007", "'=1+1", "0", "x"]
    assert valued["estimate"].tolist() == run.valuer.predict(houses)["estimate"].tolist()


def test_a_long_file_is_valued_in_pieces(run, unseen, monkeypatch):
    unseen.sales[:500].to_csv("houses.csv", index=False)
    monkeypatch.setattr(predict, "_CELLS_AT_ONCE", 1000)
    predict.main(arguments(run))
    valued = pd.read_csv("valued.csv")
    assert valued["id"].tolist() == unseen.sales["id"][:500].tolist()
    np.testing.assert_allclose(
        valued["estimate"], run.valuer.predict(unseen.sales[:500])["estimate"], rtol=1e-5
    )


def test_explanations_sum_to_the_estimates(run, houses):
    predict.main(arguments(run, "--explain", "--as-of", "2024-06-01"))
    valued, parts = pd.read_csv("valued.csv"), pd.read_csv("valued_comparables.csv")
    np.testing.assert_allclose(parts.groupby("row")["effect"].sum(), valued["estimate"], atol=0.02)
    assert set(valued["valued_on"]) == {"2024-06-01"}
    page = Path("valued_pages/row_2.html").read_text()
    assert parts["identifier"].dropna().iloc[0] in page
    cited = parts[parts["part"] == "comparable"]
    items = cited.filter(regex="^(time_|location_|adjustment_for_)").sum(axis=1)
    np.testing.assert_allclose(cited["price"] + items, cited["adjusted_price"], atol=0.1)
    houses[:1].to_csv("houses.csv", index=False)
    predict.main(arguments(run, "--explain"))
    assert [page.name for page in Path("valued_pages").iterdir()] == ["row_2.html"]


def test_one_house_as_json(run, houses, capsys):
    house = houses.iloc[0].drop("lot").to_json()
    predict.main(["--model", str(run.model), "--input", house])
    (valued,) = json.loads(capsys.readouterr().out)
    assert valued["lower"] < valued["estimate"] < valued["upper"]
    assert valued["warning"] == "lot is missing"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--model", "cut.hpnet"], "cut.hpnet is not an hpnet model file, or is damaged"),
        (["--model", "houses.csv"], "not an hpnet model file"),
        (["--model", "absent.hpnet"], "no model file absent.hpnet"),
        (["--input", "renamed.csv"], "renamed.csv.*no column 'bedrooms'.*Did you mean 'bedroom'"),
        (["--input", '{"area": 90, "bedroom": 2}'], "Did you mean 'bedrooms'"),
        (["--input", '[ {"area": 90, "beds": 2} ]'], "no column 'beds'"),
        (["--input", "redated.csv"], "from 'sale_date', and here there is 'Date sold'"),
        (["--input", "two.xlsx"], "several sheets"),
        (["--reject", "nowhere"], "reject names 'nowhere'"),
        (["--currency", "$"], "pages of --explain"),
        (["--coverage", "90"], "between 0 and 1"),
        (["--as-of", "1/2/2024"], "YYYY-MM-DD"),
        (["--device", "tpu"], "not available"),
        (["--output", "houses.csv"], "also an input"),
        (["--covrage", "0.8"], "Did you mean '--coverage'"),
    ],
)
def test_bad_input_is_named_and_spares_the_old_output(run, houses, more, message, capsys):
    Path("cut.hpnet").write_bytes(run.model.read_bytes()[:-500])
    houses.rename(columns={"bedrooms": "bedroom"}).to_csv("renamed.csv", index=False)
    houses.rename(columns={"sale_date": "Date sold"}).to_csv("redated.csv", index=False)
    with pd.ExcelWriter("two.xlsx") as book:
        houses.to_excel(book, sheet_name="to value")
        run.sales[:100].to_excel(book, sheet_name="past sales")
    Path("valued.csv").write_text("earlier")
    assert re.search(message, refusal(predict.main, arguments(run, *more), capsys))
    assert Path("valued.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_explain_leaves_other_peoples_files_alone(run, houses, capsys):
    Path("valued_pages").mkdir()
    Path("valued_pages/row_99.html").write_text("my notes")
    Path("valued_comparables.csv").write_text("my,own,list\n1,2,3\n")
    assert "not hpnet's own" in refusal(predict.main, [*arguments(run), "--explain"], capsys)
    assert Path("valued_comparables.csv").read_text() == "my,own,list\n1,2,3\n"
    Path("valued_comparables.csv").unlink()
    for _ in range(2):
        predict.main([*arguments(run), "--explain"])
    assert Path("valued_pages/row_99.html").read_text() == "my notes"


def test_evidence_that_is_out_of_date_is_pointed_out(run, houses, capsys):
    predict.main([*arguments(run), "--explain"])
    assert "earlier run" not in capsys.readouterr().out
    predict.main(arguments(run))
    assert "valued_comparables.csv is from an earlier run" in capsys.readouterr().out


def test_a_page_has_the_tables_warnings_and_the_summary_counts_the_unvalued(run, houses, capsys):
    houses.assign(lot="big", latitude=[45, 45, 45, 60]).to_csv("houses.csv", index=False)
    predict.main([*arguments(run), "--explain"])
    assert "1 have confidence none" in capsys.readouterr().out
    assert "Lot could not be read" in Path("valued_pages/row_2.html").read_text()


def test_several_files_a_join_and_a_filter(run, unseen, capsys):
    houses = unseen.sales[:40].drop(columns="price")
    german = houses[:20][["id", "sale_date", "latitude"]].assign(price="560.300")
    german.to_csv("a.csv", sep=";", decimal=",", index=False)
    houses[20:][["id", "sale_date"]].to_parquet("b.parquet")
    houses.drop(columns="sale_date")[::-1].to_excel("parcels.xlsx", index=False)
    files = ["--input", "a.csv", "b.parquet", "--join", "parcels.xlsx", "--output", "valued.csv"]
    predict.main(["--model", str(run.model), *files, "--where", "{style: [detached]}"])
    valued, wanted = pd.read_csv("valued.csv", sep=";", decimal=","), houses["style"] == "detached"
    np.testing.assert_allclose(valued.estimate, run.valuer.predict(houses[wanted]).estimate, 1e-5)
    assert f"Kept {wanted.sum()} of 40 rows" in capsys.readouterr().out


def test_houses_in_several_files_get_pages_and_keep_the_files_style(run, houses):
    houses[:3].to_csv("a.csv", sep=";", decimal=",", index=False)
    houses[3:].to_csv("b.csv", sep=";", decimal=",", index=False)
    files = ["--input", "a.csv", "b.csv", "--output", "valued.csv", "--explain"]
    predict.main(["--model", str(run.model), *files, "--currency", "SEK", "--prepared_by", "Ann"])
    assert len(list(Path("valued_pages").iterdir())) == 4
    assert re.search(r"(?s),000 SEK.*>Ann<", Path("valued_pages/row_b_csv_2.html").read_text())
    valued, parts = (
        pd.read_csv(name, sep=";", decimal=",") for name in ("valued.csv", "valued_comparables.csv")
    )
    np.testing.assert_allclose(parts.groupby("row")["effect"].sum(), valued["estimate"], atol=0.02)
    assert "'=1+1" in set(parts["house"])


def test_a_long_explanation_is_written_in_pieces(run, unseen, monkeypatch, capsys):
    unseen.sales[:90].to_csv("houses.csv", index=False)
    monkeypatch.setattr(predict, "_CELLS_AT_ONCE", 500)
    monkeypatch.setattr(explanations, "_CELLS_AT_ONCE", 13_000)
    predict.main(arguments(run, "--explain"))
    totals = pd.read_csv("valued_comparables.csv").groupby("row")["effect"].sum()
    np.testing.assert_allclose(totals, run.valuer.predict(unseen.sales[:90])["estimate"], rtol=1e-5)
    np.testing.assert_allclose(totals, pd.read_csv("valued.csv")["estimate"], atol=0.02)
    assert "90 valued" in capsys.readouterr().out
    assert not Path("valued_pages").exists()


def test_a_rejected_sale_is_left_out_and_the_page_says_so(run, houses):
    first = run.valuer.explain(houses).comparables["identifier"][0]
    predict.main(arguments(run, "--explain", "--reject", first))
    assert first not in set(pd.read_csv("valued_comparables.csv")["identifier"])
    assert re.search(f"Rejected by.*\\s+{first}", Path("valued_pages/row_2.html").read_text())


def test_a_file_may_have_only_some_columns(run, houses, capsys):
    some = houses[["id", "area", "latitude", "longitude"]].assign(
        client="Jo", visits=[19, 11, 17, 40]
    )
    some.to_csv("houses.csv", index=False)
    predict.main(arguments(run))
    assert "unknown: lot, bedrooms, built, condition, style." in capsys.readouterr().out
    valued, whole = pd.read_csv("valued.csv"), run.valuer.predict(houses.drop(columns="sale_date"))
    assert valued["warning"].str.contains("condition is missing").all()
    assert (valued["fsd"] > whole["fsd"]).all()
    assert "condition" not in valued


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("bedrooms", "Beds"),
        ("area", "sqm"),
        ("latitude", "y"),
        ("built", "Baujahr"),
        ("style", "Bauweise"),
        ("lot", "terreno"),
    ],
)
def test_a_column_that_looks_renamed_is_refused(run, houses, name, header, capsys):
    houses.rename(columns={name: header}).to_csv("houses.csv", index=False)
    assert re.search(f"'{name}'.*mean '{header}'", refusal(predict.main, arguments(run), capsys))
