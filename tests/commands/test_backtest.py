import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import refusal, rmsle

from hpnet import api, backtest
from hpnet.data.simulation import simulate_market
from hpnet.estimators.backtest import Schedule
from hpnet.evaluation.performance import differing_areas

SALES = simulate_market(1500).sales
QUICK = {"trainer": {"max_epochs": 3}, "logs": False}


def test_the_command_writes_its_scores_its_report_and_a_row_for_each_sale(capsys):
    SALES.to_csv("sales.csv", index=False)
    options = "--data.path sales.csv --data.target price --origins 2 --trainer.max_epochs 3"
    backtest.main(options.split())
    folder = Path("lightning_logs", "version_0")
    scores, rows = (
        json.loads((folder / "backtest.json").read_text()),
        pd.read_csv(folder / "scored.csv"),
    )
    assert [each["group"] for each in scores["origins"]] == ["2024-01-01", "2024-07-01"]
    assert sorted(rows["identifier"]) == SALES["id"][SALES["sale_date"] >= "2024"].tolist()
    assert scores["rmsle"] == pytest.approx(rmsle(rows["estimate"], rows["price"]))
    assert (rows["months_ahead"] == (rows["date"].str[5:7].astype(int) - 1) % 6 + 1).all()
    for table in ("months_ahead", "area", "price_tier", "confidence", "fsd"):
        assert sum(group["n"] for group in scores[f"by_{table}"]) == len(rows)
    assert "By confidence" in (folder / "report.html").read_text()
    assert "ranges held" in capsys.readouterr().out


def test_nothing_from_after_an_origin_reaches_its_model():
    later = SALES["sale_date"] >= "2024-03-15"
    changed = SALES.assign(price=SALES["price"] * np.where(later, 1.5, 1))
    first, second = (
        api.backtest(sales, origins=["2024-03-15"], months=3, **QUICK).sales
        for sales in (SALES, changed)
    )
    columns = ["identifier", "estimate", "lower", "upper"]
    assert first[columns].equals(second[columns])
    assert first["date"].between("2024-03-15", "2024-06-14").all()
    assert set(first["months_ahead"]) == {1, 2, 3}


def test_an_area_that_moved_apart_is_named():
    ward = np.where(
        SALES["longitude"] > -29.97, "east", np.where(SALES["latitude"] > 45, "north", "south")
    )
    boom = (ward == "east") & (SALES["sale_date"] >= "2024")
    sales = SALES.assign(ward=ward, price=SALES["price"] * np.where(boom, 1.3, 1))
    areas = api.backtest(sales, origins=["2024-01-01"], months=12, **QUICK).differing_areas
    assert areas["area"][0] == "east"
    assert areas["difference"][0] == pytest.approx(-23, abs=7)


def test_areas_that_differ_only_by_chance_are_seldom_named():
    random = np.random.default_rng(0)
    areas = np.arange(1200) % 30
    alarms = [len(differing_areas(random.standard_t(3, 1200), areas)) > 0 for _ in range(100)]
    assert np.mean(alarms) <= 0.1


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (["sale_date"], [], "date"),
        ([], ["--origins", "40"], "too few months"),
        ([], ["--origins", "2031-01-01"], "before and after"),
        ([], ["--origins", "spring"], "YYYY-MM-DD"),
        ([], ["--months", "0"], "--months"),
        ([], ["--area", "wrd"], "no column 'wrd'"),
    ],
)
def test_what_cannot_be_backtested_is_refused(columns, options, message, capsys):
    SALES.drop(columns=columns).to_csv("sales.csv", index=False)
    arguments = ["--data.path", "sales.csv", "--data.target", "price", *options]
    assert message in refusal(backtest.main, arguments, capsys)


@pytest.mark.parametrize(("months", "origins"), [(5, 2), (11, 5), (48, 6)])
def test_a_short_period_gets_fewer_origins(months, origins):
    days = pd.date_range("2020-01-01", pd.Timestamp("2019-12-31") + pd.DateOffset(months=months))
    dates = Schedule().dates(days.to_numpy("datetime64[D]").astype(float))
    assert len(set(dates)) == origins
