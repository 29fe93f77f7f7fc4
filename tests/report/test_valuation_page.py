import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import dataset_of, printed_sheets, train

from hpnet.cli import predict
from hpnet.data.simulation import simulate_market
from hpnet.report.plain_names import plain_name
from hpnet.report.valuation_page import Letterhead, valuation_fragment, write_valuation
from hpnet.valuation.sheet import sheets_of
from hpnet.valuation.terms import Terms


@pytest.fixture
def page(addressed):
    addressed.valuer.save("model.hpnet")
    addressed.sales[1:2].drop(columns="sale_date").to_csv("house.csv", index=False)
    predict.main(
        ["--model", "model.hpnet", "--input", "house.csv", "--output", "v.csv", "--explain"]
    )
    return Path("v_pages/row_2.html").read_text(encoding="utf-8")


def amounts(pattern, text):
    cells = re.findall(pattern, text)
    return np.array([float(cell.replace(",", "").replace("−", "-") or 0) for cell in cells])


def test_the_printed_lines_add_up(page, addressed):
    table = page.partition('id="parts"')[2].partition("</table>")[0]
    prices, (indicated, *steps, total) = np.split(amounts(r"<td>(.*?)</td>", table), [6])
    shares = amounts(r"with (.*?)% of the weight", table) / 100
    estimate = addressed.valuer.predict(addressed.sales[1:2].drop(columns="sale_date")).estimate
    assert shares.sum() == pytest.approx(1, abs=0.003)
    assert np.average(prices, weights=shares) == pytest.approx(indicated, rel=0.001)
    assert indicated + sum(steps) == total == round(estimate.item(), -2)
    sold, adjusted = (
        amounts(r"<td>(.*?)<", re.search(f'(?s)data-line="{line}".*?</tr>', page)[0])
        for line in ("price", "adjusted_price")
    )
    changes = amounts(r'class="change">(.*?)<', page).reshape(-1, 5)
    assert (sold + changes.sum(axis=0)).tolist() == adjusted.tolist()
    assert changes.any(axis=1).sum() > 4


def test_a_page_says_when_it_cites_later_sales(page, addressed):
    assert "hindsight" not in page
    valuer, frame = addressed.valuer, addressed.sales.sort_values("sale_date")[300:301]
    for as_of, noted in (None, True), (str(frame["sale_date"].item())[:10], False):
        houses, terms = valuer.read(frame)[0], Terms(as_of=as_of)
        evidence, values = valuer.evidence(houses, terms), valuer.value(houses, terms)
        (sheet,) = sheets_of(valuer, frame, houses, evidence, values, terms)
        assert ("hindsight" in valuation_fragment(sheet, Letterhead())) == noted


def test_the_page_speaks_as_the_sales_do(page, addressed):
    text = html.unescape(page)
    assert "<h1>2 McKay Street</h1>" in text
    assert re.search(r'id="estimate">£\d{3},000<', text)
    grid = text.partition('<th class="own">')[2].partition("</table>")[0]
    assert (grid.count(">Address<"), grid.count(">Street<")) == (1, 0)
    assert "Detached" in text
    assert "detached" not in text.replace("Semi-detached", "")
    assert re.search(r'id="confidence">(high|medium|low)<', text)
    assert addressed.valuer.provenance.identifier in text


@pytest.mark.parametrize(
    ("header", "plain"),
    [
        ("sqft_living", "Living area (sq ft)"),
        ("yr_built", "Year built"),
        ("FullBathrooms", "Full bathrooms"),
        ("floor_area_sqm", "Floor area (m²)"),
        ("rows in homes.csv", "Buildings on the parcel"),
        ("面积", "面积"),
    ],
)
def test_plain_names(header, plain):
    assert plain_name(header) == plain


