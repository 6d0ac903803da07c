"""Checks of the set-up, each with its fix. Only `--ask` asks, downloads or starts a model."""

import importlib.metadata
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from jupyter_core.paths import jupyter_config_path, jupyter_path

from jazz_nb.common.errors import JazzError
from jazz_nb.masking.secrets import mask
from jazz_nb.models import choice, self_hosted
from jazz_nb.models.local import Local
from jazz_nb.models.model import Facts, Model
from jazz_nb.models.providers import PROVIDERS
from jazz_nb.settings import config
from jazz_nb.settings.definitions import Settings
from jazz_nb.settings.precedence import SettingsSource
from jazz_nb.store.folder import Store, writing
from jazz_nb.views import text


@dataclass(frozen=True, slots=True)
class Check:
    name: str
    verdict: Literal["ok", "note", "problem"]
    detail: str


WIDGETS = ("anywidget", "@jupyter-widgets/jupyterlab-manager")
LAB_EXTENSION = "jazz-nb"
SERVER_EXTENSION = "jazz_nb.server"


def examine(given: SettingsSource, ask: bool = False, announce: Callable[[str], None] = print) -> list[Check]:
    """With `ask`, the model is tried too. `announce` is told first what that can cost."""
    try:
        settings = config.load(given)
        config.agents_file()
    except JazzError as error:
        return [Check("settings", "problem", str(error)), _widgets(), *_extension()]
    valid = Check("settings", "ok", "All are valid.")
    of_models = list(_models(settings))
    if ask:
        of_models += _tried(settings, of_models, announce)
    return [valid, *of_models, _store(Store(settings.store)), _widgets(), *_extension()]


def table(checks: list[Check]) -> str:
    return text.table(["check", "result", ""], [[check.name, check.verdict, check.detail] for check in checks])


def _models(settings: Settings) -> Iterator[Check]:
    try:
        models = choice.connect(settings)
        facts = models.main.facts()
        summarizer = models.summarizers[0].facts()
        helped = f", with summaries by {summarizer.name}" if summarizer.name != facts.name else ""
        why = f" {models.main.why}." if isinstance(models.main, Local) and models.main.why else ""
        yield Check("model", "ok", f"{facts.name}{helped}.{why}")
        yield from (Check("caveat", "note", caveat) for caveat in facts.caveats)
        yield from _access(models.main)
        if summarizer.provider != facts.provider:
            yield from _access(models.summarizers[0])
    except JazzError as error:
        yield Check("model", "problem", str(error))
        return
    if not isinstance(models.main, Local):  # whose server would have to run to tell
        yield from (_window(settings, facts), _price(settings, facts))
    yield _tool_calling(settings, facts)


def _tried(settings: Settings, so_far: list[Check], announce: Callable[[str], None]) -> list[Check]:
    from jazz_nb.commands.doctor.interview import Interview  # which imports Pillow

    if any(check.verdict == "problem" for check in so_far):
        return [Check("calls", "note", "Nothing was sent. Fix the problem above first.")]
    try:
        interview = Interview(settings)
        announce(interview.warning())
        return list(interview.checks())
    except JazzError as error:
        return [Check("calls", "problem", str(error))]


def _access(model: Model) -> Iterator[Check]:
    facts = model.facts()
    if isinstance(model, Local):
        if path := model.weights.on_disk():
            yield Check("weights", "ok", f"{path}. A local model needs no key, and costs nothing.")
        elif not model.why:
            yield Check("weights", "ok", "The first run downloads them.")
        else:
            yield Check(
                "weights", "note", f"No model is set. Set one, or one key, or a run will download {facts.name}."
            )
    elif facts.key_problem:
        yield Check("key", "problem", facts.key_problem)
    elif facts.address:
        yield _server(facts)
    elif facts.provider in PROVIDERS:
        yield Check("key", "ok", f"It is in {facts.key_variable}. Only --ask or a run can tell whether it is valid.")
    elif facts.provider:
        yield Check("key", "note", f"Not checked. Set the variables that litellm documents for {facts.provider}.")


