import json
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from jazz_nb import Agent, list_runs, open_run
from jazz_nb.commands import cli
from jazz_nb.commands.magic import subcommands
from jazz_nb.commands.magic.help import LINE_HELP
from jazz_nb.commands.table import COMMANDS, commands_in
from jazz_nb.testing import ScriptedModel

from support.command import PROGRAM, model_flags
from support.kernel import until
from support.provider import Refusal, code
from support.script import play, py
from support.store import events

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b"


@pytest.fixture
def jazz(monkeypatch, capfd):
    """Runs the command in this process, which has litellm loaded already."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["jazz-nb", *arguments])
        capfd.readouterr()
        with pytest.raises(SystemExit) as ended:
            cli.main()
        return ended.value.code, *capfd.readouterr()

    return run


def test_the_answer_goes_to_stdout_and_progress_to_stderr(jazz, provider):
    provider.play(code("6 * 7", "Multiplying."), "It is 42.")
    status, out, err = jazz("run", "Go.", *model_flags(provider))
    assert (status, out) == (0, "It is 42.\n") and "Multiplying." in err and "6 * 7" in err


def test_with_json_stdout_holds_nothing_else(jazz, provider):
    provider.play(code("import os; print('noise'); os.system('echo more')"), "ok")
    status, out, _ = jazz(
        "run", "Go.", "--json", "--name", "job", "--allow", "echo", "--allow", "ls", *model_flags(provider)
    )
    data, run = json.loads(out), open_run("job")
    assert status == 0 and all(
        data[key] == getattr(run, key) for key in ("id", "status", "answer", "iterations", "cost_usd")
    )
    assert json.loads(jazz("show", "job", "--json")[1]) == data
    assert [row["id"] for row in json.loads(jazz("runs", "--json")[1])] == [run.id]


def test_a_parked_run_is_shown_steered_answered_and_resumed(jazz, provider):
    provider.play(code("open('one', 'w')"), code("open('two', 'w')"), "ok")
    assert jazz("run", "Go.", "--name", "job", *model_flags(provider))[0] == 1
    assert "open('one', 'w')" in jazz("show", "job")[1] and "awaiting_approval" in jazz("runs")[1]
    assert [
        jazz("steer", "job", "Be quick.")[0],
        jazz("approve", "job", "--step", "2")[0],
        jazz("approve", "job")[0],
    ] == [0, 2, 0]
    assert jazz("resume", "job", *model_flags(provider))[0] == 1
    assert "jazz-nb resume" in jazz("deny", "job", "Not two.")[1]
    assert jazz("resume", "job", *model_flags(provider))[:2] == (0, "ok\n")
    assert Path("one").exists() and not Path("two").exists()
    assert "Be quick." in provider.seen[-1].notes and "Not two." in provider.seen[-1].results[1]
    assert [jazz("export", "job", "out.md", *more)[0] for more in ([], [], ["--overwrite"])] == [0, 2, 0]
    assert [jazz("export", "job", "report.md", "--transcript", what)[0] for what in ("all", "answer")] == [2, 0]
    assert "# Request" in Path("out.md").read_text() and "# Request" not in Path("report.md").read_text()


def test_a_repair_is_told_once_and_whole(jazz, provider):
    provider.play(Refusal(400, f"{'Sorry. ' * 30}Unsupported parameter: 'stream_options'"), "ok")
    first = jazz("run", "Go.", "--name", "job", *model_flags(provider))[2]
    (repair,) = (event.repair for event in events(open_run("job")) if event.kind == "repaired")
    recorded = jazz("run", "Go.", "--name", "job", *model_flags(provider))[2]
    assert [said.count(repair.how) for said in (first, recorded, jazz("show", "job")[1])] == [1, 1, 1]


def test_lab_opens_a_copy_of_the_tour_and_keeps_an_earlier_one(monkeypatch):
    started = []
    monkeypatch.setattr("jupyterlab.labapp.main", started.append)
    monkeypatch.setattr(sys, "argv", ["jazz-nb", "lab", "--no-browser"])
    cli.main()
    assert json.loads(Path(cli.TOUR).read_bytes())["cells"]
    Path(cli.TOUR).write_text("my work")
    cli.main()
    assert Path(cli.TOUR).read_text() == "my work"
    assert started == [[f"--LabApp.default_url=/lab/tree/{cli.TOUR}", "--no-browser"]] * 2


def test_a_run_that_is_not_done_exits_with_1(jazz, provider):
    provider.play(Refusal(401))
    status, out, _ = jazz("run", "Go.", *model_flags(provider))
    assert status == 1 and "OPENAI_API_KEY" in out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "COMMAND"),
        (["rnu"], "run"),
        (["run"], "prompt"),
        (["run", " "], "empty"),
        (["run", "two", "words"], "quotes"),
        (["run", "Go.", "--max-iteration", "5"], "--max-iterations"),
        (["run", "Go.", "--max-duration", "soon"], "--max-duration"),
        (["run", "Go.", "--allow", "a; b"], "--allow"),
        (["stop", "nothing"], "no run 'nothing'"),
    ],
)
def test_misuse_exits_with_2_and_one_line(jazz, arguments, named):
    status, out, err = jazz(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1) and named in err


def test_with_no_key_and_no_download_it_says_what_it_chose_and_the_other_ways(jazz):
    status, out, err = jazz("run", "Go.")
    chosen, failure = err.splitlines()
    assert (status, out) == (2, "")
    assert "No model is set" in chosen
    assert "JAZZ_NB_MODEL" in failure


def test_escape_codes_never_reach_the_terminal(jazz, provider):
    provider.play(code(f"print({ESCAPES!r}) # {ESCAPES}", ESCAPES), code(f"open('{ESCAPES}', 'w')"), ESCAPES)
    said = [jazz("run", ESCAPES, "--name", ESCAPES, *model_flags(provider)), jazz("show", ESCAPES), jazz("runs")]
    said += [jazz("approve", ESCAPES), jazz("resume", ESCAPES, *model_flags(provider))]
    assert said[-1][0] == 0 and not set("\x1b\x07\x9b") & set("".join(out + err for _, out, err in said))


def test_the_doctor_names_each_problem_with_its_fix(jazz, provider):
    status, out, _ = jazz("doctor", "--model", "anthropic/claude-haiku-4-5", "--store", "/dev/null/runs")
    assert status == 1 and "Set ANTHROPIC_API_KEY" in out and "--store" in out
    status, out, _ = jazz("doctor", *model_flags(provider))
    assert status == 0 and "Set context_window" in out and not provider.seen


def test_a_terminal_is_asked_and_another_process_can_answer_and_stop(provider):
    provider.play(
        *(code(f"open('{name}', 'w')") for name in "abc"), code("open('c', 'w'); import time; time.sleep(600)")
    )
    with pexpect.spawn(
        PROGRAM[0], [*PROGRAM[1:], "run", "Go.", *model_flags(provider)], timeout=90, encoding="utf-8"
    ) as child:
        for step, typed in [(1, "maybe"), (1, "y"), (2, "no, not b")]:
            child.expect(rf"Step {step} writes the file \w\.\s+Run it\?")
            child.sendline(typed)
        child.expect(r"Step 3 writes")
        (run,) = list_runs()
        assert run.status == "awaiting_approval"
        run.approve()
        child.expect(r"Step 4 writes.*lways allow write:c")
        child.sendline("a")
        until(lambda: run._handle.state.started)
        subprocess.run([*PROGRAM, "stop", run.id], check=True)
        child.expect(pexpect.EOF)
    assert (child.exitstatus, run.status, sorted(path.name for path in Path().glob("?"))) == (1, "stopped", ["a", "c"])
    assert provider.seen[-1].results[1].endswith("not b")


def test_the_line_magic_shows_and_resumes(kernel, provider):
    run = play(py("open('one', 'w')"), approval="risky")
    assert "needs approval" in kernel.run("%agent show").shown["text/plain"]
    run.approve()
    assert not kernel.run("%agent resume --into answer").error
    assert kernel.run("print(answer, _agent.id)").printed == f"ok {run.id}" and Path("one").exists()
    assert "widgets" in kernel.run("%agent doctor").printed


def test_a_capped_run_says_what_to_type_in_a_terminal(jazz, provider):
    provider.play("So far.")
    _, out, err = jazz("run", "Go.", "--max-iterations", "1", *model_flags(provider))
    assert f"jazz-nb resume {list_runs()[0].id} --max-iterations" in err
    assert "%agent" not in out + err


def test_a_capped_run_says_what_to_type_in_a_cell(kernel, provider):
    provider.play("So far.")
    error = kernel.run("%%agent --max-iterations 1\nGo.").error
    assert f"%agent resume {list_runs()[0].id} --max-iterations" in error


@pytest.mark.parametrize("command", sorted(commands_in("cli").keys() - {"lab"}))
def test_each_command_of_the_table_has_its_help_and_its_handler(jazz, command):
    status, out, _ = jazz(command, "--help")
    assert status == 0
    assert all(option.usage.split()[0] in out for option in COMMANDS[command].options_in("cli").values())
    assert command in cli._HANDLERS


def test_each_command_of_the_magic_has_its_help_and_its_handler():
    assert subcommands._HANDLERS.keys() == commands_in("magic").keys()
    assert "%agent export [RUN] FILE [--transcript WHAT] [--chain] [--overwrite]" in LINE_HELP


def test_the_later_of_a_shorthand_and_its_setting_wins(jazz, provider):
    status, _, err = jazz("run", "Go.", "--fresh", "--reuse", "only", *model_flags(provider))
    assert (status, provider.seen) == (1, [])
    assert "--reuse only never starts a run" in err


def test_approving_the_variables_covers_them_for_the_run(jazz):
    rows = []
    model = ScriptedModel([py("rows.append(1)"), py("rows.append(2)"), py("open('one', 'w')")])
    agent = Agent(model=model, namespace={"rows": rows})
    run = agent.run("Go.")
    assert jazz("approve", run.id, "--variables", "--rest")[0] == 2
    assert jazz("approve", run.id, "--variables")[0] == 0
    agent.resume(run)
    status, _, err = jazz("approve", run.id, "--variables")
    assert (rows, status) == ([1, 2], 2)
    assert "Step 3 does not ask about variables" in err
