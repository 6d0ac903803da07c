"""The Python examples of a page are the cells of a notebook, in a kernel that has no model set."""

import re
from pathlib import Path

import nbclient
import pytest
from nbformat import v4

DOCS = Path(__file__).parents[1] / "docs"


@pytest.mark.parametrize("page", ["api", "tools", "results", "subagents", "mcp", "map"])
def test_the_examples_of_a_page_run_on_a_scripted_model(page):
    text = (DOCS / f"{page}.md").read_text()
    examples = re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    assert any("assert " in example for example in examples)
    assert "ScriptedModel" in text
    cells = [v4.new_code_cell(source) for source in ["%load_ext jazz_nb", *examples]]
    nbclient.execute(v4.new_notebook(cells=cells), timeout=200)
