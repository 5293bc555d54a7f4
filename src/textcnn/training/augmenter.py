"""`augment.every_epoch`: a training text is altered anew whenever a batch draws it."""

from collections.abc import Sequence

import numpy as np

from textcnn.config.schema import Settings
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.corpus import Examples


class Augmenter:
    def __init__(self, words: Sequence[str], settings: Settings) -> None:
        # Imported here, so that a fit without it needs nothing that downloads.
        from textcnn.data.augmentation import Alter

        self._alter = Alter(settings.augment)
        self._tokenizer, self._vocabulary = build_tokenizer(settings.tokenizer), Vocabulary(words, settings.tokenizer)
        self._share = settings.augment.copies / (settings.augment.copies + 1)  # as among stored copies and originals

    def alter(self, batch: Examples, rng: np.random.Generator) -> Examples:
        assert batch.raw_texts is not None
        texts = np.split(batch.texts.ids, batch.texts.offsets[1:-1])
        with self._alter.seeded(int(rng.integers(2**63))):
            for row in np.flatnonzero(rng.random(len(batch)) < self._share):
                raw_text = batch.raw_texts[row]
                if raw_text is not None and (altered := self._alter(raw_text)):
                    tokens = self._tokenizer(altered[rng.integers(len(altered))])
                    texts[row] = np.array(self._vocabulary.ids(tokens), np.int32)
        return Examples(Packed.from_lengths(np.concatenate(texts), list(map(len, texts))), batch.targets)
