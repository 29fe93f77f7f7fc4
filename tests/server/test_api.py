import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from support import ROOT, refusal

import hpnet
from hpnet.cli import serve
from hpnet.server import batching, settings

ADDED = ["estimate", "lower", "upper", "fsd", "warning", "valued_on", "confidence"]
TOKEN = "a-secret-of-the-tests"
RELEASED = ROOT / "tests" / "released" / "0.2.0"


@pytest.fixture(scope="module")
def houses(unseen):
    return unseen.sales[:40].drop(columns="price").assign(Address="1 Elm Road")


def records(frame):
    return json.loads(frame.to_json(orient="records"))


def assert_same(answers, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(answers), expected[ADDED], atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize(
    "terms", [{}, {"coverage": 0.5, "as_of": "2023-05-01", "own_sales": False}]
)
def test_values_equal_predicts(client, addressed, houses, terms):
    answer = client.post("/value", params=terms, json=records(houses))
    assert_same(answer.json(), addressed.valuer.predict(houses, **terms))
    assert client.post("/value", json=[]).json() == []


def test_requests_that_share_a_batch_get_their_own_answers(client, addressed, houses, monkeypatch):
    sizes, value = [], batching._value
    monkeypatch.setattr(batching, "_value", lambda *a: sizes.append(len(a[0])) or value(*a))
    houses = houses.assign(
        lot=houses["lot"].mask(houses.index % 3 == 0),
        sale_date=houses["sale_date"].mask(houses.index % 4 == 0),
    )
    bodies = [[{k: v for k, v in each.items() if v is not None}] for each in records(houses)]
    bodies.insert(20, [{"area": "vast"}])
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda body: client.post("/value", json=body), bodies))
    assert answers.pop(20).status_code == 422
    assert_same([answer.json()[0] for answer in answers], addressed.valuer.predict(houses))
    assert max(sizes) > 1


def test_the_evidence_adds_up_and_follows_its_description(client, houses):
    body = records(houses[:2])
    first = client.post("/evidence", json=body).json()[1]["comparables"][0]["identifier"]
    house = client.post("/evidence", params={"reject": first}, json=body).json()[1]
    sales, sale = pd.DataFrame(house["comparables"]), house["comparables"][0]
    assert house["own_value"] + sales["effect"].sum() == pytest.approx(house["estimate"])
    assert house["rejected"] == [first]
    assert first not in set(sales["identifier"])
    items = [sale["time_adjustment"], sale["location_adjustment"]]
    items += sale["attribute_adjustments"].values()
    assert sale["price"] + sum(items) == pytest.approx(sale["adjusted_price"])
    description = client.get("/openapi.json").json()
    schemas = description["components"]["schemas"]
    assert set(description["paths"]) == {"/value", "/evidence", "/file", "/health"}
    assert {*houses} - {"Address"} <= set(schemas["House"]["properties"])
    assert "Detached" in schemas["House"]["properties"]["style"]["examples"]
    assert set(schemas["Evidence"]["required"]) == set(house)
    assert set(schemas["Evidence"]["properties"]["comparables"]["items"]["required"]) == set(sale)