def _server(facts: Facts) -> Check:
    address = mask(facts.address)
    if not self_hosted.is_up(facts.address):
        return Check("server", "problem", f"{address} does not answer. Start it, or correct api_base.")
    if facts.provider == "ollama_chat" and not facts.window:
        return Check(
            "server", "problem", f"{address} lacks the model. Run `ollama pull {facts.name.partition('/')[2]}`."
        )
    return Check("server", "ok", f"{address} answers.")


def _window(settings: Settings, facts: Facts) -> Check:
    window = settings.limits(facts.window).window
    if facts.window and window > facts.window and facts.provider != "ollama_chat":  # which is told its window
        return Check("window", "note", f"{window:,} tokens, but the model has {facts.window:,}. Lower context_window.")
    if facts.window or settings.context_window:
        return Check("window", "ok", f"{window:,} tokens.")
    return Check("window", "note", f"Unknown, so taken to be {window:,} tokens. Set context_window.")


def _price(settings: Settings, facts: Facts) -> Check:
    if facts.priced or settings.price:
        return Check("price", "ok", "Known.")
    if facts.reports_cost:
        return Check("price", "ok", "Each reply says what it cost.")
    return Check("price", "note", "Unknown, so max_cost cannot be enforced. Set price, or max_total_tokens.")


def _tool_calling(settings: Settings, facts: Facts) -> Check:
    if choice.protocol_for(settings, facts, has_tools=bool(settings.mcp)) == "code":
        unless = ", unless a run has your own tools" if settings.protocol == "auto" else ""
        return Check("tool calling", "ok", f"Not needed: the model acts by writing Python blocks{unless}.")
    if facts.takes_tools:
        return Check("tool calling", "ok", "Native.")
    found = "Unknown. If the server cannot take tools, they" if facts.takes_tools is None else "Not native, so tools"
    return Check("tool calling", "note", f"{found} go in the prompt. With protocol=code the model needs no calls.")


def _store(store: Store) -> Check:
    try:
        with writing(store.path):
            nearest = next(path for path in (store.path, *store.path.parents) if path.exists())
            tempfile.TemporaryFile(dir=nearest).close()
    except JazzError as error:
        return Check("store", "problem", str(error))
    return Check("store", "ok", f"{store.path} can be written.")


def _widgets() -> Check:
    if finding := next(filter(None, map(_lab_finding, WIDGETS)), None):
        return Check("widgets", "problem", f"The panel cannot show. {finding}")
    version = importlib.metadata.version("ipykernel")
    if version.startswith(("7.0.", "7.1.", "7.2.", "7.3.")):
        return Check("widgets", "problem", f"ipykernel {version} can hang on a click. Run `pip install -U ipykernel`.")
    return Check("widgets", "ok", f"Installed, with ipykernel {version}.")


def _extension() -> Iterator[Check]:
    """Check the JupyterLab extension. Only the sidebar needs these, so a finding is a note."""
    from jupyter_server.extension.config import ExtensionConfigManager

    if finding := _lab_finding(LAB_EXTENSION):
        yield Check("lab extension", "note", f"There is no sidebar. {finding}")
    else:
        yield Check("lab extension", "ok", "Installed.")
    if ExtensionConfigManager(read_config_path=jupyter_config_path()).enabled(SERVER_EXTENSION):
        yield Check("server extension", "ok", "Enabled.")
    else:
        fix = f"Run `jupyter server extension enable {SERVER_EXTENSION}`, and restart JupyterLab."
        yield Check("server extension", "note", f"The sidebar cannot list runs. {fix}")


def _lab_finding(name: str) -> str | None:
    from jupyter_server.services.config.manager import ConfigManager

    if not any(Path(folder, "package.json").is_file() for folder in jupyter_path("labextensions", name)):
        return f"JupyterLab lacks {name}. Install jazz-nb where JupyterLab is installed, and restart JupyterLab."
    folders = [str(Path(folder, "labconfig")) for folder in jupyter_config_path()]
    disabled = ConfigManager(read_config_path=folders).get("page_config").get("disabledExtensions")
    if isinstance(disabled, dict) and disabled.get(name):
        return f"{name} is disabled. Run `jupyter labextension enable {name}`, and reload the page."
    return None
