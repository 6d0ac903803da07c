"""The manual is true: its examples run, the errors that it quotes exist, and its links lead somewhere.

A page's examples are written for a real model. Here they run as one notebook, in which an `Example` sets a scripted
model before each request, and checks afterwards that it did what the page says.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import nbclient
import pytest
from nbformat import v4

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Example:
    """What surrounds the one example of a page that holds the text `cue`."""

    cue: str
    before: str = ""
    script: list[object] | None = None
    after: str = ""

    def cells(self, source: str) -> list[str]:
        model = f"scripted = ScriptedModel({self.script!r})\n%agent config model={{scripted}}" if self.script else ""
        return [cell for cell in (self.before, model, source, self.after) if cell]


def python(code: str) -> tuple[str, dict[str, str]]:
    return "python", {"code": code}


def submit(expression: str) -> tuple[str, dict[str, str]]:
    return "submit", {"expression": expression}


FIRST_CELL = """%load_ext jazz_nb
import os, sys
from pathlib import Path
from jazz_nb.testing import ScriptedModel
os.environ["PATH"] = os.pathsep.join([os.getcwd(), os.path.dirname(sys.executable), os.environ["PATH"]])
"""
KUBECTL = r"""Path("kubectl").write_text("#!/bin/sh\necho cart CrashLoopBackOff\n"); Path("kubectl").chmod(0o755)"""
PAGER = """%%writefile pager.py
from mcp.server import MCPServer

server = MCPServer("pager")

@server.tool()
def open_alerts() -> int:
    return 3

