"""A comparison's tables as CSV rows, as text for the terminal, and as LaTeX."""

import re
from collections.abc import Sequence

from textcnn.console import printable
from textcnn.studies.comparison import Metric, Row, Table

STUDY_COLUMNS = (
    *("dataset", "variant", "mean", "std", "min", "max", "fits"),
    *("difference", "low", "high", "verdict", "splits"),
)
COLUMNS = (*STUDY_COLUMNS, "metric", "seeds", "validation_accuracy", "validation_loss")
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    **{character: f"\\{character}" for character in "{}$&#_%"},
}


def records(tables: Sequence[Table]) -> list[dict[str, object]]:
    """The rows of `results.csv`."""
    return [_record(table, row) for table in tables for row in table.rows]


def cells(table: Table) -> list[list[str]]:
    """The header and the rows as a reader sees them, without the columns that are empty."""
    metric, validation = table.metric, _validation_metric(table)
    header = ["Setting", "Seeds", validation.title, metric.title, "Difference (95% interval)", "Verdict"]
    rows = []
    for row in table.rows:
        on_validation = row.mean_of(validation.key) if validation != metric else None
        spread = "" if row.std is None else f" ± {metric.format(row.std)}"
        rows.append(
            [
                printable(row.variant),
                str(row.seeds),
                "" if on_validation is None else validation.format(on_validation),
                metric.format(row.values.mean()) + spread,
                _describe_difference(row),
                row.verdict,
            ]
        )
    columns = [column for column in zip(header, *rows, strict=True) if any(column[1:])]
    return [list(line) for line in zip(*columns, strict=True)]


def describe_splits(table: Table) -> str:
    seeds = table.split_seeds
    return f"splits {table.splits}, from {'seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}"


def as_text(table: Table) -> str:
    lines = cells(table)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    padded = ["  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines]
    heading = f"{printable(table.title)} ({describe_splits(table)})"
    return "\n".join([heading, *(f"  {line}".rstrip() for line in padded)])


def as_latex(table: Table) -> str:
    """It needs the package booktabs."""
    lines = cells(table)
    if lines[0][-1] == "Verdict":  # The interval says the same, and a page is narrow.
        lines = [line[:-1] for line in lines]
    header, *rows = ([_escape_latex(cell) for cell in line] for line in lines)
    header = [cell.replace("Validation ", "Val.~").replace("interval", "CI") for cell in header]
    # In braces, a leading [ or * is not taken for an argument of the line break before it.
    body = [[f"{{{setting}}}", *(_with_minus_signs(cell) for cell in rest)] for setting, *rest in rows]
    return "\n".join(
        [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_escape_latex(printable(table.title))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in body),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
            "",
        ]
    )


def _record(table: Table, row: Row) -> dict[str, object]:
    values = (
        *(table.dataset, row.variant, row.values.mean(), row.std, row.values.min(), row.values.max(), row.fit_count),
        *(row.difference or (None, None, None)),
        *(row.verdict, f"{table.splits} {table.condition}".strip(), row.metric.key, row.seeds),
        *(row.mean_of("validation_accuracy"), row.mean_of("validation_loss")),
    )
    rounded = (round(float(value), 5) if isinstance(value, float) else value for value in values)
    return dict(zip(COLUMNS, rounded, strict=True))


def _validation_metric(table: Table) -> Metric:
    """Multi-label training measures only the loss."""
    has_accuracy = any(row.mean_of("validation_accuracy") is not None for row in table.rows)
    return Metric("validation_accuracy" if has_accuracy else "validation_loss")


def _describe_difference(row: Row) -> str:
    if row.difference is None:
        return ""
    mean, *interval = (row.metric.format(value, "+") for value in row.difference if value is not None)
    return f"{mean} ({' to '.join(interval)})" if interval else mean


def _escape_latex(text: str) -> str:
    return text.translate(str.maketrans(_LATEX))


def _with_minus_signs(cell: str) -> str:
    return re.sub(r"[+-]\d[\d.]*", r"$\g<0>$", cell)
