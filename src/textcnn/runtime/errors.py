"""The error for a user's mistake, and helpers that word it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# The optional imports of prediction, with the package that provides each.
_OPTIONAL_PACKAGES = {"torch": "torch", "pyarrow": "pyarrow", "python_calamine": "python-calamine"}
_SERVER_PACKAGES = ("fastapi", "fastapi_offline", "httptools", "uvicorn")


class UserError(ValueError):
    """A fault in the input or the set-up. Its message names the cause and the fix."""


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


@contextmanager
def naming_the_install() -> Iterator[None]:
    """Says what to install when an import fails, as many do under textcnn-runtime."""
    try:
        yield
    except ModuleNotFoundError as error:
        module = str(error.name).partition(".")[0]
        install = "the full textcnn package: `pip install .` in a clone of its repository"
        if module in _SERVER_PACKAGES:
            install = f'the server with `pip install "./packaging/runtime[serve]"`, or {install}'
        elif module in _OPTIONAL_PACKAGES:
            install = f"it with `pip install {_OPTIONAL_PACKAGES[module]}`, or {install}"
        raise UserError(f"This needs {module}, which textcnn-runtime leaves out. Install {install}.") from error
