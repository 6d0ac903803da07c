"""The caller's side of `Agent.map`."""

import os
import secrets
import sys
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

import cloudpickle  # type: ignore[import-untyped]
from tqdm import tqdm  # as text, because a widget is not saved with the notebook

from jazz_nb import telemetry
from jazz_nb.batch import worker
from jazz_nb.batch.worker import GRACE, NotShared, Order, Task
from jazz_nb.common.errors import JazzError, Refusal, StoreError, UsageError
from jazz_nb.common.formatting import digest, listed, money, one_line, plural
from jazz_nb.common.shell import users_shell
from jazz_nb.handle import RunHandle
from jazz_nb.launch.observers import OnEvent, announce
from jazz_nb.loop.request import RunRequest, Wording, key_of
from jazz_nb.masking.secrets import mask
from jazz_nb.record.events import Configured, Ended, Note, Opened
from jazz_nb.run import Run
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings
from jazz_nb.store import journal
from jazz_nb.store.folder import Store, writing
from jazz_nb.tools.functions import GivenTool
from jazz_nb.tools.result_type import ResultType
from jazz_nb.values import variables
from jazz_nb.values.fingerprints import digest_of, fingerprint, is_partial
from jazz_nb.views.live import log

AT_ONCE = 8  # by default. A run mostly waits for its model
UNSIGNED = "These runs may be another user's, or from an earlier release. They are on record, and none was resumed: %s."
MAY_REPEAT = (
    "Run {run} did an item of this batch and had outside effects. It may be another user's, or from an earlier "
    "release, so which item it did cannot be told. Leave out the items that are done, and give the batch another name."
)


