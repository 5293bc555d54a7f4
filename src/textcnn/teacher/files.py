"""The files of the teacher's encoder."""

import re

from textcnn.config.schema import TeacherSettings, VectorSettings
from textcnn.runtime.errors import UserError
from textcnn.vectors.encoder_files import EncoderFiles, encoder_files

_ADVICE_ON_VECTORS = re.compile(r"\. [^.]*\b(vectors=|embedding=|vectors\.run).*")


def teacher_files(settings: TeacherSettings) -> EncoderFiles:
    """Downloads the files that are missing."""
    try:
        return encoder_files(
            VectorSettings(path=settings.path, repo=settings.repo, revision=settings.revision, run=True)
        )
    except UserError as error:
        raise as_teacher_error(error) from error


def as_teacher_error(error: UserError) -> UserError:
    """An encoder's errors name the keys of `vectors`, which has the same keys for it."""
    message = _ADVICE_ON_VECTORS.sub(".", str(error))
    return UserError(re.sub(r"\bvectors\.(?=path|repo|revision)", "teacher.", message))
