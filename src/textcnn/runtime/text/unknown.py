"""Two ways to read a word that a model does not know: as a typo, or as subwords."""

from collections.abc import Collection, Sequence

MIN_TYPO_LETTERS = 3
MAX_TYPO_LETTERS = 30
_PREFIX = 4  # characters, by which the Splitter knows how long a subword can be


class Speller:
    """Finds a word that is one edit away: a letter is missing, added, wrong, or swapped with its neighbour.

    The candidates are the words that are the same once either has lost a letter, as in Garbe's symmetric delete
    algorithm. Some of those are two edits away, as `iran` is from `jira`.
    """

    def __init__(self, words: Sequence[str], allow_two_edits: bool) -> None:
        """Of several matches, the earliest of these words wins."""
        self._words = [word for word in words if MIN_TYPO_LETTERS < len(word) <= MAX_TYPO_LETTERS and _is_spelled(word)]
        self._allow_two_edits = allow_two_edits
        self._ranks: dict[str, tuple[int, ...]] = {}
        for rank, word in enumerate(self._words):
            alone = (rank,)  # Most variants belong to one word, and share this tuple.
            for variant in _variants(word):
                self._ranks[variant] = self._ranks.get(variant, ()) + alone

    @staticmethod
    def may_be_typo(token: str) -> bool:
        return MIN_TYPO_LETTERS <= len(token) <= MAX_TYPO_LETTERS and _is_spelled(token)

    def correct(self, token: str) -> str:
        shared = self._ranks.keys() & _variants(token)
        for rank in sorted(rank for variant in shared for rank in self._ranks[variant]):
            word = self._words[rank]
            if self._allow_two_edits or len(word) != len(token) or _is_replacement_or_swap(word, token):
                return word
        return token


def _is_replacement_or_swap(word: str, token: str) -> bool:
    """Whether one of those edits turns the word into a token of the same length."""
    places = [place for place in range(len(word)) if word[place] != token[place]]
    if len(places) != 2:
        return len(places) < 2
    first, second = places
    return second == first + 1 and (word[first], word[second]) == (token[second], token[first])


def _is_spelled(token: str) -> bool:
    """In letters of an alphabet. From U+2E80 on, a character is a syllable or a word, and one more is no slip."""
    return token.isalpha() and (token.isascii() or max(token) < "\u2e80")


def _variants(word: str) -> list[str]:
    return [word[:place] + word[place + 1 :] for place in range(len(word) + 1)]  # The last is the whole word.


class Splitter:
    """Cuts a token into the longest subwords that fit, from the left, and into characters where none does."""

    def __init__(self, subwords: Collection[str]) -> None:
        self._subwords = subwords
        self._longest = {subword[:_PREFIX]: len(subword) for subword in sorted(subwords, key=len)}

    def split(self, token: str) -> list[str]:
        if token.startswith("<"):  # a placeholder
            return [token]
        pieces, subwords, longest = [], self._subwords, self._longest.get
        start = 0
        while prefix := token[start : start + _PREFIX]:
            piece = token[start : start + longest(prefix, _PREFIX - 1)]
            while piece not in subwords and len(piece) > 1:
                piece = piece[:-1]
            pieces.append(piece)
            start += len(piece)
        return pieces
