"""Altered copies of the training rows. Each names its origin, so that no fold can learn from a copy of a test row."""

import inspect
import logging
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from textcnn.config.schema import AugmentSettings, PinnedFile, Settings
from textcnn.data.splits import Split
from textcnn.data.thesaurus import Thesaurus, read_cilin, read_mythes, replace_synonyms
from textcnn.downloads.cache import fetch
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.plugins import as_function
from textcnn.runtime.text.tokenizers import build_tokenizer

log = logging.getLogger(__name__)


class Augmented(NamedTuple):
    origins: np.ndarray
    texts: list[str]
    tokens: list[list[str]]


def augment(texts: Sequence[str], splits: list[Split], settings: Settings) -> Augmented:
    """Under `every_epoch` there are none to store, since training makes its own."""
    no_copies = Augmented(np.empty(0, np.int64), [], [])
    if settings.augment.name == "none":
        return no_copies
    alter = Alter(settings.augment)
    rows = np.unique(np.concatenate([split.train for split in splits]))
    with alter.seeded(settings.seed):
        drawn = np.repeat(rows, settings.augment.copies).tolist()
        changed = ((row, text) for row in drawn for text in alter(texts[row]) if text != texts[row])
        copies = list(islice(changed, 1 if settings.augment.every_epoch else None))
    require(copies, f"augment={settings.augment.name} changes none of these texts. Use augment=none.")
    if settings.augment.every_epoch:
        return no_copies
    log.info("Made %s altered copies of %s training rows.", f"{len(copies):,}", f"{len(rows):,}")
    origins, altered = zip(*copies, strict=True)
    return Augmented(np.array(origins), list(altered), list(map(build_tokenizer(settings.tokenizer), altered)))


class Alter:
    """The thesaurus or the user's augmenter, as a function from a text to its altered forms."""

    def __init__(self, settings: AugmentSettings) -> None:
        self._name, self._rng = settings.name, random.Random()
        self._function = _build_function(settings, self._rng)

    def __call__(self, text: str) -> list[str]:
        result = self._function(text)
        is_several = isinstance(result, Iterable) and not isinstance(result, str)
        altered: list[Any] = list(result) if is_several else [result]
        for each in altered:
            if not isinstance(each, str):
                raise UserError(f"{self._name} must return a text or a list of texts, and not {each!r:.60}")
        return altered

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """The user's augmenter may also draw from Python's or NumPy's global generator."""
        python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
        self._rng.seed(seed)
        random.seed(seed)
        np.random.seed(seed % 2**32)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)  # noqa: NPY002


def _build_function(settings: AugmentSettings, rng: random.Random) -> Callable[[str], str | list[str]]:
    if settings.plugin:
        function = as_function(settings.plugin)
        takes_rng = "rng" in inspect.signature(function).parameters
        return partial(function, rng=rng) if takes_rng else function
    thesaurus = _read_thesauri(settings.thesauri)
    return partial(replace_synonyms, thesaurus=thesaurus, p=settings.p, q=settings.q, rng=rng)


@lru_cache(maxsize=1)  # Under `every_epoch`, each fit asks for it.
def _read_thesauri(files: tuple[PinnedFile, ...]) -> Thesaurus:
    thesauri = (read_mythes(path) if path.suffix == ".dat" else read_cilin(path) for path in map(fetch, files))
    return {word: synonyms for thesaurus in thesauri for word, synonyms in thesaurus.items()}
