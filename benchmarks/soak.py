"""Kill runs and their undos with SIGKILL, take them up again, and count what was repeated or lost.

`soak_work` has the run, and `soak_audits` what is counted. A run keeps to one protocol, or draws one at each resume.
This process is its user: it answers a question at once, or after the kill, or not until it is asked again. Every run is
undone in the end, most when they are done and the rest as a kill left them.

A process's life is counted in writes to its journal, not in seconds, so a busy machine is killed at the same places as
an idle one. The kill then comes at a random moment before the next write. An undo has its files to put back between two
writes, so half of the undos are killed just before one of their operations on a file instead.

So that 2,000 kills take minutes, each process is forked from one that has made a run already. The folder of a run with
a fault is kept, and named.
"""

import argparse
import contextlib
import logging
import multiprocessing
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from itertools import count
from pathlib import Path

import soak_audits as audits
import soak_work as work
from loopback import Server

from jazz_nb import Agent, open_run
from jazz_nb.record.events import Undone
from jazz_nb.run import handle_of
from jazz_nb.store import journal
from jazz_nb.store.folder import Store

PROTOCOLS = (("tools",), ("code",), ("tools", "code"))
MOST_WRITES = 16  # to the journal, in one life. A step makes about three
MOST_FILE_OPERATIONS = 90  # in one life of an undo, which is about what a whole one makes
MOST_KILLS_OF_AN_UNDO = 8
LEFT_CRASHED = 0.015  # the chance, after each kill, that the run is undone instead of resumed
FILE_OPERATIONS = ("os.link", "os.remove", "os.rename", "os.rmdir")
LONGEST_SILENCE = 300  # seconds without a write, after which a process counts as hung
FORK = multiprocessing.get_context("fork")


class Soak:
    def __init__(self, url: str, seed: int) -> None:
        self.totals = Counter[str]()
        self._url = url
        self._chance = random.Random(seed)
        self._gaps = {0: 0.1}  # a count of writes -> the seconds that the next took to come, when last seen

    @property
    def kills(self) -> int:
        return sum(number for what, number in self.totals.items() if what.startswith("kills"))

    @property
    def faults(self) -> int:
        return sum(number for what, number in self.totals.items() if what.startswith(audits.FAULT))

    def one_run(self) -> None:
        self._ledger = work.Ledger()
        work.lay_out()
        try:
            is_done = self._drive(self._chance.choice(PROTOCOLS))
            self.totals["runs finished" if is_done else "runs left as a kill found them"] += 1
            self.totals.update(audits.of_the_run(self._ledger))
            effects = len(self._ledger.all("effect"))
            self._undo(is_done)
            self.totals.update(audits.of_the_undo(self._ledger, effects))
            self.totals.update(audits.of_the_variables(self._ledger))
        except ChildProcessError as error:
            self.totals[f"{audits.FAULT}{error}"] += 1

    def _drive(self, protocols: tuple[str, ...]) -> bool:
        """Resume the run until it is done, or is given up. Return whether it is done."""
        while not self._ledger.all("variables when done"):
            protocol = self._chance.choice(protocols)
            if self._live(partial(work.work, self._url, protocol), self._chance.randint(0, MOST_WRITES)):
                self.totals[f"kills of a run under `{protocol}`"] += 1
                if self._ledger.all("effect") and self._chance.random() < LEFT_CRASHED:
                    return open_run(work.NAME, work.STORE).status == "done"
                if self._ledger.all("asked") and self._tosses_heads():
                    _answer(unless_among=self._ledger.all("answered"))
            elif (status := open_run(work.NAME, work.STORE).status) not in ("done", "failed"):
                raise ChildProcessError(f"runs that ended as {status}")
        return True

    def _undo(self, is_done: bool) -> None:
        kills = self._chance.randint(0, MOST_KILLS_OF_AN_UNDO)
        while not isinstance(begun := handle_of(work.NAME, work.STORE).state.undo, Undone):
            undo = partial(work.undo, self._url, restores=is_done and not begun)
            if not kills:
                was_killed = self._live(undo, None)
            elif self._tosses_heads():
                was_killed = self._live(undo, self._chance.randint(0, 1))
            else:
                was_killed = self._live(partial(_cut_short, undo, self._chance.randint(1, MOST_FILE_OPERATIONS)), None)
            self.totals["kills of an undo"] += was_killed
            kills -= was_killed

    def _live(self, job: Callable[[], None], life: int | None) -> bool:
        """Do a job in a process that lives for so many writes, or to its end. Return whether it was killed."""
        stamps, writes, written_at = _stamps(), 0, time.monotonic()
        process = FORK.Process(target=job)
        process.start()
        share = self._chance.random()
        try:
            while process.is_alive():
                silence = time.monotonic() - written_at
                if life is not None and (writes, silence) >= (life, share * self._gaps.get(life, 0)):
                    break
                if silence > LONGEST_SILENCE:
                    raise ChildProcessError("processes that hung")
                if (now := _stamps()) != stamps:
                    self._gaps[writes] = silence
                    stamps, writes, written_at = now, writes + 1, time.monotonic()
                if any(kind == "asked" for kind, _ in self._ledger.news()):
                    if self._tosses_heads():
                        break  # it dies waiting
                    _answer()
                process.join(0.001)
        finally:
            process.kill()
            process.join()
        if process.exitcode not in (0, -signal.SIGKILL):
            raise ChildProcessError("processes that raised")
        return process.exitcode != 0

    def _tosses_heads(self) -> bool:
        return self._chance.random() < 0.5


