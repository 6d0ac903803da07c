"""A run as a recipe for the next, and as the results that the next has to give."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from jazz_nb.analysis.python import read
from jazz_nb.answers import expressions
from jazz_nb.guards import inquiry
from jazz_nb.output.results import LOOK_UPS
from jazz_nb.record import hazards
from jazz_nb.record.events import CODE_ARGUMENTS, Answered, Call, CallFinished, Recipe, RecipeStep, Steered
from jazz_nb.store import journal
from jazz_nb.tools.built_in import READ_SKILL, SUBMIT, WAIT
from jazz_nb.views.transcript import Step, Transcript

QUICK = 30.0  # seconds that the steps of quick code take in all
LONGEST_SHOWN = 100_000  # characters of a step's text

_ALSO_RECALLED = (*LOOK_UPS, WAIT.name, READ_SKILL)  # the other built-in tools are for the model or the user alone


class Work:
    """The steps of a run that count: those that ran, a sub-agent's too, and were not taken back."""

    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._state = transcript.state
        submits = [step for step in transcript.standing_steps if step.result and step.result.value]
        self._last_submit = submits[-1] if submits else None
        recalled = ((self._as_recalled(step, step.result), step) for step in transcript.standing_steps if step.result)
        self._steps = [(recipe_step, step) for recipe_step, step in recalled if recipe_step]

    @property
    def calls(self) -> list[Call]:
        """Those that compute: code, and the user's tools."""
        return [recipe_step.call for recipe_step, _ in self._steps if self._computes(recipe_step.call)]

    @property
    def is_quick(self) -> bool:
        return sum(step.seconds or 0 for _, step in self._steps) < QUICK

    @property
    def may_run_again(self) -> bool:
        state = self._state
        only_reads = all(state.config.traits_of(tool).risk == "read_only" for tool in state.used)
        was_kept = state.opened.recipe and not state.opened.recipe.source  # and the user has deleted that code since
        is_ruled_out = state.effects or state.edits or was_kept
        return bool(self.calls) and only_reads and not is_ruled_out and self.transcript.is_own

    @cached_property
    def results(self) -> list[object]:
        """What is equal for two runs whose code, outputs and typed result are the same."""
        computed = (
            (recipe_step.call.key, _digest_of(step.result), step.result.notes)
            for recipe_step, step in self._steps
            if step.result and self._computes(recipe_step.call)
        )
        value = self._state.value
        return [*computed, value and (value.as_json or value.saved.fingerprint or value.shown)]

    @property
    def values(self) -> dict[str, str]:
        """Of the answer's expressions."""
        return dict(expressions.values(self._state))

    def printed(self) -> Iterator[str]:
        """Yield the text that each step showed which worked. Its tables and charts are drawn apart."""
        for _, step in self._steps:
            if step.result and step.result.outcome == "ok" and self._computes(step.call):
                text = "".join(map(_text_of, (output.node for output in step.result.outputs)))
                if offload := step.result.offload:  # the outputs have only its ends
                    with suppress(OSError), self.transcript.folder.result(offload.ref).open(encoding="utf-8") as file:
                        text = file.read() if offload.characters <= LONGEST_SHOWN else text
                yield (text if step.code is not None else step.result.text).rstrip()

    def recipe(self, approval: str) -> Recipe:
        """`approval` is the setting now. What ran unasked under a looser one was never approved."""
        state = self._state
        events = [record.event for record in journal.scan(self.transcript.folder.journal)]
        earlier = state.opened.recipe or Recipe(steps=())
        answered = {event.step for event in events if isinstance(event, Answered) and event.approved}
        was_as_strict = state.limits.approval in (approval, "always", "risky")
        passed = (step for _, step in self._steps if step.call.step > state.last_recalled or step.call.step in answered)
        variables = (hazard for step in passed for hazard in step.hazards if hazard.kind == "variable")
        sources = sorted(state.approved_sources.union(state.run_changes.sources))
        rules = (*hazards.rules_for(variables), *hazards.rules_to_read(sources))
        return Recipe(
            steps=tuple(recipe_step for recipe_step, _ in self._steps),
            source=self.transcript.folder.id,
            allowed=tuple(dict.fromkeys([*earlier.allowed, *(rules if was_as_strict else ())])),
            was_approved=state.limits.approval == "always",
            said=(*earlier.said, *(inquiry.as_told(event) for event in events if isinstance(event, Steered))),
            cells_read=state.cells_read,
        )

    def _computes(self, call: Call) -> bool:
        return call.code is not None or call.name in self._state.config.traits

    def _as_recalled(self, step: Step, result: CallFinished) -> RecipeStep | None:
        call = step.call.model_copy(update={"extra": {}})
        statements = result.lineage.statements if result.lineage else ()
        is_superseded = call.name == SUBMIT and step is not self._last_submit
        if result.outcome == "ok" and not is_superseded:
            return RecipeStep(call=call) if self._computes(call) or call.name in _ALSO_RECALLED else None
        if result.outcome == "error" and (statements or call.name in self._state.config.traits):
            return RecipeStep(call=call, fails_after=len(statements))
        # It was cut off, or its result did not end the run. What it had finished may still be needed.
        finished = [each for each in statements if not each.was_cut_short]
        if not any(each.bound or each.changed for each in finished):
            return None
        code = "\n".join(each.text for each in read(call.code or "").statements[: len(finished)])
        return RecipeStep(call=_call_of(code, call.step))


def of_kept_code(code: str, has_a_result: bool) -> Recipe:
    """A typed result is the code's last expression."""
    return Recipe(steps=(RecipeStep(call=_call_of(code, 1, SUBMIT if has_a_result else "python")),))


def _digest_of(result: CallFinished) -> str:
    """Of a step that was cut off, only what it had finished runs again. If that was silent, so is the new step."""
    statements = result.lineage.statements if result.lineage else ()
    was_cut_off = result.outcome not in ("ok", "error")
    return (
        "" if was_cut_off and not any(each.printed or each.displayed for each in statements) else result.steady_digest
    )


def _call_of(code: str, step: int, tool: str = "python") -> Call:
    return Call(step=step, wire_id="", name=tool, arguments={CODE_ARGUMENTS[tool]: code})


def _text_of(node: dict[str, object]) -> str:
    match node:
        case {"output_type": "stream", "text": str(text)}:
            return text
        case {"output_type": "execute_result", "data": {"text/plain": str(text)}}:
            return f"{text}\n"
    return ""
