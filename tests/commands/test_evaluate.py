import json
from pathlib import Path

import pandas as pd
import pytest
from support import refusal, rmsle

from hpnet import evaluate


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
