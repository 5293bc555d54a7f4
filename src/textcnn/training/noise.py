"""Altering a training text anew whenever a batch draws it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from textcnn.config.schema import Settings
from textcnn.data.language import languages, words_by_frequency
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.corpus import Examples

COMMON_WORDS = 8000
STREAM_PAIRS = 20_000
OWN_FRACTION = 0.3  # of the pairs of tokens. A real footer also has some phrases of the training texts.
MAX_TOKENS = 30
WINDOW = 90  # A batch's fillers all start within so many tokens, since a step's cost grows with its distinct words.


class Filler:
    """Words that say nothing of the label, after a training text.

    Max pooling takes its evidence from anywhere, so a network that has met only clean texts is swayed by a footer.
    None goes before a text, since how a text begins often tells its class.
    They are cut from a stream of common words, drawn by Zipf's law, and of pairs from the training texts.
    """

    def __init__(self, texts: Packed, words: Sequence[str], settings: TokenizerSettings, seed: int) -> None:
        rng = np.random.default_rng(seed)
        common = _common_ids(words, settings)
        chances = 1 / (np.arange(len(common)) + 5)
        drawn = common.take(rng.choice(len(common), 2 * STREAM_PAIRS, p=chances / chances.sum()))
        pairs = np.resize(drawn.ids, (STREAM_PAIRS, 2))
        is_own = rng.random(STREAM_PAIRS) < OWN_FRACTION
        starts = rng.integers(len(texts.ids), size=(np.count_nonzero(is_own), 1))
        pairs[is_own] = texts.ids.take(starts + np.arange(2), mode="wrap")
        self._stream = pairs.ravel()
        self._max_length = settings.length

    def add(self, texts: Packed, rate: float, rng: np.random.Generator) -> Packed:
        """These texts, of which about `rate` have a filler."""
        lengths = rng.integers(1, MAX_TOKENS + 1, len(texts)) * (rng.random(len(texts)) < rate)
        if self._max_length:
            lengths = np.minimum(lengths, self._max_length - texts.lengths)
        starts = rng.integers(len(self._stream) - WINDOW - MAX_TOKENS) + rng.integers(WINDOW, size=len(texts))
        fillers = Packed.from_spans(self._stream, starts, lengths)
        ids = np.insert(texts.ids, np.repeat(texts.offsets[1:], lengths), fillers.ids)
        return Packed(ids, texts.offsets + fillers.offsets)


def _common_ids(words: Sequence[str], settings: TokenizerSettings) -> Packed:
    """The commonest words of the texts' language, or else of English, each as its ids."""
    language = settings.language if settings.language in languages() else "en"
    tokenizer, vocabulary = build_tokenizer(settings), Vocabulary(words, replace(settings, correct_typos=False))
    return Packed.join([vocabulary.ids(tokenizer(word)) for word in islice(words_by_frequency(language), COMMON_WORDS)])


class Augmenter:
    """`augment.every_epoch`"""

    def __init__(self, words: Sequence[str], settings: Settings) -> None:
        # Imported here, so that a fit without it needs nothing that downloads.
        from textcnn.data.augmentation import Alter

        self._alter = Alter(settings.augment)
        self._tokenizer, self._vocabulary = build_tokenizer(settings.tokenizer), Vocabulary(words, settings.tokenizer)
        self._rate = settings.augment.copies / (settings.augment.copies + 1)  # as among stored copies and originals

    def alter(self, batch: Examples, rng: np.random.Generator) -> Examples:
        assert batch.raw_texts is not None
        texts = np.split(batch.texts.ids, batch.texts.offsets[1:-1])
        with self._alter.seeded(int(rng.integers(2**63))):
            for row in np.flatnonzero(rng.random(len(batch)) < self._rate):
                raw_text = batch.raw_texts[row]
                if raw_text is not None and (altered := self._alter(raw_text)):
                    tokens = self._tokenizer(altered[rng.integers(len(altered))])
                    texts[row] = np.array(self._vocabulary.ids(tokens), np.int32)
        return replace(batch, texts=Packed.from_lengths(np.concatenate(texts), list(map(len, texts))))