class Batch:
    """One call of `Agent.map`."""

    def __init__(
        self, settings: Settings, tools: list[GivenTool], on_event: OnEvent | None, prompt: str, name: str, returns: Any
    ) -> None:
        self._settings = config.with_kernel_rules(settings)
        wording = Wording.of(prompt)
        result_type = None if returns is None else ResultType(returns)
        self._run_request = RunRequest(wording, name or "map", result_type)
        self._prompt = prompt
        self._store = Store(settings.store)
        self._has_runs = bool(self._store.runs())
        self._partial: dict[str, dict[int, tuple[int, object]]] = {}  # a digest -> its values by id, numbered
        self._on_event = on_event
        for tool in tools:
            _pickle(tool, f"The tool {tool.name}")  # one by one first, so that an error can name the tool
        self._setup = _pickle((self._settings, tools, self._run_request.returns), "The model or the type to return")

    def run(self, items: Iterable[Mapping[str, Any]], executor: Executor | None) -> list[Run]:
        """Return a run for each item, in their order. Identical items share one."""
        if isinstance(items, Mapping | str) or not isinstance(items, Iterable) or hasattr(items, "columns"):
            raise UsageError(
                f"items takes a list of dicts, one for each run, and not a {type(items).__name__}. "
                'For the rows of a table, pass df.to_dict("records").'
            )
        if executor is not None and hasattr(executor, "get_executor"):  # a Dask client
            executor = executor.get_executor()
        if not (executor is None or hasattr(executor, "submit")):
            raise UsageError(f"executor takes a concurrent.futures.Executor, and not a {type(executor).__name__}.")
        named = [(self._name_item(number, item), number, item) for number, item in enumerate(items)]
        orders = {name: self._make_order(name, number, item) for name, number, item in named}
        if not orders:
            return []
        if self._settings.reuse != "never":
            self._refuse_to_repeat(orders)
        self._store.prepare()
        print(_describe_most_cost(self._settings, len(orders)), file=_console(), flush=True)
        with ExitStack() as stack:
            if executor is None:
                stack.callback(worker.stop_fork_server)
                executor = stack.enter_context(ThreadPoolExecutor(_at_once(self._settings)))
            token = stack.enter_context(self._holding_token())
            runs = self._gather(executor, orders, token)
        if unsigned := [run.id for run in runs.values() if not run.is_signed]:
            log.warning(UNSIGNED, listed(unsigned))
        return [Run(runs[name]) for name, _, _ in named]

    def _name_item(self, number: int, item: object) -> str:
        if not (isinstance(item, Mapping) and all(isinstance(key, str) and key.isidentifier() for key in item)):
            raise UsageError(
                f"items[{number}] has to be a dict of variables, such as {{'n': 1}}, not {one_line(repr(item), 60)}."
            )
        digests = {key: self._digest(value) for key, value in item.items()}
        name = self._name_for({key: f"={digest}" for key, digest in digests.items()})
        if self._has_runs and not self._store.keyed(key_of(name)):
            released = self._name_for(digests)  # as store format 1 named it. A new run would repeat its effects
            if self._store.keyed(key_of(released)):
                return released
        return name

    def _refuse_to_repeat(self, names: Collection[str]) -> None:
        """Refuse to start items that an earlier release may have done, if that had outside effects.

        An item's name holds the fingerprints of its values, and earlier releases took other ones of most objects.
        """
        if all(self._store.keyed(key_of(name)) for name in names):
            return
        for folder in self._store.runs():
            with suppress(StoreError):
                opened = journal.opening(folder.journal)
                is_of_this_batch = (opened.name or "").rpartition("/")[0] == self._run_request.name
                if (
                    not is_of_this_batch
                    or opened.name in names
                    or opened.template != self._run_request.wording.template
                ):
                    continue
                if not journal.is_signed(folder.journal) and RunHandle.read(folder).state.effects:
                    raise Refusal(MAY_REPEAT.format(run=folder.id))

    def _name_for(self, fingerprints: Mapping[str, str]) -> str:
        values = "".join(f"\n{key} {fingerprints[key]}" for key in sorted(fingerprints))
        return f"{self._run_request.name}/{digest(self._prompt + values)[:16]}"

    def _digest(self, value: object) -> str:
        """Values that cannot be compared in full never share a run. They are told apart by their order."""
        if not is_partial(found := fingerprint(value)):
            return digest_of(found)
        alike = self._partial.setdefault(digest_of(found), {})
        return f"{digest_of(found)} {alike.setdefault(id(value), (len(alike), value))[0]}"

    def _make_order(self, name: str, number: int, item: Mapping[str, Any]) -> Order:
        wording = Wording.of(self._prompt, lambda path: variables.value_as_text(dict(item), path))
        stale = self._store.keyed(key_of(name)) if self._settings.reuse == "never" else []
        return Order(name, wording, self._setup, _pickle(dict(item), f"items[{number}]"), tuple(stale))

    @contextmanager
    def _holding_token(self) -> Iterator[Path]:
        """Keep the token in the store for the length of the block. Removing it calls the batch off."""
        token = self._store.path / "runs" / f".batch-{secrets.token_hex(8)}"
        with writing(token):
            token.touch()
        try:
            yield token
        finally:
            token.unlink(missing_ok=True)

    def _gather(self, executor: Executor, orders: dict[str, Order], token: Path) -> dict[str, RunHandle]:
        """Submit a task for each order, and return the runs by name, once all have ended."""
        futures: dict[Future[str], Order] = {}
        runs: dict[str, RunHandle] = {}
        statuses: Counter[str] = Counter()
        path = [os.path.abspath(entry) for entry in sys.path]  # noqa: PTH100
        needs_litellm = isinstance(self._settings.model, str)
        started = time.time()
        try:
            for order in orders.values():
                future = executor.submit(worker.run_task, Task(order, token, Path.cwd(), path, needs_litellm))
                futures[future] = order
            with tqdm(total=len(orders), desc=self._run_request.name, unit="run", file=_console()) as bar:
                for future in as_completed(futures):
                    order = futures[future]
                    run = self._read_run(future, order)
                    runs[order.name] = run
                    statuses[run.status] += 1
                    bar.set_postfix(statuses, refresh=False)
                    bar.update()
                    telemetry.retell(run.folder, started)
                    announce(run, self._on_event)
        finally:
            for future in futures:
                future.cancel()
        return runs

    def _read_run(self, future: Future[str], order: Order) -> RunHandle:
        try:
            run = RunHandle.read(self._store.run(future.result()))
        except NotShared:
            raise
        except Exception as error:
            run = self._recover_run(order, error)
        run.result_type = self._run_request.returns
        return run

    def _recover_run(self, order: Order, error: Exception) -> RunHandle:
        """Return a run for an item whose task raised.

        It is the run that the worker left, if that did not finish. An earlier record could mislead, so otherwise it is
        a new `failed` run. That has no name, and a later batch will not find it.
        """
        known = [folder for folder in self._store.keyed(key_of(order.name)) if folder not in order.stale]
        with suppress(StoreError):
            if known and not isinstance(error, JazzError):
                deadline = time.monotonic() + GRACE + 1  # a worker outlives its task, and needs time to halt
                while known[0].has_owner and time.monotonic() < deadline:
                    time.sleep(0.05)
                left = RunHandle(known[0])
                if left.status in ("crashed", "running", "failed"):
                    return left
        prompt = order.wording.prompt
        why = f"The item did not run. {type(error).__name__}: {error}"
        opened = Opened(prompt=prompt, template=order.wording.template, history=(Note.saying("request", prompt),))
        configured = Configured(
            model="none", vision=False, limits=self._settings.limits(None), system="", tools=(), tokens=0
        )
        folder = self._store.new_run()
        journal.create(folder.journal, opened, configured, Ended(status="failed", answer=why))
        return RunHandle(folder)


def _at_once(settings: Settings) -> int:
    """Return how many runs go at once by default. Each would load a local model anew, and that takes every core."""
    return 1 if str(settings.model).partition("/")[0] == "local" else AT_ONCE


def _describe_most_cost(settings: Settings, runs: int) -> str:
    if settings.max_cost is None:
        return f"{plural(runs, 'run')}, with no cap on their cost."
    return (
        f"{plural(runs, 'run')} can cost at most about {money(runs * settings.max_cost)}: "
        f"{money(settings.max_cost)} each, if the model is priced, and a closing turn."
    )


def _pickle(value: object, what: str) -> bytes:
    try:
        return bytes(cloudpickle.dumps(value))
    except Exception as error:
        raise UsageError(
            f"{what} cannot be sent to another process ({one_line(mask(str(error)), 200)}). "
            "Pass plain values, and open connections inside a tool."
        ) from None


def _console() -> TextIO:
    return sys.stdout if users_shell() else sys.stderr  # a notebook paints stderr red
