"""A cache from the stretches of text between spaces to their ids. It knows nothing about tokens.

Texts come as UTF-8 lines. A stretch may hold other whitespace: whoever supplies its ids deals with that.

The cache is an open-addressed hash table. A slot holds the place of a record in `store`, or 0. A record is the
stretch's number of bytes, its number of ids, its bytes in words of 8, and its ids. `store[0]` is where the records end.
"""

import os
import string
from array import array
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..text.packed import Packed
from ..text.tokenizers import MIN_MASKED_DIGITS
from ..text.vocabulary import END
from .jit import kernel
from .simd import load_word, prefetch

SLOTS = 2**19
SPACE, NEWLINE = b" \n"
_SPARE = "\0" * 16  # so that the last stretch can be read in whole words too
# The bytes that begin a digit, in any script. Most of those past ASCII begin many other characters too.
BEGINS_DIGIT = np.isin(np.arange(256), list(b"0123456789\xd9\xdb\xdf\xe0\xe1\xea\xef\xf0")).astype(np.uint8)
# The bytes that begin an ASCII letter, most letters from À to Arabic, and Chinese. None begins a digit or a space.
_BEGINS_LETTER = [*string.ascii_letters.encode(), *range(0xC3, 0xD9), *range(0xE4, 0xEA)]
_ZERO_AT_LETTERS = np.where(np.isin(np.arange(256), _BEGINS_LETTER), 0, -1)

Table = tuple[np.ndarray, np.ndarray, int]  # the slots, the store, and the hash's multiplier


def to_lines(texts: Sequence[str]) -> bytes:
    lines = "\n".join([*texts, _SPARE])
    if "\n" in "".join(texts):
        lines = "\n".join([*(text.replace("\n", " ") for text in texts), _SPARE])
    return lines.encode("utf-8", "surrogatepass")


class ChunkTable:
    def __init__(self, mask: Callable[[str], str], encode: Callable[[Iterable[str]], "array[int]"]) -> None:
        """`encode` gives the ids of the stretches that are met for the first time, with END after each one's."""
        self.mask, self._encode = mask, encode
        self._reset(SLOTS)

    def __call__(self, texts: Sequence[str]) -> Packed:
        data = to_lines(texts)
        cuts, lines, numeric = scan(data, len(texts))
        masked = {n: self.mask(texts[n]) for n in numeric.tolist()}
        if any(text != texts[n] for n, text in masked.items()):
            data = to_lines([masked.get(n, text) for n, text in enumerate(texts)])
            cuts, lines, _ = scan(data, len(texts))

        slots = SLOTS
        while True:
            ids, offsets, missing = look_up(data, cuts, lines, self.arrays)
            if not len(missing):
                return Packed(ids, offsets)
            if not self.add(missing):
                self._reset(slots)  # A full table starts anew, and grows only if this one batch needs it to.
                slots *= 2

    def add(self, missing: np.ndarray) -> bool:
        """Cache the stretches that `look_up` lacked. Gives whether there was room."""
        stretches = dict.fromkeys(str(missing.data, "utf-8", "surrogatepass")[:-1].split(" "))
        return _insert(to_lines([" ".join(stretches)]), self._encode(stretches), self.arrays)

    def _reset(self, slots: int) -> None:
        # A record has at least 4 words, so the store fills while most slots are empty.
        store = np.zeros(2 * slots, np.int64)
        store[0] = 1
        # At random, so that nobody can write stretches that all want one slot. No answer depends on it.
        multiplier = int.from_bytes(os.urandom(8)) >> 1 | 2**62 | 1
        self.arrays: Table = np.zeros(slots, np.int32), store, multiplier


