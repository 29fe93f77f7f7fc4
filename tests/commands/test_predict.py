import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import python, refusal

from hpnet.cli import predict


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


def test_a_page_has_the_tables_warnings_and_the_summary_counts_the_unvalued(run, houses, capsys):
    houses.assign(lot="big", latitude=[45, 45, 45, 60]).to_csv("houses.csv", index=False)
    predict.main([*arguments(run), "--explain"])
    assert "1 have confidence none" in capsys.readouterr().out
    assert "lot could not be read" in Path("valued_pages/row_2.html").read_text()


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
