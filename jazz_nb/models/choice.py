"""Which model a run uses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from jazz_nb.common.errors import UsageError
from jazz_nb.models import local, providers
from jazz_nb.models.model import Bill, Facts, Model, ModelRequest
from jazz_nb.models.providers import PROVIDERS
from jazz_nb.record.events import Faulted, Usage
from jazz_nb.settings import trust
from jazz_nb.settings.definitions import Settings

WAYS = "Name one with --model provider/name, %agent config model=..., JAZZ_NB_MODEL or jazz_nb.toml"
UNCAPPED = (
    "max_cost cannot be enforced, because {model} has no known price, unless its replies say what they cost. "
    "Set price, or max_total_tokens."
)
UNMETERED = (
    "max_cost cannot be enforced, because {model} did not say what its reply cost. Set price, or max_total_tokens."
)


def choose(settings: Settings) -> str | Model:
    if settings.model is not None:
        return settings.model
    if settings.api_base:
        raise UsageError(f"No model is set for the server at api_base. {WAYS}.")
    if len(keyed := providers.keyed()) == 1:
        return next(iter(keyed.values())).model
    if local.is_installed():
        return "local"
    if keyed:
        raise UsageError(f"No model is set, and there are several keys: {', '.join(keyed)}. {WAYS}.")
    if unloaded := providers.only_in_dotenv(PROVIDERS):
        raise UsageError(f"No model is set, and no key is in the environment. {unloaded}")
    usual = ", ".join(provider.key for provider in PROVIDERS.values())
    raise UsageError(f"No model is set. {WAYS}, or set one key: {usual}. To need no key, {local.INSTALL}.")


def _why_local(settings: Settings) -> str:
    """Return why the model is `local`, or nothing if the user said so."""
    if settings.model and "model" in settings.given:  # `Agent` fills in the model even if the user named none
        return ""
    if keyed := providers.keyed():
        return f"No model is set, and there are several keys ({', '.join(keyed)})"
    return "No model is set, and no key was found"


def protocol_for(settings: Settings, facts: Facts, has_tools: bool) -> Literal["tools", "code"]:
    """Return how the model acts. With the user's own tools `auto` means `tools`: a block can pass only literals."""
    does_better_with_code = facts.provider == "local" or facts.takes_tools is False
    if settings.protocol == "code" or (settings.protocol == "auto" and does_better_with_code and not has_tools):
        return "code"
    return "tools"


class Models:
    """A run's models. Each is connected when it is first used, so code that runs again does not wait for litellm."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.price = settings.price

    @cached_property
    def main(self) -> Model:
        return _connect(choose(self._settings), self._settings, _why_local(self._settings))

    @cached_property
    def summarizers(self) -> Sequence[Model]:
        """One for each attempt; the last serves for the rest."""
        return _summarizers(self.main, replace(self._settings, stream=False, reasoning_effort=None))

    def require_at_hand(self) -> None:
        """Raise a `UsageError` unless a request can be made with no key to find and nothing to download."""
        if problem := self.main.facts().key_problem:
            raise UsageError(problem)
        if isinstance(self.main, local.Local) and not self.main.weights.on_disk():
            raise UsageError(f"No key was found, and {self.main.facts().name} has not been downloaded. {WAYS}.")

    def prepare(self) -> None:
        for model in (self.main, *self.summarizers):
            model.prepare()

    def facts(self) -> Facts:
        """Return the main model's facts, with the user's price in place of the catalogue's."""
        facts = self.main.facts()
        return replace(facts, input_price=self.price.of(Usage(input_tokens=1))) if self.price else facts

    def summarizer_after(self, failures: int) -> Model:
        return self.summarizers[min(failures, len(self.summarizers) - 1)]

    def cost(self, model: Model, bill: Bill) -> float | None:
        """Return what a request cost.

        The user's price is the main model's, and stands in for that of a summarizer that has none.
        """
        facts = model.facts()
        if self.price and (facts.name == self.main.facts().name or not facts.priced):
            return self.price.of(bill.usage)
        return bill.cost


def connect(settings: Settings) -> Models:
    """Return the run's models. Nothing is downloaded or started until they are prepared."""
    models = Models(settings)
    models.summarizer_after(0)  # a wrong setting is refused now
    return models


def none(settings: Settings, window: int | None) -> Models:
    """Return what stands in for the models while a recipe runs, which asks none of them."""
    return Models(replace(settings, model=_NoModel(window), summary_model=None))


@dataclass(frozen=True)
class _NoModel(Model):
    window: int | None

    def facts(self) -> Facts:
        return Facts("no model", window=self.window, vision=True, reports_cost=True)

    def answer(self, request: ModelRequest) -> Iterator[Faulted]:
        yield Faulted(cause="fatal", text="There is no model to ask.")


def _connect(model: str | Model, settings: Settings, why_local: str = "") -> Model:
    if isinstance(model, Model):
        return model
    if trust.provider(model) == "local":
        return local.Local(model, settings, why_local)
    from jazz_nb.models.litellm import LiteLLM  # takes seconds

    return LiteLLM(model, settings)


def _summarizers(main: Model, settings: Settings) -> list[Model]:
    facts = main.facts()
    if (chosen := settings.summary_model) is not None:
        shares = isinstance(chosen, Model) or _provider_of(chosen) == facts.provider
        if not shares:
            return [_connect(chosen, replace(settings, api_base=None, request_options=None))]
        return [_connect(chosen, settings if chosen == facts.name else _for_a_sibling(settings))]
    small = PROVIDERS[facts.provider].small if facts.provider in PROVIDERS and not facts.address else None
    # A key may not be allowed the small model that we pick, so the main one backs it up.
    return [*([_connect(small, _for_a_sibling(settings))] if small and small != facts.name else []), main.summarizer()]


def _for_a_sibling(settings: Settings) -> Settings:
    """Return the settings for another model of the same provider. `base_model` describes only the main one."""
    options = {name: value for name, value in (settings.request_options or {}).items() if name != "base_model"}
    return replace(settings, request_options=options)


def _provider_of(name: str) -> str:
    if trust.provider(name) == "local":
        return "local"
    from jazz_nb.models.litellm import route

    return route(name)[0]
