import base64
import re

import numpy as np
import pytest

from hpnet.report.valuation_page import write_valuation


def written(valuation, folder):
    write_valuation(folder / "house.html", **valuation)
    return (folder / "house.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("sales", "lines"), [(12, 7), (5, 6), (1, 2), (0, 1)])
def test_the_printed_parts_sum_to_the_estimate(valuation, tmp_path, sales, lines):
    for key in ("comparables", "comparable_attributes"):
        valuation[key] = valuation[key].head(sales)
    valuation["estimate"] = valuation["own_value"] + valuation["comparables"].effect.sum()
    page = written(valuation, tmp_path)
    cells = re.findall(r"<td>(.*?)</td>", page.partition('id="parts"')[2].partition("</table>")[0])
    *parts, total = (float(cell.replace(",", "").replace("−", "-")) for cell in cells)
    assert len(parts) == lines
    assert sum(parts) == total == valuation["estimate"]
    assert ("<svg" in page) == (sales > 0)
    assert len(page) < 100_000


def test_sales_without_places_or_dates_have_no_map(valuation, tmp_path):
    blank = {"east_km": np.nan, "north_km": np.nan, "distance_km": np.nan, "date": ""}
    page = written(valuation | {"comparables": valuation["comparables"].assign(**blank)}, tmp_path)
    assert "Adjusted price" in page
    assert not re.search("<svg|Distance|Sold on", page)


def test_it_prints_on_one_page_and_keeps_cells_as_text(browser, valuation, markup, tmp_path):
    valuation["attributes"] = {markup: markup} | valuation["attributes"]
    valuation["comparable_attributes"][markup] = markup
    valuation["comparables"].loc[0, "identifier"] = markup
    written(valuation | {"name": markup, "warning": markup}, tmp_path)
    browser.get((tmp_path / "house.html").as_uri())
    assert browser.execute_script("return document.body.textContent").count(markup) == 10
    assert browser.execute_script("return document.images.length + document.scripts.length") == 0
    assert browser.find_element("css selector", "figure svg").size["width"] > 200
    assert len(re.findall(rb"/Type /Page\b", base64.b64decode(browser.print_page()))) == 1
    assert browser.get_log("browser") == []
