"""All of a model but its network's weights: what the training rows give without gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from textcnn.config.schema import Settings
from textcnn.models import build
from textcnn.models.devices import avoid_inherited_threads, seeded
from textcnn.models.embedding import Embedding
from textcnn.models.network import Network
from textcnn.runtime.model import SavedModel
from textcnn.runtime.seen import SeenTexts
from textcnn.runtime.task import Task
from textcnn.runtime.text.packed import Packed
from textcnn.runtime.text.vocabulary import Vocabulary
from textcnn.training.compression import compress, room_for_ngrams
from textcnn.training.corpus import Corpus, Examples
from textcnn.training.ngrams import LinearPath, fit_linear_path
from textcnn.training.noise import Augmenter, Filler
from textcnn.training.notice import notice
from textcnn.training.scope import fit_scope
from textcnn.training.vocabulary import choose_words, initial_table


@dataclass(frozen=True)
class ModelSpec:
    settings: Settings
    task: Task
    words: list[str]
    training_rows: int
    priors: list[float]  # each class's fraction of the training rows
    class_weights: np.ndarray
    columns: Sequence[str] = ()
    seen: SeenTexts | None = None
    linear_path: LinearPath | None = None
    label_columns: Sequence[str] = ()

    def encode(self, corpus: Corpus, *row_sets: np.ndarray) -> list[Examples]:
        """Each set of the corpus's rows, in this model's ids."""
        vocabulary = Vocabulary(self.words, self.settings.tokenizer)
        new_ids = Packed.join([vocabulary.ids([word]) for word in corpus.words])
        chosen = map(corpus.examples.take, row_sets)
        return [replace(examples, texts=examples.texts.expand(new_ids)) for examples in chosen]

    def filler(self, train: Examples) -> Filler | None:
        settings = self.settings
        return Filler(train.texts, self.words, settings.tokenizer, settings.seed) if settings.trainer.filler else None

    def augmenter(self) -> Augmenter | None:
        return Augmenter(self.words, self.settings) if self.settings.augment.every_epoch else None

    def with_linear_path(self, corpus: Corpus, rows: np.ndarray) -> Self:
        """Fitted on these training rows, if the settings ask for one."""
        if not getattr(self.settings.model, "ngrams", False):
            return self
        rows = corpus.originals(rows)
        [examples] = self.encode(corpus, rows)
        embedding, language = self.settings.embedding, self.settings.tokenizer.language
        max_keys = room_for_ngrams(self.words, len(self.task.classes), language) if embedding.quantised else None
        text_ids = corpus.text_ids[rows]
        linear_path = fit_linear_path(examples, text_ids, self.task, self.class_weights, embedding.min_texts, max_keys)
        return replace(self, linear_path=linear_path)

    def saved_model(self, network: Network) -> SavedModel:
        """With the network's weights as they are now, in floats. Calibration then adds the linear path."""
        settings, table = self.settings, network.embedding.table()
        layers, output = network.saved_weights()
        if not self.task.exclusive:  # Weighting a label's positive rows multiplies its odds, which is undone here.
            output = output.shifted(-np.log(self.class_weights))
        return SavedModel(
            classes=self.task.classes,
            tokenizer=settings.tokenizer,
            words=self.words,
            network=settings.model,
            table=table,
            layers=layers,
            output=output,
            thresholds=None if self.task.exclusive else [0.5] * len(self.task.classes),
            priors=self.priors,
            columns=self.columns,
            label_columns=self.label_columns,
            seen=self.seen,
            notice=notice(settings),
        )

    def kept_model(self, network: Network, train: Examples | None) -> SavedModel:
        """As `saved_model`, compressed if the settings say so, and with a scope score if there are training rows."""
        model = self.saved_model(network)
        # These make thousands of small products. On a busy machine, BLAS's threads would wait a time slice for each.
        with threadpool_limits(1, "blas"):
            model = compress(model) if self.settings.embedding.quantised else model
            return replace(model, scope=fit_scope(model, train)) if train else model


def initialise(corpus: Corpus, rows: np.ndarray, settings: Settings) -> tuple[ModelSpec, Network]:
    """An untrained model for these training rows."""
    avoid_inherited_threads()
    task, train = corpus.task, corpus.examples.take(rows)
    counted = corpus.with_held_out_rows(rows) if settings.embedding.vocabulary == "all" else rows
    texts = train.texts if counted is rows else corpus.examples.texts.take(counted)
    words = choose_words(corpus.words, texts, corpus.text_ids[counted], settings, corpus.vectors)
    with seeded(settings.seed):
        words, table = initial_table(words, corpus.vectors, settings)
        network = build_network(table, task, settings)
    if not task.exclusive:  # Start from each label's base rate, and not from one in two.
        network.output.bias.data = torch.from_numpy(task.smoothed_priors(train.targets, train.weights)).logit().float()

    originals = corpus.originals(rows)
    counts = task.counts(corpus.examples.targets[originals], corpus.examples.weights[originals])
    spec = ModelSpec(
        settings=settings,
        task=task,
        words=words,
        training_rows=len(originals),
        priors=(counts / len(originals)).tolist(),
        class_weights=task.class_weights(settings.trainer.class_weights, train.targets, train.weights),
        columns=corpus.columns,
        label_columns=corpus.label_columns,
        seen=corpus.seen_texts(rows),
    )
    return spec, network


def build_network(table: torch.Tensor, task: Task, settings: Settings) -> Network:
    embedding = Embedding(table, settings.embedding.name)
    network = build.build_network(embedding, len(task.classes), settings.model)
    if settings.trainer.init == "gaussian":
        network.init_gaussian()
    return network
