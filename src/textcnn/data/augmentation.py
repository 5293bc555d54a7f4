"""Altered copies of the training rows. Each names its origin, so that no fold can learn from a copy of a test row."""

import inspect
import logging
from collections.abc import Callable, Sequence
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np

from textcnn.config.schema import AugmentSettings, Settings
from textcnn.data.download import fetch
from textcnn.data.splits import Split
from textcnn.data.thesaurus import read_thesaurus, replace_synonyms
from textcnn.runtime.errors import require
from textcnn.runtime.plugins import as_function
from textcnn.runtime.text.tokenizers import build_tokenizer

log = logging.getLogger(__name__)


class Augmented(NamedTuple):
    origins: np.ndarray
    texts: list[str]
    tokens: list[list[str]]


def augment(texts: Sequence[str], splits: list[Split], settings: Settings) -> Augmented:
    name = settings.augment.name
    if name == "none":
        return Augmented(np.empty(0, np.int64), [], [])
    alter = _build_augmenter(settings.augment, Random(settings.seed))
    rows = np.unique(np.concatenate([split.train for split in splits])).tolist()
    origins, altered = [], []
    for row in rows:
        for _ in range(settings.augment.copies):
            result = alter(texts[row])
            for text in result if isinstance(result, list | tuple) else [result]:
                require(isinstance(text, str), f"{name} must return a text or a list of texts, and not {result!r:.60}")
                if text != texts[row]:
                    origins.append(row)
                    altered.append(text)
    require(altered, f"augment={name} changes none of these texts. Use augment=none.")
    log.info("Made %s altered copies of %s training rows.", f"{len(altered):,}", f"{len(rows):,}")
    return Augmented(np.array(origins), altered, list(map(build_tokenizer(settings.tokenizer), altered)))


def _build_augmenter(settings: AugmentSettings, rng: Random) -> Callable[[str], str | list[str]]:
    if settings.plugin:
        function = as_function(settings.plugin)
        takes_rng = "rng" in inspect.signature(function).parameters
        return partial(function, rng=rng) if takes_rng else function
    thesaurus: dict[str, Sequence[str]] = {}
    for file in settings.thesauri:
        thesaurus.update(read_thesaurus(fetch(file)))
    return partial(replace_synonyms, thesaurus=thesaurus, p=settings.p, q=settings.q, rng=rng)
