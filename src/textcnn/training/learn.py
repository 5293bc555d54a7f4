"""From tokenised rows to a model, in memory."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from textcnn.data.splits import Split
from textcnn.data.vectors import WordVectors
from textcnn.errors import require
from textcnn.inference.folder import SavedModel
from textcnn.models.embedding import Embedding
from textcnn.models.textcnn import TextCNN
from textcnn.settings import Settings
from textcnn.text.vocabulary import Vocabulary, frequent_words
from textcnn.training.batches import Examples
from textcnn.training.fit import Watch, fit
from textcnn.training.progress import FitSummary

log = logging.getLogger(__name__)

RANDOM_RANGE = 0.25  # Kim's code draws unknown words from U(-0.25, 0.25).


@dataclass(frozen=True)
class Corpus:
    words: Sequence[str]  # what the examples' ids stand for
    classes: Sequence[str]
    examples: Examples
    vectors: WordVectors | None = None


def learn(corpus: Corpus, split: Split, settings: Settings, watch: Watch) -> tuple[SavedModel, FitSummary]:
    """Fit on the split's training rows. Nothing here reads its test rows."""
    train, validation = corpus.examples.take(split.train), corpus.examples.take(split.validation)
    words = frequent_words(corpus.words, train.texts, settings.embedding.min_count, settings.embedding.max_words)
    require(
        words,
        "The training texts hold no words. Check the text column, the tokenizer and embedding.min_count.",
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        words, table = _initial_table(words, corpus.vectors, settings)
        new_ids = np.array(Vocabulary(words).ids(corpus.words), np.int32)
        train, validation = (Examples(part.texts.renumber(new_ids), part.labels) for part in (train, validation))
        network = TextCNN(Embedding(table, settings.embedding.name), len(corpus.classes), settings.model)
        del table
        summary = fit(network, train, validation, settings, watch)
    weights = {name: value.numpy() for name, value in network.inference_weights().items()}
    return SavedModel(list(corpus.classes), settings.tokenizer, words, settings.model, weights), summary


def _initial_table(
    words: list[str], pretrained: WordVectors | None, settings: Settings
) -> tuple[list[str], torch.Tensor]:
    """The vocabulary, with a pretrained table's common words added, and a vector for each id."""
    if pretrained is None or settings.vectors is None:
        table = torch.empty(1 + len(words), settings.embedding.dim).uniform_(-RANDOM_RANGE, RANDOM_RANGE)
    else:
        vectors, std = pretrained.vectors, settings.vectors.std
        covered = sum(word in vectors for word in words)
        require(covered, "The vectors hold none of the training words. Are they of another language?")
        log.info(
            "  vectors cover %d of %d training words (%.1f%%)",
            covered,
            len(words),
            100 * covered / len(words),
        )
        words = list(dict.fromkeys([*words, *pretrained.common_words]))
        known = [row for row, word in enumerate(words, 1) if word in vectors]
        found = torch.from_numpy(np.stack([vectors[words[row - 1]] for row in known]))
        spread = float(found[:covered].numpy().std(dtype=np.float64))
        require(spread > 0, "The vectors of the training words are all the same.")
        table = torch.empty(1 + len(words), pretrained.dim).uniform_(-std * 3**0.5, std * 3**0.5)
        table[known] = found * (std / spread)
    table[0] = 0
    return words, table
