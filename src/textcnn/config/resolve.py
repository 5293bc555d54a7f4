"""The choices that wait for the data. After these, the settings do not change."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from textcnn.config.schema import Settings, VectorSettings


@dataclass(frozen=True)
class Profile:
    """What preprocessing found out about the texts."""

    language: str
    columns: list[str]  # that held the text
    cut_share: float  # of texts longer than the model reads
    integer_labels: bool = False
    label_columns: Sequence[str] = ()


def for_language(settings: Settings, language: str) -> Settings:
    vectors = settings.vectors and _choose_vectors(settings.vectors, language)
    tokenizer = replace(settings.tokenizer, language=language)
    if tokenizer.subwords is None:
        tokenizer = replace(tokenizer, subwords=bool(vectors and vectors.name == "any_language"))
    teacher = settings.teacher and settings.teacher.for_language(language)
    return replace(settings, tokenizer=tokenizer, vectors=vectors, teacher=teacher)


def _choose_vectors(vectors: VectorSettings, language: str) -> VectorSettings:
    if not vectors.alternatives:
        return vectors
    english = replace(vectors, name="english", for_chinese=None, for_others=None)
    return {"en": english, "zh": vectors.for_chinese}.get(language, vectors.for_others) or english
