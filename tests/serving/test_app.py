"""The routes, in this process."""

import asyncio
import json
import threading
from pathlib import Path

import httpx2
import pytest
from starlette.testclient import TestClient

from textcnn.runtime.folder import read_model
from textcnn.runtime.model import Policy
from textcnn.runtime.predictor import Predictor
from textcnn.serving.app import create_app

from helpers import ROOT

TEXTS = ["I forgot my password", "", "<b>refund</b> 😀 please\n\u2028", "zzzq", "where is my parcel? 你好"]
LIMIT = 200_000


def client_of(folder, *hosts):
    return TestClient(create_app(read_model(folder), LIMIT, hosts), "http://127.0.0.1:8000")


@pytest.fixture(scope="module")
def client(stored_model):
    return client_of(stored_model(columns=["Subject", "body"]))


def assert_as_the_command(cli, folder, texts, **options):
    Path("in.jsonl").write_text("".join(f"{json.dumps(text)}\n" for text in texts), "utf-8")
    flags = [f"--{key.replace('_', '-')}={value}".removesuffix("=True") for key, value in options.items()]
    written = cli("predict", folder, "in.jsonl", *flags).out.splitlines()
    response = client_of(folder).post("/predict", json={"texts": texts, **options})
    assert response.text == f'{{"predictions": [{", ".join(written)}]}}'
    return response.json()["predictions"]


@pytest.mark.parametrize("name", ["v4-compressed", "v1-multilabel-pinyin", "v1-char-cnn"])
@pytest.mark.parametrize("options", [{}, {"top_k": 2, "threshold": 0.5, "explain": True}])
def test_a_prediction_is_what_the_command_writes(cli, name, options):
    assert len(assert_as_the_command(cli, ROOT / "tests/inference/stored" / name, TEXTS, **options)) == len(TEXTS)


def test_a_request_of_many_batches_keeps_its_order(cli, stored_model):
    texts = [f"{text} {n}" for n in range(60) for text in TEXTS]
    assert [answer["text"] for answer in assert_as_the_command(cli, stored_model(), texts)] == texts


def test_a_stored_policy_is_honoured(cli, stored_model):
    folder = stored_model(policy=Policy(precision=0.9, min_probability=0.3, min_scope=-99))
    assert [answer["label"] for answer in assert_as_the_command(cli, folder, TEXTS[:2])] == ["account", None]


def test_an_answer_says_why_it_has_no_label():
    client = client_of(ROOT / "tests/inference/stored/v4-policy")
    texts = ["keya w1 w2 w3 w4 w5", "keyb visa for japan and tokyo w3", "zzzq"]
    for threshold, first in (None, ("a", None)), (0.999, (None, "unsure")):
        answers = client.post("/predict", json={"texts": texts, "threshold": threshold}).json()["predictions"]
        expected = [first, (None, "out_of_scope"), (None, "no_known_word")]
        assert [(answer["label"], answer["reason"]) for answer in answers] == expected


@pytest.mark.parametrize("thresholds", [None, [0.5] * 5])
def test_integer_classes_come_back_as_integers(stored_model, thresholds):
    client = client_of(stored_model(classes=[0, 10, 20, 30, 40], thresholds=thresholds))
    assert client.get("/health").json()["classes"] == [0, 10, 20, 30, 40]
    [answer] = client.post("/predict", json={"texts": TEXTS[:1], "top_k": 1, "explain": True}).json()["predictions"]
    labels = [answer["labels"][0] if thresholds else answer["label"], answer["top"][0]["label"]]
    assert repr([*labels, answer["explanation"][0]["label"]]) == "[0, 0, 0]"


def test_columns_are_taken_by_name_and_other_keys_come_back(cli, stored_model, client):
    rows = [{"id": 7, "body": "my password", "label": {"by": "me"}, "subject": "I forgot"}]
    rows.append({"id": 8, "body": "where is my parcel", "label": {"by": None}, "subject": None})
    first, second = assert_as_the_command(cli, stored_model(columns=["Subject", "body"]), rows)
    assert (first["text"], first["id"], first["input_label"]) == ("I forgot my password", 7, {"by": "me"})
    assert second["label"] == "delivery"
    whole = client.post("/predict", json={"texts": [first["text"], {"text": first["text"]}]}).json()["predictions"]
    assert [answer["probability"] for answer in whole] == [first["probability"]] * 2


