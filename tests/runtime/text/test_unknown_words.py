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


def one_edit_from(word):
    for place in range(len(word) + 1):
        before, rest = word[:place], word[place:]
        yield from (before + rest[1:], before + rest[1:2] + rest[:1] + rest[2:])
        yield from (before + letter + after for letter in "abc" for after in (rest, rest[1:]))


@given(
    st.lists(st.text("abc", min_size=4, max_size=5), unique=True, min_size=8), st.text("abc", min_size=3, max_size=5)
)
def test_the_commonest_word_within_one_edit_wins(words, token):
    near = [word for word in words if token in one_edit_from(word)]
    expected = token if token in words or not near else near[0]
    assert Vocabulary(words, TokenizerSettings(correct_typos=True)).pieces(token) == (expected,)


@pytest.mark.parametrize(("version", "read_as"), [(1, "iran iran"), (2, "iran iran"), (3, "jira mira")])
def test_only_the_older_rules_make_two_edits(version, read_as):
    settings = TokenizerSettings(correct_typos=True, version=version)
    pieces = [Vocabulary(words, settings).pieces("jira")[0] for words in (["iran"], ["iran", "mira"])]
    assert pieces == read_as.split()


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
