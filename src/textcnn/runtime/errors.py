"""The error that users can mend, and helpers that word it."""

from collections.abc import Iterable


class UserError(ValueError):
    """A fault in the input or the set-up. Its message names the cause and the mend."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def listing(items: Iterable[object], most: int = 10) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def root_cause(error: BaseException) -> str:
    """The innermost error's first line: network libraries wrap one plain fact in many layers."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return str(error).strip().partition("\n")[0] or type(error).__name__