def _answer(unless_among: Collection[str] = ()) -> None:
    """Answer the question that is open, if one is."""
    run = handle_of(work.NAME, work.STORE)
    if (inquiry := run.state.inquiry) and inquiry.text not in unless_among:
        run.control.steer(work.answer_to(inquiry.text))
        work.enter("answered", inquiry.text)


def _stamps() -> list[journal.JournalStamp]:
    return [journal.stamp(folder.journal) for folder in Store(work.STORE).runs()]


def _cut_short(job: Callable[[], None], life: int) -> None:
    """Do a job, and be killed just before the operation on a file that has this number."""
    operations = count(1)

    def watch(event: str, _: object) -> None:
        if event in FILE_OPERATIONS and next(operations) == life:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    job()


def _warm_up() -> None:
    """Import and load what a run and an undo need, so that no forked process has to."""
    script = iter([work.calls_of(work.steps_of("files")[0]), work.calls_of(work.steps_of("variables")[0]), []])
    with (
        Server(lambda seen: work.Answer("Done.", next(script))) as server,  # its own, or children would share a socket
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
    ):
        work.lay_out()
        variables = {"leave_a_mark": work.leave_a_mark, "tally": {"steps": []}}
        agent = Agent(namespace=variables, model="openai/scripted", api_base=server.url, approval="never")
        agent.undo(agent.run("Go."))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.getLogger("jazz_nb").setLevel(logging.ERROR)  # it would tell of each recorded answer and undo
    _warm_up()
    server = Server(work.script)
    soak = Soak(server.url, options.seed)
    with server.socket:
        FORK.Process(target=server.serve_forever, daemon=True).start()  # a process that forks should have no threads
        while soak.kills < options.kills:
            folder, faults = Path(tempfile.mkdtemp(prefix="soak-")), soak.faults
            with contextlib.chdir(folder):
                soak.one_run()
            if soak.faults > faults:
                print(f"A fault: see {folder}", file=sys.stderr)
            else:
                shutil.rmtree(folder)
            print(f"{soak.kills} kills, {soak.faults} faults", file=sys.stderr)
    for what, number in sorted(soak.totals.items()):
        print(f"{number:6} {what}")
    sys.exit(soak.faults > 0)


if __name__ == "__main__":
    main()
