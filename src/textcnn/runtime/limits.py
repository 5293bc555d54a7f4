"""Sizes past which an input is taken for a mistake."""

from .errors import require

MAX_TEXT_CHARACTERS = 2_000_000
MAX_LINE_CHARACTERS = 10 * MAX_TEXT_CHARACTERS
MAX_CLASSES = 10_000
MAX_UNPACKED_BYTES = 2 * 10**9


def check_unpacked(size: int, name: object) -> None:
    require(
        size <= MAX_UNPACKED_BYTES,
        f"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB. Save its rows as a plain CSV file.",
    )


def check_length(text: str, where: str) -> None:
    require(
        len(text) <= MAX_TEXT_CHARACTERS,
        f"{where} has {len(text):,} characters, past the limit of {MAX_TEXT_CHARACTERS:,}. Split or shorten it.",
    )
