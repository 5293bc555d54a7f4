import re

import pytest

from helpers import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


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
