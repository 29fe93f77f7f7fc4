import copy
import json
import re
from dataclasses import replace

import numpy as np
import pytest

from hpnet.evaluation.ratio_study import ratio_study
from hpnet.features.market_index import MarketIndex
from hpnet.report.page import write_report

OPTIONAL_SECTIONS = {"models", "market", "technical"}


def written(study, folder):
    write_report(study, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8").partition("</main>")[0]


def sections(page):
    return set(re.findall(r'<h2 id="(\w+)"', page))


def rows_of(study, rows):
    valued, scored = study.valued.iloc[rows], study.scored[rows]
    return replace(
        study, scored=scored, valued=valued, ratios=ratio_study(valued.estimate, scored.price)
    )


def test_sections_appear_only_when_given_and_links_follow(bare_study, full_study, tmp_path):
    bare, full = written(bare_study, tmp_path), written(full_study, tmp_path)
    assert sections(full) - sections(bare) == OPTIONAL_SECTIONS
    for page in (bare, full):
        assert set(re.findall(r'href="#(\w+)"', page)) == sections(page)
        assert not re.search(r"\bnan\b", page, re.IGNORECASE)


def test_the_worst_miss_comes_first_with_its_identifier(bare_study, tmp_path):
    valued = bare_study.valued.copy()
    valued.loc[17, "estimate"] /= 3
    misses = written(replace(bare_study, valued=valued), tmp_path).partition('id="misses"')[2]
    assert re.search(r"SIM0-\d+", misses)[0] == bare_study.scored.identifier[17]


def test_two_sales_without_place_date_or_name_still_get_a_page(bare_study, tmp_path):
    study = rows_of(bare_study, np.arange(2))
    blank = replace(
        study.scored,
        place=np.full((2, 2), np.nan),
        day=np.full(2, np.nan),
        identifier=np.full(2, "", dtype=object),
        numbers=study.scored.numbers * np.nan,
    )
    flat = MarketIndex.flat(blank.day)
    page = written(replace(study, scored=blank, sales=blank, index=flat), tmp_path)
    assert "only a rough guide" in page
    assert "Map of errors" not in page and "market" not in sections(page)


@pytest.mark.parametrize(("months", "forecast"), [(23, False), (24, True)])
def test_the_autoregressions_need_two_years(bare_study, tmp_path, months, forecast):
    index = bare_study.sales.day.min() + 30.4 * np.arange(months), np.linspace(0, 0.1, months)
    page = written(replace(bare_study, index=MarketIndex(*index)), tmp_path)
    assert "Market index" in page
    assert ("PACF" in page) == forecast


def test_a_large_market_stays_under_ten_megabytes(full_study, tmp_path):
    many = rows_of(full_study, np.arange(200_000) % len(full_study.scored))
    written(replace(many, sales=many.scored), tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10e6


def test_a_diverged_run_is_still_strict_json(bare_study, tmp_path):
    history = {"net": {"train_loss": [(0, 1.0), (1, np.inf), (2, np.nan)], "val_loss": []}}
    page = written(replace(bare_study, history=history), tmp_path)
    figures = re.findall(r'type="application/json">(.*?)</script>', page)
    assert json.loads(figures[-1])["data"][0]["y"] == [1, None, None]


def with_markup(study, markup):
    study = copy.deepcopy(study)
    for column in study.schema.having("number", "category"):
        column.name = markup + column.name
    study.title, study.split_name, study.notes = markup, markup, [markup]
    study.scored.identifier[:] = markup
    study.sales.categories[::2] = markup
    study.scores[markup] = study.scores["naive baseline"]
    study.importance, study.failures = {markup: 0.1, "2020": 0.05}, {markup: markup}
    study.history[markup] = {f"{markup}_loss": [(0, 1)], "<i>a_loss": [(0, 2)], "loss": [(0, 3)]}
    study.ratios["group"] = study.effects["attribute"] = study.runs["model"] = markup
    study.leaderboard.loc[1, "model"] = markup
    return study


def test_a_browser_draws_every_figure_and_keeps_cells_as_text(
    browser, full_study, markup, tmp_path
):
    written(with_markup(full_study, markup), tmp_path)
    browser.get((tmp_path / "report.html").as_uri())
    browser.find_element("css selector", "body[data-drawn]")

    def texts(selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return browser.execute_script(script, selector)

    assert len(texts(".plot:has(.trace, .hm)")) == len(texts(".plot")) > 25
    assert texts("h1") == [markup]
    assert markup in texts("td")
    assert not texts("img, .plot a[href], .plot tspan[style*=bold], .plot tspan[style*=italic]")
    assert markup[:27] + "…" in texts(".ytick text")
    assert markup[:13] + "…" in texts(".xtick text")
    assert "<i>a loss" in texts(".legendtext")
    browser.execute_script(
        "Plotly.Fx.hover(document.querySelector('[aria-label=\"Map of errors\"]'),"
        "[{curveNumber: 0, pointNumber: 0}])"
    )
    assert texts(".hovertext")[0].startswith(markup[:39])
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert browser.get_log("browser") == []
