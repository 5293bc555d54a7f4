"""Altered copies of the training rows. Each names its origin, so that no fold can learn from a copy of a test row."""

import inspect
import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from textcnn.config.schema import AugmentSettings, Settings
from textcnn.data.download import fetch
from textcnn.data.splits import Split
from textcnn.data.thesaurus import read_thesaurus, replace_synonyms
from textcnn.runtime.errors import UserError, require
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
    alter = _build_augmenter(settings.augment, random.Random(settings.seed))
    rows = np.unique(np.concatenate([split.train for split in splits]))
    origins, altered = [], []
    with _global_seed(settings.seed):
        for row in np.repeat(rows, settings.augment.copies).tolist():
            result = alter(texts[row])
            is_several = isinstance(result, Iterable) and not isinstance(result, str)
            for text in result if is_several else [result]:
                if not isinstance(text, str):
                    raise UserError(f"{name} must return a text or a list of texts, and not {text!r:.60}")
                if text != texts[row]:
                    origins.append(row)
                    altered.append(text)
    require(altered, f"augment={name} changes none of these texts. Use augment=none.")
    log.info("Made %s altered copies of %s training rows.", f"{len(altered):,}", f"{len(rows):,}")
    return Augmented(np.array(origins), altered, list(map(build_tokenizer(settings.tokenizer), altered)))


@contextmanager
def _global_seed(seed: int) -> Iterator[None]:
    """The user's augmenter may draw from Python's or NumPy's global generator."""
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def _build_augmenter(settings: AugmentSettings, rng: random.Random) -> Callable[[str], str | list[str]]:
    if settings.plugin:
        function = as_function(settings.plugin)
        takes_rng = "rng" in inspect.signature(function).parameters
        return partial(function, rng=rng) if takes_rng else function
    thesaurus: dict[str, Sequence[str]] = {}
    for file in settings.thesauri:
        thesaurus.update(read_thesaurus(fetch(file)))
    return partial(replace_synonyms, thesaurus=thesaurus, p=settings.p, q=settings.q, rng=rng)
