"""Stage 3: make altered copies of the training rows. Each names its source, so that folds cannot leak."""

import logging
from pathlib import Path
from random import Random

import numpy as np

from textcnn.config.schema import Settings
from textcnn.data.download import fetch
from textcnn.data.thesaurus import read_thesaurus, replace_synonyms
from textcnn.files import whole_folder
from textcnn.runs.store import read_columns, read_splits, stream, write_columns
from textcnn.runtime.errors import require
from textcnn.runtime.text.tokenizers import build_tokenizer

log = logging.getLogger(__name__)


def run(settings: Settings, work: Path) -> None:
    sources, texts = [], []
    if (augment := settings.augment).name == "thesaurus":
        thesaurus = {
            word: synonyms for file in augment.thesauri for word, synonyms in read_thesaurus(fetch(file)).items()
        }
        rows = np.unique(np.concatenate([split.train for split in read_splits(work / "preprocess/splits")]))
        originals = stream(read_columns(work / "preprocess/rows")["text"].take(rows))
        rng = Random(settings.seed)
        for source, original in zip(rows.tolist(), originals, strict=True):
            for _ in range(augment.copies):
                if (text := replace_synonyms(original, thesaurus, augment.p, augment.q, rng)) != original:
                    sources.append(source)
                    texts.append(text)
        require(texts, "The thesaurus has none of these texts' words. Use augment=none.")
        log.info("Made %s altered copies of %s training rows.", f"{len(texts):,}", f"{len(rows):,}")
    tokens = list(map(build_tokenizer(settings.tokenizer), texts))
    with whole_folder(work / "augment") as folder:
        write_columns(folder / "rows", source=sources, text=texts, tokens=tokens)
