"""The records with which a process takes a run on: what it is asked, and what it has to work with."""

import json
from collections.abc import Sequence
from dataclasses import replace

from jazz_nb.core import code_protocol, history, prompts
from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import Configured, Entry, Note, Opened, Terms, Warned
from jazz_nb.core.model import Facts
from jazz_nb.core.settings.definitions import Settings
from jazz_nb.core.state import State
from jazz_nb.runtime import first_request
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.models.choice import Models, protocol_for
from jazz_nb.runtime.ports import Scene
from jazz_nb.runtime.request import RunRequest
from jazz_nb.runtime.secrets import mask
from jazz_nb.runtime.tools.toolbox import Toolbox
from jazz_nb.store import replay

LARGEST_OPENING = 0.9


def configure(settings: Settings, models: Models, tools: Toolbox, agents_file: str) -> Configured:
    facts = models.main.facts()
    summarizer = models.summarizers[0].facts()
    if facts.scripted and "check_answer" not in settings.given:  # a script has no reply for one more request
        settings = replace(settings, check_answer="mark")
    limits = settings.limits(facts.window)
    protocol = protocol_for(settings, facts, has_tools=bool(tools.given))
    named = [tool.schema for tool in tools.given] + ([tools.submit.tool.schema] if tools.submit else [])
    parts = [code_protocol.system_prompt(named) if protocol == "code" else prompts.SYSTEM]
    if settings.instructions:
        parts.append(prompts.INSTRUCTIONS.format(text=mask(settings.instructions)))
    if agents_file.strip():
        parts.append(prompts.AGENTS_FILE.format(text=tokens.shortened(mask(agents_file).strip(), limits.window // 8)))
    system = "\n\n".join(parts)
    schemas = tools.schemas
    return Configured(
        model=facts.name,
        vision=facts.vision,
        summary_window=summarizer.window,
        limits=limits,
        system=system,
        tools=schemas,
        tokens=tokens.message(system) + (tokens.count(json.dumps(schemas)) if protocol == "tools" else 0),
        traits=tools.traits,
        built_in=tools.built_in_traits,
        protocol=protocol,
    )


def warnings(settings: Settings, facts: Facts) -> list[Warned]:
    """Warn of a setting that is accepted but does nothing, so that it does not look as if it did."""
    if "max_cost" not in settings.given or not settings.max_cost or facts.priced or settings.price:
        return []
    text = f"max_cost cannot be enforced, because {facts.name} has no known price. Set price, or max_total_tokens."
    return [Warned(text=text)]


def open_with(
    run_request: RunRequest, terms: Terms, config: Configured, scene: Scene | None, cells: Sequence[str]
) -> Opened:
    wording = run_request.wording
    text = first_request.compose(wording.prompt, config.limits, scene, cells, run_request.exchanges)
    if config.protocol == "code":
        text += f"\n\n{prompts.CODE_FIRST} {prompts.CODE_LOADED}" if cells else f"\n\n{prompts.CODE_FIRST}"
    if run_request.returns:
        text += "\n\n" + prompts.RETURNS.format(name=run_request.returns.name)
    before = replay.latest(run_request.follows)[1] if run_request.follows and run_request.carries else None
    return Opened(
        prompt=wording.prompt,
        template=wording.template,
        name=run_request.name,
        follows=run_request.follows.id if run_request.follows else None,
        history=(*map(_demoted, before.root.settled if before else ()), _request(text, config)),
        steps_before=before.steps if before else 0,
        key=run_request.key,
        origin=run_request.origin,
        terms=terms,
        doubted=_doubted(run_request, before),
    )


def branch(source: State, prompt: str | None, config: Configured) -> Opened:
    """Open a fork. The original request still holds, so it stays verbatim."""
    added = [Note.saying("resumed", prompts.FORKED), *([_request(prompt, config)] if prompt else [])]
    return Opened(
        prompt=prompt or source.opened.prompt,
        template=prompt or source.opened.prompt,
        history=(*source.history, *added),
        steps_before=source.steps,
        doubted=source.opened.doubted,
    )


def _doubted(run_request: RunRequest, carried: State | None) -> tuple[str, ...]:
    """Return the untraced figures of earlier answers.

    An invented figure does not become a fact by being quoted to the next run.
    """
    quoted = [figure for exchange in run_request.exchanges for figure in exchange.untraced]
    return tuple(dict.fromkeys([*(carried.opened.doubted if carried else ()), *quoted]))


def _request(text: str, config: Configured) -> Note:
    request = Note(source="request", text=text, tokens=tokens.message(text))
    window = config.limits.window
    if (size := config.tokens + request.tokens) > LARGEST_OPENING * window:
        raise UsageError(
            f"The first request takes {size:,} tokens, too many for a window of {window:,}. "
            "Raise context_window, or put long text in a variable and name it in the prompt."
        )
    return request


def _demoted(entry: Entry) -> Entry:
    """Let this run summarize what the earlier one had to keep verbatim."""
    return entry.model_copy(update={"source": "earlier_request"}) if history.is_verbatim(entry) else entry
