"""The page, used as an agent would use it."""

import re
from pathlib import Path

import pandas as pd
import pytest
from support import printed_sheets

Keys = pytest.importorskip("selenium.webdriver").Keys


class Page:
    def __init__(self, browser, client, until):
        self.browser, self.until = browser, until
        browser.get_log("browser")
        browser.get(str(client.base_url))

    def __call__(self, selector):
        return self.browser.find_element("css selector", selector)

    def text(self, selector):
        script = "return document.querySelector(arguments[0])?.textContent"
        return self.browser.execute_script(script, selector)

    def type(self, column, text):
        self(f"[data-column={column}]").send_keys(Keys.CONTROL, "a", Keys.NULL, text)

    def estimate(self):
        shown = self.until(lambda: self.text("#result[aria-busy=false] #estimate"))
        return float(re.sub(r"\D", "", shown))

    def fetched(self):
        script = "return performance.getEntriesByType('resource').map(each => each.name)"
        return self.browser.execute_script(script)


@pytest.fixture
def page(browser, client, until):
    return Page(browser, client, until)


def test_value_from_an_empty_form_resize_reject_and_print(page, client):
    page.type("area", "100")
    unplaced = page.estimate()
    assert "no coordinates" in page.text("#result")
    page("#map").click()
    small = page.estimate()
    assert "no coordinates" not in page.text("#result")
    assert small != unplaced
    page.type("area", "180")
    assert page.estimate() > 1.1 * small
    house = {
        name: float(page(f"[data-column={name}]").get_property("value"))
        for name in ("area", "latitude", "longitude")
    }
    expected = client.post("/value", json=[house]).json()[0]["estimate"]
    assert page.estimate() == pytest.approx(expected, rel=0.02)

    first, before = page("[data-reject]").get_attribute("data-reject"), page.text("#parts")
    page("[data-reject]").click()
    assert "Rejected by the user" in page("#rejected").text
    assert first not in page.text(".grid")
    assert page.text("#parts") != before
    assert printed_sheets(page.browser) == 1
    page("#restore").click()
    page.until(lambda: page.text("#parts") == before)
    assert all(name.startswith(str(client.base_url)) for name in page.fetched())
    assert page.browser.get_log("browser") == []


def test_a_past_sale_is_found_by_keyboard_and_its_text_stays_text(page, addressed, markup):
    page("#search").send_keys("6 <img")
    page("#match-0")
    page("#search").send_keys(Keys.ARROW_DOWN, Keys.ENTER)
    page.estimate()
    assert page.text(".valuation h1") == f"6 {markup}"
    assert page("[data-column=area]").get_property("value") == str(addressed.sales["area"][5])
    assert markup in page.text("[data-column=style]")
    assert page.browser.execute_script("return document.images.length") == 0
    place = page("[data-column=latitude]").get_property("value")
    assert float(place) == pytest.approx(addressed.sales["latitude"][5], abs=1e-6)
    page("#map").send_keys(Keys.ARROW_UP, Keys.ENTER)
    assert float(page("[data-column=latitude]").get_property("value")) > float(place)


def test_a_street_places_the_home_and_a_bad_cell_is_marked(page):
    page("#search").send_keys("mckay")
    assert "a street with" in page("#match-0").text
    page("#match-0").click()
    page.estimate()
    assert page("[data-column=latitude]").get_property("value")
    page.type("area", "vast")
    assert page("[aria-invalid=true]").get_attribute("data-column") == "area"
    assert "must be a number" in page("#problem").text
    assert page.text("#estimate") is None


def test_a_file_comes_back_valued(page, unseen, tmp_path):
    downloads = {"behavior": "allow", "downloadPath": str(tmp_path)}
    page.browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
    unseen.sales[:7].to_csv("mine.csv", index=False)
    page("[data-column=area]")
    page("#file").send_keys(str(tmp_path / "mine.csv"))
    page.until(Path("mine_valued.csv").exists)
    assert pd.read_csv("mine_valued.csv")["estimate"].gt(0).sum() == 7
    assert "7 valued" in page.text("#file-status")
    page.browser.execute_script(
        """const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["area,bedrooms\\n90,2\\n120,3\\n"], "dropped.csv"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));"""
    )
    page.until(Path("dropped_valued.csv").exists)
    assert "2 valued" in page.text("#file-status")


def test_it_fits_a_phone(page):
    phone = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    page.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        page.type("area", "100")
        page.estimate()
        assert page.browser.execute_script("return document.documentElement.scrollWidth") == 375
        assert page("#glance").text.startswith(page.text("#estimate"))
    finally:
        page.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_it_asks_for_the_token_and_fetches_tiles_only_when_told(
    browser, serving, client, model, until
):
    tiles, token = f"{client.base_url}/tiles/{{z}}/{{x}}/{{y}}.png", "a-secret-of-the-tests"
    with serving(model, token=token, tiles=tiles) as guarded:
        page = Page(browser, guarded, until)
        until(page("#token").is_displayed)
        page("#token").send_keys(token, Keys.ENTER)
        page.type("area", "100")
        page.estimate()
        assert not any("/tiles/" in name for name in page.fetched())
        page("#tiles").click()
        fetched = until(lambda: [name for name in page.fetched() if "/tiles/" in name])
        z, x, y = map(int, re.findall(r"\d+", fetched[0])[-3:])
        # The simulated town lies at 30° west, 45° north.
        assert [x / 2**z, y / 2**z] == pytest.approx([150 / 360, 0.3597], abs=0.005)
        browser.get("about:blank")


def test_a_typed_size_empties_the_copied_ones_that_overlap_it(browser, client, until, monkeypatch):
    monkeypatch.setattr("hpnet.server.form.overlapping_sizes", lambda _: {"area": ["lot", "built"]})
    page = Page(browser, client, until)
    page("#search").send_keys("6 <img")
    page("#match-0").click()
    page.estimate()
    page.browser.execute_script("document.getElementById('more').open = true")
    page.type("built", "1990")
    assert page("[data-column=lot]").get_property("value")
    page.type("area", "200")
    assert not page("[data-column=lot]").get_property("value")
    assert page("[data-column=built]").get_property("value") == "1990"
    assert "Lot" in page.text("#emptied")
