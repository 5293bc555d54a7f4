"""The linear forms of NFKC, of \\X and of pinyin give what the libraries do."""

import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st
from pypinyin import Style, lazy_pinyin

from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text import chinese, unicode
from textcnn.runtime.text.tokenizers import build_tokenizer

MARKS = "\u0301\u0316\u0323\u0302\u0344\u0345\u034f\u0f73\u0f71\u0f72\u0e48\u0e38\u094d\u093e\u09be\u3099\uff9e\ufe0f"
OTHERS = "aệ!\n ¨ｶかকেक\u1100\u1161\u0600\u0d4e\u200d👨🏽🇩🇪"
RUNS = st.builds(str.__mul__, st.text(MARKS, min_size=1, max_size=5), st.integers(1, 70))
FLAGS = st.text("🇦🇩🇪🇿", max_size=9)
TEXTS = st.lists(st.one_of(RUNS, FLAGS, st.text(OTHERS, max_size=3), st.text(max_size=2)), max_size=8).map("".join)


@settings(max_examples=200)
@given(TEXTS)
def test_the_same_as_the_libraries(text):
    assert unicode.nfkc(text) == unicodedata.normalize("NFKC", text)
    assert unicode.GRAPHEME.findall(text) == regex.findall(r"\X", text)


@given(TEXTS)
def test_the_word_tokenizer_cuts_flags_as_the_library_does(text):
    tokenizer, plain = build_tokenizer(TokenizerSettings()), build_tokenizer(TokenizerSettings())
    pattern = tokenizer._TOKEN
    assert unicode.GRAPHEME.pattern in pattern.pattern
    plain._TOKEN = regex.compile(pattern.pattern.replace(unicode.GRAPHEME.pattern, r"\X"), pattern.flags)
    assert tokenizer(text) == plain(text)


@given(
    st.lists(st.sampled_from(["银行", "行走", "重庆", "一朝天子一朝臣", "朝", "长", "𠮷", "々", "⺀"]), min_size=150)
)
def test_a_long_word_has_the_readings_that_the_library_gives_it_whole(phrases):
    word = "".join(phrases)
    assert chinese.syllables(word, "digits") == lazy_pinyin(word, Style.TONE2, errors=list)


@pytest.mark.parametrize("name", ["word", "char", "pinyin", "alphabet"])
def test_no_long_run_of_marks_is_left_to_insertion_sort(name, monkeypatch):
    decomposed = {character: unicodedata.normalize("NFKD", character) for character in map(chr, range(0x20000))}
    marks = "".join(character for character, parts in decomposed.items() if unicodedata.combining(parts[0]))
    given_to_library = []
    monkeypatch.setattr(unicode, "_nfkc", lambda line: given_to_library.append(line) or line)
    build_tokenizer(TokenizerSettings(name))("\u200b".join(marks))
    assert given_to_library == [unicodedata.normalize("NFKD", marks)]
