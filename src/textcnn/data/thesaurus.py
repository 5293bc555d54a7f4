"""Synonym replacement, as in Zhang, Zhao and LeCun (2015), section 2.4."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from random import Random

import regex

from textcnn.runtime.text import chinese

Thesaurus = Mapping[str, Sequence[str]]  # a word's synonyms, closest first

_WORD = regex.compile(r"[\p{Latin}\d_]+(?:['’@.\-][\p{Latin}\d_]+)*")

# These words are left alone: a thesaurus lists them in senses that nobody means.
_NEGATIONS = """
    no not non nor neither never none nothing nobody nowhere cannot without hardly barely scarcely seldom
    rarely
"""
# Includes what tokenised text leaves of contractions: "don 't", "won 't", "haven 't".
_FUNCTION_WORDS = """
    a an the this that these those some any each every all both either few many much more most less least
    other another such same own several enough one two three four five six seven eight nine ten
    i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
    she her hers herself it its itself they them their theirs themselves
    someone somebody something anyone anybody anything everyone everybody everything
    who whom whose which what when where why how whoever whatever whichever whenever wherever however
    am is are was were be been being have has had having do does did doing done
    can could may might must shall should will would ought don won haven ain
    about above across after against along among around as at before behind below beneath beside besides
    between beyond by despite down during except for from in inside into like near of off on onto out
    outside over past per since through throughout till to toward towards under unlike until up upon via
    with within and but or so yet if then than because although though while whereas unless whether
    also too very just only even still ever again once here there now else quite rather thus yes
"""

CHINESE_NEGATIONS = frozenset("不没无非未别莫勿否毋甭")
# Cilin's classes of pronouns, numerals, measure words, copulas, and of adverbs, particles and courtesies.
CILIN_FUNCTION_CLASSES = ("Aa02", "Aa03", "Aa04", "Aa05", "Aa06", "Ba10", "Dn", "Ed61", "Ja01", "K", "L")

NEGATIONS = frozenset(_NEGATIONS.split())
PROTECTED = NEGATIONS | frozenset(_FUNCTION_WORDS.split())


def read_cilin(path: Path) -> Thesaurus:
    """Tongyici Cilin: a code and words a line. Only under a code that ends in `=` are they synonyms.

    It ranks nothing, but a line starts with its plainest words. So a word's first sense is taken to be
    the line in which it comes earliest.
    """
    senses: defaultdict[str, list[tuple[int, list[str]]]] = defaultdict(list)
    function_words = set()
    for code, *words in map(str.split, filter(str.strip, path.read_text("gb18030").split("\n"))):
        if code.startswith(CILIN_FUNCTION_CLASSES):
            function_words.update(words)
        elif code.endswith("="):
            # A lone character has too many senses.
            words = [word for word in words if len(word) > 1 and CHINESE_NEGATIONS.isdisjoint(word)]
            for place, word in enumerate(words):
                senses[word].append((place, words))
    return {
        word: synonyms
        for word, lines in senses.items()
        if word not in function_words
        and (synonyms := list(dict.fromkeys(other for _, line in sorted(lines) for other in line if other != word)))
    }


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
    words = [(start, word) for start, word in _words(text) if word.lower() in thesaurus]
    if not words:
        return text
    for start, word in sorted(rng.sample(words, 1 + _geometric(p, len(words), rng)), reverse=True):
        synonyms = thesaurus[word.lower()]
        synonym = synonyms[_geometric(q, len(synonyms), rng)]
        text = text[:start] + (synonym.capitalize() if word[0].isupper() else synonym) + text[start + len(word) :]
    return text


def _words(text: str) -> Iterator[tuple[int, str]]:
    """Each English and Chinese word, with its place."""
    yield from ((match.start(), match[0]) for match in _WORD.finditer(text))
    for run in chinese.HAN.finditer(text):
        if len(simplified := chinese.simplify(run[0])) == len(run[0]):
            words = chinese.segment(simplified)
            yield from zip(accumulate(map(len, words), initial=run.start()), words, strict=False)


def _geometric(ratio: float, size: int, rng: Random) -> int:
    return rng.choices(range(size), [ratio**rank for rank in range(size)])[0]
