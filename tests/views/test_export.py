import json
import re
from pathlib import Path
from urllib.parse import unquote

import nbclient
import nbformat
import pytest
from markdown_it import MarkdownIt

from jazz_nb.views import html, text
from jazz_nb.views.transcript import Transcript

from support.hostile import HOSTILE, dangers
from support.provider import code
from support.script import play, py


@pytest.fixture
def run():
    return play(
        ["Adding **up**.", py("total = sum(rows)\ntotal")],
        py("print('word ' * 9_000)"),
        ("search_result", {"pattern": "word"}),
        py("1 / 0"),
        py("exit()"),
        py("import time; time.sleep(600)", timeout=0.1),
        ("python", {"wrong": 1}),
        py("import matplotlib.pyplot as plt, pandas as pd\nplt.plot(rows)\npd.DataFrame({'n': rows})"),
        namespace={"rows": [1, 2, 3]},
    )


def test_a_notebook_has_the_real_outputs_and_runs_from_top_to_bottom(run):
    notebook = nbformat.read(run.export("out.ipynb"), 4)
    nbformat.validate(notebook)
    _needs, adding, printing, failing, plotting = (cell for cell in notebook.cells if cell.cell_type == "code")
    assert adding.outputs[0].data == {"text/plain": "6"} and len(printing.outputs[0].text) < 3_000
    assert failing.metadata.tags == ["raises-exception"] and failing.outputs[0].ename == "ZeroDivisionError"
    assert {"text/html", "image/png"} <= {mime for output in plotting.outputs for mime in output.data}
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert all(part in prose for part in ("Go.", "Adding **up**.", "search_result", "exit()", "timed out", "Finished."))

    notebook.cells = [nbformat.v4.new_code_cell("rows = [4, 5]"), *notebook.cells, nbformat.v4.new_code_cell("total")]
    assert nbclient.execute(notebook).cells[-1].outputs[0].data["text/plain"] == "9"


@pytest.mark.parametrize("suffix", ["ipynb", "html", "md", "json"])
def test_each_format_has_the_run_and_links_to_its_offloaded_result(run, suffix):
    content = run.export(f"new folder/my run.{suffix}").read_text(encoding="utf-8")
    assert all(part in content for part in ("Go.", "ZeroDivisionError", "Finished.", "scripted model"))
    assert (
        Path("new folder", unquote(re.search(r"my%20run[^)\"]*r2\.txt", content)[0])).read_text()
        == "word " * 9_000 + "\n"
    )


def test_json_is_keyed_as_a_run_is(run):
    data = json.loads(run.export("out.json").read_text(encoding="utf-8"))
    for name in ("id", "status", "answer", "iterations", "cost_usd", "messages"):
        assert data[name] == getattr(run, name)
    assert data["usage"]["total_tokens"] == run.usage.total_tokens


def test_a_file_is_not_overwritten_unasked():
    run = play()
    Path("mine.md").write_text("mine")
    with pytest.raises(FileExistsError, match="overwrite"):
        run.export("mine.md")
    assert Path("mine.md").read_text() == "mine"
    assert "Finished." in run.export("mine.md", overwrite=True).read_text()
    with pytest.raises(ValueError, match=r"\.ipynb"):
        run.export("mine.pdf")


def test_a_chain_covers_the_follow_ups_since_the_last_new(kernel, provider):
    provider.play("ok", code("a = 1"), "ok", code("b = a"), "ok")
    for source in ("\nUnrelated.", " --new\nFirst.", "\nSecond."):
        kernel.run("%%agent" + source)
    kernel.run("_agent.export('one.md'); _agent.export('all.md', chain=True)")
    found = [re.findall(r"Unrelated|First|Second|[ab] = .", Path(name).read_text()) for name in ("one.md", "all.md")]
    assert found == [["a = 1", "Second", "b = a"], ["First", "a = 1", "Second", "b = a"]]


def test_model_and_tool_text_stays_text():
    styled = '<p style="background: url(http://x.invalid/c); position: fixed">p</p>'
    run = play(
        [
            HOSTILE,
            py(f"from IPython.display import *\nprint(t := {HOSTILE!r}); display(HTML(t + {styled!r}), Markdown(t))"),
        ],
        HOSTILE,
    )
    render = MarkdownIt("commonmark", {"html": True}).render
    notebook = nbformat.read(run.export("out.ipynb"), 4)
    bundles = [output.data for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output]
    pages = [
        html.answered(Transcript.read(run._handle.folder), with_steps=True),
        run.export("out.html").read_text(encoding="utf-8"),
        render(run.export("out.md").read_text(encoding="utf-8")),
        *(render(cell.source) for cell in notebook.cells if cell.cell_type == "markdown"),
        *(bundle.get("text/html") or render(bundle["text/markdown"]) for bundle in bundles),
    ]
    assert [dangers(page) for page in pages] == [[]] * len(pages)
    assert all("&lt;script&gt;" in page for page in pages[:3])


@pytest.mark.parametrize("filler", ["word ", "😀\n", "<&>"])
def test_the_saved_output_stays_under_200_kb(filler):
    steps = [[filler * 500, py(f"print({filler!r} * 500, {n})")] for n in range(70)]
    run = play(*steps, filler * 50_000, context_window="10M")
    transcript = Transcript.read(run._handle.folder)
    data = {"text/html": html.answered(transcript, True), "text/plain": text.saved(text.whole(transcript))}
    cell = nbformat.v4.new_code_cell(outputs=[nbformat.v4.new_output("display_data", data)])
    assert len(nbformat.writes(nbformat.v4.new_notebook(cells=[cell]), ensure_ascii=True)) < 200_000
    assert "Left out" in data["text/html"]


def test_transcript_answer_keeps_only_the_answer(kernel, provider):
    provider.play(code("'a detail'", "A remark."), "The answer.")
    shown = json.dumps(kernel.run("%%agent --transcript answer\nGo.").shown)
    assert "The answer." in shown and "a detail" not in shown and "A remark." not in shown
