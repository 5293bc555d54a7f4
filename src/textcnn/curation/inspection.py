"""What training would make of a file, or of texts in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import regex
from wcwidth import wcswidth

from textcnn.config.schema import Settings
from textcnn.console import printable
from textcnn.data.copies import group_copies
from textcnn.data.labelled import NO_LABEL
from textcnn.data.labels import is_number, sort_labels
from textcnn.data.rows import Row
from textcnn.data.sources import name_classes, read_tables
from textcnn.evaluation.pages import render
from textcnn.runtime.errors import listing, require
from textcnn.runtime.inputs import label_lists, text_list
from textcnn.runtime.settings import TokenizerSettings
from textcnn.runtime.text.tokenizers import build_tokenizer

_SCRIPTS = (
    *("Latin", "Cyrillic", "Greek", "Arabic", "Hebrew", "Devanagari"),
    *("Han", "Hangul", "Hiragana", "Katakana", "Thai"),
)
CLASSES_SHOWN = 100
LISTED = 10


@dataclass(frozen=True, repr=False)
class Inspection:
    """What training would make of some labelled texts. It prints as a table.

    Attributes:
        facts: As `textcnn inspect --json` has them, such as `rows`, `classes`, `duplicates` and `conflicts`.
    """

    facts: dict[str, Any]

    def __repr__(self) -> str:
        lines = [f"{name:16}{value}" for name, value in _entries(self.facts)]
        return "\n".join(map(printable, [*lines, *_class_lines(self.facts)]))

    def _repr_html_(self) -> str:
        classes = dict(islice(self.facts["classes"].items(), CLASSES_SHOWN))
        return render("inspection.html", True, entries=_entries(self.facts), classes=classes, total=self.facts["rows"])


def inspect(texts: Any, labels: Any) -> Inspection:
    """Describe labelled texts: their classes, lengths and script, duplicates, and conflicting labels.

    Args:
        texts: A list, a Series, or a table with one column of texts.
        labels: A label for each text. Under multi-label, a list for each, or a matrix of 0 and 1.
    """
    import pandas as pd  # The command does without it.

    texts = text_list(pd.DataFrame({"text": list(texts)}) if isinstance(texts, list | pd.Series) else texts)
    labels = label_lists(labels)
    require(len(texts) == len(labels), f"There are {len(texts)} texts but {len(labels)} labels.")
    rows, skipped = [], defaultdict(list)
    for place, (text, names) in enumerate(zip(texts, labels, strict=True)):
        if not text.strip():
            skipped["without a text"].append(place)
        elif pd.isna(names).any():
            skipped[NO_LABEL].append(place)
        else:
            rows.append(Row(place, text, tuple(map(str, names))))
    return Inspection({"skipped": dict(skipped), "mended": {}} | _describe(rows, TokenizerSettings()))


def inspect_dataset(settings: Settings) -> Inspection:
    reading, *_ = readings = read_tables(settings.dataset)
    facts = {
        "format": reading.format,
        "columns": {role: " + ".join(names) for role, names in reading.columns.items()},
        "skipped": dict(reading.skipped),
        "mended": dict(reading.repaired),
    }
    return Inspection(facts | _describe(name_classes(readings, settings.dataset), settings.tokenizer))


def _describe(everything: list[Row], settings: TokenizerSettings) -> dict[str, Any]:
    everything.sort(key=lambda row: row.part != "train")
    rows = [row for row in everything if row.part == "train"]
    require(rows, "There are no labelled training rows.")

    tokenizer = build_tokenizer(settings)
    tokens = [tokenizer(row.text) for row in everything]
    groups = group_copies([row.text for row in everything], tokens).tolist()
    copies: defaultdict[int, list[Row]] = defaultdict(list)
    for row, group in zip(rows, groups, strict=False):
        copies[group].append(row)
    conflicts = [group for group in copies.values() if len({frozenset(row.labels) for row in group}) > 1]
    facts: dict[str, Any] = {
        "rows": len(rows),
        "multilabel": any(len(row.labels) != 1 for row in everything),
        "classes": _count_classes(rows),
        "characters": _spread([len(row.text) for row in rows]),
        "tokens": _spread(list(map(len, tokens[: len(rows)]))),
        "script": _scripts(rows),
        "duplicates": len(rows) - len(copies),
        "conflicts": len(conflicts),
        "conflict_examples": [
            {"text": group[0].text[:200], "labels": sort_labels({", ".join(row.labels) for row in group})}
            for group in conflicts[:LISTED]
        ],
    }
    for part in ("validation", "test"):
        if others := [n for n, row in enumerate(everything) if row.part == part]:
            labels = {label for n in others for label in everything[n].labels}
            facts[part] = {
                "rows": len(others),
                "overlap": sum(groups[n] in copies for n in others),
                "new_labels": sort_labels(labels - facts["classes"].keys()),
            }
    return facts


def _count_classes(rows: list[Row]) -> dict[str, int]:
    """Numbers in numeric order, and names with the commonest first."""
    counts = Counter(label for row in rows for label in row.labels)
    if all(map(is_number, counts)):
        return {label: counts[label] for label in sort_labels(counts)}
    return dict(counts.most_common())


def _spread(values: list[int]) -> dict[str, int]:
    return dict(zip(("min", "median", "p95", "max"), map(round, np.percentile(values, [0, 50, 95, 100])), strict=True))


def _scripts(rows: list[Row]) -> dict[str, float]:
    """The share of the letters in each script."""
    letters = regex.sub(r"\P{L}+", "", "".join(row.text[:500] for row in rows[:: len(rows) // 5000 + 1]))
    counts = Counter({script: len(regex.sub(rf"\P{{{script}}}+", "", letters)) for script in _SCRIPTS})
    counts["other"] = len(letters) - counts.total()
    return {script: share for script, n in counts.most_common() if (share := round(n / max(len(letters), 1), 3))}


def _entries(facts: dict[str, Any]) -> list[tuple[str, str]]:
    spread = "{min:,} to {max:,}; median {median:,}, 95% within {p95:,}".format_map
    unit = "lines" if "format" in facts else "positions"
    entries = [
        *([("Format", facts["format"])] if "format" in facts else []),
        *((f"{role.capitalize()} column", column) for role, column in facts.get("columns", {}).items()),
        ("Usable rows", f"{facts['rows']:,}"),
        *(
            (title, f"{len(lines):,} rows {reason}: {unit} {listing(lines)}")
            for title, key in (("Skipped", "skipped"), ("Repaired", "mended"))
            for reason, lines in facts[key].items()
        ),
        ("Characters", spread(facts["characters"])),
        ("Tokens", spread(facts["tokens"])),
        ("Script", ", ".join(f"{script} {share:.1%}" for script, share in facts["script"].items())),
        ("Duplicates", f"{facts['duplicates']:,} rows repeat an earlier text"),
        ("Conflicts", f"{facts['conflicts']:,} texts have different labels in different rows"),
        *(("", f"{' / '.join(item['labels'])}: {item['text'][:70]}") for item in facts["conflict_examples"][:3]),
    ]
    for part in ("validation", "test"):
        if other := facts.get(part):
            new = f"; new labels: {listing(other['new_labels'])}" if other["new_labels"] else ""
            entries.append(
                (f"{part.capitalize()} set", f"{other['rows']:,} rows, {other['overlap']:,} also in training{new}")
            )
    entries.append(("Classes", f"{len(facts['classes']):,}{', several a row' * facts['multilabel']}"))
    return entries


def _class_lines(facts: dict[str, Any]) -> Iterator[str]:
    # A Chinese character takes two columns of a terminal.
    widths = {name: wcswidth(printable(name)) for name in islice(facts["classes"], CLASSES_SHOWN)}
    for name, width in widths.items():
        count, padding = facts["classes"][name], " " * (max(widths.values()) - width)
        yield f"  {name}{padding} {count:9,} {count / facts['rows']:6.1%}"
    if len(widths) < len(facts["classes"]):
        yield "  --json lists the rest."
