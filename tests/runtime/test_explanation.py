import pytest
from hypothesis import given
from hypothesis import strategies as st

import textcnn
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.spans import piece_spans, token_spans
from textcnn.runtime.text.tokenizers import build_tokenizer

PIECES = [
    "refund",
    "Don't",
    " ",
    "\n",
    "ＯＫ",
    "…",
    "銀行",
    "很好",
    "a@b.org",
    "1234567",
    "12 34 ",
    "👍🏽",
    '"',
    "<br />",
    "İ",
    "e\u0301",
    "\u200b",
    "¨",
]
TEXTS = st.one_of(st.lists(st.sampled_from(PIECES)).map("".join), st.text())
TOKENIZERS = [
    *(TokenizerSettings(name) for name in ("word", "char", "pinyin", "alphabet", "kim", "basic_english")),
    TokenizerSettings("word", language="tr"),
    TokenizerSettings("pinyin", letters=True, reverse=True, length=20),
    TokenizerSettings("word", reverse=True, max_characters=9),
]


@pytest.mark.parametrize("settings", TOKENIZERS)
@given(text=TEXTS)
def test_every_token_has_a_span(settings, text):
    tokenizer = build_tokenizer(settings)
    spans = token_spans(tokenizer, text)
    assert len(spans) == len(tokenizer(text))
    assert all(0 <= start < end <= len(text) for start, end in spans)


def test_a_subwords_span_keeps_a_letter_with_its_marks():
    text = "a พัสดุ"
    assert [text[a:b] for a, b in piece_spans((2, 7), ["พ", "ัส", "ด", "ุ"])] == ["พั", "พัส", "ดุ", "ดุ"]


@pytest.mark.parametrize(
    ("name", "sources"),
    [
        ("word", "Do|n’t|…|…|…|ＯＫ|銀行|Jo@b.org"),
        ("pinyin", "Do|n’t|…|…|…|ＯＫ|銀|行|Jo@b.org"),
        ("kim", "Don|t|Jo|b|org"),
    ],
)
def test_spans_are_of_the_original_text(name, sources):
    text = "  Don’t…  ＯＫ銀行 Jo@b.org"
    assert [text[a:b] for a, b in token_spans(build_tokenizer(TokenizerSettings(name)), text)] == sources.split("|")


@pytest.fixture(scope="module")
def model(sample_run):
    return textcnn.load(sample_run)


@given(text=TEXTS, label=st.sampled_from([None, "billing"]))
def test_the_terms_add_up_to_the_logit(model, text, label):
    explanation = model.explain(text, label)
    logit = model.decision_function([text])[0, model.classes_.tolist().index(explanation.label)]
    assert explanation.bias + sum(phrase.weight for phrase in explanation.phrases) == pytest.approx(logit, abs=1e-4)
    assert all(text[phrase.start : phrase.end] == phrase.text for phrase in explanation.phrases)
    assert "".join(piece for piece, _ in explanation.pieces()) == text


@pytest.mark.parametrize("warm", [False, True])
def test_the_phrase_is_where_the_evidence_is(sample_run, warm):
    from textcnn.runtime.folder import read_model

    predictor = textcnn.load(sample_run) if warm else textcnn.Predictor(read_model(sample_run))
    explanation = predictor.explain("zzz " * 30 + "PASSWORD" + " zzz" * 30)
    assert explanation.label == "account"
    assert all("PASSWORD" in phrase.text and len(phrase.text.split()) <= 5 for phrase in explanation.phrases)
    assert sum(phrase.weight for phrase in explanation.phrases) > abs(explanation.bias)


def test_occlusion_weighs_a_word_by_the_fall_without_it():
    texts = [f"{'so ' * (n % 5)}{word} is {n} here" for n in range(10) for word in ("apple", "tiger")]
    classifier = textcnn.TextClassifier(experiment="none", lr=0.01, overrides=["model.pooling=average"], batch_size=4)
    classifier.set_params(maps=4, max_epochs=3).fit(texts, ["fruit", "cat"] * 10)
    explanation = classifier.predictor_.explain("so so Tiger is here")
    assert (explanation.label, explanation.phrases[0].text) == ("cat", "Tiger")
    without = classifier.predictor_.decision_function(["so so       is here"])[0, 0]
    assert explanation.phrases[0].weight == pytest.approx(explanation.logit - without, abs=1e-4)
