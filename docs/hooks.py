"""MkDocs hooks: they write the generated pages, and bring linked files of the repository into the site."""

import argparse
import html
import json
import os
import re
from itertools import groupby
from pathlib import Path

from mkdocs.structure.files import File

import textcnn
from textcnn.cli import build_parser
from textcnn.config.reference import keys

DOCS = Path(__file__).resolve().parent
ROOT = DOCS.parent
MARKER = "<!-- generated -->"  # What follows it in a page is only for readers of the repository.
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#\s]+")


def on_files(files, config):
    """Add the files outside docs/ that pages link to, such as the studies' plots."""
    pages = [Path(file.abs_src_path) for file in files.documentation_pages()]
    linked = {
        (page.parent / link).resolve() for page in pages for link in RELATIVE_LINK.findall(page.read_text("utf-8"))
    }
    for path in sorted(linked):
        if path.is_file() and not path.is_relative_to(DOCS):
            files.append(File.generated(config, _place_in_site(path), abs_src_path=str(path)))


def on_page_markdown(markdown, page, config, files):
    source = Path(page.file.abs_src_path).resolve()
    if MARKER in markdown:
        markdown = markdown.partition(MARKER)[0] + "\n\n".join(GENERATORS[source.stem]())

    def relink(link):
        target = _place_in_site((source.parent / link[0]).resolve())
        return Path(os.path.relpath(target, Path(page.file.src_uri).parent)).as_posix()

    return RELATIVE_LINK.sub(relink, markdown)


def _place_in_site(path):
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    return f"repository/{path.relative_to(ROOT).as_posix()}"


def api():
    first = ["TextClassifier", "load", "Predictor"]
    for name in first + sorted(set(textcnn.__all__) - set(first), key=_functions_first):
        public = getattr(textcnn, name)
        yield _autodoc(name, members=_methods(public), merge_init_into_class=name == "TextClassifier")
    yield _autodoc("lightning.TextDataModule", members=[], merge_init_into_class=True)
    yield _autodoc("lightning.TextModule", members=["for_data", "save", "load_from_checkpoint"])


def _functions_first(name):
    return name[0].isupper(), name


def _methods(public):
    """Those that a class of ours defines, with its properties. Its docstring describes its other attributes."""
    bases = [base for base in getattr(public, "__mro__", ()) if base.__module__.startswith("textcnn")]
    names = (name for base in bases for name in vars(base) if not name.startswith(("_", "set_")))
    return list(dict.fromkeys(names))


def _autodoc(name, **options):
    return f"::: textcnn.{name}\n    options: {json.dumps(options)}"


def commands():
    # argparse has no public way to list a parser's arguments.
    [subparsers] = [action for action in build_parser()._actions if isinstance(action, argparse._SubParsersAction)]
    for name, parser in subparsers.choices.items():
        usage = re.sub(r"\n +", "\n    ", parser.format_usage().removeprefix("usage: "))
        rows = [(_spelling(action), _prose(action.help)) for action in parser._actions if action.dest != "help"]
        yield f"## textcnn {name}"
        yield parser.description
        yield f"```text\n{usage}```"
        yield _table(("Argument", "Meaning"), rows)
        if parser.epilog:
            yield f"```text\n{parser.epilog}\n```"


def _spelling(action):
    value = action.metavar or (f"{{{','.join(action.choices)}}}" if action.choices else action.dest.upper())
    if not action.option_strings:
        return f"`{value}`"
    flags = ", ".join(action.option_strings)
    return f"`{flags}`" if action.nargs == 0 else f"`{flags} {value}`"


def config_keys():
    yield "## Groups"
    folders = sorted(path for path in (ROOT / "conf").iterdir() if path.is_dir())
    rows = [(f"`{folder.name}`", _codes(sorted(file.stem for file in folder.glob("*.yaml")))) for folder in folders]
    yield _table(("Group", "Options"), rows)
    by_group = sorted(keys(), key=lambda key: "." in key.key)
    for group, members in groupby(by_group, lambda key: key.key.rpartition(".")[0]):
        members = list(members)
        most = max(len(key.options) for key in members)
        rows = [(f"`{key.key}`", _default(key.default), _meaning(key, most)) for key in members]
        yield f"## {group or 'Top level'}"
        yield _table(("Key", "Default", "Meaning"), rows)


def _default(value):
    return f"`{value if value and isinstance(value, str) else json.dumps(value)}`"


def _meaning(key, options_in_group):
    """A key that only a few of its group's options have names them."""
    is_rare = 0 < len(key.options) < options_in_group and len(key.options) <= 3
    return _prose(key.doc) + (f" *Only with {_codes(key.options)}.*" if is_rare else "")


def notebook():
    for cell in json.loads((DOCS / "tutorial.ipynb").read_bytes())["cells"][1:]:  # The page has its own title.
        source = "".join(cell["source"])
        yield f"```python\n{source}\n```" if cell["cell_type"] == "code" else source


def _codes(names):
    return ", ".join(f"`{name}`" for name in names)


def _prose(text):
    return html.escape(text, quote=False).replace("|", r"\|")


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


GENERATORS = {"api": api, "commands": commands, "keys": config_keys, "notebook": notebook}