@pytest.mark.parametrize(
    ("query", "body", "status", "where", "message"),
    [
        ("", '[{"area": 90}, {"area": "vast"}]', 422, [1, "area"], "must be a number"),
        ("", '[{"area": 90, "beds": 2}]', 422, [0, "beds"], "no column 'beds'"),
        ("", '[{"area": 90, "Area": 2}]', 422, [0, "Area"], "twice"),
        ("", '[{"area": [90]}]', 422, [0, "area"], "a number, a text or null"),
        ("", '[{"area": true}]', 422, [0, "area"], "a number, not true"),
        ("", '[{"note": 1, "aera": 90}]', 422, [0, "aera"], "'area'"),
        ("", '[{"area": NaN}]', 422, [0, "area"], "finite"),
        ("", '[{"area": 1e999}]', 422, [0, "area"], "finite"),
        ("", '[{"style": "\\ud800"}]', 422, [0, "style"], "Unicode"),
        ("", '[{"latitude": 45, "longitude": "x"}]', 422, [0, "longitude"], "a number"),
        ("", '[{"latitude": 470, "longitude": -30}]', 422, [0, "latitude"], "-90 and 90"),
        ("", '[{"latitude": 45, "longitude": -3000}]', 422, [0, "longitude"], "between"),
        ("", '[{"area": 90, "sale_date": "soon"}]', 422, [0, "sale_date"], "YYYY-MM-DD"),
        ("", '[{"area": 9}, {"area": 9, "sale_date": "3/4/2024"}]', 422, [1, "sale_date"], "YYYY"),
        ("", '[{"area": 90, "as_of": "2024-01-01"}]', 422, [0, "as_of"], "belongs in the query"),
        ("", "[{}]", 422, [0], "at least one"),
        ("", '{"area": 90}', 422, [], "list of houses"),
        ("", "houses.csv", 400, [], "not valid JSON"),
        ("", "[" * 100_000, 400, [], "not valid JSON"),
        ("", json.dumps([{"area": 9}] * 1001), 413, [], "at most 1,000"),
        ("", " " * (settings.MOST_JSON_BYTES + 1), 413, [], "2 MB"),
        ("coverage=90", '[{"area": 90}]', 422, ["coverage"], "less than 1"),
        ("input=houses.csv", '[{"area": 90}]', 422, ["input"], "not permitted"),
        ("reject=nowhere", '[{"area": 90}]', 422, ["reject"], "reject names 'nowhere'"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_bad_input_is_refused_by_name(client, query, body, status, where, message):
    answer = client.post(f"/value?{query}", content=body)
    (fault,) = answer.json()["detail"]
    assert (answer.status_code, fault["loc"][1:]) == (status, where)
    assert message in fault["msg"]
    assert "--" not in fault["msg"]


def test_a_misspelling_of_an_empty_column_is_no_passenger(client, houses):
    (house,) = records(houses[:1])
    answer = client.post("/value", json=[house | {"area": None, "note": 1}])
    assert (answer.status_code, answer.headers["X-Unused-Fields"]) == (200, "note")
    assert client.post("/value", json=[house | {"id": None, "idd": "A1"}]).status_code == 422
    answer = client.post("/value", json=[house | {"area": None, "aera": 90}])
    assert (answer.status_code, answer.json()["detail"][0]["loc"][-1]) == (422, "aera")


def test_houses_are_joined_with_the_models_tables(serving, unseen):
    parcels = unseen.sales[:260].rename(columns={"id": "parcel_id"}).drop_duplicates("parcel_id")
    parcels["lot"] = parcels["lot"].astype(object).mask(np.arange(len(parcels)) == 202, "vast")
    parcels.drop(columns=["price", "sale_date"]).to_csv("parcels.csv", index=False)
    parcels[["parcel_id", "price", "sale_date"]][:200].to_csv("sales.csv", index=False)
    quick = {"trainer": {"max_epochs": 1}, "logs": False}
    valuer = hpnet.train("sales.csv", join=["parcels.csv"], output="model.hpnet", **quick)
    new = parcels[200:203].drop(columns=["price", "sale_date"])
    body = records(new[["parcel_id"]])
    body[1]["area"] = 300
    expected = valuer.predict(new.assign(area=new["area"].mask(np.arange(3) == 1, 300)))
    with serving("model.hpnet") as client:
        assert_same(client.post("/value", json=body).json(), expected.reset_index())
        assert client.post("/value", json=[{"parcel_id": "x"}]).json()[0]["confidence"] == "none"
    Path("parcels.csv").unlink()
    with serving("model.hpnet") as client:
        (fault,) = client.post("/evidence", json=body).json()["detail"]
        assert fault["loc"] == ["body", 0, "parcel_id"]
        assert str(Path.cwd()) not in fault["msg"]
        assert client.post("/value", json=records(new[:2])).status_code == 200


def test_a_files_ambiguous_dates_are_settled_in_the_query(client):
    content = "area,sale_date\n90,03/04/2024\n"
    assert "the query's date_format" in client.post("/file", content=content).text
    assert "2024-04-03" in client.post("/file?date_format=%25d/%25m/%25Y", content=content).text
    for query in ("date_format=%25Q", "date_format=%25d%25d", "sheet=one"):
        assert client.post(f"/file?{query}", content=content).status_code in (200, 422)


def test_a_body_of_unstated_length_is_bounded_too(client):
    assert client.post("/value", content=iter([b" " * 100_000] * 21)).status_code == 413


def test_a_file_comes_back_as_predict_writes_it(client, addressed, houses):
    some = houses.drop(columns="lot").assign(note="=1+1")
    answer = client.post("/file", content=some.to_csv(index=False))
    valued = pd.read_csv(io.BytesIO(answer.content))
    expected = addressed.valuer.predict(houses.assign(lot=np.nan))["estimate"]
    np.testing.assert_allclose(valued["estimate"], expected, rtol=1e-5)
    assert set(valued["note"]) == {"'=1+1"}
    assert re.fullmatch("40 valued.*unknown: lot.", answer.headers["X-Summary"])
    some.to_excel("houses.xlsx", index=False)
    answer = client.post("/file?format=xlsx", content=Path("houses.xlsx").read_bytes())
    valued = pd.read_excel(io.BytesIO(answer.content), engine="openpyxl")
    np.testing.assert_allclose(valued["estimate"], expected, rtol=1e-5)


def test_a_bad_file_is_refused_without_naming_the_servers_folders(client):
    import openpyxl

    for form in ("csv", "xlsx", "parquet", "json", "gz", "../x"):
        answer = client.post("/file", params={"format": form}, content="one,two\n")
        assert answer.status_code == 422
        assert "/houses." not in answer.text
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD5000"] = "area"
    book.save("sparse.xlsx")
    answer = client.post("/file?format=xlsx", content=Path("sparse.xlsx").read_bytes())
    assert answer.status_code == 413


def test_other_host_names_and_other_sites_are_refused(client):
    assert client.get("/form", headers={"Host": "localhost:1"}).status_code == 200
    for name in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80"):
        assert client.get("/form", headers={"Host": name}).status_code == 400
    assert client.post("/value", json=[], headers={"Origin": "http://a.test"}).status_code == 403
    assert client.get("/static/..%2Fapp.py").status_code == 404


def test_a_token_guards_all_that_tells_of_the_sales(serving, model):
    with serving(model, token=TOKEN) as client:
        for path in ("/form", "/search?typed=elm", "/openapi.json"):
            assert client.get(path).status_code == 401
            assert (
                client.get(path, headers={"Authorization": f"Bearer {TOKEN}x"}).status_code == 401
            )
            assert client.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200
        for path in ("/value", "/evidence", "/sheet", "/file"):
            assert client.post(path, json=[{"area": 90}]).status_code == 401
        assert client.get("/health").json()["status"] == "ok"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--host", "0.0.0.0"], "HPNET_TOKEN"),
        (["--token", "short"], "at least 16"),
        (["--tiles", "maps"], "{z}/{x}/{y}"),
        (["--port", "70000"], "between 0 and 65535"),
        (["--port", "0", "--model", "absent.hpnet"], "no model file"),
    ],
)
def test_bad_options_are_refused_before_listening(model, more, message, capsys, monkeypatch):
    monkeypatch.delenv("HPNET_TOKEN", raising=False)
    assert message in refusal(serve.main, ["--model", model, *more], capsys)


def test_a_port_in_use_is_a_plain_error(model, capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        arguments = ["--model", model, "--port", other.getsockname()[1]]
        assert "another --port" in refusal(serve.main, arguments, capsys)


def test_a_replaced_model_is_picked_up_and_a_damaged_one_is_not(serving, model, until):
    shutil.copy(model, "model.hpnet")
    released = RELEASED / "average" / "model.hpnet"
    with serving(Path("model.hpnet").absolute()) as client:

        def estimate():
            return (
                client.post("/value", json=[{"area": 120}]).raise_for_status().json()[0]["estimate"]
            )

        first = estimate()
        Path("model.hpnet").write_bytes(released.read_bytes()[:-500])
        until(lambda: estimate() == first and client.get("/health").json()["status"] == "stale")
        assert estimate() == first
        shutil.copy(released, "model.hpnet")
        until(lambda: estimate() != first)
        identifier = hpnet.load(released).provenance.identifier
        assert client.get("/health").json() == {"status": "ok", "model": identifier}
        assert "Adjusted price" in client.post("/sheet", json=[{"area": 120}]).text


@pytest.mark.skipif(os.name != "posix", reason="stops the server with a signal")
def test_the_command_serves_a_released_model_without_lightning():
    model = RELEASED / "mlp" / "model.hpnet"
    script = "import sys; sys.modules['lightning'] = None; from hpnet.__main__ import main; main()"
    # A test run in the background would pass on that it ignores Ctrl-C.
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {script}"
    command = [sys.executable, "-c", script, "serve", "--model", model, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127.0.0.1:\d+", server.stdout.readline())[0]
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                assert "cites no individual" in client.post("/sheet", json=[{"area": 120}]).text
                assert client.post("/evidence", json=[{"area": 120}]).json()[0]["comparables"] == []
                assert client.get("/form").json()["fields"][0]["name"] == "area"
        finally:
            server.send_signal(signal.SIGINT)
        assert server.wait(60) == 130
