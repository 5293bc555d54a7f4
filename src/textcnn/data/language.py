"""Which language the texts are in, and a language's commonest words, from wordfreq's public lists."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

import regex

from textcnn.runtime.text.chinese import HAN
from textcnn.runtime.text.tokenizers import sample_text

MAX_COMMON_WORDS = 100_000
JAPANESE_FROM = 0.05  # kana, of all kana and Han. Japanese has about half; Chinese borrows only the odd の.
TURKISH_FROM = 0.01  # ı, İ and ğ, of the Latin letters. Turkish has about 6%.
CHINESE_FROM = 0.75  # of the words, each of which is about two characters
LATIN_FROM = 0.95  # of the words
ENGLISH_FROM = 0.8  # of the words, that English has. English texts have over 0.93, and French ones about 0.55.

_LATIN = regex.compile(r"\p{Latin}")
_ADDRESS = regex.compile(r"(?:[@#]|https?://|www\.)[!-~]+")
# Short words of the Latin script are left out, since nearly all of them occur in English too.
_WORD = regex.compile(r"[\p{Latin}\p{M}]{4,}|\p{Han}{1,2}|[\p{L}\p{M}--\p{Latin}--\p{Han}]{1,6}", regex.VERSION1)


def detect_language(texts: Sequence[str]) -> str:
    """`en` or `zh`, which have their own vectors; `ja` or `tr`, whose letters have their own rules; or `other`."""
    sample = sample_text(texts)

    def count(characters: str) -> int:
        return len(regex.sub(f"[^{characters}]+", "", sample))

    kana, latin = count(r"\p{Hiragana}\p{Katakana}"), count(r"\p{Latin}")
    is_japanese = kana > JAPANESE_FROM * (kana + count(r"\p{Han}"))
    is_turkish = count("ıİğĞ") > TURKISH_FROM * latin
    # The words outvote a stray letter, such as the kana of an emoticon.
    by_words = _english_or_chinese(sample)
    if is_turkish and by_words != "zh" and not (is_japanese and kana > TURKISH_FROM * latin):
        return "tr"
    return "ja" if is_japanese and by_words != "en" else by_words


def _english_or_chinese(text: str) -> str:
    """A mixture is `other`, whose vectors know both."""
    words = _WORD.findall(_ADDRESS.sub(" ", text).lower())
    if sum(bool(HAN.match(word)) for word in words) > CHINESE_FROM * len(words):
        return "zh"
    if sum(bool(_LATIN.match(word)) for word in words) < LATIN_FROM * len(words):
        return "other"
    english = common_words("en")
    return "en" if sum(word in english for word in words) >= ENGLISH_FROM * len(words) else "other"


@cache
def common_words(language: str) -> frozenset[str]:
    """The 100,000 commonest words, case-folded. Empty for a language that wordfreq lacks."""
    return frozenset(islice(words_by_frequency(language), MAX_COMMON_WORDS))


def words_by_frequency(language: str) -> Iterator[str]:
    """All of its words, commonest first."""
    import wordfreq

    if language in languages():  # For any other, wordfreq would take the nearest language that it has.
        yield from wordfreq.iter_wordlist(language)


def languages() -> list[str]:
    """The codes of the languages that have a list."""
    import wordfreq

    return sorted(wordfreq.available_languages())
