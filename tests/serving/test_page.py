"""The server's pages, in Chromium."""

import shutil

import httpx2
import pytest

from helpers import ROOT

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")]
expect = playwright.expect
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser, serve):
    """Opens a model's page. It must raise no error, and ask no other server for anything."""
    page, requested, faults = browser.new_page(), [], []
    page.on("request", lambda request: requested.append(request.url))
    for event in ("dialog", "pageerror"):
        page.on(event, lambda fault: faults.append(fault))

    def visit(folder):
        page.goto(f"http://127.0.0.1:{serve(folder)}")
        return page

    yield visit
    page.close()
    assert not faults
    assert all(url.startswith(requested[0]) for url in requested)


def test_texts_and_names_stay_text_and_the_phrases_are_marked(open_page, stored_model):
    classes = ["<img src=x onerror=alert(1)>", "billing", "delivery", "returns", "technical"]
    subject, body = "😀👨‍👩‍👧 <script>alert(2)</script>", "<b>I</b> &amp; 𠮷 forgot my password"
    page = open_page(stored_model(classes=classes, columns=["<i>subject</i>", "body"]))
    page.get_by_label("<i>subject</i>").fill(subject)
    page.get_by_label("body").fill(body)

    query = {"texts": [f"{subject} {body}"], "explain": True}
    [expected] = httpx2.post(f"{page.url}predict", json=query, trust_env=False, timeout=60).json()["predictions"]
    phrases = [phrase["text"] for phrase in sorted(expected["explanation"], key=lambda phrase: phrase["start"])]
    expect(page.locator("#text")).to_have_text(expected["text"])
    assert "password" in "".join(phrases)
    assert page.locator("mark").all_text_contents() == phrases
    assert page.locator("#answer").text_content() == f"{classes[0]} · {expected['probability']:.1%}"
    assert page.locator("tr").count() == len(classes)
    assert not page.locator("img, b, i, #result script").count()


def test_the_api_page_sends_its_example(open_page, stored_model):
    page = open_page(stored_model())
    page.get_by_role("link", name="API").click()
    page.get_by_text("/predict").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"explanation"')


def test_the_page_says_why_there_is_no_label(open_page):
    page = open_page(ROOT / "tests/inference/stored/v4-policy")
    answers = {"keya w1 w2 w3 w4 w5": "a · 98", "keyb visa for japan and tokyo w3": "out of scope", "zzzq": "no word"}
    for text, answer in answers.items():
        page.get_by_label("Text").fill(text)
        expect(page.locator("#answer")).to_contain_text(answer)


@pytest.mark.parametrize("thresholds", [None, [0.1] * 5])
def test_the_class_shares_are_not_shown_as_a_prediction(open_page, stored_model, thresholds):
    page = open_page(stored_model(classes=[0, 1, 2, 3, 4], thresholds=thresholds))
    page.get_by_label("Text").fill("I forgot my password")
    expect(page.locator("#answer")).to_contain_text("0")
    page.get_by_label("Text").fill("zzzq")
    expect(page.locator("#answer")).to_have_text("No label: the model knows no word of this text")
    assert "%" not in page.locator("#result").inner_text()


def test_an_old_answer_dims_and_a_silent_server_is_reported(open_page, stored_model):
    page, held = open_page(stored_model()), []
    field, result, error = page.get_by_label("Text"), page.locator("#result"), page.get_by_role("alert")
    field.fill("I forgot my password")
    expect(result).to_contain_text("account ·")
    expect(result).to_have_css("opacity", "1")

    page.route("**/predict", lambda route: held.append(route))
    field.fill("Where is my parcel?")
    assert float(result.evaluate("result => getComputedStyle(result).opacity")) < 0.5
    expect(error).to_have_text("The server has not answered yet.")
    expect(result).to_be_hidden()
    held.pop().continue_()
    expect(result).to_contain_text("delivery ·")
    expect(result).to_have_css("opacity", "1")
    assert not page.locator("#error").text_content()

    page.route("**/predict", lambda route: route.abort())
    field.fill("I was charged twice")
    expect(error).to_have_text("The server did not answer.")
    expect(result).to_be_hidden()


def test_going_back_keeps_each_fields_own_text(open_page, stored_model):
    page = open_page(stored_model(columns=["subject", "body"]))
    page.get_by_label("subject").fill("Help")
    page.get_by_label("body").fill("I forgot my password")
    page.get_by_role("link", name="API").click()
    page.wait_for_url("**/docs")
    page.go_back()
    expect(page.locator("#text")).to_have_text("Help I forgot my password")
    assert [field.input_value() for field in page.locator("textarea").all()] == ["Help", "I forgot my password"]
