import ast
import re
import shlex
import sys
from inspect import signature

import pytest
from pytorch_lightning import Trainer

import textcnn
from textcnn.cli import build_parser
from textcnn.config.reference import keys

from helpers import ROOT, shell

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
MANUAL = [page for page in PAGES if page.name != "CHANGELOG.md"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_brackets_in_commands_are_quoted_and_links_lead_somewhere(page):
    text = page.read_text("utf-8")
    for block in re.findall(r"```bash\n(.*?)```", text, re.DOTALL):
        assert not re.search(r"[\[\]]", re.sub(r"'[^']*'|\"[^\"]*\"|#.*", "", block)), "zsh takes them for a pattern"
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_commands_parse_and_python_calls_public_names(page):
    text = page.read_text("utf-8").replace("\\\n", "")
    for block in re.findall(r"```bash\n(.*?)```", text, re.DOTALL):
        for line in re.findall(r"^textcnn (.*?)(?: && .*)?$", block, re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            _, unknown = build_parser().parse_known_args([name, *arguments])
            assert not [word for word in unknown if word.startswith("-")], line
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        ast.parse(block)
        assert set(re.findall(r"\btextcnn\.(\w+)\(", block)) <= set(textcnn.__all__)


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_the_config_keys_that_a_page_names_exist(page):
    known = {key.key for key in keys()} | {f"trainer.{name}" for name in signature(Trainer).parameters}
    named = re.findall(
        r"[`' ]((?:dataset|tokenizer|embedding|vectors|teacher|protocol|trainer)\.\w+)[`=]", page.read_text("utf-8")
    )
    assert set(named) - known <= {
        "embedding.embedding_dim",
        "tokenizer.json",
        "tokenizer.version",
    }  # These are no keys.


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shell("build", "--strict", "--site-dir", folder, program=[sys.executable, "-m", "mkdocs"], cwd=ROOT)
    return folder


def test_the_reference_is_complete(site):
    api, commands, config = (
        (site / f"reference/{name}.html").read_text("utf-8") for name in ("api", "commands", "keys")
    )
    for name in (*textcnn.__all__, "Predictor.explain", "TextClassifier.fit", "lightning.TextDataModule"):
        assert f'id="textcnn.{name}"' in api
    for name in re.findall(r"^    (\w+)", build_parser().format_help(), re.MULTILINE):
        assert f'id="textcnn-{name}"' in commands
    assert "--fail-if-worse" in commands
    for key in keys():
        assert f"<code>{key.key}</code>" in config


def test_the_site_loads_only_its_own_files(site):
    for page in site.rglob("*.html"):
        if page.name != "404.html":  # Its links start at the server's root.
            for address in re.findall(r'<(?:script|link|img)\b[^>]*? (?:src|href)="([^"]*)"', page.read_text("utf-8")):
                assert (page.parent / address).is_file(), (page, address)
