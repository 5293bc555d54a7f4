"""Filling the HTML templates. Every value is escaped unless a template says otherwise."""

from typing import Any

import jinja2
import wcwidth


def render(template: str, in_notebook: bool = False, /, **values: Any) -> str:
    """A whole page, or a part for a notebook to show."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("textcnn.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": "{:.1%}".format,
        "points": lambda difference: f"{100 * difference:+.1f}",
        "count": "{:,.0f}".format,
        "labels": lambda names: ", ".join(names) or "(none)",
        "clip": clip,
        "width": lambda text: max(wcwidth.wcswidth(text), len(text)),  # A Chinese character counts twice.
    }
    return pages.get_template(template).render(values, in_notebook=in_notebook)


def clip(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[: characters - 1]}…"
