"""What `%%agent?` and `%agent` say of themselves."""

from jazz_nb.commands.magic.line import CELL_OPTIONS
from jazz_nb.commands.table import ARGUMENTS, Command, commands_in
from jazz_nb.settings.definitions import DEFINITIONS

_ARGUMENT_USAGE = {"run": "[RUN]", "names": "[NAME ...]", "key=value": "[key=value ...]"}


def _usage(name: str, command: Command) -> str:
    options = command.options_in("magic")
    words = [_ARGUMENT_USAGE.get(argument, argument.upper()) for argument in command.arguments]
    has_settings = DEFINITIONS.keys() <= options.keys()
    unlisted = DEFINITIONS.keys() if has_settings else {"store"}
    words += [f"[{option.usage}]" for option in options.values() if option.name not in unlisted]
    if has_settings:
        words.append("[settings]")
    return " ".join(["%agent", name, *words])


_OPTIONS = "\n".join(f"{option.usage}\n    {option.meaning}" for option in CELL_OPTIONS.values())
_COMMANDS = "\n".join(
    f"{_usage(name, command)}\n    {command.summary}" for name, command in commands_in("magic").items()
)

CELL_HELP = f"""Ask the agent to work on your variables.

    %%agent --into cause --max-cost 2
    Checkout latency doubled at 14:05. Use {{logs}} to find out why.

`{{name}}` in the request or in a flag's value stands for that variable. The last run is `_agent`.

{_OPTIONS}
"""
LINE_HELP = f"""{_COMMANDS}

RUN: {ARGUMENTS["run"]} By default it is the last run.
key=value: {ARGUMENTS["key=value"]}

To ask for something, start a cell with %%agent."""
