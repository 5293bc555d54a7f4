"""From tokenised rows to a model, in memory."""

import gc
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from textcnn.config.schema import Settings
from textcnn.data.splits import Split
from textcnn.models.build import Network, build_network
from textcnn.models.embedding import Embedding
from textcnn.runtime.folder import SavedModel
from textcnn.runtime.settings import CharCNNSettings
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.batches import Examples
from textcnn.training.calibration import calibrate
from textcnn.training.fit import Watch, fit
from textcnn.training.loss import class_weights
from textcnn.training.ngrams import fit_ngrams
from textcnn.training.progress import FitSummary
from textcnn.training.quantisation import quantise
from textcnn.training.words import choose_words, initial_table
from textcnn.vectors.tables import WordVectors

log = logging.getLogger(__name__)

LARGE_FROM = 2 * 10**6  # weights


@dataclass(frozen=True)
class Corpus:
    words: Sequence[str]  # what the examples' ids stand for
    classes: Sequence[str]
    examples: Examples
    vectors: Sequence[WordVectors] = ()  # tables to concatenate
    copies: int = 0  # how many of the examples, at their end, are altered copies of others


def learn(corpus: Corpus, split: Split, settings: Settings, watch: Watch) -> tuple[SavedModel, FitSummary]:
    """Fit on the split's training rows. Nothing here reads its test rows."""
    model, validation, summary = _fit_model(corpus, split, settings, watch)
    _free_training_state(model)
    calibration = calibrate(model, validation)
    if settings.trainer.refit and (wider := split.for_refit()) is not split:
        log.info("  again, with the validation rows among the training rows")
        again = replace(settings, trainer=replace(settings.trainer, max_epochs=summary.best_epoch))
        checkpoint = watch.checkpoint and watch.checkpoint.with_suffix(".refit.ckpt")
        model, _, second = _fit_model(corpus, wider, again, Watch(checkpoint=checkpoint))
        _free_training_state(model)
        summary = replace(summary, train_seconds=summary.train_seconds + second.train_seconds, refit=True)
    return calibration.apply(model), summary


def _fit_model(
    corpus: Corpus, split: Split, settings: Settings, watch: Watch
) -> tuple[SavedModel, Examples, FitSummary]:
    """The model before calibration, and the validation rows in its ids."""
    train, validation = corpus.examples.take(split.train), corpus.examples.take(split.validation)
    words = choose_words(corpus.words, train.texts, settings)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        words, table = initial_table(words, corpus.vectors, settings)
        vocabulary = Vocabulary(words, settings.tokenizer.spell_unknown)
        new_ids = Packed.join([vocabulary.ids([word]) for word in corpus.words])
        train, validation = (Examples(part.texts.expand(new_ids), part.labels) for part in (train, validation))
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
    if settings.embedding.quantised and weights.keys() >= {"embedding", "filters"}:
        weights = quantise(weights)
    of_classes = class_weights(train.labels, len(corpus.classes), settings.trainer.class_weights == "balanced")
    if multilabel:  # Weighting a label's positive rows multiplies its odds, which is undone here.
        weights["output.bias"] -= np.log(of_classes)
    if not isinstance(settings.model, CharCNNSettings) and settings.model.ngrams:
        started = time.perf_counter()
        # A copy would make its source's pairs seem to be of two texts.
        originals = np.flatnonzero(split.train < len(corpus.examples) - corpus.copies)
        weights |= fit_ngrams(train.take(originals) if corpus.copies else train, of_classes)
        summary = replace(summary, train_seconds=summary.train_seconds + time.perf_counter() - started)
    thresholds = [0.5] * len(corpus.classes) if multilabel else None
    model = SavedModel(list(corpus.classes), settings.tokenizer, words, settings.model, weights, thresholds)
    return model, validation, summary


def _free_training_state(model: SavedModel) -> None:
    """Lightning's objects refer to each other, and would keep every fold's network and optimiser in memory."""
    is_large = sum(weights.size for weights in model.weights.values()) >= LARGE_FROM
    gc.collect(2 if is_large else 1)  # A full search takes longer than a small fit.


def _log_layers(settings: CharCNNSettings, network: Network) -> None:
    log.info("  layer  features  length  receptive field")
    for number, row in enumerate(zip(settings.layers, settings.lengths, settings.receptive_fields, strict=True), 1):
        log.info("  %5d  %8d  %6d  %15d", number, row[0].features, *row[1:])
    parameters = sum(weights.numel() for weights in network.parameters())
    log.info("  then dense layers of %s; %s parameters in all", list(settings.dense), f"{parameters:,}")