@pytest.mark.parametrize(
    ("rejected", "warnings", "phrases", "long"), [(10, 20, 8, 18), (1, 3, 0, 8), (0, 0, 0, 14)]
)
def test_the_fullest_pages_print_on_one_sheet_and_keep_cells_as_text(
    browser, addressed, markup, rejected, warnings, phrases, long
):
    valuer, frame = addressed.valuer, addressed.sales[5:6]
    terms = Terms(reject=list(valuer.past.sales.identifier[:rejected]))
    houses, _ = valuer.read(frame)
    evidence, values = valuer.evidence(houses, terms), valuer.value(houses, terms)
    (sheet,) = sheets_of(valuer, frame, houses, evidence, values, terms)
    sheet.attributes = {f"{markup} {at}": markup for at in range(80)}
    cells = {name: [markup] * 5 for name in list(sheet.attributes)[:long]}
    cells |= {f"rooms {at}": ["1"] * 5 for at in range(18 - long)}
    sheet.attributes |= {name: texts[0] for name, texts in cells.items()}
    sheet.grid = replace(sheet.grid, cells=cells, adjustments=np.full((22, 5), -123_400), merged=9)
    sheet.parts, sheet.later = np.array([300_000, 9000, 9000, 90_000]), 12
    sheet.valued["warning"] = markup * warnings
    sheet.phrases = {f"{at} {markup}": 0.02 for at in range(phrases)}
    write_valuation("house.html", sheet, Letterhead(prepared_by=markup))
    browser.get(Path("house.html").absolute().as_uri())
    assert browser.execute_script("return document.body.textContent").count(markup) > 50
    assert browser.execute_script("return document.images.length + document.scripts.length") == 0
    assert browser.find_element("css selector", "figure svg").size["width"] > 200
    assert printed_sheets(browser) == 1
    assert browser.get_log("browser") == []


def test_a_description_is_a_line_of_the_grid_and_its_phrases_are_shown():
    sales = simulate_market(700).sales
    random = np.random.default_rng(0)
    fine = random.random(len(sales)) < 0.5
    filler = [f"quiet bright near shop park school bus lane{at % 50}".split() for at in sales.index]
    sales["remarks"] = [
        " ".join(
            ["A home with", "marble floors" if good else "damp walls", *random.permutation(rest)]
        )
        for good, rest in zip(fine, filler, strict=True)
    ]
    sales["price"] *= np.where(fine, 1.4, 1)
    valuer = train("comparables", dataset_of(sales, roles={"remarks": "text"}))[1]
    frame = sales[fine][:1]
    houses, _ = valuer.read(frame)
    evidence = valuer.evidence(houses, Terms())
    cited = evidence.comparables
    damp = ~fine[cited["identifier"].str[-7:].astype(int)]
    share = cited["text_adjustment"] / cited["price"]
    assert share[damp].min() > 0.1 > share[~damp].abs().max()
    (sheet,) = sheets_of(valuer, frame, houses, evidence, valuer.value(houses), Terms())
    assert re.search(r"(?s)>Description<.*marble[^”]*” \+", valuation_fragment(sheet, Letterhead()))


def test_assumptions_and_the_homes_own_sale_are_marked(addressed):
    valuer, sales = addressed.valuer, addressed.sales

    def shown(frame, terms):
        houses = valuer.read(frame)[0]
        evidence, values = valuer.evidence(houses, terms), valuer.value(houses, terms)
        (sheet,) = sheets_of(valuer, frame, houses, evidence, values, terms)
        return sheet, valuation_fragment(sheet, Letterhead())

    home = sales[sales["id"] == valuer.past.sales.identifier[valuer.past.sales.day.argmin()]][:1]
    home = home.assign(sale_date=None)
    sheet, text = shown(home, Terms())
    assert {s["identifier"] for s in sheet.grid.sales if s["own"]} == {home["id"].item()}
    assert "own sale" in text
    assert "★ is this home and sale" in text
    assert "Assumed" not in text
    sheet, text = shown(home.assign(area=np.nan, style=None), Terms(own_sales=False))
    assert "own sale" not in text
    assert f">{sheet.assumed['area']}*<" in text
    assert sales["area"].min() < float(sheet.assumed["area"]) < sales["area"].max()
    assert "* Assumed" in text
