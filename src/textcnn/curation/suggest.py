"""Which texts are most worth labelling: those that a model is unsure of, and that differ from each other.

One pass over the pool keeps a shortlist of the least sure texts. The picks are those that best stand for all of it.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from math import ceil
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import regex
from scipy import sparse

from textcnn.data.copies import letters_and_digits
from textcnn.runtime.errors import require
from textcnn.runtime.inputs import text_list
from textcnn.runtime.predictor import Predictor, as_predictor
from textcnn.runtime.text.vocabulary import number_tokens

if TYPE_CHECKING:
    import pandas as pd

SHORTLIST_PER_PICK = 10
NEAR_COPY = 0.8  # the cosine of two texts' sets of words
BLOCK_ROWS = 2000  # Texts are compared within blocks, so that memory does not grow with the square of the picks.
BATCH_CHARACTERS = 2**17
UNKNOWN = -1.0  # The uncertainty of a text with no known token, whose label would teach little.

# A script without spaces is read as characters. Numbers do not make a text new.
_WORD = regex.compile(r"[^\W\d\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]+|[^\W\d]")

Entry = tuple[str, Any]  # a text, and what the caller wants back with it


class _Candidate(NamedTuple):
    entry: Entry
    uncertainty: float
    answer: int  # the likeliest class
    words: tuple[str, ...]
    is_spare: bool = False  # picked only if the others run out


def suggest(model: Any, texts: Any, n: int = 100, exclude: Any = None) -> "pd.DataFrame":
    """Pick the texts that are most worth labelling: active learning, by uncertainty and diversity.

    Args:
        model: A model's folder, a loaded model or a fitted estimator.
        texts: The unlabelled pool: a list, a Series, or a table with the model's text columns.
        n: How many to pick. There are fewer if the pool has too few different texts.
        exclude: Texts not to pick, such as the training and test texts.

    Returns:
        The `text`, the model's `predicted` label and its `probability`, the most useful first. The index is the
        position in `texts`, as for `iloc`.
    """
    import pandas as pd  # The command does without it.

    require(n >= 1, "n must be at least 1.")
    predictor = as_predictor(model)
    pool = ((text, place) for place, text in enumerate(text_list(texts, predictor.columns)) if text.strip())
    excluded = [] if exclude is None else text_list(exclude, predictor.columns)
    picks = {place: text for text, place in pick(predictor, pool, n, excluded)}
    answers = predictor.classify(list(picks.values()))
    columns = {"text": list(picks.values()), "predicted": answers.best, "probability": answers.confidence}
    return pd.DataFrame(columns, list(picks))


def pick(model: Predictor, pool: Iterable[Entry], count: int, excluded: Iterable[str] = ()) -> list[Entry]:
    """At most `count` entries, the most useful first. None is a copy of another, or of an excluded text."""
    shortlist = _shortlist(model, pool, SHORTLIST_PER_PICK * count, set(map(_copy_key, excluded)))
    blocks = _blocks([candidate for candidate in shortlist if not candidate.is_spare])
    by_block = [_representatives(block, ceil(count / len(blocks))) for block in blocks]
    picks = [candidate for candidate in chain.from_iterable(zip_longest(*by_block)) if candidate]
    picks += [candidate for candidate in shortlist if candidate.is_spare]
    return [candidate.entry for candidate in picks[:count]]


def _shortlist(model: Predictor, pool: Iterable[Entry], size: int, excluded: set[str]) -> list[_Candidate]:
    kept: dict[str, _Candidate] = {}
    wordings: set[tuple[str, ...]] = set()
    cutoff = -np.inf
    for batch in _batches(pool):
        uncertainty, answers = _uncertainty(model, [text for text, _ in batch])
        for n in np.flatnonzero(uncertainty > cutoff):
            text = batch[n][0]
            words = tuple(_WORD.findall(text.casefold()))
            if len(kept) >= size and words in wordings:  # It would only be a spare, and there are enough of those.
                continue
            if (key := _copy_key(text)) not in kept and key not in excluded:
                kept[key] = _Candidate(batch[n], float(uncertainty[n]), int(answers[n]), words)
                wordings.add(words)
        if len(kept) >= 2 * size:
            best = _rank(kept.values())[:size]
            kept = {_copy_key(candidate.entry[0]): candidate for candidate in best}
            wordings = {candidate.words for candidate in best}
            cutoff = UNKNOWN if best[-1].is_spare else best[-1].uncertainty
    return _rank(kept.values())[:size]


def _copy_key(text: str) -> str:
    return letters_and_digits(text) or text


def _batches(pool: Iterable[Entry]) -> Iterator[list[Entry]]:
    batch, characters = [], 0
    for entry in pool:
        batch.append(entry)
        characters += len(entry[0]) + 16  # So that tiny texts fill a batch too.
        if characters > BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _uncertainty(model: Predictor, texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """One minus the margin between the two likeliest answers, and each text's likeliest class."""
    answers = model.classify(texts)
    margin = model.task.margin(answers.probabilities)
    return np.where(answers.known, 1 - margin, UNKNOWN), answers.probabilities.argmax(1)


def _rank(candidates: Iterable[_Candidate]) -> list[_Candidate]:
    """The least sure first, and the spares last: unknown texts, and near copies of a text that is less sure."""
    marked = []
    for block in _blocks(candidates):
        answers = np.array([candidate.answer for candidate in block])
        is_near = (_cosines(_word_sets(block)) >= NEAR_COPY) & (answers[:, None] == answers)
        for candidate, is_copy in zip(block, np.triu(is_near, 1).any(0).tolist(), strict=True):
            marked.append(candidate._replace(is_spare=is_copy or candidate.uncertainty == UNKNOWN))
    return sorted(marked, key=lambda candidate: (candidate.is_spare, -candidate.uncertainty))


def _blocks(candidates: Iterable[_Candidate]) -> list[list[_Candidate]]:
    """Of equal sizes. Texts with the same answer stay together, the least sure first."""
    ordered = sorted(candidates, key=lambda candidate: (candidate.answer, -candidate.uncertainty))
    if not ordered:
        return []
    blocks = np.array_split(range(len(ordered)), ceil(len(ordered) / BLOCK_ROWS))
    return [[ordered[n] for n in rows] for rows in blocks]


def _representatives(block: list[_Candidate], count: int) -> list[_Candidate]:
    """Greedy facility location: each pick most raises the texts' similarity to their nearest pick, by TF-IDF."""
    words = _word_sets(block)
    idf = 1 + np.log((1 + len(block)) / (1 + words.sum(0)))
    gains = _cosines(words @ sparse.diags_array(idf))  # [picks, texts]: what a pick would add for each text
    weights = np.array([candidate.uncertainty for candidate in block], np.float32)
    picks: list[int] = []
    for _ in range(min(count, len(block))):
        totals = gains @ weights
        totals[picks] = -1
        picks.append(int(totals.argmax()))
        gains -= gains[picks[-1]].copy()
        np.maximum(gains, 0, out=gains)
    return [block[n] for n in picks]


def _word_sets(block: list[_Candidate]) -> sparse.csr_array:
    """[texts, words], of 0 and 1. Texts without a word share a blank one."""
    words, texts = number_tokens(list(dict.fromkeys(candidate.words)) or [""] for candidate in block)
    return sparse.csr_array((np.ones(len(texts.ids), np.float32), texts.ids, texts.offsets), (len(block), len(words)))


def _cosines(vectors: sparse.csr_array) -> np.ndarray:
    products = (vectors @ vectors.T).astype(np.float32).toarray()
    norms = np.sqrt(products.diagonal())
    return products / norms / norms[:, None]
