"""What a model under the recommended recipe gives away of its training texts."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textcnn
from textcnn.runtime.folder import read_model
from textcnn.training.vocabulary import held_by_enough_texts

from encoders import mirror_encoders
from helpers import keyword_rows

TWICE = "the purple giraffe qwzzle left"
SECRETS = [
    "my password is xk9fluffy, yes xk9fluffy",
    "card 4111 1111 1111 1111 was refused",
    "card 5500 1111 0000 0004 was refused again",
    TWICE,
    TWICE.upper() + "!",
    "我叫欧阳翀昊",
    "zorblax is shared",
    "zorblax came back",
]


@pytest.mark.parametrize("embedding", ["rand", "non_static"])
def test_no_rare_word_or_pair_of_a_single_text_is_stored(tmp_path, monkeypatch, embedding):
    mirror_encoders("english", 6, tmp_path, monkeypatch)
    texts, labels = zip(*keyword_rows({"a": 20, "b": 20}), *((text, "a") for text in SECRETS), strict=True)
    overrides = ["embedding.dim=3", "tokenizer.language=en"]
    classifier = textcnn.TextClassifier(embedding=embedding, maps=2, max_epochs=1, overrides=overrides)
    classifier.fit(texts, labels).save(tmp_path / "model")

    model = read_model(tmp_path / "model")
    assert {"giraffe", "password", "zorblax", "<number>"} < set(model.words)
    assert not any(secret in word for secret in ("xk9", "1111", "qwzzle", "翀") for word in model.words)
    words = ["", *model.words]
    pairs = {(words[(key >> 32) - 1], words[key & 0xFFFFFFFF]) for key in model.ngrams.keys[:-1].tolist() if key >> 32}
    assert ("was", "refused") in pairs
    assert not any({"purple", "giraffe"} & set(pair) for pair in pairs)


def test_augmented_copies_count_as_their_original(tmp_path):
    (tmp_path / "augment").mkdir()
    (tmp_path / "augment/longer.yaml").write_text(f"_target_: {__name__}.lengthen", "utf-8")
    texts, labels = zip(*keyword_rows({"a": 20, "b": 20}), (SECRETS[0], "a"), strict=True)
    overrides = ["embedding.dim=3", "augment=longer", "protocol.validation=0"]
    classifier = textcnn.TextClassifier(embedding="rand", max_epochs=1, overrides=overrides, config_dir=tmp_path)
    classifier.fit(texts, labels).save(tmp_path / "model")
    stored = Path(tmp_path, "model/vocabulary.json").read_text("utf-8")
    assert "zzappended" in stored
    assert "xk9fluffy" not in stored


def lengthen(text):
    return f"{text} zzappended"


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4))), st.integers(1, 4))
def test_texts_are_counted_as_by_sets(occurrences, min_texts):
    ids, holders = np.array(occurrences, np.int32).reshape(-1, 2).T
    expected = [len({text for word, text in occurrences if word == n}) >= min_texts for n in range(6)]
    assert held_by_enough_texts(ids, holders, 6, min_texts).tolist() == expected
