"""The compiled cache gives the ids that the tokenizer and the vocabulary do."""

import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn.runtime.kernels import chunks
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.encoder import Encoder
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary

CHARACTERS = "".join(map(chr, range(sys.maxunicode + 1)))
SPACES = [" "] * 20 + list(filter(str.isspace, CHARACTERS))
WORDS = [
    "a",
    "don't",
    "abcdefgh",
    "abcdefghi",
    "a" * 16,
    "a" * 17,
    "很好",
    "ﷺ",
    "\u0301",
    "機，",
    "e.g",
    "@b.c",
    "\0",
    "\ud800",
    "12",
    "345-",
    "٣٤٥",
    "３４",
]
TEXTS = st.lists(st.one_of(st.sampled_from(WORDS), st.sampled_from(SPACES), st.text(max_size=3))).map("".join)
NUMBERS = ["call 12 34 56 now", "12 34", "56 78", "12 34\n56 78", "٣٤٥ ٣٤٥", "３４\u3000３４ ３４"]
NEIGHBOURS = ["jo-e.x@b.co, don't: x123456! Σ aΣ b", "機器 很好，乾隆\t乾 ¨ \u200b a\xa0\u0301 ㈱"]


@pytest.mark.parametrize(("name", "slots"), [("word", 2**10), ("word", 4), ("kim", 2**10)])
@given(batches=st.lists(st.lists(TEXTS, max_size=4), max_size=4))
def test_any_texts_get_the_tokenizers_ids(name, slots, batches):
    tokenizer, batches = build_tokenizer(TokenizerSettings(name)), [NEIGHBOURS, *batches, NUMBERS]
    tokens = dict.fromkeys(token for texts in batches for text in texts for token in tokenizer(text))
    vocabulary = Vocabulary(list(tokens))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "SLOTS", slots)
        encoder = Encoder(tokenizer, vocabulary)
        encoder.warm_up()
        for texts in batches * 2:
            packed, expected = encoder(texts), [vocabulary.ids(tokenizer(text)) for text in texts]
            assert packed.lengths.tolist() == list(map(len, expected))
            assert packed.ids.tolist() == [number for ids in expected for number in ids]


def test_no_scripts_digits_escape_masking():
    assert all(chunks.BEGINS_DIGIT[digit.encode()[0]] for digit in filter(str.isdecimal, CHARACTERS))
