"""What the tokenizer and the choice of vectors need to know of the texts' language."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import regex

from textcnn.runtime.text.chinese import HAN
from textcnn.runtime.text.tokenizers import sample_letters

JAPANESE_FROM = 0.05  # kana, of all kana and Han. Japanese has about half; Chinese borrows only the odd の.
TURKISH_FROM = 0.01  # ı, İ and ğ, of the Latin letters. Turkish has about 6%.
CHINESE_FROM = 0.25  # of the words
SAMPLED_TEXTS = 20_000


def detect_language(texts: Sequence[str]) -> str:
    """`ja` or `tr`, whose letters need rules of their own, or else `other`."""
    letters = sample_letters(texts)

    def count(characters: str) -> int:
        return len(regex.sub(f"[^{characters}]+", "", letters))

    kana, latin = count(r"\p{Hiragana}\p{Katakana}"), count(r"\p{Latin}")
    is_japanese = kana > JAPANESE_FROM * (kana + count(r"\p{Han}"))
    is_turkish = count("ıİğĞ") > TURKISH_FROM * latin
    if is_turkish and not (is_japanese and kana > TURKISH_FROM * latin):
        return "tr"
    return "ja" if is_japanese else "other"


def is_chinese(texts: Sequence[Sequence[str]]) -> bool:
    """Whether these tokenised texts call for Chinese vectors."""
    counts = Counter(chain.from_iterable(texts[:: len(texts) // SAMPLED_TEXTS + 1]))
    han = sum(count for token, count in counts.items() if HAN.match(token))
    words = sum(count for token, count in counts.items() if token.isalpha())
    return han > CHINESE_FROM * words
