"""The `jazz-nb` command, for running in a process of its own."""

import sys

PROGRAM = [sys.executable, "-c", "from jazz_nb.commands.cli import main; main()"]


def model_flags(provider):
    return ["--model", "openai/mock", "--api-base", provider.url]
