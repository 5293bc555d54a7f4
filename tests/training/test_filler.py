import numpy as np
import pytest

from textcnn.runtime.settings import TokenizerSettings
from textcnn.training.noise import Filler

from helpers import pack

WORDS = ["the", "and", *(f"own{n}" for n in range(400))]
TEXTS = [list(range(3 + n, 3 + n + n % 4)) for n in range(390)]


def filled(share, **settings):
    filler = Filler(pack(TEXTS), WORDS, TokenizerSettings(language="en", **settings), seed=0)
    texts = filler.add(pack(TEXTS), share, np.random.default_rng(0))
    return [ids.tolist() for ids in np.split(texts.ids, texts.offsets[1:-1])]


def test_a_share_of_the_texts_get_common_words_after_them():
    pairs = list(zip(TEXTS, filled(0.5), strict=True))
    assert all(result[: len(text)] == text for text, result in pairs)
    assert np.mean([result != text for text, result in pairs]) == pytest.approx(0.5, abs=0.08)
    assert any(1 in result for _, result in pairs)


def test_no_text_grows_past_the_length_that_the_network_reads():
    assert max(map(len, filled(0.9, length=5))) == 5
