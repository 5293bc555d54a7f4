"""The choices that wait for the data. After these, the settings do not change."""

from dataclasses import dataclass, replace

from textcnn.config.schema import Settings


@dataclass(frozen=True)
class Profile:
    """What preprocessing found out about the texts."""

    language: str
    is_chinese: bool
    columns: list[str]  # that held the text
    cut_share: float  # of texts longer than the model reads


def resolve(settings: Settings, profile: Profile) -> Settings:
    vectors = settings.vectors
    if vectors and vectors.for_chinese:
        vectors = vectors.for_chinese if profile.is_chinese else replace(vectors, name="english", for_chinese=None)
    tokenizer = replace(settings.tokenizer, language=profile.language)
    return replace(settings, tokenizer=tokenizer, vectors=vectors)
