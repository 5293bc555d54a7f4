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
from textcnn.models.build import Network, build_network
from textcnn.models.embedding import Embedding, one_hot_table
from textcnn.settings import CharCNNSettings, Settings
from textcnn.text.tokenizers import build_tokenizer
from textcnn.text.vocabulary import Vocabulary, frequent_words
from textcnn.training.batches import Examples
from textcnn.training.calibration import calibrate
from textcnn.training.fit import Watch, fit
from textcnn.training.loss import class_weights
from textcnn.training.progress import FitSummary

log = logging.getLogger(__name__)

MAX_ONE_HOT = 10_000  # The table is this many squared.
RANDOM_RANGE = 0.25  # Kim's code draws unknown words from U(-0.25, 0.25).


@dataclass(frozen=True)
class Corpus:
    words: Sequence[str]  # what the examples' ids stand for
    classes: Sequence[str]
    examples: Examples
    vectors: Sequence[WordVectors] = ()  # tables to concatenate


def learn(corpus: Corpus, split: Split, settings: Settings, watch: Watch) -> tuple[SavedModel, FitSummary]:
    """Fit on the split's training rows. Nothing here reads its test rows."""
    train, validation = corpus.examples.take(split.train), corpus.examples.take(split.validation)
    words = _choose_words(corpus, train, settings)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        words, table = _initial_table(words, corpus.vectors, settings)
        new_ids = np.array(Vocabulary(words).ids(corpus.words), np.int32)
        train, validation = (Examples(part.texts.renumber(new_ids), part.labels) for part in (train, validation))
        network = build_network(
            Embedding(table, settings.embedding.name), len(corpus.classes), settings.model, settings.trainer.init
        )
        if isinstance(settings.model, CharCNNSettings):
            _log_layers(settings.model, network)
        del table
        if multilabel := train.labels.ndim == 2:  # Start from each label's base rate, and not from one in two.
            network.output.bias.data = torch.from_numpy((train.labels.sum(0) + 1) / (len(train) + 2)).logit().float()
        summary = fit(network, train, validation, settings, watch)
    weights = {name: value.numpy() for name, value in network.inference_weights().items()}
    thresholds = [0.5] * len(corpus.classes) if multilabel else None
    if multilabel:  # Weighting a label's positive rows multiplies its odds, which is undone here.
        balanced = settings.trainer.class_weights == "balanced"
        weights["output.bias"] -= np.log(class_weights(train.labels, len(corpus.classes), balanced))
    model = SavedModel(list(corpus.classes), settings.tokenizer, words, settings.model, weights, thresholds)
    return calibrate(model, validation), summary


def _choose_words(corpus: Corpus, train: Examples, settings: Settings) -> list[str]:
    if alphabet := build_tokenizer(settings.tokenizer).alphabet:
        return list(alphabet)
    embedding = settings.embedding
    is_one_hot = embedding.name == "one_hot"
    words = frequent_words(
        corpus.words,
        train.texts,
        embedding.min_count,
        min(embedding.max_words, MAX_ONE_HOT) if is_one_hot else embedding.max_words,
    )
    words = [word for word in words if not (is_one_hot and word == " ")]  # Blanks are zero vectors.
    require(words, "The training texts hold no words. Check the text column, the tokenizer and embedding.min_count.")
    return words


def _log_layers(settings: CharCNNSettings, network: Network) -> None:
    log.info("  layer  features  length  receptive field")
    for number, row in enumerate(zip(settings.layers, settings.lengths, settings.receptive_fields, strict=True), 1):
        log.info("  %5d  %8d  %6d  %15d", number, row[0].features, *row[1:])
    parameters = sum(weights.numel() for weights in network.parameters())
    log.info("  then dense layers of %s; %s parameters in all", list(settings.dense), f"{parameters:,}")


def _initial_table(
    words: list[str], tables: Sequence[WordVectors], settings: Settings
) -> tuple[list[str], torch.Tensor]:
    """The vocabulary, with a pretrained table's common words added, and a vector for each id."""
    if settings.embedding.name == "one_hot":
        table = one_hot_table(len(words))
    elif settings.vectors is None:
        table = torch.empty(1 + len(words), settings.embedding.dim).uniform_(-RANDOM_RANGE, RANDOM_RANGE)
    else:
        trained, words = len(words), list(dict.fromkeys([*words, *tables[0].common_words]))
        table = torch.cat([_pretrained(words, trained, own, settings.vectors.std) for own in tables], 1)
    table[0] = 0
    return words, table


def _pretrained(words: list[str], trained: int, pretrained: WordVectors, std: float) -> torch.Tensor:
    """The first `trained` words are the training rows', and set the scale."""
    vectors = pretrained.vectors
    covered = sum(word in vectors for word in words[:trained])
    require(covered, "The vectors hold none of the training words. Are they of another language?")
    log.info("  vectors cover %d of %d training words (%.1f%%)", covered, trained, 100 * covered / trained)
    known = [row for row, word in enumerate(words, 1) if word in vectors]
    found = np.stack([vectors[words[row - 1]] for row in known])
    spread = float(found[:covered].std(dtype=np.float64))
    require(spread > 0, "The vectors of the training words are all the same.")
    table = torch.empty(1 + len(words), pretrained.dim).uniform_(-std * 3**0.5, std * 3**0.5)
    table[known] = torch.from_numpy(found) * (std / spread)
    return table
