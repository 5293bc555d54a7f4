"""Finding the text column and the label column, by name or else by content."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from textcnn.errors import UserError, listing, require

TEXT_NAMES = (
    "text", "texts", "sentence", "review", "content", "message", "comment", "body", "tweet", "question",
    "utterance", "文本", "内容", "评论", "句子",
)  # fmt: skip
LABEL_NAMES = (
    "label", "labels", "class", "category", "target", "sentiment", "intent", "topic", "标签", "类别", "分类",
)  # fmt: skip

Sample = Sequence[Sequence[str]]


def plain_name(name: str) -> str:
    return " ".join(name.casefold().split())


def find_texts(
    columns: Sequence[str],
    sample: Sample,
    names: str | Sequence[str] | None,
    option: str,
    label: str | None = None,
    taken: Iterable[int] = (),
) -> list[int]:
    """One column, unless the user names several to join."""
    if names:
        return [find_column(columns, name, option) for name in ([names] if isinstance(names, str) else names)]
    taken = {*taken, *([find_column(columns, label, option.replace("text", "label"))] if label else [])}
    free = [column for column in range(len(columns)) if column not in taken]
    require(free, "There is no column left for the text.")
    if not (candidates := [column for column in _named(columns, TEXT_NAMES) if column in free]):
        varied = [column for column in free if not _repeats(sample, column)] or free
        lengths = {column: fmean([_wordiness(row[column]) for row in sample] or [0]) for column in varied}
        candidates = [column for column in varied if lengths[column] >= max(lengths.values()) / 2]
    return [_only(candidates, columns, "text", option)]


def find_label(
    columns: Sequence[str], sample: Sample, name: str | None, option: str, texts: list[int], taken: Iterable[int] = ()
) -> int:
    if name is not None:
        label = find_column(columns, name, option)
        require(label not in texts, f"The column {columns[label]!r} cannot be both the text and the label.")
        return label
    free = set(range(len(columns))) - {*texts, *taken}
    others = [column for column in sorted(free) if any(row[column] for row in sample)]
    named = [column for column in _named(columns, LABEL_NAMES) if column in free]
    require(
        named or others,
        f"There is no label column beside {columns[texts[0]]!r}. Is the separator a comma, a tab, ; or |?",
    )
    # The sample of a sorted file may show one label only, so a constant column is a candidate too.
    return _only(named or [column for column in others if _repeats(sample, column)] or others, columns, "label", option)


def find_column(columns: Sequence[str], name: str, option: str) -> int:
    matches = [n for n, column in enumerate(columns) if column == name] or _named(columns, [plain_name(name)])
    if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
        return int(name) - 1
    require(
        matches,
        f"{option}{name}: there is no such column. The columns are {listing(map(repr, columns), 30)}.",
    )
    require(
        len(matches) == 1,
        f"Several columns are named {name!r}. Give a number, as in {option}{matches[0] + 1}",
    )
    return matches[0]


def _named(columns: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns with the first of the names, else those with any."""
    plain = list(map(plain_name, columns))
    return [n for n, name in enumerate(plain) if name == names[0]] or [
        n for n, name in enumerate(plain) if name in names
    ]


def _only(candidates: list[int], columns: Sequence[str], role: str, option: str) -> int:
    if len(candidates) == 1:
        return candidates[0]
    names = [columns[n] if columns.count(columns[n]) == 1 else str(n + 1) for n in candidates]
    choices = [f'{option}"{name}"' if " " in name else option + name for name in names]
    raise UserError(f"Several columns could be the {role}. Add one of: {listing(choices)}")


def _wordiness(cell: str) -> int:
    """Letters, with Chinese characters counted thrice. An id or a web address has few words for its length."""
    letters = sum(len(character.encode()) for character in cell[:1000] if character.isalpha())
    return min(letters, 8) if cell.isascii() and " " not in cell.strip() else letters


def _repeats(sample: Sample, column: int) -> bool:
    cells = [row[column] for row in sample if row[column]]
    return len(set(cells)) <= len(cells) / 2
