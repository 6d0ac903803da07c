import json
import os
import subprocess
import sys
from pathlib import Path

SEEDS = range(8)


def test_run_all_gives_what_a_fresh_execution_would_or_says_why_not():
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-m", "support.random_notebooks", *map(str, SEEDS)]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": path}, text=True)
    executions = [json.loads(line) for line in printed.splitlines()]
    silent = [each for each in executions if not each["said"]]
    assert not [each for each in silent if each["wrong"]]
    assert not [each for each in silent if each["is_unchanged"] and each["paid"]]
    assert len(silent) > len(executions) / 2
    assert {each["how"] for each in silent if not each["paid"]} == {"restart", "same kernel", "kill"}
