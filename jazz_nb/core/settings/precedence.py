"""Reads the settings that each source gives, and decides which source wins."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from jazz_nb.core.errors import UsageError, closest
from jazz_nb.core.formatting import one_line
from jazz_nb.core.settings import trust
from jazz_nb.core.settings.definitions import DEFINITIONS, Settings, canonical, flag, variable

MODELS = ("model", "summary_model")


@dataclass(frozen=True, slots=True)
class SettingsSource:
    """Settings as one place gives them, not yet read."""

    raw: Mapping[str, object]
    place: str = ""  # for messages, as in " in jazz_nb.toml"
    spell: Callable[[str], str] = str  # how a setting's name is written there
    trusted: bool = True

    def read(self) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in self.raw.items():
            name = canonical(key)
            label = self.spell(name) + self.place
            if name not in DEFINITIONS:
                raise UsageError(f"{label} is not a setting. Did you mean {self.spell(closest(name, DEFINITIONS))}?")
            if name in found:
                raise UsageError(f"{label} is set twice, under two spellings. Remove one.")
            if DEFINITIONS[name].sensitive and not self.trusted:
                raise _refusal(name, label)
            try:
                found[name] = DEFINITIONS[name].read(value)
            except ValueError as error:
                shown = DEFINITIONS[name].shown(one_line(repr(value), 60))
                raise UsageError(f"{label} cannot be {shown}: {str(error).rstrip('.')}.") from None
        return found


def _refusal(name: str, what: str) -> UsageError:
    return UsageError(
        f"{what} is refused: a file in the working folder may not be yours, so it cannot set this. "
        f"Set it with {flag(name)}, with {variable(name)} or in your own config folder."
    )


def _check_strangers_models(source: SettingsSource, chosen: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Refuse a model that could leak a key. Only those that have won are checked, so the user can override one."""
    # The user's server gets the key of the main model's provider, whichever that is.
    meant_for = trust.provider(own["model"]) if isinstance(own.get("model"), str) else "openai"
    for name, model in source.read().items():
        if name not in MODELS or model is None or model != chosen[name] or model == own.get(name):
            continue
        what = f"{name} = {one_line(repr(model), 60)}{source.place}"
        if not trust.is_plain(model):
            raise _refusal(name, what)
        if name != "model" or model == "local" or model.startswith(f"{meant_for}/"):
            continue
        if chosen.get("api_base"):
            raise _refusal(name, f"{what} could send another provider's key to your api_base. It")
        if {"api_key", "extra_headers"} & set(chosen.get("request_options") or ()):
            raise _refusal(name, f"{what} could send your request_options to another provider. It")


def resolve(*sources: SettingsSource) -> Settings:
    """Return the settings.

    The first source that gives a setting wins. A wrong value is refused even where it would have lost.
    """
    chosen: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for source in reversed(sources):
        given = source.read()
        chosen |= given
        if source.trusted:
            own |= given
    for source in sources:
        if not source.trusted:
            _check_strangers_models(source, chosen, own)
    settings = Settings(**chosen, given=frozenset(chosen))
    if settings.warn_at >= settings.compact_at:
        raise UsageError(
            f"warn_at ({settings.warn_at:.0%}) must be below compact_at ({settings.compact_at:.0%}). "
            "Lower the first or raise the second."
        )
    return settings
