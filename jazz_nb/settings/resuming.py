"""The settings under which a run goes on. A run keeps its own limits, so that no resume lifts one by accident.

A cap gives way only to one that is set for the resume: by a keyword or a flag, or by a change to the
configuration since the run last went on. A default is nobody's choice, and a folder's file can only lower a cap.

A run that the user did not sign may claim any limit. Its caps count only where they are the lower ones.
"""

from dataclasses import replace
from typing import Any

from jazz_nb.record.events import Configured
from jazz_nb.settings.definitions import CAP_NAMES, Price, Settings
from jazz_nb.settings.trust import stricter


def for_a_resume(settings: Settings, before: Configured, is_signed: bool, model: str = "") -> Settings:
    """Return the resumer's settings, with the limits that the run keeps. `model` is the one that it now gets."""
    kept: dict[str, Any] = {name: _cap(name, settings, before, is_signed) for name in CAP_NAMES}
    kept["approval"] = stricter("approval", settings.approval, before.limits.approval)
    kept["usual_caps"] = {**before.usual_caps, **settings.usual_caps}  # one that is merely absent today has not changed
    if is_signed and before.price and model == before.model and not settings.price:  # or the cap may count nothing
        kept["price"] = Price(**before.price)
    return replace(settings, **kept)


def _cap(name: str, settings: Settings, before: Configured, is_signed: bool) -> Any:
    now = getattr(settings, name)
    then = getattr(before.limits, name)
    if name in settings.typed:
        return now
    if not is_signed:
        return stricter(name, now, then)
    if name not in settings.usual_caps or (name, settings.usual_caps[name]) in before.usual_caps.items():
        return then
    return stricter(name, now, then) if name in settings.from_the_folder else now
