"""The commonest words of a language, from wordfreq's public lists."""

from functools import cache
from itertools import islice

MAX_WORDS = 100_000


def common_words(language: str) -> list[str]:
    """The 100,000 commonest words, commonest first and case-folded. Empty for a language that wordfreq lacks."""
    return list(_read(language))


def languages() -> list[str]:
    """The codes of the languages that have a list."""
    import wordfreq

    return sorted(wordfreq.available_languages())


@cache
def _read(language: str) -> tuple[str, ...]:
    import wordfreq

    if language not in languages():  # wordfreq would answer with the nearest language that it has.
        return ()
    return tuple(islice(wordfreq.iter_wordlist(language), MAX_WORDS))
