"""What this process knows to be secret, and masking by it.

Theory of operation
-------------------
`core.masking` finds a secret by its format or its label. To find one that is printed bare, its value has to be known:

    in the environment   as it is now, since the agent's code can load a `.env` file and print it in the same call
    held                 by a variable, a cell or a file. `kernel.secret_variables` looks for these
    seen                 as a setting, in a text that was masked

No snapshot may hold one of the first two kinds. The third is only masked, since any text can look like a setting, and
printing the user's data must not keep it from being saved. Secrets are remembered in memory only, and the oldest make
room for new ones: each costs a pass over all that is printed.
"""

import os
import threading
from collections.abc import Iterable, Mapping

from jazz_nb.core import masking
from jazz_nb.core.masking import Masker, Secret, labels, layout
from jazz_nb.runtime.models.environment import copy_of_environment

MOST_HELD = 200
MOST_SEEN = 30


class KnownSecrets:
    """Any thread may use it. Its dicts are replaced and never changed, so reading takes no lock."""

    def __init__(self) -> None:
        self._environment: Mapping[object, object] | None = None
        self._in_environment: Mapping[str, str] = {}
        self._held: dict[str, str] = {}  # a secret -> where it was found
        self._seen: dict[str, str] = {}
        self._masker = Masker({})
        self._renew_the_lock()
        if hasattr(os, "register_at_fork"):  # the thread that holds the lock is not in the child
            os.register_at_fork(after_in_child=self._renew_the_lock)

    def masker(self) -> Masker:
        # This runs for every `print`, and the public mapping decodes each variable each time.
        environment = getattr(os.environ, "_data", os.environ)
        if environment != self._environment:
            with self._lock:
                now = dict(environment)
                self._in_environment = Masker.of(copy_of_environment()).known
                self._renew()
                self._environment = now
        return self._masker

    def unsavable(self) -> dict[str, str]:
        self.masker()
        return {**self._held, **self._in_environment}

    def hold(self, secrets: Iterable[str], place: str) -> None:
        if new := {secret: place for secret in secrets if secret not in self._held}:
            with self._lock:
                self._held = _newest(self._held | new, MOST_HELD)
                self._renew()

    def see(self, secrets: Iterable[str]) -> None:
        if new := {secret: "" for secret in secrets if secret not in self._masker.known}:
            with self._lock:
                self._seen = _newest(self._seen | new, MOST_SEEN)
                self._renew()

    def _renew_the_lock(self) -> None:
        self._lock = threading.RLock()

    def _renew(self) -> None:
        # Only a name from the environment is shown: what else is known depends on what has run, and a mask must not.
        self._masker = Masker({**self._seen, **dict.fromkeys(self._held, ""), **self._in_environment})


_known = KnownSecrets()


def masker() -> Masker:
    return _known.masker()


def mask(text: str, after: str = "") -> str:
    """`after` is the text just before this one, which may hold the label of a value in it."""
    after = after if after and layout.may_go_on(text) else ""  # or a log would be searched many times over
    shift = len(after)
    found = (each for each in labels.find(after + text) if each.end > shift)
    labelled = [each._replace(start=max(0, each.start - shift), end=each.end - shift) for each in found]
    if labelled:
        # A setting that ends the text may go on in the next one.
        settings = [each for each in labelled[:MOST_SEEN] if each.is_a_setting and text.find("\n", each.end) >= 0]
        _known.see(_spellings(masking.distinctive(text, settings)))
    return _known.masker().masked(text, labelled)


def hold(found: Iterable[Secret], place: str) -> None:
    """From now on, mask these wherever they stand, and keep them out of snapshots. `place` says where they are."""
    _known.hold(_spellings(found), place)


def unsavable() -> dict[str, str]:
    """Return the secrets that no snapshot may hold, and where each was found."""
    return _known.unsavable()


def _spellings(found: Iterable[Secret]) -> list[str]:
    return [secret for each in found for secret in each.spellings]


def _newest(secrets: dict[str, str], most: int) -> dict[str, str]:
    return dict(list(secrets.items())[-most:])