def test_no_texts_and_null_options(client):
    body = {"texts": [], "top_k": None, "threshold": None, "explain": None}
    assert client.post("/predict", json=body).json() == {"predictions": []}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"texts": ["a"', 400, "column 15"),
        (b'{"texts": ["caf\xe9"]}', 400, "UTF-8"),
        pytest.param(b"[" * 100_000, 400, "recursion", id="deep"),
        (rb'{"texts": ["\ud83d"]}', 400, "lone surrogate"),
        (rb'{"\udc00": 1}', 400, "lone surrogate"),
        (b'{"texts": [{"text": "a", "id": 1e999}]}', 400, "range"),
        (b'{"texts": [], "threshold": NaN}', 400, "range"),
        (b'["a"]', 422, "must be an object"),
        (b"{}", 422, "texts: Field required"),
        (b'{"texts": "a"}', 422, "texts: Input should be a valid list"),
        (b'{"texts": ["a", null]}', 422, "texts[1] must be a string"),
        (b'{"texts": [], "topk": 1}', 422, "'topk' is an unknown key"),
        (b'{"texts": [], "top_k": 0}', 422, "top_k"),
        (b'{"texts": [], "top_k": true}', 422, "top_k"),
        (b'{"texts": [], "top_k": 1.5}', 422, "top_k"),
        (b'{"texts": [], "threshold": 80}', 422, "threshold"),
        (b'{"texts": [], "threshold": "0.5"}', 422, "threshold"),
        (b'{"texts": [], "explain": "no"}', 422, "explain"),
        (b'{"texts": [{"subject": "a", "bdoy": "b"}]}', 422, "texts[0] lacks 'body'"),
        (b'{"texts": [{"id": "a"}]}', 422, "texts[0] lacks 'Subject', 'body'"),
        (b'{"texts": [{"subject": "a", "body": ["b"]}]}', 422, "'body' of texts[0] must be a string"),
        pytest.param(b'{"explain": true, "texts": ["%s"]}' % (b"a" * 100_001), 422, "100,000", id="long"),
    ],
)
def test_bad_input_is_refused_with_its_cause(client, body, status, cause):
    response = client.post("/predict", content=body)
    assert response.status_code == status
    assert cause in response.json()["error"]


def test_a_small_request_cannot_ask_for_a_huge_answer(client, monkeypatch):
    monkeypatch.setattr("textcnn.serving.service.MAX_LABELS", 10)
    assert client.post("/predict", json={"texts": ["a"] * 2, "top_k": 1e30}).status_code == 200
    assert "fewer texts" in client.post("/predict", json={"texts": ["a"] * 3, "top_k": 5}).json()["error"]


def in_process(app):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")


@pytest.mark.parametrize(("headers", "chunks_read"), [({"Content-Length": str(LIMIT + 1)}, 0), ({}, 3)])
def test_a_body_past_the_limit_is_not_read(client, headers, chunks_read):
    sent = []

    async def chunks():
        for _ in range(100):
            sent.append(1)
            yield b" " * (LIMIT // 2)

    response = asyncio.run(in_process(client.app).post("/predict", content=chunks(), headers=headers))
    assert (response.status_code, len(sent)) == (413, chunks_read)
    assert "200,000 bytes" in response.json()["error"]


def test_a_long_request_holds_up_no_other(client, monkeypatch):
    started, may_go_on, order = threading.Event(), threading.Event(), []
    explain = Predictor.explain

    def slow_explain(self, text, label):
        with self._lock:
            started.set()
            assert may_go_on.wait(10)
        order.append(text)
        return explain(self, text, label)

    async def ask():
        def post(texts, **options):
            return asyncio.create_task(in_process(client.app).post("/predict", json={"texts": texts, **options}))

        long = post(["long"] * 40, explain=True)
        await asyncio.to_thread(started.wait, 10)
        short = post(["short"], explain=True)
        plain = await post(["plain"])
        assert not order
        may_go_on.set()
        return [response.status_code for response in (plain, await short, await long)]

    monkeypatch.setattr(Predictor, "explain", slow_explain)
    assert asyncio.run(ask()) == [200] * 3
    assert order.index("short") < 20


@pytest.mark.parametrize(
    ("host", "allowed", "status"),
    [
        ("localhost:8000", (), 200),
        ("[::1]:8000", (), 200),
        ("192.0.2.7", (), 200),
        ("rebound.example:8000", (), 403),
        ("127.0.0.1.rebound.example", (), 403),
        ("localhost.rebound.example", ("models.example",), 403),
        ("Models.example:443", ("models.example",), 200),
        ("any.example", ("*",), 200),
    ],
)
def test_a_name_that_could_be_rebound_must_be_allowed(stored_model, host, allowed, status):
    headers = {"Host": host, "Origin": "http://elsewhere.example"}
    response = client_of(stored_model(), *allowed).post("/predict", json={"texts": ["a"]}, headers=headers)
    assert response.status_code == status
    assert ("--allow-host" in response.text) == (status == 403)
    assert "access-control-allow-origin" not in response.headers


def test_a_failure_is_logged_without_its_text(client, monkeypatch, caplog):
    monkeypatch.setattr(Predictor, "classify", lambda self, texts, threshold: {}[texts[0]])
    response = client.post("/predict", json={"texts": ["my secret"]})
    assert response.status_code == 500
    assert "KeyError" in caplog.text
    assert "service.py" in caplog.text
    assert "secret" not in caplog.text + response.text


def test_the_server_describes_itself(client):
    assert client.get("/health").json()["columns"] == ["Subject", "body"]
    assert client.get("/predict").json() == {"error": "Method Not Allowed"}
    document = client.get("/openapi.json").json()
    example = document["paths"]["/predict"]["post"]["requestBody"]["content"]["application/json"]["example"]
    [answer] = client.post("/predict", json=example).json()["predictions"]
    documented = document["components"]["schemas"]["Prediction"]["properties"]
    assert answer.keys() - {"Subject", "body"} == documented.keys() - {"labels", "reason"}
    assert "//" not in client.get("/docs").text
