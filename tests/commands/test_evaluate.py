import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import refusal, rmsle

from hpnet import HpnetError, api, evaluate
from hpnet.data.simulation import true_index
from hpnet.tables.dates import to_day


def test_only_new_market_sales_are_scored(run, unseen, capsys):
    new = unseen.sales[:400].assign(assessed=1.2 * unseen.value[:400])
    gift = unseen.sales[400:401].assign(price=1)
    pd.concat([run.sales[:50], new, gift]).to_csv("new.csv", index=False)
    options = (
        f"--model {run.model} --input new.csv --by style --rival assessed --output scores.json"
    )
    evaluate.main(options.split())
    scores, shown = json.loads(Path("scores.json").read_text()), capsys.readouterr().out
    assert scores["scored_rows"] == 400
    assert scores["rmsle"] == pytest.approx(
        rmsle(run.valuer.predict(new)["estimate"], new["price"])
    )
    assert scores["beside"]["assessed"]["rmsle"] == pytest.approx(
        rmsle(new["assessed"], new["price"])
    )
    assert "Left out 50 (the model learnt from it)" in shown
    assert "terraced" in shown


@pytest.mark.parametrize("absent", [[], ["id"], ["id", "sale_date"]])
def test_the_training_file_has_nothing_to_score(run, absent, capsys):
    run.sales.drop(columns=absent).to_csv("again.csv", index=False)
    message = refusal(evaluate.main, ["--model", run.model, "--input", "again.csv"], capsys)
    assert "Left out 3,000 (the model learnt from it)" in message


def test_prices_are_needed(run, unseen, capsys):
    unseen.sales[:9].drop(columns="price").to_csv("new.csv", index=False)
    assert "no column 'price'" in refusal(
        evaluate.main, ["--model", run.model, "--input", "new.csv"], capsys
    )


def test_every_group_of_codes_and_dates_is_in_the_files(run, unseen):
    new = unseen.sales[:900].assign(nbhd=100 + np.arange(900) % 45, assessed=unseen.value[:900])
    api.evaluate(
        run.valuer, new, by=["nbhd", "sale_date", "area"], rival="assessed", output="out.json"
    )
    written = json.loads(Path("out.json").read_text())
    for study in (written["ratio_study"], written["rival_ratio_study"]):
        groups = pd.DataFrame(study).groupby("by")["group"].agg(list)
        assert groups["nbhd"] == [str(code) for code in range(100, 145)]
        assert groups["sale_date"][:2] == ["2021Q1", "2021Q2"]
        assert len(groups["area"]) == 5
    rows = pd.read_csv("out_sales.csv")
    assert rows["identifier"].tolist() == new["id"].tolist()
    assert rows["estimate"].tolist() == run.valuer.predict(new)["estimate"].tolist()


def test_someone_elses_table_beside_the_output_is_kept(run, unseen):
    Path("new_sales.csv").write_text("my,own\n1,2\n")
    with pytest.raises(HpnetError, match="not hpnet's own"):
        api.evaluate(run.valuer, unseen.sales[:50], output="new.json")


@pytest.mark.parametrize(
    ("factor", "scatter", "words"),
    [(1, 0, "no drift"), (1.1, 0, "too low"), (1, 0.15, "has grown")],
)
def test_drift_is_reported_only_where_there_is_some(run, unseen, factor, scatter, words):
    new = unseen.sales[:600]
    moved = new["price"] * factor * np.random.default_rng(0).lognormal(0, scatter, 600)
    drift = api.evaluate(run.valuer, new.assign(price=moved)).drift
    assert words in str(drift)
    assert drift.refit == (words != "no drift")


def test_a_deed_that_covers_several_parcels_is_not_scored(run, unseen):
    new = unseen.sales[:300].copy()
    new.loc[:2, ["sale_date", "price"]] = "2023-03-04", new["price"][:3].sum()
    card = api.evaluate(run.valuer, new)
    assert card.notes == ["Left out 3 (one price for several houses): row 0, 1, 2."]


def test_a_study_as_of_a_date_adjusts_the_prices_and_can_score_learnt_sales(run):
    card = api.evaluate(run.valuer, run.sales, as_of="2025-01-01", own_sales=False)
    rows = card.rows
    true_rise = true_index(np.array(to_day("2025-01-01"))) - true_index(rows["date"].map(to_day))
    assert abs(np.log(rows["adjusted_price"] / rows["price"]) - true_rise).mean() < 0.025
    assert card.metrics["median_ratio"] == pytest.approx(1, abs=0.02)
    assert card.metrics["mdape"] == pytest.approx(run.valuer.scores["mdape"], rel=0.2)
    assert card.drift is None


def test_a_lot_sold_before_its_home_was_finished_is_not_scored(run, unseen):
    new = unseen.sales[:300].copy()
    new.loc[0, ["sale_date", "built", "price"]] = "2021-02-04", 2021, 40_000
    assert api.evaluate(run.valuer, new).notes == [
        "Left out 1 (sold before the home was built): row 0."
    ]
