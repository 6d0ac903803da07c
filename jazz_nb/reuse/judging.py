"""What comes of a recipe that has run: a record's answer, a turn to the model or, with no model, the bare outputs."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from jazz_nb.answers import unseen
from jazz_nb.common import prompts
from jazz_nb.common.errors import JazzError, StoreError
from jazz_nb.common.formatting import clip, fenced, listed
from jazz_nb.loop.actions import Choice, Evaluate, TakeBack
from jazz_nb.loop.report import source
from jazz_nb.output.gallery import formats_of
from jazz_nb.record.events import (
    Closing,
    Configured,
    Consulted,
    Ended,
    Evaluated,
    Mishap,
    Note,
    Recipe,
    Reproduced,
    Traced,
    Warned,
)
from jazz_nb.record.state import State
from jazz_nb.record.steady import steady
from jazz_nb.reuse.recipes import Work
from jazz_nb.store.folder import RunFolder, Store
from jazz_nb.views.transcript import Step, Transcript

Consult = Callable[[], tuple[Configured, Sequence[str]]]  # also gives warnings. It raises if there is no model

NOT_PUT_BACK = "It was not repaired, because {names} could not be put back. Load that anew, and ask afresh."
NO_MODEL = "The code ran, and its outputs are shown without prose, because there is no model to ask. {why}"
NO_MORE_THAN_A_TRY = "The recorded code gave other results. The script is not played, since it might repeat an effect."
GUARD_HOLDS = "The data tripped a check in the code, and the check was left as it is."
LONGEST_VALUE = 2_000  # characters of an expression's, for the model

_WORD = re.compile(r"-?\d+(?:\.\d+)?|[^\W\d]+")


class Judge:
    """Performs `loop.actions.Judge`. It is called again after each expression that it has evaluated."""

    def __init__(self, folder: RunFolder, consult: Consult) -> None:
        self._folder = folder
        self._consult = consult
        self._record = cache(self._read_record)
        self._work: Work | None = None

    def __call__(self, state: State) -> Iterable[Choice]:
        recipe = state.recipe
        assert recipe is not None
        work = self._work = self._work or Work(Transcript.read(self._folder))
        if state.setback:
            return self._turn_to_the_model(state, recipe, work, {})
        has_run_through = work.transcript.steps[-1].phase != "denied"
        values = {each.source: each for each in state.evaluated}
        for record in self._with_these_results(work, recipe) if has_run_through and not state.steering else ():
            if pending := _next_expression(state, record):
                return [pending]
            if all(values[each].text == text for each, text in record.values.items()):
                return [_reproduced(state, record, work, self._folder)]
        if recipe.is_a_try:
            return [TakeBack("failure")]
        earlier = self._record(recipe.source) if recipe.source and has_run_through else None
        if earlier and (pending := _next_expression(state, earlier)):
            return [pending]
        shown = {each: values[each].text or values[each].problem for each in (earlier.values if earlier else ())}
        return self._turn_to_the_model(state, recipe, work, shown)

    def _with_these_results(self, work: Work, recipe: Recipe) -> Iterator[Work]:
        yield from (record for record in map(self._record, recipe.records) if record and record.results == work.results)
        if recipe.kept_from and (record := self._record(recipe.kept_from)) and _is_a_part(work, record):
            yield record

    def _read_record(self, reference: str) -> Work | None:
        with suppress(StoreError):
            return Work(Transcript.read(self._folder.earlier(reference)))
        return None

    def _turn_to_the_model(self, state: State, recipe: Recipe, work: Work, values: dict[str, str]) -> Iterator[Choice]:
        mishap = state.setback.mishap if state.setback else None
        last = work.transcript.steps[-1]
        if state.setback and state.setback.remaining and mishap != "guard":
            not_put_back = NOT_PUT_BACK.format(names=listed(state.setback.remaining))
            yield Ended(status="failed", answer=f"{_failure(last)}\n\n{not_put_back}")
            return
        if recipe.is_a_try:
            yield Ended(status="failed", answer=NO_MORE_THAN_A_TRY)
            return
        try:
            config, warnings = self._consult()
        except JazzError as why:
            yield Traced(figures=())  # no model wrote what follows
            if mishap or last.phase == "denied":
                yield Ended(status="failed", answer=f"{_failure(last)}\n\nThere is no model to turn to. {why}")
            else:
                yield Warned(text=NO_MODEL.format(why=why))
                yield Ended(status="done", answer=_outputs(state, work, values))
            return
        yield Consulted(config=config)
        yield from (Warned(text=warning) for warning in warnings)
        yield Note.saying("ran_again", _briefing(state, recipe, mishap, values))
        if mishap == "guard":  # a closing turn has no tools, so the model cannot weaken the guard
            yield Closing(status="failed", reason=GUARD_HOLDS)


def _next_expression(state: State, record: Work) -> Evaluate | Evaluated | None:
    done = {each.source for each in state.evaluated}
    if (expression := next((each for each in record.values if each not in done), None)) is None:
        return None
    return Evaluated(source=expression, problem=prompts.NO_VALUE) if state.evaluating else Evaluate(expression)


def _reproduced(state: State, record: Work, work: Work, folder: RunFolder) -> Reproduced:
    """The answer's tables and charts are drawn from this execution, and its figures lead to this one's steps."""
    theirs = record.transcript
    first = theirs.state.reproduced
    ours = {each.source: each for each in state.evaluated if each.source in record.values}
    steps = {step.call.step for step in work.transcript.steps}
    figures = (
        each if each.step in (None, *steps) else each.model_copy(update={"step": state.steps})
        for each in theirs.traced.figures
    )
    return Reproduced(
        run=Store(folder.store).reference_to(theirs.folder.earlier(first.run) if first else theirs.folder),
        since=first.since if first else theirs.state.at,
        answer=theirs.answer,
        written=theirs.state.reply.text if theirs.state.reply else "",
        evaluated=tuple(
            ours.get(each.source, each).model_copy(update={"changes": None}) for each in theirs.state.evaluated
        ),
        traced=Traced(figures=tuple(figures)),
    )


def _briefing(state: State, recipe: Recipe, mishap: Mishap | None, values: dict[str, str]) -> str:
    """Tell the model what the steps above are, and what is left for it to do. It is told no earlier output."""
    parts = [prompts.RECALLED if recipe.source else prompts.KEPT, prompts.AFTER_MISHAP.get(mishap or "", prompts.RAN)]
    if (rest := recipe.steps[state.recalled :]) and mishap != "guard":
        parts.append(prompts.NOT_REACHED.format(code=fenced("\n\n".join(source(each.call) for each in rest), "python")))
    if values:
        lines = (f"{expression}: {clip(text, LONGEST_VALUE)}" for expression, text in values.items())
        parts.append(prompts.VALUES_NOW.format(text="\n".join(lines)))
    if recipe.said:
        parts.append(prompts.SAID_THEN.format(text="\n\n".join(recipe.said)))
    if state.value:
        parts.append(prompts.SUBMIT_AGAIN)
    return "\n\n".join(parts)


def _outputs(state: State, work: Work, values: dict[str, str]) -> str:
    texts = [*work.printed(), "\n".join(f"{expression}: {text}" for expression, text in values.items())]
    if state.value and not any(state.value.shown in text for text in texts):
        texts.append(state.value.shown)
    return "\n\n".join(map(fenced, filter(None, texts))) or prompts.NO_OUTPUT


def _failure(step: Step) -> str:
    return f"The code failed in step {step.call.step}:\n\n{fenced(step.result.text if step.result else '')}"


def _is_a_part(kept: Work, whole: Work) -> bool:
    """Kept code shows less than its run did, but nothing new, in the same order, and with the answer's figures."""
    ours, answer = "\n".join(kept.printed()), whole.transcript.answer
    theirs = "\n".join([*whole.printed(), *map(": ".join, whole.values.items())])
    remaining = iter(_WORD.findall(steady(theirs)))
    is_in_order = all(word in remaining for word in _WORD.findall(steady(ours)))
    with_tables = "\n".join([ours, *(step.result.text for step in kept.transcript.ran_steps)])
    has_the_figures = set(unseen(answer, with_tables)) <= set(unseen(answer, theirs))
    has_the_rest = _displays(kept.transcript) <= _displays(whole.transcript) and kept.results[-1] == whole.results[-1]
    return is_in_order and has_the_figures and has_the_rest


def _displays(run: Transcript) -> set[str]:
    """Return the tables and charts of its steps and its answer. Their HTML is left out, for its random ids."""
    shown = [*(step.result.outputs for step in run.ran_steps), *(each.outputs for each in run.state.evaluated)]
    formats = (formats_of(output, run.folder) for outputs in shown for output in outputs if "data" in output.node)
    return {steady(str(data[kind])) for data in formats for kind in data if kind != "text/html"}
