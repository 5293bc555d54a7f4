"""The notice that travels with a model: the public work that it derives from."""

from pathlib import Path

from textcnn.config.schema import Settings, TeacherSettings, VectorSettings

# As each one's page on the hub states it.
_LICENCES = {
    "FacebookAI/roberta-base": "MIT",
    "FacebookAI/xlm-roberta-base": "MIT",
    "google-bert/bert-base-chinese": "Apache-2.0",
    "intfloat/e5-small-v2": "MIT",
    "sentence-transformers/all-MiniLM-L6-v2": "Apache-2.0",
    "sentence-transformers/all-mpnet-base-v2": "Apache-2.0",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "Apache-2.0",
}
_OPENING = """\
This model was trained with textcnn, whose code is under the Apache License 2.0.
It derives from its training texts, whose terms are their owner's, and from any work that is named below.
Keep this notice with every copy of the model.
"""
_WORDFREQ = """\
Word lists: wordfreq, by Robyn Speer, https://github.com/rspeer/wordfreq
  Licence of its data: CC BY-SA 4.0, https://creativecommons.org/licenses/by-sa/4.0/
  Its sources:
  - Google Books Ngram Viewer, http://books.google.com/ngrams
  - the Leeds Internet Corpus, of the University of Leeds Centre for Translation Studies
  - Wikipedia, ParaCrawl, and word counts from Twitter
  - OpenSubtitles, http://www.opensubtitles.org/, through OPUS OpenSubtitles 2018
  - SUBTLEX-US, -UK, -CH, -DE and -NL, by Marc Brysbaert and colleagues. SUBTLEX is freely available data:
    http://crr.ugent.be/programs-data/subtitle-frequencies
"""


def notice(settings: Settings) -> str:
    parts = [_OPENING]
    if settings.vectors:
        parts += [_credit("Word vectors", table) for table in settings.vectors.tables]
    if settings.teacher:
        parts.append(_credit("The teacher's encoder", settings.teacher))
    if _uses_wordfreq(settings):
        parts.append(_WORDFREQ)
    return "\n".join(parts)


def _credit(role: str, source: VectorSettings | TeacherSettings) -> str:
    if source.path:  # The rest of the path is nobody else's business.
        return f"{role}: {Path(source.path).name}, a local file or folder\n  Licence: that of its source\n"
    licence = _LICENCES.get(str(source.repo), "see that page")
    return f"{role}: https://huggingface.co/{source.repo}\n  Revision: {source.revision}\n  Licence: {licence}\n"


def _uses_wordfreq(settings: Settings) -> bool:
    """For the extra words, for the rare words that may be stored, or for the scope score."""
    has_extra_words = bool(settings.vectors and settings.vectors.language)
    return has_extra_words or settings.embedding.min_texts > 1 or settings.tokenizer.name == "word"
