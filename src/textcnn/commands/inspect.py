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
from textcnn.data.files.labelled import read_file, split_labels
from textcnn.data.rows import Row, is_multilabel, unify_labels
from textcnn.data.sources import local_files
from textcnn.runtime.errors import listing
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
    dataset = settings.dataset
    readings = {part: read_file(path, part, dataset) for part, path in local_files(dataset).items()}
    everything = unify_labels(split_labels([row for r in readings.values() for row in r.rows], dataset.label_separator))
    rows, reading = [row for row in everything if row.part == "train"], readings["train"]

    tokenizer = build_tokenizer(settings.tokenizer)
    tokens = [tokenizer(row.text) for row in everything]
    groups = group_copies([row.text for row in everything], tokens).tolist()
    copies: defaultdict[int, list[Row]] = defaultdict(list)
    for row, group in zip(rows, groups, strict=False):  # The training rows come first.
        copies[group].append(row)
    conflicts = [group for group in copies.values() if len({frozenset(row.labels) for row in group}) > 1]
    facts: dict[str, Any] = {
        "format": reading.format,
        "columns": reading.columns,
        "rows": len(rows),
        "skipped": dict(reading.skipped),
        "mended": dict(reading.mended),
        "multilabel": is_multilabel(everything),
        "classes": dict(Counter(label for row in rows for label in row.labels).most_common()),
        "characters": _spread([len(row.text) for row in rows]),
        "tokens": _spread(list(map(len, tokens[: len(rows)]))),
        "script": _scripts(rows),
        "duplicates": len(rows) - len(copies),
        "conflicts": len(conflicts),
        "conflict_examples": [
            {"text": group[0].text[:200], "labels": sorted({", ".join(row.labels) for row in group})}
            for group in conflicts[:LISTED]
        ],
    }
    for part in readings.keys() - {"train"}:
        others = [row for row in everything if row.part == part]
        facts[part] = {
            "rows": len(others),
            "overlap": sum(row.part == part and group in copies for row, group in zip(everything, groups, strict=True)),
            "new_labels": sorted({label for row in others for label in row.labels} - set(facts["classes"])),
        }
    return facts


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
            (verb.capitalize(), f"{len(lines):,} rows {reason}: lines {listing(lines)}")
            for verb in ("skipped", "mended")
            for reason, lines in facts[verb].items()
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
                (f"{part.capitalize()} file", f"{other['rows']:,} rows, {other['overlap']:,} also in training{new}")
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