server.run()
"""
SPANS = """from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
provider.add_span_processor(export.SimpleSpanProcessor(memory := InMemorySpanExporter()))
Agent(model=ScriptedModel([("python", {"code": "1"}), "Done."])).run("Go.")
assert {span.name.split()[0] for span in memory.get_finished_spans()} == {"invoke_agent", "chat", "execute_tool"}
"""
BY_COUNTRY = "orders.groupby('country').sum()"
AUDIT = [python("Path('out/audit.md').write_text('A price is missing.')"), "It is written."]

EXAMPLES = {
    "README.md": [
        Example("read_csv", before=r"Path('orders.csv').write_text('country\nDE\nFR\nDE\n')"),
        Example(
            "most rows",
            script=[python("orders.country.value_counts()"), "DE."],
            after="assert 'DE    2' in _agent.messages[-2]['content']",
        ),
    ],
    "guide.md": [
        Example("%agent doctor", script=["Unused."]),
        Example("most revenue", script=[python(BY_COUNTRY), "DE, with 165.5."], after="assert not _agent.untraced"),
        Example(
            "--into revenue",
            script=[python("orders.head()"), python(f"sums = {BY_COUNTRY}"), submit("sums")],
            after="assert revenue.price['DE'] == 165.5",
        ),
        Example(
            "%%agent --keep",
            script=[python("orders.head()"), python("clean = orders.dropna()\nassert clean.price.min() >= 0"), "Done."],
            after="assert len(clean) == 3",
        ),
        Example("%agent keep", after="assert _agent.code().startswith('# Verified') and 'head' not in _agent.code()"),
        Example("%agent export", after="assert 'groupby' in Path('revenue.ipynb').read_text()"),
        Example(
            "Drop the rows",
            script=[python("orders.dropna(inplace=True)"), "They are dropped."],
            after="assert len(orders) == 3",
        ),
        Example("%agent undo", after="assert len(orders) == 4"),
        Example(
            "pods restarting",
            before=KUBECTL,
            script=[python("!kubectl get pods | grep Crash"), "The cart is."],
            after="assert 'cart CrashLoopBackOff' in _agent.messages[-2]['content']",
        ),
        Example(
            "most overdue",
            before="import sqlalchemy\nengine = sqlalchemy.create_engine('sqlite://')\norders.to_sql('bills', engine)",
            script=["None."],
            after="assert \"tables 'bills'\" in _agent.messages[1]['content']",
        ),
        Example(
            "get:prometheus", script=["Unknown."], after="assert 'get:prometheus' in _agent.messages[1]['content']"
        ),
        Example(
            "--name audit",
            before="Path('out').mkdir()",
            script=AUDIT,
            after="assert Path('out/audit.md').exists()\nfirst = _agent",
        ),
        Example("%agent resume", after="assert _agent.id == first.id"),
        Example("%agent rerun", after="assert _agent.id != first.id"),
    ],
    "api.md": [
        Example("latencies", script=[submit("max(latencies)")], after="assert run.value == 400"),
        Example('"fleet"', script=[submit("max(ms)")], after="assert [run.value for run in runs] == [90, 400]"),
        Example("Client(", script=[submit("min(ms)")], after="assert [run.value for run in runs] == [20, 30]"),
        Example("set_tracer_provider", after=SPANS),
    ],
    "control.md": [
        Example(
            "on_event=page",
            before="Path('old.log').touch()",
            script=[python("os.remove('old.log')")],
            after="assert run.status == 'awaiting_approval' and Path('old.log').exists()",
        ),
    ],
    "tools.md": [
        Example(
            "--tools error_rate",
            script=[("error_rate", {"service": "cart"}), "It is."],
            after="assert _agent.messages[-2]['content'] == '0.31'",
        ),
        Example(
            "SKILL.md",
            before="Path('.agents/skills/triage').mkdir(parents=True)",
            script=[("read_skill", {"name": "triage"}), "I have read it."],
            after="from jazz_nb import Agent\nassert 'last deploy' in Agent().run('Triage.').messages[-2]['content']",
        ),
        Example(
            "mcp=servers",
            before=PAGER,
            script=[("pager__open_alerts", {}), "There are."],
            after="assert run.messages[-2]['content'] == '3'",
        ),
    ],
}


def text_of(page: Path) -> str:
    return page.read_text(encoding="utf-8")


def sources_of(page: Path) -> list[str]:
    return re.findall(r"^```python\n(.*?)^```$", text_of(page), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if sources_of(page)], ids=lambda page: page.name)
def test_the_examples_of_a_page_do_what_it_says(page):
    sources = sources_of(page)
    examples = EXAMPLES[page.name]
    assert [example.cue for example in examples if sum(example.cue in source for source in sources) != 1] == []
    cells = [FIRST_CELL]
    for source in sources:
        example = next((example for example in examples if example.cue in source), Example(source))
        cells += example.cells(source)
    nbclient.execute(v4.new_notebook(cells=list(map(v4.new_code_cell, cells))), timeout=200)


def messages_in(node: ast.AST) -> Iterator[str]:
    """Yield the strings under a node, except docstrings. Each field of an f-string becomes `{}`."""
    match node:
        case ast.Expr(ast.Constant()):
            return
        case ast.Constant(str(text)):
            yield text
        case ast.JoinedStr(parts):
            yield "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from messages_in(child)


def test_each_message_that_troubleshooting_quotes_is_in_the_source():
    modules = (ast.parse(text_of(path)) for path in (ROOT / "jazz_nb").rglob("*.py"))
    messages = [message for module in modules for message in messages_in(module)]
    messages += [" ".join(text_of(path).split()) for path in (ROOT / "labextension/src").rglob("*.tsx")]
    quotes = re.findall(r"^> (.+)$", text_of(ROOT / "docs/troubleshooting.md"), re.MULTILINE)
    assert quotes
    patterns = {quote: re.compile(".*".join(map(re.escape, quote.split("…")))) for quote in quotes}
    assert [quote for quote, pattern in patterns.items() if not any(map(pattern.search, messages))] == []


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.+)$", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_to_its_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            assert anchor in anchors_of(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_source_file_that_a_page_names_exists(page):
    named = re.findall(r"`(\w+/[\w/]+\.(?:py|tsx?|html)|\w+/[\w/]+/)`", text_of(page))
    assert [path for path in named if not any((root / path).exists() for root in (ROOT, ROOT / "jazz_nb"))] == []


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/(\w+\.md)", text_of(ROOT / "README.md")))
    assert linked == {page.name for page in PAGES[1:]}


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", text_of(ROOT / "README.md"), re.MULTILINE)
    assert command in text_of(ROOT / ".ci/run")
