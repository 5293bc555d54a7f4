"""The choices that wait for the data."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from textcnn.config.schema import Settings
from textcnn.runtime.text.chinese import HAN
from textcnn.runtime.text.packed import Packed

log = logging.getLogger(__name__)

CHINESE_FROM = 0.25  # of the words in the texts


def resolve_vectors(settings: Settings, words: Sequence[str], training_texts: Packed) -> Settings:
    if not (settings.vectors and settings.vectors.for_chinese):
        return settings
    counts = np.bincount(training_texts.ids, minlength=len(words))
    is_han, is_word = (np.array(list(map(test, words)), bool) for test in (HAN.match, str.isalpha))
    is_chinese = counts[is_han].sum() > CHINESE_FROM * counts[is_word].sum()
    log.info("Taking vectors=%s for this script.", "chinese" if is_chinese else "english")
    return replace(settings, vectors=settings.vectors.for_chinese) if is_chinese else settings
