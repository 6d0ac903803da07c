"""A page's examples run as a notebook, in a kernel that has no model set, and the files that it names exist."""

import re
from pathlib import Path

import nbclient
import pytest
from nbformat import v4

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["api", "tools", "results", "subagents", "mcp", "map", "keep"])
def test_the_examples_of_a_page_run_on_a_scripted_model(page):
    text = (DOCS / f"{page}.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    assert any("assert " in example for example in examples)
    assert "ScriptedModel" in text
    cells = [v4.new_code_cell(source) for source in ["%load_ext jazz_nb", *examples]]
    nbclient.execute(v4.new_notebook(cells=cells), timeout=200)


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name)
def test_each_file_that_a_page_names_exists(page):
    text = page.read_text()
    linked = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [path for path in linked if not (page.parent / path).exists()] == []
    named = re.findall(r"`(\w+/[\w/]+\.(?:py|tsx?|html))`", text)
    roots = (DOCS.parent, DOCS.parent / "jazz_nb")
    assert [path for path in named if not any((root / path).exists() for root in roots)] == []
