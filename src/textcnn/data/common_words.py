"""The commonest words of a language, from wordfreq's public lists."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

MAX_WORDS = 100_000


@cache
def common_words(language: str) -> frozenset[str]:
    """The 100,000 commonest words, case-folded. Empty for a language that wordfreq lacks."""
    return frozenset(islice(words_by_frequency(language), MAX_WORDS))


def words_by_frequency(language: str) -> Iterator[str]:
    """All of its words, commonest first."""
    import wordfreq

    if language in languages():  # For any other, wordfreq would take the nearest language that it has.
        yield from wordfreq.iter_wordlist(language)


def languages() -> list[str]:
    """The codes of the languages that have a list."""
    import wordfreq

    return sorted(wordfreq.available_languages())
