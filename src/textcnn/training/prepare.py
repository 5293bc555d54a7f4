"""From labelled texts to a corpus. `prepare` takes in memory the very steps that the stages take through the disk."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice
from typing import NamedTuple, Self

import numpy as np

from textcnn.config.resolve import Profile, for_language
from textcnn.config.schema import DatasetSettings, Settings
from textcnn.data.augmentation import augment
from textcnn.data.copies import group_copies
from textcnn.data.language import detect_language
from textcnn.data.pool import Pool, with_pool_rows
from textcnn.data.sources import Dataset, read_dataset
from textcnn.data.splits import Split, join_groups, make_splits, number_groups, rank_times
from textcnn.runtime.errors import listing, require
from textcnn.runtime.seen import text_hashes
from textcnn.runtime.task import Task
from textcnn.runtime.text.tokenizers import build_tokenizer
from textcnn.runtime.text.vocabulary import number_tokens
from textcnn.training.corpus import Corpus, Examples
from textcnn.vectors.tables import load_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelledTexts:
    texts: Sequence[str]
    task: Task
    targets: np.ndarray
    parts: np.ndarray  # train, validation or test, as each row came
    groups: Sequence[str] = ()  # the values of dataset.group
    times: Sequence[str] = ()  # the values of dataset.time
    columns: Sequence[str] = ()  # that held the text
    pool: Pool = field(default_factory=Pool)
    label_columns: Sequence[str] = ()
    weights: np.ndarray | None = None  # of the rows, in any unit

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        rows = dataset.rows
        labels = [row.labels for row in rows]
        task = Task.of(labels, dataset.integer_labels)
        return cls(
            texts=[row.text for row in rows],
            task=task,
            targets=task.encode(labels),
            parts=np.array([row.part for row in rows]),
            groups=[row.group for row in rows],
            times=[row.time for row in rows],
            columns=dataset.text_columns,
            pool=dataset.pool,
            label_columns=dataset.label_columns,
            weights=np.array([row.weight for row in rows]),
        )


def read_weighted(settings: DatasetSettings) -> Dataset:
    """A row of weight 0 is left out, as if the file did not have it."""
    dataset = read_dataset(settings)
    rows = [row for row in dataset.rows if row.weight]
    if len(rows) < len(dataset.rows):
        log.info("Rows of weight 0, which are neither trained on nor scored: %s", f"{len(dataset.rows) - len(rows):,}")
    classes = {label for row in rows if row.part == "train" for label in row.labels}
    require(len(classes) > 1, "Training rows of two classes need a weight above 0. Check dataset.weight.")
    return dataset._replace(rows=rows)


class Preprocessed(NamedTuple):
    """The labelled rows, and after them in `texts` and `tokens`, the unlabelled ones that some split may learn from."""

    texts: Sequence[str]
    tokens: Iterable[Sequence[str]]
    task: Task
    targets: np.ndarray
    weights: np.ndarray
    text_ids: np.ndarray  # Copies of a text share one.
    splits: list[Split]
    profile: Profile


class Prepared(NamedTuple):
    settings: Settings  # resolved
    corpus: Corpus
    splits: list[Split]


def prepare(data: LabelledTexts, settings: Settings, with_test_rows: bool = True) -> Prepared:
    settings, rows = preprocess(data, settings, with_test_rows)
    augmented = augment(data.texts, rows.splits, settings)
    return Prepared(settings, build_corpus(rows, augmented.origins, augmented.tokens, settings), rows.splits)


def preprocess(data: LabelledTexts, settings: Settings, with_test_rows: bool = True) -> tuple[Settings, Preprocessed]:
    """Tokenise and split the rows. The settings come back resolved for their language."""
    language = settings.tokenizer.language or detect_language(list(compress(data.texts, data.parts == "train")))
    settings = for_language(settings, language)
    tokenizer = build_tokenizer(settings.tokenizer)
    tokenizer.check_script(data.texts)
    tokens = list(map(tokenizer, data.texts))
    cut_share = tokenizer.texts_cut / len(tokens)
    if cut_share:
        log.warning("%.1f%% of the texts are longer than the model reads, and are cut.", 100 * cut_share)
    text_ids = group_copies(data.texts, tokens, language)
    splits = _split(data, text_ids, settings, with_test_rows)
    texts = [*data.texts, *data.pool.texts]
    if data.pool.texts:
        tokens += map(tokenizer, data.pool.texts)
        splits, used = with_pool_rows(splits, group_copies(texts, tokens, language), data.groups, data.times, data.pool)
        kept = np.r_[: len(text_ids), len(text_ids) + used]
        texts, tokens = [texts[row] for row in kept], [tokens[row] for row in kept]
    has_integers = type(data.task.classes[0]) is int
    profile = Profile(language, list(data.columns), cut_share, has_integers, list(data.label_columns))
    weights = np.ones(len(text_ids)) if data.weights is None else data.weights
    return settings, Preprocessed(texts, tokens, data.task, data.targets, weights, text_ids, splits, profile)


def build_corpus(
    rows: Preprocessed, augmented_origins: np.ndarray, augmented_tokens: Iterable[Sequence[str]], settings: Settings
) -> Corpus:
    labelled, tokens = len(rows.targets), iter(rows.tokens)
    words, texts = number_tokens(chain(islice(tokens, labelled), augmented_tokens, tokens))
    origins = np.concatenate((np.arange(labelled), augmented_origins))
    pool = texts.take(np.arange(len(origins), len(texts)))
    texts = texts.take(np.arange(len(origins))) if len(pool) else texts
    kept_texts = np.array(rows.texts[:labelled], object) if settings.augment.every_epoch else None
    return Corpus(
        task=rows.task,
        words=words,
        examples=Examples(texts, rows.targets[origins], kept_texts, rows.weights[origins]),
        origins=origins,
        text_ids=rows.text_ids[origins],
        vectors=load_tables(settings, words),
        columns=rows.profile.columns,
        label_columns=rows.profile.label_columns,
        pool=pool,
        text_hashes=text_hashes(rows.texts[:labelled]),
        raw_texts=rows.texts if settings.teacher else (),
    )


def _split(data: LabelledTexts, text_ids: np.ndarray, settings: Settings, with_test_rows: bool) -> list[Split]:
    is_train = data.parts == "train"
    if repeated := np.isin(text_ids[data.parts == "test"], text_ids[is_train]).sum():
        log.warning("%d of the given test rows repeat a training text, which flatters the scores.", repeated)

    groups = text_ids if settings.protocol.group_copies else np.arange(len(text_ids))
    if settings.dataset.group:  # A row with no value is a group of its own.
        groups = join_groups(groups, number_groups(group or row for row, group in enumerate(data.groups)))
    ranks = None
    if settings.dataset.time:
        ranks = np.zeros(len(text_ids), np.int64)
        ranks[is_train] = rank_times(list(compress(data.times, is_train)))
    strata = data.task.strata(data.targets)
    splits = make_splits(strata, groups, data.parts, settings.protocol, ranks, with_test_rows)

    is_untrained = np.any([data.task.counts(data.targets[split.train]) == 0 for split in splits], 0)
    if untrained := list(compress(data.task.classes, is_untrained)):
        log.warning("A split leaves no training row of %s, which that fit cannot learn.", listing(map(repr, untrained)))
    return splits
