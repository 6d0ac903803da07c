"""Hugging Face's real client, against a hub on loopback."""

import json
import re
import signal
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pexpect
import pytest
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from jazz_nb.models.local import weights

from support.command import PROGRAM
from support.hub import serving
from support.kernel import Kernel, until

FETCH = "import sys; from jazz_nb.models.local import weights; print(weights.named(sys.argv[1]).fetch().name)"
QUESTION = "What is the capital of France? Answer in one word."
CHOSEN = f"No model is set, and no key was found, so the model is local/{weights.DEFAULT}. It runs on this machine"
OTHER_WAYS = ("local/<path>.gguf", "ollama/<name>", "OPENAI_API_KEY")
PART_WAY = r" [1-9]\d?%\|"


@pytest.fixture
def hub(tmp_path):
    with serving(tmp_path / "hf") as server:
        server.run = lambda *command: subprocess.run(command, env=server.env, capture_output=True, text=True)
        yield server


@pytest.fixture
def stalled_hub(hub):
    """Half of its file is more than the 10 MB that the client reads at a time."""
    hub.content = b"GGUF" + bytes(30_000_000)
    hub.flowing.clear()
    return hub


def is_announced(text, hub, size):
    said = [CHOSEN, "nothing that you give it leaves", f"({size}) to {hub.env['HF_HOME']}", "0%|"]
    return bool(re.search(".*".join(map(re.escape, said)), text, re.DOTALL))


def names_the_other_ways(text):
    return all(way in text for way in OTHER_WAYS) and "Traceback" not in text


def test_a_model_is_fetched_once_and_its_size_is_said_first(hub):
    first = hub.run(sys.executable, "-c", FETCH, "some/model:q8_0")
    assert first.stdout == "m-Q8_0.gguf\n" and "Downloading some/model:q8_0 (2 MB)" in first.stderr
    hub.asked.clear()
    again = hub.run(sys.executable, "-c", FETCH, "some/model:q8_0")
    assert (again.stdout, again.stderr, hub.asked) == (first.stdout, "", [])


def test_with_no_key_the_command_announces_its_model_fetches_it_and_answers_in_pure_json(hub, smol):
    hub.content = smol.read_bytes()
    done = hub.run(*PROGRAM, "run", QUESTION, "--json", "--max-iterations", "1", "--context-window", "2048")
    assert is_announced(done.stderr, hub, f"{len(hub.content) / 1e6:.0f} MB") and "100%|" in done.stderr
    assert json.loads(done.stdout)["usage"]["output_tokens"] > 0


def test_a_kernel_shows_the_download_while_it_is_under_way_and_can_interrupt_it(stalled_hub, tmp_path):
    with closing(Kernel(env=stalled_hub.env)) as kernel:
        kernel.run("%load_ext jazz_nb\nfrom jazz_nb.models.local import weights; weights.REDRAW_EVERY = 0")
        cell = kernel.start("%%agent\nGo.")
        kernel.expect(cell, lambda _: re.search(PART_WAY, cell.printed))
        assert is_announced(cell.printed, stalled_hub, "30 MB")
        assert {output.name for output in cell.outputs if output.output_type == "stream"} == {"stdout"}
        kernel.manager.interrupt_kernel()
        assert "was interrupted" in kernel.finish(cell).error and names_the_other_ways(cell.error)
        assert not list(tmp_path.rglob("*.gguf"))
        stalled_hub.flowing.set()
        assert "100%|" in kernel.run("%%agent\nGo.").printed


def test_a_program_in_a_terminal_shows_the_download_while_it_is_under_way(stalled_hub):
    program = (
        "from jazz_nb.models.local import weights; weights.REDRAW_EVERY = 0\n"
        "from jazz_nb import Agent; Agent().run('Go.')"
    )
    with pexpect.spawn(sys.executable, ["-c", program], env=stalled_hub.env, encoding="utf-8", timeout=90) as terminal:
        terminal.expect(PART_WAY)
        assert is_announced(terminal.before, stalled_hub, "30 MB")
        terminal.sendintr()
        terminal.expect("was interrupted.*ollama/<name>")


def test_an_interrupted_command_names_the_other_ways(stalled_hub):
    with subprocess.Popen([*PROGRAM, "run", "Go."], env=stalled_hub.env, stderr=subprocess.PIPE, text=True) as command:
        until(lambda: any("/resolve/" in path for path in stalled_hub.asked))
        command.send_signal(signal.SIGINT)
        said = command.communicate()[1]
    assert command.returncode == 1 and "was interrupted" in said and names_the_other_ways(said)


def test_the_choice_is_explained_even_where_the_hub_cannot_be_asked(hub):
    hub.env |= {"HF_HUB_OFFLINE": "1", "GEMINI_API_KEY": "a", "OPENAI_API_KEY": "b"}
    done = hub.run(*PROGRAM, "run", "Go.", "--json")
    assert done.stderr.startswith("No model is set, and there are several keys (OPENAI_API_KEY, GEMINI_API_KEY), so")
    assert names_the_other_ways(done.stderr) and (done.stdout, hub.asked) == ("", [])


def test_a_download_through_xet_has_one_bar_that_follows_what_has_arrived(capsys):
    """The real hub serves large files that way, and the mock cannot. So the client's reporter is driven by hand."""
    options = {"reconstruction_desc": "", "total": 100, "log_level": 0, "tqdm_class": weights.Bar}
    rates = {"total_bytes_completion_rate": 1, "total_transfer_bytes_completion_rate": 1}
    with XetDownloadProgressReporter(**options) as reporter:
        for arrived, written, shown in [(40, 0, 40), (50, 70, 70), (120, 100, 100)]:
            counts = {"total_transfer_bytes_completed": arrived, "total_bytes_completed": written, "total_bytes": 100}
            reporter.update_progress(SimpleNamespace(**counts, **rates))
            assert reporter.transfer_bar.n == shown
    assert capsys.readouterr().err.count("\n") == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"status": 403}, "refused it (403)"),
        ({"status": 404}, "no such repository"),
        ({"files": ["README.md"]}, "has no GGUF file"),
        ({"files": ["a-Q2_K.gguf", "a-F16.gguf"]}, "has a-F16.gguf, a-Q2_K.gguf"),
        ({"damaged": True}, "arrived damaged"),
        ({"hangs_up": True}, "Check the network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_failed_download_names_the_cause_and_the_alternatives(hub, fault, cause, tmp_path):
    vars(hub).update(fault)
    done = hub.run(*PROGRAM, "run", "Go.", "--model", "local/some/model")
    assert done.returncode == 2 and cause in done.stderr and names_the_other_ways(done.stderr)
    assert "No model is set" not in done.stderr and not list(tmp_path.rglob("*.gguf"))


@pytest.mark.parametrize(
    ("names", "quant", "chosen"),
    [
        (["m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "m-Q4_K_S.gguf"], "", ["m-Q4_K_M.gguf"]),
        (["m.f16.gguf", "mmproj-F16.gguf"], "", ["m.f16.gguf"]),
        (["m-BF16.gguf", "mmproj-F16.gguf"], "F16", []),
        (["m-Q8_0-00001-of-00002.gguf"], "Q8_0", []),
        (parts := [f"Q8_0/m-Q8_0-0000{n}-of-00002.gguf" for n in (1, 2)], "Q8_0", parts),
    ],
)
def test_a_quantization_picks_all_the_files_of_one_model(names, quant, chosen):
    assert weights._choose(names, quant) == chosen
