"""From a request's body to the body of its answer, without letting one request hold up the others."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

from textcnn.batch.answers import Answerer, Objects, OtherColumns, given_text, json_lines
from textcnn.data.files.json_rows import flatten
from textcnn.runtime.errors import UserError, require
from textcnn.runtime.inputs import choose_columns
from textcnn.runtime.limits import check_length
from textcnn.runtime.model import SavedModel
from textcnn.runtime.predictor import Predictor
from textcnn.serving.schema import Query, parse_query

Result = TypeVar("Result")

SMALL_BYTES = 8192
SMALL_TEXTS = 32
MAX_EXPLAINED_CHARACTERS = 100_000
MAX_LABELS = 1_000_000  # in one answer


class Batch(NamedTuple):
    texts: list[str]
    others: Objects  # the keys that go back beside each answer


class Service:
    """A small request is answered at once, on the event loop. The rest take turns on one thread, a batch at a time.

    Each side has its own predictor, so that the event loop never waits for the thread's lock.
    """

    def __init__(self, model: SavedModel) -> None:
        self._model = model
        self._on_loop, self._on_thread = Predictor(model), Predictor(model)
        self._thread = ThreadPoolExecutor(1)

    def warm_up(self) -> None:
        """It may have to compile the kernels. It does so under neither predictor's lock, so NumPy answers meanwhile."""
        Predictor(self._model).warm_up(0)
        self._on_loop.warm_up(0)

    async def answer(self, body: bytes, is_abandoned: Callable[[], Awaitable[bool]]) -> bytes:
        is_short = len(body) <= SMALL_BYTES
        query = parse_query(body) if is_short else await self._in_turn(parse_query, body)
        is_small = is_short and len(query.texts) <= SMALL_TEXTS and not query.explain
        answerer = _answerer(self._on_loop if is_small else self._on_thread, query)
        if is_small:
            parts = [_objects(answerer, batch) for batch in _batches(answerer, query.texts)]
        else:
            parts = []
            batches: list[Batch] = await self._in_turn(list, _batches(answerer, query.texts))  # Checks every text.
            for batch in batches:
                if await is_abandoned():
                    break
                parts.append(await self._in_turn(_objects, answerer, batch))
        return b'{"predictions": [%s]}' % b", ".join(parts)

    async def _in_turn(self, function: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, function, *arguments)


def _answerer(model: Predictor, query: Query) -> Answerer:
    labels = len(query.texts) * min(query.top_k or 1, len(model.classes_))
    require(labels <= MAX_LABELS, f"The answer would list over {MAX_LABELS:,} labels. Send fewer texts a request.")
    return Answerer(model, query.top_k, query.threshold or 0, bool(query.explain))


def _objects(answerer: Answerer, batch: Batch) -> bytes:
    """The lines that `textcnn predict` writes, with commas between them."""
    lines = json_lines(answerer(batch.texts), batch.others)
    return lines.removesuffix("\n").replace("\n", ", ").encode()


def _batches(answerer: Answerer, items: list[Any]) -> Iterator[Batch]:
    most_texts = 4 if answerer.explain else 4 * SMALL_TEXTS
    batch, size = Batch([], []), 0
    for number, item in enumerate(items):
        where = f"texts[{number}]"
        text, others = (item, {}) if isinstance(item, str) else _read_row(answerer, item, where)
        check_length(text, where)
        if answerer.explain and len(text) > MAX_EXPLAINED_CHARACTERS:
            raise UserError(f"{where} is too long to explain: the limit is {MAX_EXPLAINED_CHARACTERS:,} characters.")
        batch.texts.append(text)
        batch.others.append(others)
        size += len(text)
        if size > SMALL_BYTES or len(batch.texts) == most_texts:
            yield batch
            batch, size = Batch([], []), 0
    if batch.texts:
        yield batch


def _read_row(answerer: Answerer, row: Any, where: str) -> tuple[str, dict[str, Any]]:
    """Its text and its other keys, as from a line of a JSON Lines file."""
    require(isinstance(row, dict), f"{where} must be a string, or an object with the model's text columns.")
    fields = flatten(row)
    names = list(fields)
    chosen = choose_columns(names, answerer.model.columns, where, guess=False)  # An id must not pass for a text.
    for name in chosen:
        require(isinstance(fields[name], str | None), f"{name!r} of {where} must be a string or null.")
    others = OtherColumns(names, list(map(names.index, chosen)), answerer.fields)
    return given_text([fields[name] or "" for name in chosen]), others.of_object(row)
