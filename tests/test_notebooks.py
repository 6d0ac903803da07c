import json
import os
import re
import subprocess
from pathlib import Path

import nbclient
import nbformat

from jazz_nb.models.local.weights import DEFAULT

from support.command import PROGRAM
from support.hub import serving
from support.provider import call

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def executed(name, inherited=os.environ, **environment):
    client = nbclient.NotebookClient(nbformat.read(NOTEBOOKS / name, 4), timeout=200)
    notebook = client.execute(env=inherited | environment)
    cells = [cell for cell in notebook.cells if cell.source.startswith("%%agent")]
    return notebook, ["\n".join(formats(cell, "text/plain")) for cell in cells]


def formats(cell, mime):
    return [output.data[mime] for output in cell.get("outputs", ()) if mime in output.get("data", ())]


def real_question(notebook):
    return [cell for cell in notebook.cells if cell.source.startswith("%%agent")][-1]


def test_the_tour_runs_without_a_key_or_a_download_and_computes_its_answers(tmp_path):
    with serving(tmp_path / "hf") as hub:
        hub.status = 403
        notebook, (first, kept, fix, _) = executed("tour.ipynb", hub.env)
    *_, announced, error = real_question(notebook).outputs
    assert f"no key was found, so the model is local/{DEFAULT}" in announced.text
    assert re.search("refused it.*local/<path>.gguf.*ollama/<name>.*OPENAI_API_KEY", error.evalue)
    assert notebook.cells[-1].outputs[0].text == "29.96\n"
    assert "**payments**" in first and "**14:05**" in first
    assert re.search(r"runs; slow [\d,]+ → [\d,]+ rows", fix) and '+slow = slow[slow.service == "payments"]' in fix
    assert "The slowest service is **search**" in kept
    page = "".join(formats(notebook.cells[2], "text/html"))
    assert "scripted model" in page and "[context optimized]" in page and "Meltdown" in page
    assert "a script stands in" in notebook.cells[1].outputs[0].text
    assert "jz-gauges" not in json.dumps(notebook), "the panel's code was saved with the notebook"


def test_the_tour_keeps_its_script_once_the_local_model_has_been_downloaded(tmp_path):
    with serving(tmp_path / "hf") as hub:
        subprocess.run([*PROGRAM, "run", "Go."], env=hub.env, capture_output=True)
        hub.asked.clear()
        notebook, (first, *_) = executed("tour.ipynb", hub.env)
    assert "**payments**" in first and not hub.asked
    assert "could not load" in real_question(notebook).outputs[-1].evalue  # the mock's file is no real model


def test_the_tour_uses_the_users_model_when_one_is_set(provider):
    provider.play("From your model.")
    _, answers = executed("tour.ipynb", JAZZ_NB_MODEL="openai/mock", JAZZ_NB_API_BASE=provider.url)
    assert [answer.startswith("From your model.") for answer in answers] == [True] * 4
    assert "highest Close in" in provider.seen[-1].text


def test_the_guards_notebook_shows_each_guard_firing():
    notebook, _ = executed("guards.ipynb")
    pages = [page for cell in notebook.cells for page in formats(cell, "text/html")]
    assert all("scripted model" in page for page in pages if "jazz-nb-footer" in page)
    titles = ["Budget pressure", "Closing turn", "Meltdown", "Context warning", "Compaction", "Trim", "Empty reply"]
    for title in [*titles, "Compression unavailable", "Call written as prose", "Call extracted"]:
        assert any(f"<b>{title}</b>" in page for page in pages), title


def test_the_incident_notebook_finds_the_planted_cause_and_a_second_run_all_replays_it():
    notebook, (shown,) = executed("incident.ipynb")
    verdict = notebook.cells[-2].outputs[0].text
    assert re.search(r"Blamed: (d-\w+)\. Planted: \1\.", verdict)
    assert "scripted model" in shown and "Outside effects" not in shown
    notebook, (shown,) = executed("incident.ipynb")
    assert "Reproduced" in shown and notebook.cells[-2].outputs[0].text == verdict


def test_the_incident_notebook_uses_the_users_model_and_does_not_tell_it_the_cause(provider):
    found = {"service": "search", "deploy": "d-000000", "onset": "14:00", "evidence": ["From your model."]}
    provider.play(call("submit", expression=repr(found)))
    notebook, _ = executed("incident.ipynb", JAZZ_NB_MODEL="openai/mock", JAZZ_NB_API_BASE=provider.url)
    assert "From your model." in notebook.cells[-2].outputs[0].text
    assert not re.search("pool|planted", json.dumps(provider.seen[0].body))
