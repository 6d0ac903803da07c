"""The meltdown detector: it reads a run's calls one by one, and tells when they have stopped getting anywhere.

Progress is a successful call whose pair of call and result is new to the run. A result alone says nothing, because
most code that changes something prints nothing. Nor is a result new for a timestamp, an age or a duration in it.
Such a result is no progress, but no repeat either, since the agent may be timing its call.

The rules are in `MeltdownDetector.broken`, and `benchmarks/meltdown.py` measures them on recorded runs.
"""

import hashlib
import json
import re
from dataclasses import dataclass, field, replace
from enum import StrEnum

from jazz_nb.record.times import without_times

WINDOW = 10
MIN_DISTINCT = 0.4
REPEATS = 3
SAME_ERRORS = 3
WAIT = "wait"
POLL_CALLS = 5

_BUCKETS = 256
_FRAME = re.compile(r'^  File ".*", line \d+.*\n(?:  .*\n)*', re.MULTILINE)


class Alarm(StrEnum):
    SAME_ERROR = "same_error"
    REPEATS = "repeats"
    WINDOW = "window"
    NO_PROGRESS = "no_progress"


@dataclass(frozen=True, slots=True)
class _Seen:
    """A set of digests, in buckets so that adding one copies a bucket and not the whole run's."""

    buckets: tuple[frozenset[str], ...] = (frozenset(),) * _BUCKETS

    def __contains__(self, digest: str) -> bool:
        return digest in self.buckets[int(digest, 16) % _BUCKETS]

    def adding(self, digest: str) -> "_Seen":
        buckets = list(self.buckets)
        buckets[int(digest, 16) % _BUCKETS] |= {digest}
        return _Seen(tuple(buckets))


@dataclass(frozen=True, slots=True)
class _Streaks:
    """How many of the latest calls, in a row, made no progress, were repeats, and failed with `error`."""

    fruitless: int = 0
    repeats: int = 0
    same_errors: int = 0
    error: str | None = None

    def after(self, progress: bool, repeat: bool, error: str | None) -> "_Streaks":
        same_errors = self.same_errors + 1 if error == self.error else 1
        return _Streaks(
            fruitless=0 if progress else self.fruitless + 1,
            repeats=self.repeats + 1 if repeat else 0,
            same_errors=same_errors if error else 0,
            error=error,
        )


@dataclass(frozen=True, slots=True)
class MeltdownDetector:
    keys: tuple[str, ...] = ()
    """The window: the keys of the latest calls, without waits and polls."""
    alarm: Alarm | None = None
    """Stays raised through the rest of a batch, until `reset`, or until progress leaves no rule broken."""
    meltdowns: int = 0
    """Since the last progress."""
    _streaks: _Streaks = field(default_factory=_Streaks)
    _polls_left: int = 0
    _seen: _Seen = field(default_factory=_Seen, repr=False)

    @property
    def distinct(self) -> float:
        return len(set(self.keys)) / len(self.keys) if self.keys else 1.0

    @property
    def broken(self) -> tuple[Alarm, ...]:
        """The rules that the latest calls break, the most specific first."""
        rules = {
            Alarm.SAME_ERROR: self._streaks.same_errors >= SAME_ERRORS,
            Alarm.REPEATS: self._streaks.repeats >= REPEATS,
            Alarm.WINDOW: len(self.keys) == WINDOW and self.distinct < MIN_DISTINCT,
            Alarm.NO_PROGRESS: self._streaks.fruitless >= WINDOW,
        }
        return tuple(alarm for alarm, holds in rules.items() if holds)

    def after(self, tool: str, arguments: object, result: str, failed: bool, timeless: str = "") -> "MeltdownDetector":
        """Return the detector after one more call. If `result` is only a digest, `timeless` is the `result_key`.

        The `POLL_CALLS` calls after a wait are a poll: they can be progress, but no rule holds them against the run.

        A wait that failed has not waited, so it counts as an error and excuses nothing.
        """
        if tool == WAIT and not failed:
            return replace(self, _streaks=_Streaks(), _polls_left=POLL_CALLS)
        key = call_key(tool, arguments)
        outcome = _without_frames(result) if failed else result
        exact = _digest(f"{key} {outcome} {failed}")
        alike = _digest(f"{key} {timeless or result_key(outcome)} {failed} but for its times")
        error = _digest(outcome) if failed else None  # with its times, which may be what two calls asked about
        repeat = exact in self._seen
        progress = not (failed or repeat or alike in self._seen)
        detector = replace(self, _seen=self._seen.adding(exact).adding(alike))
        if progress:
            detector = replace(detector, alarm=None, meltdowns=0)
        if self._polls_left:
            detector = replace(detector, _polls_left=self._polls_left - 1)
        else:
            keys = self.keys if tool == WAIT else (*self.keys, key)[-WINDOW:]
            detector = replace(detector, keys=keys, _streaks=self._streaks.after(progress, repeat, error))
        return replace(detector, alarm=detector.alarm or next(iter(detector.broken), None))

    def reset(self) -> "MeltdownDetector":
        """Start every rule afresh, after the recovery message. What the run has seen is still no news."""
        return replace(self, keys=(), alarm=None, meltdowns=self.meltdowns + 1, _streaks=_Streaks())

    def forgiven(self) -> "MeltdownDetector":
        """Forget the meltdowns too, since a person has looked at the run and wants it to go on."""
        return replace(self.reset(), meltdowns=0)


def call_key(tool: str, arguments: object) -> str:
    return _digest(json.dumps([tool, arguments], sort_keys=True, default=repr))


def result_key(result: str) -> str:
    """Return a digest that is equal for results which differ only in their times."""
    return _digest(without_times(result))


def _without_frames(error: str) -> str:
    """Return an error's message.

    Frames differ with every edit of the code. The last line is too little: many long messages end alike.
    """
    return _FRAME.split(error)[-1].strip()


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
