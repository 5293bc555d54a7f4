"""Synonym replacement, as in Zhang, Zhao and LeCun (2015), section 2.4."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random

import regex

from textcnn.text.protected import NEGATIONS, PROTECTED

Thesaurus = Mapping[str, Sequence[str]]  # a word's synonyms, closest first

_WORD = regex.compile(r"[\p{Latin}\d_]+(?:['’@.\-][\p{Latin}\d_]+)*")


def read_mythes(path: Path) -> Thesaurus:
    """LibreOffice's format: a `word|senses` line, then a `(part of speech)|term|term (relation)` line a sense."""
    synonyms: defaultdict[str, dict[str, None]] = defaultdict(dict)
    opposites: set[frozenset[str]] = set()
    with path.open(encoding="utf-8") as lines:
        next(lines)  # The name of the encoding.
        for heading in lines:
            word, senses = heading.rsplit("|", 1)
            entries = [entry for _ in range(int(senses)) for entry in next(lines).rstrip().split("|")[1:]]
            # Very short words are listed as symbols and acronyms: "he" is helium.
            replaceable = word.isalpha() and len(word) > 2 and word not in PROTECTED
            for entry in entries:
                term, _, relation = entry.partition(" (")
                if relation == "antonym)":
                    opposites.add(frozenset((word, term)))
                elif replaceable and relation in ("", "similar term)") and _can_replace(word, term):
                    synonyms[word][term] = None
    # One sense's synonym can be another's antonym.
    return {
        word: kept
        for word, terms in synonyms.items()
        if (kept := [term for term in terms if frozenset((word, term)) not in opposites])
    }


def _can_replace(word: str, term: str) -> bool:
    is_name = not term.islower()
    return term != word and not is_name and NEGATIONS.isdisjoint(term.replace("-", " ").split())


def replace_synonyms(text: str, thesaurus: Thesaurus, p: float, q: float, rng: Random) -> str:
    """Replace r >= 1 words, with P[r] ~ p^r, each by its synonym of rank s, with P[s] ~ q^s."""
    words = [match for match in _WORD.finditer(text) if match[0].lower() in thesaurus]
    if not words:
        return text
    chosen = rng.sample(words, 1 + _geometric(p, len(words), rng))
    for match in sorted(chosen, key=lambda match: -match.start()):
        synonyms = thesaurus[match[0].lower()]
        synonym = synonyms[_geometric(q, len(synonyms), rng)]
        if match[0][0].isupper():
            synonym = synonym.capitalize()
        text = text[: match.start()] + synonym + text[match.end() :]
    return text


def _geometric(ratio: float, size: int, rng: Random) -> int:
    return rng.choices(range(size), [ratio**rank for rank in range(size)])[0]
