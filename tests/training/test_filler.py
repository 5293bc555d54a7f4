import numpy as np
import pytest

from textcnn.runtime.settings import TokenizerSettings
from textcnn.training.filler import Filler

from helpers import pack

WORDS = ["the", "and", *(f"own{n}" for n in range(400))]
TEXTS = [list(range(3 + n, 3 + n + n % 4)) for n in range(390)]


def filled(share, **settings):
    filler = Filler(pack(TEXTS), WORDS, TokenizerSettings(language="en", **settings), seed=0)
    texts = filler.add(pack(TEXTS), share, np.random.default_rng(0))
    return [ids.tolist() for ids in np.split(texts.ids, texts.offsets[1:-1])]


def test_a_share_of_the_texts_get_common_words_at_one_end():
    pairs = [(text, result) for text, result in zip(TEXTS, filled(0.5), strict=True) if text]
    at_end = [result != text and result[: len(text)] == text for text, result in pairs]
    at_start = [result != text and result[-len(text) :] == text for text, result in pairs]
    unchanged = [result == text for text, result in pairs]
    assert np.any([at_end, at_start, unchanged], axis=0).all()
    assert np.mean([at_end, at_start, unchanged], axis=1) == pytest.approx([0.25, 0.25, 0.5], abs=0.08)
    assert any(1 in result for _, result in pairs)


def test_no_text_grows_past_the_length_that_the_network_reads():
    assert max(map(len, filled(0.9, length=5))) == 5
