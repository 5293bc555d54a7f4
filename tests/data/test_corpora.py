from collections import Counter

import pytest

from textcnn.config.compose import compose_settings
from textcnn.data.sources import read_dataset
from textcnn.runtime.text.tokenizers import build_tokenizer


@pytest.mark.parametrize(
    ("name", "classes", "parts"),
    [
        ("mr", 2, {"train": 10662}),
        ("subj", 2, {"train": 10000}),
        ("cr", 2, {"train": 3775}),
        ("mpqa", 2, {"train": 10606}),
        ("trec", 6, {"train": 5452, "test": 500}),
        ("ag_news_small", 4, {"train": 21106, "test": 7600}),
        ("thucnews_small", 10, {"train": 33590, "validation": 10000, "test": 10000}),
        ("hotel", 2, {"train": 7766}),
        ("waimai", 2, {"train": 11987}),
        ("banking77", 77, {"train": 10003, "test": 3080}),
        ("goemotions", 28, {"train": 43410, "test": 5427}),
        ("germeval", 2, {"train": 5009}),
        ("korean_hate", 3, {"train": 7896}),
        ("japanese_hotels", 3, {"train": 5553}),
        ("turkish_stores", 3, {"train": 11428}),
        ("sst1", 5, {"train": 159274, "validation": 1101, "test": 2210}),
        ("sst2", 2, {"train": 77616, "validation": 872, "test": 1821}),
    ],
)
def test_published_sizes(mirror, name, classes, parts):
    rows = read_dataset(compose_settings([f"dataset={name}"]).dataset).rows
    assert Counter(row.part for row in rows) == parts
    assert len({label for row in rows for label in row.labels}) == classes


@pytest.mark.parametrize(
    ("name", "rows", "words"), [("mr", 10662, 18765), ("sst1", 11855, 17836), ("sst2", 9613, 16185)]
)
def test_kims_table_1_under_cross_validation(mirror, name, rows, words):
    settings = compose_settings(["experiment=kim2014", f"dataset={name}", "protocol=cv"])
    texts = [row.text for row in read_dataset(settings.dataset).rows]
    tokenizer = build_tokenizer(settings.tokenizer)
    assert len(texts) == rows
    assert len({token for text in texts for token in tokenizer(text)}) == pytest.approx(words, abs=5)


def test_the_sample():
    rows = read_dataset(compose_settings([]).dataset).rows
    assert len({row.text for row in rows}) == 600
    assert set(Counter(row.labels for row in rows).values()) == {120}
