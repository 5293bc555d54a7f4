from string import ascii_lowercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary

WORDS = ["card", "cart", "transfer", "the", "банка", "감사합니다", "2024"]
CORRECTING = Vocabulary(WORDS, TokenizerSettings(correct_typos=True))


@given(st.integers(0, 7), st.sampled_from(ascii_lowercase))
def test_any_one_slip_is_corrected(place, letter):
    before, here, after = "transfer"[:place], "transfer"[place], "transfer"[place + 1 :]
    for middle in (after, letter + after, letter + here + after, after[:1] + here + after[1:]):
        assert CORRECTING.pieces(before + middle) == ("transfer",)


@pytest.mark.parametrize(
    ("token", "read_as"),
    [("cart", "cart"), ("carx", "card"), ("бнака", "банка")]
    + [(token, token) for token in ("trsfer", "thw", "2025", "감사합니까", "card" * 99)],
)
def test_only_unknown_words_of_letters_are_corrected_and_the_commoner_word_wins(token, read_as):
    assert CORRECTING.pieces(token) == (read_as,)


def test_a_model_without_the_setting_corrects_nothing():
    assert Vocabulary(WORDS).ids(["trasnfer"]).tolist() == [0]


@given(st.lists(st.text("abc", min_size=1, max_size=4), unique=True), st.text("abcd", min_size=1, max_size=12))
def test_each_subword_is_the_longest_that_fits(subwords, token):
    expected, rest = [], token
    while rest:
        expected.append(max((rest[0], *filter(rest.startswith, subwords)), key=len))
        rest = rest.removeprefix(expected[-1])
    assert list(Vocabulary(subwords, TokenizerSettings(subwords=True)).pieces(token)) == expected


def test_subwords_may_span_what_is_written_without_spaces():
    settings = TokenizerSettings(subwords=True, language="ja")
    vocabulary = Vocabulary(["美味しい", "です", "ขอบคุณ", "มาก", "number"], settings)
    tokens = build_tokenizer(settings)("美味しいです! ขอบคุณมาก 12345678")
    pieces = [piece for token in tokens for piece in vocabulary.pieces(token)]
    assert pieces == ["美味しい", "です", "!", "ขอบคุณ", "มาก", "<number>"]
