"""Whether the processes that a test started are gone."""

import os
from pathlib import Path

import psutil

KILLED = 9 if os.name == "nt" else -9  # the exit code after `os.kill(pid, 9)`


def is_gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def lines(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []
