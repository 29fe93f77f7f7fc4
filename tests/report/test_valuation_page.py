import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import printed_sheets

from hpnet.cli import predict
from hpnet.report.plain_names import plain_name
from hpnet.report.valuation_page import Letterhead, write_valuation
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
    *parts, total = amounts(r"<td>(.*?)</td>", table)
    estimate = addressed.valuer.predict(addressed.sales[1:2].drop(columns="sale_date")).estimate
    assert len(parts) == 8
    assert sum(parts) == total == round(estimate.item(), -2)
    sold, adjusted = (
        amounts(r"<td>(.*?)<", re.search(f'(?s)data-line="{line}".*?</tr>', page)[0])
        for line in ("price", "adjusted_price")
    )
    changes = amounts(r'class="change">(.*?)<', page).reshape(-1, 5)
    assert (sold + changes.sum(axis=0)).tolist() == adjusted.tolist()
    assert changes.any(axis=1).sum() > 4


def test_the_page_speaks_as_the_sales_do(page, addressed):
    text = html.unescape(page)
    assert "<h1>2 McKay Street</h1>" in text
    assert re.search(r'id="estimate">£\d{3},000<', text)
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
        ("面积", "面积"),
    ],
)
def test_plain_names(header, plain):
    assert plain_name(header) == plain


def test_the_fullest_page_prints_on_one_sheet_and_keeps_cells_as_text(browser, addressed, markup):
    valuer, frame = addressed.valuer, addressed.sales[5:6]
    terms = Terms(reject=list(valuer.past.sales.identifier[:10]))
    houses, _ = valuer.read(frame)
    evidence, values = valuer.evidence(houses, terms), valuer.value(houses, terms)
    (sheet,) = sheets_of(valuer, frame, houses, evidence, values, terms)
    wide = {f"{markup} {at}": markup for at in range(80)}
    cells = {name: [markup] * 5 for name in list(wide)[:18]}
    grid = replace(sheet.grid, cells=cells, adjustments=np.full((21, 5), -123_400), merged=9)
    sheet = replace(
        sheet, attributes=wide, grid=grid, valued=sheet.valued | {"warning": markup * 20}
    )
    write_valuation("house.html", sheet, Letterhead(prepared_by=markup))
    browser.get(Path("house.html").absolute().as_uri())
    assert browser.execute_script("return document.body.textContent").count(markup) > 100
    assert browser.execute_script("return document.images.length + document.scripts.length") == 0
    assert browser.find_element("css selector", "figure svg").size["width"] > 200
    assert printed_sheets(browser) == 1
    assert browser.get_log("browser") == []
