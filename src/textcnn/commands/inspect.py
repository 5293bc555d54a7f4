"""`textcnn inspect`: what training would make of a file."""

import json
from argparse import Namespace
from collections import Counter, defaultdict
from typing import Any

import numpy as np
import regex
from wcwidth import wcswidth

from textcnn.config.compose import Loader
from textcnn.config.schema import Settings
from textcnn.console import printable
from textcnn.data.copies import group_copies
from textcnn.data.labels import is_number, sort_labels
from textcnn.data.rows import Row, is_multilabel
from textcnn.data.sources import name_classes, read_tables
from textcnn.runtime.errors import listing, require
from textcnn.runtime.text.tokenizers import build_tokenizer

_SCRIPTS = (
    "Latin",
    "Han",
    "Cyrillic",
    "Arabic",
    "Hangul",
    "Hiragana",
    "Katakana",
    "Devanagari",
    "Greek",
    "Hebrew",
    "Thai",
)
LISTED = 10


def run(arguments: Namespace) -> None:
    loader = Loader(arguments.config_dir, arguments.config_name, arguments.config_path)
    facts = describe(loader.settings(loader.parse([arguments.file, *arguments.overrides])))
    print(
        json.dumps(facts, ensure_ascii=False, indent=2) if arguments.json else "\n".join(map(printable, _lines(facts)))
    )


def describe(settings: Settings) -> dict[str, Any]:
    readings = read_tables(settings.dataset)
    everything = name_classes(readings, settings.dataset)
    everything.sort(key=lambda row: row.part != "train")
    rows = [row for row in everything if row.part == "train"]
    require(rows, "There are no labelled training rows.")

    tokenizer = build_tokenizer(settings.tokenizer)
    tokens = [tokenizer(row.text) for row in everything]
    groups = group_copies([row.text for row in everything], tokens).tolist()
    copies: defaultdict[int, list[Row]] = defaultdict(list)
    for row, group in zip(rows, groups, strict=False):
        copies[group].append(row)
    conflicts = [group for group in copies.values() if len({frozenset(row.labels) for row in group}) > 1]
    reading = readings[0]
    facts: dict[str, Any] = {
        "format": reading.format,
        "columns": {role: " + ".join(names) for role, names in reading.columns.items()},
        "rows": len(rows),
        "skipped": dict(reading.skipped),
        "mended": dict(reading.repaired),
        "multilabel": is_multilabel(everything),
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


def _lines(facts: dict[str, Any]) -> list[str]:
    spread = "{min:,} to {max:,}; median {median:,}, 95% within {p95:,}".format_map
    entries = [
        ("Format", facts["format"]),
        *((f"{role.capitalize()} column", column) for role, column in facts["columns"].items()),
        ("Usable rows", f"{facts['rows']:,}"),
        *(
            (title, f"{len(lines):,} rows {reason}: lines {listing(lines)}")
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
    # A Chinese character takes two columns of a terminal.
    widths = {name: wcswidth(printable(name)) for name in list(facts["classes"])[:100]}
    widest, bars = max(widths.values(), default=0), []
    for name, width in widths.items():
        count = facts["classes"][name]
        bars.append(f"  {name}{' ' * (widest - width)} {count:9,} {count / facts['rows']:6.1%}")
    rest = ["  --json lists the rest."] * (len(widths) < len(facts["classes"]))
    return [*(f"{name:16}{value}" for name, value in entries), *bars, *rest]
