"""The Python API's entry point."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

from jazz_nb.common.errors import UsageError
from jazz_nb.common.shell import users_shell
from jazz_nb.launch import Launch
from jazz_nb.launch.observers import OnEvent
from jazz_nb.loop.request import RunRequest, Wording
from jazz_nb.models import choice
from jazz_nb.notebook import origin
from jazz_nb.observe.ownership import ownership_of
from jazz_nb.record.events import Undone
from jazz_nb.reuse import executions
from jazz_nb.run import Run, handle_of
from jazz_nb.settings import config
from jazz_nb.settings.precedence import SettingsSource
from jazz_nb.settings.syntax import PYTHON
from jazz_nb.store.folder import Store
from jazz_nb.tools import functions, mcp
from jazz_nb.tools.result_type import ResultType
from jazz_nb.undo import undoing
from jazz_nb.views import cell_outputs, text
from jazz_nb.views.live import log, view_for


class Agent:
    """Works on the variables in `namespace`: by default IPython's user namespace, or a new dict outside IPython.

    Every setting is a keyword; `%%agent?` lists them. A wrong one, or the lack of a model, raises a ValueError.
    `tools` are functions that the agent may call. `on_event` is told when an approval is needed, when a run ends
    and, if `question_timeout` is set, of the agent's questions.
    """

    def __init__(
        self,
        *,
        tools: Iterable[Callable[..., Any]] | None = None,
        namespace: dict[str, Any] | None = None,
        on_event: OnEvent | None = None,
        **settings: object,
    ) -> None:
        if namespace is None:
            namespace = shell.user_ns if (shell := users_shell()) else {}
        if not isinstance(namespace, dict):
            raise UsageError(f"namespace must be a dict of variables, not a {type(namespace).__name__}.")
        if not (on_event is None or callable(on_event)):
            raise UsageError(f"on_event must be a function that takes an event, not a {type(on_event).__name__}.")
        given = {name: value for name, value in settings.items() if not (value is None and name in ("model", "store"))}
        loaded = config.load(SettingsSource(given))
        mcp.addresses(loaded.mcp)
        self._tools = functions.given(() if tools is None else tools)
        self._ownership = ownership_of(namespace)
        self._on_event = on_event
        model = loaded.model if loaded.reuse == "only" else choice.choose(loaded)  # a recorded answer needs none
        if loaded.model is None and model not in (None, "local") and not users_shell():  # a script may have no view
            log.warning("No model is set, so requests go to %s, whose key is in the environment.", model)
        self._settings = replace(loaded, model=model, store=str(Store(loaded.store).path))

    def run(self, prompt: str, name: str | None = None, returns: Any = None) -> Run:
        """Run a request, and return the run whatever its status. It blocks until the end, also inside an event loop.

        Without a name it starts a new run. With one, a recorded run of that name is run again or resumed. With
        `returns`, a type, the run has to end with such a value, which becomes `run.value`.
        """
        result_type = None if returns is None else ResultType(returns)
        here = origin.here(self._settings.store, self._ownership.namespace)
        return Run(self._launch().start(RunRequest(Wording.of(prompt), name, result_type, here)))

    def resume(self, run: Run | str) -> Run:
        """Go on with a run, or the run with this id or name.

        It keeps its own caps, unless this agent was given others, and takes the stricter `approval`.
        """
        return Run(self._launch().resume(handle_of(run, self._settings.store)))

    def fork(self, run: Run | str, at: int, prompt: str | None = None) -> Run:
        """Start a new run from the history of iterations 1 to `at`, and `prompt`. It gets none of their variables."""
        return Run(self._launch().fork(handle_of(run, self._settings.store), at, prompt))

    def undo(self, run: Run | str, force: bool = False) -> Undone:
        """Put back the variables and files that a run changed, and remove those that it made.

        If you have changed one of them since, it raises a RuntimeError and changes nothing, unless `force` is given.
        The result lists what was `restored` and `removed`, and in `remaining` what could not be taken back.
        """
        handle = handle_of(run, self._settings.store)
        folder = executions.latest(handle.folder, self._ownership)
        undone = undoing.undo(folder, self._ownership, force, PYTHON)
        cell_outputs.redraw_after_undo(folder)
        if undone.remaining:
            log.warning("%s", text.undone(handle.id, undone))
        return undone

    def map(
        self,
        prompt: str,
        items: Iterable[Mapping[str, Any]],
        name: str = "map",
        executor: Executor | None = None,
        *,
        returns: Any = None,
    ) -> list[Run]:
        """Make a run for each item, which is a dict of variables, in a process of its own. Return them in order.

        Calling it again finishes what is missing, and repeats nothing.
        """
        from jazz_nb.batch.caller import Batch  # most programs never need it

        return Batch(self._settings, self._tools, self._on_event, prompt, name, returns).run(items, executor)

    def _launch(self) -> Launch:
        view = view_for(self._settings, with_answer=False)
        return Launch(self._settings, self._ownership, view, self._tools, self._on_event)
