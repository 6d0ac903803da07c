"""The records with which a process takes a run on: what it is asked, and what it has to work with."""

import json
from collections.abc import Iterable
from dataclasses import asdict, replace

from jazz_nb.answers import expressions
from jazz_nb.common import prompts
from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import excerpt, fenced
from jazz_nb.loop import first_request
from jazz_nb.loop.ports import Notebook, Scene
from jazz_nb.loop.request import RunRequest
from jazz_nb.masking.secrets import mask
from jazz_nb.models import code_protocol, tokens
from jazz_nb.models.choice import UNCAPPED, Models, protocol_for
from jazz_nb.record import cells, history, prefix
from jazz_nb.record.events import Configured, Entry, Note, Opened, Recipe, Terms
from jazz_nb.record.state import State
from jazz_nb.settings.definitions import Settings
from jazz_nb.store import replay
from jazz_nb.store.folder import Store
from jazz_nb.tools import asking, built_in
from jazz_nb.tools.toolbox import Toolbox

LARGEST_OPENING = 0.9
LONGEST_VALUE = 400  # characters
MOST_SEARCHABLE = 50  # earlier runs
MOST_CELLS = 100  # that a run remembers. A first request has no room for more


def configure(
    settings: Settings, models: Models, tools: Toolbox, agents_file: str, of_servers: Iterable[str]
) -> Configured:
    facts = models.main.facts()
    summarizer = models.summarizers[0].facts()
    if facts.scripted and "check_answer" not in settings.given:  # a script has no reply for one more request
        settings = replace(settings, check_answer="mark")
    limits = settings.limits(facts.window)
    protocol = protocol_for(settings, facts, has_tools=bool(tools.given))
    parts = [_system_prompt(protocol, settings, tools), *of_servers]
    if settings.instructions:
        parts.append(prompts.INSTRUCTIONS.format(text=mask(settings.instructions)))
    if agents_file.strip():
        parts.append(prompts.AGENTS_FILE.format(text=tokens.shortened(mask(agents_file).strip(), limits.window // 8)))
    if tools.offers_skills:
        parts.append(built_in.skills_listing(tools.skills, limits.window // 12))
    system = "\n\n".join(parts)
    schemas = tools.schemas
    price = models.facts().input_price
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
        demands=facts.demands,
        input_price=price,
        summary_input_price=price if summarizer.name == facts.name or not summarizer.priced else summarizer.input_price,
        price=asdict(settings.price) if settings.price else {},
        usual_caps=dict(settings.usual_caps),
    )


def for_recipe(config: Configured, recipe: Recipe | None) -> Configured:
    """The code that a cell keeps is the user's own, so it asks for no approval, and takes as long as it takes."""
    if recipe is None or recipe.source:
        return config
    unbound = {"approval": "never", "tool_timeout": None}
    return config.model_copy(update={"limits": config.limits.model_copy(update=unbound)})


def _system_prompt(protocol: str, settings: Settings, tools: Toolbox) -> str:
    if protocol == "tools":
        evaluates = settings.approval != "always" and not tools.submit
        return prompts.SYSTEM.format(
            in_doubt=prompts.ASK_OR_ASSUME if tools.may_ask else prompts.ASSUME,
            figures=prompts.EXPRESSIONS if evaluates else prompts.TYPED_FIGURES,
        )
    named = [tool.schema for tool in tools.given]  # a small model is told only of the tools that the user wants
    if tools.submit:
        named.append(tools.submit.tool.schema)
    if tools.may_ask and settings.expects_questions:
        named.append(asking.ASK_USER)
    if tools.offers_skills:
        named.append(built_in.skill_reader(tools.skills).schema)
    return code_protocol.system_prompt(named)


def warnings(settings: Settings, models: Models) -> list[str]:
    """Warn of a setting that is accepted but does nothing, so that it does not look as if it did."""
    main = models.main.facts()
    texts = [*settings.warnings, *main.caveats]
    if settings.max_cost and not settings.price and not main.key_problem:
        unpriced = (
            facts for facts in (main, models.summarizers[0].facts()) if not (facts.priced or facts.reports_cost)
        )
        matters = (facts for facts in unpriced if facts.hosted or (facts is main and "max_cost" in settings.given))
        if first := next(matters, None):
            texts.append(UNCAPPED.format(model=first.name))
    return texts


def open_with(
    run_request: RunRequest,
    terms: Terms,
    config: Configured,
    scene: Scene | None,
    notebook: Notebook | None,
    store: Store,
) -> Opened:
    wording = run_request.wording
    text = first_request.compose(wording.prompt, config.limits, scene, notebook, run_request.exchanges)
    executed = notebook.cells if notebook else ()
    if config.protocol == "code":
        text += f"\n\n{prompts.CODE_FIRST} {prompts.CODE_LOADED}" if executed else f"\n\n{prompts.CODE_FIRST}"
    if run_request.to_revise:
        text += "\n\n" + prompts.REVISE.format(code=fenced(mask(run_request.to_revise), "python"))
    if run_request.returns:
        text += "\n\n" + prompts.RETURNS.format(name=run_request.returns.name)
    before = replay.latest(run_request.follows)[1] if run_request.follows and run_request.carries else None
    carried = prefix.handed_over(before.root.settled, before.root.config, config) if before else ()
    text = _values_of(before) + text if before else text
    return Opened(
        prompt=wording.prompt,
        template=wording.template,
        name=run_request.name,
        follows=run_request.follows.id if run_request.follows else None,
        history=(*map(_demoted, carried), _request(text, config)),
        steps_before=before.steps if before else 0,
        key=run_request.key,
        origin=run_request.origin,
        terms=terms,
        cells=tuple(cells.seen(cell) for cell in executed[-MOST_CELLS:] if not cell.is_agents)
        if run_request.key
        else (),
        into=run_request.into,
        failures=tuple(map(cells.seen, cells.failed(executed))),
        follows_a_failure=bool(executed and cells.failed(executed[-1:])),
        above=cells.seen(notebook.above) if notebook and notebook.above else None,
        earlier_runs=before.opened.earlier_runs if before else _searchable(run_request, store),
        doubted=_doubted(run_request, before),
        skills=dict(before.root.skills) if before else {},
    )


def branch(source: State, prompt: str | None, config: Configured) -> Opened:
    """Open a fork. The original request still holds, so it stays verbatim."""
    added = [Note.saying("resumed", prompts.FORKED), *([_request(prompt, config)] if prompt else [])]
    return Opened(
        prompt=prompt or source.opened.prompt,
        template=prompt or source.opened.prompt,
        history=(*prefix.handed_over(source.history, source.config, config), *added),
        steps_before=source.steps,
        doubted=source.opened.doubted,
        earlier_runs=source.opened.earlier_runs,
        plan=source.plan,
        skills=dict(source.skills),
    )


def _values_of(earlier: State) -> str:
    """A history has its last answer as it was written, so the model has yet to learn what that said."""
    lines = [f"{source} = {excerpt(text, LONGEST_VALUE)}" for source, text in expressions.values(earlier)]
    return prompts.VALUES.format(excerpt("\n".join(lines), 10 * LONGEST_VALUE)) if lines else ""


def _searchable(run_request: RunRequest, store: Store) -> tuple[str, ...]:
    folders = [exchange.folder for exchange in reversed(run_request.exchanges)][:MOST_SEARCHABLE]
    return tuple(map(store.reference_to, folders))


def _doubted(run_request: RunRequest, carried: State | None) -> tuple[str, ...]:
    """Return the untraced figures of earlier answers.

    An invented figure does not become a fact by being quoted to the next run.
    """
    quoted = [figure for exchange in run_request.exchanges for figure in exchange.untraced]
    if carried and carried.traced and carried.ended:
        quoted += carried.traced.untraced(carried.ended.answer)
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