@kernel()
def scan(data: bytes, texts: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where the spaces and line ends are, after a first -1; which of those end a text; and which texts need masking."""
    cuts, lines, numeric = np.empty(len(data), np.int32), np.zeros(texts + 1, np.int64), np.empty(texts, np.int64)
    cuts[0] = -1
    count = text = digits = most = numerics = 0
    for place in range(len(data) - len(_SPARE)):
        byte = data[np.uintp(place)]
        # Written at every byte and kept at a space, since a branch here would be mispredicted at every word.
        cuts[np.uintp(count + 1)] = place
        count += byte == SPACE
        digits = (digits + BEGINS_DIGIT[byte]) & _ZERO_AT_LETTERS[byte]
        most = max(most, digits)
        if byte == NEWLINE:
            numeric[numerics] = text
            numerics += most >= MIN_MASKED_DIGITS
            count, text, digits, most = count + 1, text + 1, 0, 0
            lines[text] = count
    return cuts[: count + 1], lines, numeric[:numerics]


@kernel()
def look_up(
    data: bytes, cuts: np.ndarray, lines: np.ndarray, table: Table
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The texts' ids and offsets, or else the bytes of the stretches that the table lacks, each with a space."""
    slots, store, multiplier = table
    records = np.empty(len(cuts) - 1, np.int32)
    # In three passes, so that no pass waits for memory.
    for n in range(len(records)):
        records[n] = _first_slot(data, cuts[n] + 1, cuts[n + 1], len(slots), multiplier)
        prefetch(slots, records[n])
    for slot in records:
        prefetch(store, slots[np.uintp(slot)] + 2)
    total = lacking = 0
    for n in range(len(records)):
        record = slots[np.uintp(_find(data, cuts[n] + 1, cuts[n + 1], slots, store, records[n]))]
        records[n] = record
        total += store[np.uintp(record + 1)]
        lacking += record == 0
    offsets = np.zeros(len(lines), np.int64)
    if lacking:
        return records, offsets, _lacking(data, cuts, records)

    ids, done = np.empty(total, np.int32), 0
    for text in range(len(lines) - 1):
        for n in range(lines[text], lines[text + 1]):
            record = records[np.uintp(n)]
            first = record + 2 + _words(store[np.uintp(record)])
            for place in range(first, first + store[np.uintp(record + 1)]):
                ids[np.uintp(done)] = store[np.uintp(place)]
                done += 1
        offsets[text + 1] = done
    return ids, offsets, np.empty(0, np.uint8)


@kernel()
def _lacking(data: bytes, cuts: np.ndarray, records: np.ndarray) -> np.ndarray:
    stretches, done = np.empty(len(data), np.uint8), 0
    for n in range(len(records)):
        if not records[n]:
            for place in range(cuts[n] + 1, cuts[n + 1] + 1):
                stretches[done] = data[place]
                done += 1
            stretches[done - 1] = SPACE
    return stretches[:done]


@kernel()
def _insert(data: bytes, ids: "array[int]", table: Table) -> bool:
    """One line of new stretches, with their ids. Gives whether there was room."""
    slots, store, multiplier = table
    cuts, _, _ = scan(data, np.int64(1))
    first = 0
    for n in range(len(cuts) - 1):
        start, end, count = cuts[n] + 1, cuts[n + 1], 0
        while ids[first + count] != END:
            count += 1
        record, words = store[0], _words(end - start)
        if record + 2 + words + count > len(store):
            return False
        slot = _first_slot(data, start, end, len(slots), multiplier)
        slots[_find(data, start, end, slots, store, slot)] = record
        store[record], store[record + 1] = end - start, count
        for word in range(words):
            store[record + 2 + word] = _word(data, start + 8 * word, end)
        for token in range(count):
            store[record + 2 + words + token] = ids[first + token]
        first += count + 1
        store[0] = record + 2 + words + count
    return True


@kernel(inline=True)
def _first_slot(data: bytes, start: int, end: int, slots: int, multiplier: int) -> int:
    digest = (end - start) << 56
    for word in range(_words(end - start)):
        digest = (digest + (digest >> 29) + _word(data, start + 8 * word, end)) * multiplier
    return (digest >> 32 & 0xFFFFFFFF) * slots >> 32  # The highest bits depend on every byte.


@kernel(inline=True)
def _find(data: bytes, start: int, end: int, slots: np.ndarray, store: np.ndarray, first: int) -> np.intp:
    """The stretch's slot, or the empty one where it belongs."""
    slot = np.intp(first)
    while slots[np.uintp(slot)]:
        record = slots[np.uintp(slot)]
        if store[np.uintp(record)] == end - start:
            differences = 0
            for word in range(_words(end - start)):
                differences |= store[np.uintp(record + 2 + word)] ^ _word(data, start + 8 * word, end)
            if not differences:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel(inline=True)
def _word(data: bytes, start: int, end: int) -> int:
    """Eight bytes, with zeros from `end` on."""
    half = 4 * min(max(end - start, 0), 8)  # A shift by all 64 bits is undefined.
    return load_word(data, start) & ~(-1 << half << half)


@kernel(inline=True)
def _words(length: int) -> int:
    """At least 2, which makes the count the same for nearly all stretches, and its loops predictable."""
    return max((length + 7) >> 3, 2)
