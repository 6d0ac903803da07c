"""Reads the settings that each source gives, and decides which source wins."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jazz_nb.common.errors import UsageError, closest
from jazz_nb.common.formatting import one_line
from jazz_nb.settings import trust
from jazz_nb.settings.definitions import CAP_NAMES, DEFINITIONS, Settings, canonical, flag, variable

MODELS = ("model", "summary_model")
OVERRULED = "{name}{place} is ignored, because a file in the working folder may not loosen your settings. {instead}"


@dataclass(frozen=True, slots=True)
class SettingsSource:
    """Settings as one place gives them, not yet read."""

    raw: Mapping[str, object]
    place: str = ""  # for messages, as in " in jazz_nb.toml"
    spell: Callable[[str], str] = str  # how a setting's name is written there
    trusted: bool = True
    is_standing: bool = False  # it holds for every run, unlike a keyword or a flag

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
        f"{what} is refused: a file in the working folder may not be yours, so it cannot set this. {_instead(name)}"
    )


def _instead(name: str) -> str:
    return f"Set it with {flag(name)}, with {variable(name)} or in your own config folder."


def _check_folders_model(name: str, chosen: Mapping[str, Any], own: Mapping[str, Any], place: str) -> None:
    """Refuse a model that could leak a key."""
    model = chosen[name]
    what = f"{name} = {one_line(repr(model), 60)}{place}"
    if not trust.is_plain(model):
        raise _refusal(name, what)
    # The user's server gets the key of the main model's provider, whichever that is.
    if name != "model" or model == "local" or model.startswith(f"{trust.users_provider(own)}/"):
        return
    if chosen.get("api_base"):
        raise _refusal(name, f"{what} could send another provider's key to your api_base. It")
    if {"api_key", "extra_headers"} & set(chosen.get("request_options") or ()):
        raise _refusal(name, f"{what} could send your request_options to another provider. It")


def _merged(sources: Iterable[SettingsSource]) -> dict[str, Any]:
    return dict(ChainMap(*(source.read() for source in sources)))


def _from_the_folder(sources: Sequence[SettingsSource], own: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """Return what the working folder's file decides, and a warning for each setting of its that has to give way."""
    decided: dict[str, Any] = {}
    warnings = []
    for index, source in enumerate(sources):
        if source.trusted:
            continue
        nearer = _merged(sources[:index])
        for name, value in source.read().items():
            if name in nearer or (name in own and value == own[name]):
                continue
            if name == "instructions":
                decided[name] = "\n\n".join(filter(None, [own.get(name), value])) or None
            elif trust.folder_may_set(name, value, {"max_cost": Settings().max_cost, **own}):
                decided[name] = value
            else:
                warnings.append(OVERRULED.format(name=name, place=source.place, instead=_instead(name)))
        for name in MODELS:
            if decided.get(name):
                _check_folders_model(name, {**own, **decided}, own, source.place)
    return decided, warnings


def resolve(*sources: SettingsSource) -> Settings:
    """Return the settings.

    The first source that gives a setting wins, but a folder's file loosens nothing that a later one sets. A wrong
    value is refused even where it would have lost.
    """
    own = _merged(source for source in sources if source.trusted)
    usual = _merged(source for source in sources if source.is_standing)
    folders, warnings = _from_the_folder(sources, own)
    chosen = own | folders
    settings = Settings(
        **chosen,
        given=frozenset(chosen),
        typed=frozenset(_merged(source for source in sources if not source.is_standing)),
        from_the_folder=frozenset(folders),
        usual_caps={name: usual[name] for name in CAP_NAMES if name in usual},
        warnings=tuple(warnings),
    )
    if settings.warn_at >= settings.compact_at:
        raise UsageError(
            f"warn_at ({settings.warn_at:.0%}) must be below compact_at ({settings.compact_at:.0%}). "
            "Lower the first or raise the second."
        )
    return settings
