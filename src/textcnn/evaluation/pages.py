"""Filling the HTML templates. Every value is escaped unless a template says otherwise."""

from typing import Any

import jinja2


def render(template: str, **values: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("textcnn.evaluation"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {
        "percent": "{:.1%}".format,
        "count": "{:,.0f}".format,
        "labels": lambda names: ", ".join(names) or "(none)",
    }
    return pages.get_template(template).render(values)
