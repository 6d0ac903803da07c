"""Which of a recorded run's inputs have changed, and which cannot be checked. They are of three kinds.

the question    if that has changed, the code may be for something else, so the model is asked anew
the context     what else the answer drew on. The code still holds, but the answer cannot stand
the data        variables and files. They are compared only where the code does not run again to show
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from jazz_nb import scene
from jazz_nb.analysis.python import read
from jazz_nb.common.errors import StoreError
from jazz_nb.common.template import words_in
from jazz_nb.handle import RunHandle
from jazz_nb.loop.request import RunRequest
from jazz_nb.notebook.users_notebook import notebook_of
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.events import Terms
from jazz_nb.reuse import cell_inputs
from jazz_nb.reuse.comparison import Comparison
from jazz_nb.reuse.recipes import Work
from jazz_nb.store import replay
from jazz_nb.store.folder import Store
from jazz_nb.store.signed_files import Refused
from jazz_nb.undo.undoing import recover
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.variables import is_eager, is_plain, layout_of, visible
from jazz_nb.views.transcript import Transcript

_ROUND = re.compile(r"\d|10+|.{0,2}(?<!\d)", re.DOTALL)  # what code and an answer have in common by chance


@dataclass(frozen=True, slots=True)
class Asking:
    """The request that has found the run."""

    run_request: RunRequest
    terms: Terms


class Inputs:
    """`into` is the variable that gets the answer. It has not changed if it holds that."""

    def __init__(
        self, run: RunHandle, ownership: Ownership, reader: Reader, into: str | None, asking: Asking | None
    ) -> None:
        self._run = run
        self._state = run.state
        self._namespace = ownership.namespace
        self._reader = reader
        self._into = into
        self._asking = asking
        self._files = Files(run.folder.store)
        self.recovered = recover(run.folder, self._state, self._files)
        self._run_changes = self._state.run_changes.after(self.recovered)
        self.comparison = Comparison(self._namespace, self._run_changes, self._files, reader)

    @cached_property
    def work(self) -> Work:
        return Work(Transcript.read(self._run.folder))

    @cached_property
    def changed(self) -> list[str]:
        """Each input that is no longer what the run had, in words.

        An edit that was accepted changes the variables itself. So a run that proposed one goes by its question alone.
        """
        return self.of_the_question if self._has_edited else self.changed_besides(())

    def changed_besides(self, variables: Collection[str]) -> list[str]:
        data = [
            *(f"the variable {name}" for name in self.changed_variables() if name not in variables),
            *self.changed_files(),
        ]
        return list(dict.fromkeys([*self.of_the_question, *self.of_the_context, *data]))

    @cached_property
    def of_the_question(self) -> list[str]:
        """To a run without code, all that it was told is a part of the question."""
        assert self._asking
        opened, terms, wording = self._state.opened, self._asking.terms, self._asking.run_request.wording
        is_reworded = wording.template != opened.template
        differs = {
            "the prompt": is_reworded or any(is_plain(self._namespace, path) for path in self._respelled),
            "the type to return": terms.returns != opened.terms.returns,
            "the tools": terms.tools != opened.terms.tools,
            "the instructions": terms.instructions != opened.terms.instructions,
            "an earlier answer": self._has_another_earlier_answer and any(self._quoted_and_gone()),
        }
        terms_and_cells = [
            *(name for name, is_different in differs.items() if is_different),
            *(cell for cell, verdict in self._cells if verdict == "edited"),
        ]
        if self._has_edited:
            return terms_and_cells
        new = (name for name in self.comparison.new_variables() if not self._holds_the_result(name))
        return [
            *terms_and_cells,
            *(f"the variable {name}, which was missing" for name in new),
            *(() if self.work.calls else self.of_the_context),
        ]

    @cached_property
    def of_the_context(self) -> list[str]:
        return [
            *(["an earlier answer"] if self._has_another_earlier_answer else []),
            *self._changed_descriptions(),
            *(cell for cell, verdict in self._cells if verdict == "changed"),
        ]

    def changed_variables(self) -> list[str]:
        return [name for name in self.comparison.changed_variables() if not self._holds_the_result(name)]

    def changed_files(self) -> list[str]:
        in_flux = [*self.recovered.left_files]
        if self._state.started:  # a step that was killed had no time to record what it wrote
            foreseen = (hazard for hazard in self._state.gate.hazards or () if hazard.kind in ("write", "delete"))
            keys = (self._files.key(hazard.subject) for hazard in foreseen if hazard.subject)
            in_flux += [*self._run_changes.written, *filter(None, keys)]
        changed = self.comparison.changed_files(in_flux, lambda: self._made_by_later_runs)
        has_moved = self._run_changes.files and self._state.opened.folder not in ("", self._files.key_of_home)
        return [*changed, "the working folder"] if has_moved else changed

    def missing(self) -> list[str]:
        """Return the user's variables that are gone, of those that the run read or was approved to read."""
        run_changes = self._run_changes
        approved = self._state.gate.request.inputs.keys() if self._state.gate.request else set()
        absent = approved - self._namespace.keys() - run_changes.latest.keys() - run_changes.modules.keys()
        return sorted(absent.union(filter(self.comparison.is_missing, run_changes.read)))

    def unknown(self) -> list[str]:
        """Return, in words, each input that it is known to have, and that is not known to be the same."""
        variables = (f"the variable {name}" for name in self.comparison.unknown_variables())
        cells = (cell for cell, verdict in self._cells if verdict == "unknown")
        return list(dict.fromkeys([*self._run_changes.unchecked, *self._run_changes.sources, *variables, *cells]))

    @cached_property
    def _cells(self) -> list[tuple[str, cell_inputs.CellVerdict]]:
        return list(cell_inputs.compared(self._state, notebook_of(self._namespace), bool(self.work.calls)))

    @property
    def _has_edited(self) -> bool:
        return bool(self._state.edits) and self._run.status == "done"

    @cached_property
    def _respelled(self) -> set[str]:
        """The `{names}` that give another text now, unless that is the run's own doing."""
        assert self._asking
        pairs = self._state.opened.terms.spelled.items() ^ self._asking.terms.spelled.items()
        names = {path: path.partition(".")[0] for path, _ in pairs}
        return {path for path, name in names.items() if not (self._is_as_left(name) or self._holds_the_result(name))}

    @property
    def _has_another_earlier_answer(self) -> bool:
        assert self._asking
        now = self._asking.terms.earlier
        return any(now.get(asked, answer) != answer for asked, answer in self._state.opened.terms.earlier.items())

    def _quoted_and_gone(self) -> Iterator[str]:
        """Yield the values that the code may have taken from earlier answers, which no longer give them.

        One that the request or the earlier code has, or that names a column, was known without those answers.
        """
        assert self._asking
        opened = self._state.opened
        then, known = [], [opened.prompt, *(exchange.answer for exchange in self._asking.run_request.exchanges)]
        for reference in opened.earlier_runs:
            with suppress(StoreError):
                earlier = Work(Transcript.read(self._run.folder.earlier(reference)))
                then.append(earlier.transcript.answer)
                known += (call.code or "" for call in earlier.calls)
        layouts = (layout_of(value) for value in visible(self._namespace).values() if is_eager(value))
        known += (str(name) for layout in layouts if layout and layout.names is not None for name in layout.names)
        for call in self.work.calls:
            nodes = read(call.code).nodes if call.code else ()
            values = [node.value for node in nodes if isinstance(node, ast.Constant)] or call.arguments.values()
            texts = (text for text in map(str, values) if not _ROUND.fullmatch(text))
            yield from (text for text in texts if _is_in(then, text) and not _is_in(known, text))

    def _changed_descriptions(self) -> list[str]:
        """Compare what the first request said of the variables and files, as far as the answer may rest on it.

        That is all of it if the run has no code, or if a figure of the answer came from there. Otherwise it is what the
        request or the answer names, and the code did not read.
        """
        state, run_changes = self._state, self._run_changes
        if self._run.status != "done":
            return ["the prompt"] if self._respelled else []
        described = state.opened.described or {}
        has_code = bool(self.work.calls)
        is_quoted = state.traced and any(figure.seen and figure.step is None for figure in state.traced.figures)
        asked_of = words_in(state.opened.prompt)
        relied_on = {*described, *(path.partition(".")[0] for path in self._respelled)}
        if not has_code and state.opened.described is not None:
            relied_on |= asked_of
        elif has_code and not is_quoted:
            relied_on &= words_in(f"{state.opened.template}\n{self._run.answer}") - run_changes.read
        names = relied_on & visible(self._namespace).keys() - {*run_changes.latest, self._into}
        request = "" if has_code else f"{state.opened.prompt}\n{state.opened.template}"
        now = scene.digests(self._namespace, names, request) if state.opened.described is not None else {}
        changed = {name for name in names & now.keys() if now[name] != described.get(name)}
        changed |= names & {path.partition(".")[0] for path in self._respelled}
        has_other_files = not has_code and now.get(scene.FILES) != described.get(scene.FILES)
        return [
            *(f"the variable {name}" for name in sorted(changed)),
            *["the files that the request names"] * has_other_files,
        ]

    @cached_property
    def _made_by_later_runs(self) -> set[str]:
        made: set[str] = set()
        for folder in Store(self._run.folder.store).runs():
            with suppress(StoreError):
                if folder.id > self._run.id:
                    former = replay.latest(folder)[1].run_changes.former_files
                    made.update(key for key in former if former[key].state.kind == "absent")
        return made - self._run_changes.former_files.keys()

    def _is_as_left(self, name: str) -> bool:
        if name not in self._run_changes.latest:
            return False
        left = self._run_changes.fingerprint(name)
        if name not in self._namespace:
            return left is None
        return not self._reader.differs(self._namespace[name], left)

    def _holds_the_result(self, name: str) -> bool:
        with suppress(Refused):
            if name == self._into and name in self._namespace and self._run.status == "done":
                result = self._run.value(self._namespace) if self._state.value else self._run.answer
                return not self._reader.differs(self._namespace[name], self._reader.read(result).fingerprint)
        return False


def _is_in(texts: Iterable[str], value: str) -> bool:
    """A number may be written with its thousands apart."""
    text = re.sub(r"(?<=\d),(?=\d{3})", "", "\n".join(texts))
    return bool(re.search(rf"(?i)(?<![\w.]){re.escape(value)}(?!\w|\.\d)", text))
