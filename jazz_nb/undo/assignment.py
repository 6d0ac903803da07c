"""`--into`: the result goes into a variable of the user's, as a change that is listed and that undo takes back."""

from contextlib import AbstractContextManager, closing, nullcontext, suppress

from jazz_nb.common.errors import Refusal, StoreError
from jazz_nb.loop.driver import commit
from jazz_nb.loop.ports import Observer
from jazz_nb.notebook import belonging
from jazz_nb.observe.ownership import Ownership
from jazz_nb.record.changes import Saved, StepChanges
from jazz_nb.record.events import Assigned
from jazz_nb.record.state import State
from jazz_nb.settings.definitions import Settings
from jazz_nb.store.folder import RunFolder, writing
from jazz_nb.store.journal import Journal
from jazz_nb.undo.holding import Holdings
from jazz_nb.undo.outlines import outline_of
from jazz_nb.values.fingerprints import Reader
from jazz_nb.values.parts import Index
from jazz_nb.values.variables import visible


class Assignment:
    """Of the result of a run that is done, to the variable `name`."""

    def __init__(self, name: str, folder: RunFolder, state: State, ownership: Ownership, settings: Settings) -> None:
        self._name = name
        self._folder = folder
        self._state = state
        self._ownership = ownership
        self._namespace = ownership.namespace
        self._settings = settings
        self._reader = Reader(self._namespace)
        # A run has one undo, and that is for the variables of its own notebook.
        self._is_elsewhere = belonging.is_elsewhere(folder, state.origin)

    def carry_out(self, result: object, observer: Observer, owning: AbstractContextManager[None]) -> None:
        """Bind the result. `owning` takes the run's lock, unless the caller holds it.

        Raises a `Refusal`, and binds nothing, if the variable holds a value that undo could not bring back.
        """
        name = self._name
        is_new = name not in self._namespace
        changes = StepChanges() if is_new else self._keep_former()
        fingerprint = self._reader.read(result).fingerprint
        is_on_record = not changes and self._state.all_changes.fingerprint(name) == fingerprint
        if not (is_on_record or self._is_elsewhere):
            outlines = {} if is_new else {name: outline_of(name, result, self._reader)}
            changes |= StepChanges(bound={name: Saved(fingerprint=fingerprint)}, outlines=outlines)
            if_read_only = suppress(StoreError) if is_new else nullcontext()
            with if_read_only, writing(self._folder.path), owning, closing(Journal(self._folder.journal)) as journal:
                commit(self._state, journal, observer, Assigned(changes=changes))
        self._namespace[name] = result

    def _keep_former(self) -> StepChanges:
        """Keep the value that is about to be replaced, unless the run has kept it or made it."""
        name, value, so_far = self._name, self._namespace[self._name], self._state.all_changes
        known = so_far.before.get(name), self._state.run_changes.fingerprint(name), so_far.fingerprint(name)
        if name in so_far.latest and not self._reader.differs(value, *known):
            return StepChanges()
        is_users = not self._ownership.is_agents(name, value)
        if is_users and self._is_elsewhere:
            raise self._refusal("the run is another notebook's", "For a run of this notebook's own, pass --fresh")
        found = StepChanges(retaken={name: self._reader.read(value).fingerprint})
        holdings = Holdings(self._ownership, self._folder, self._settings.snapshot_limit)
        holdings.hold({name: value}, {name: self._reader.read(value)}, in_memory=False)
        former = holdings.save({name: value}, Index(visible(self._namespace)), so_far.after(found), self._reader)
        if holdings.files.failure:
            raise holdings.files.failure
        if is_users and (why := former[name].saved.why) and self._settings.approval != "never":
            raise self._refusal(why, f"Run `del {name}` and then `%agent resume {self._folder.id}`")
        holdings.release(name)
        return found | StepChanges(former=former)

    def _refusal(self, why: str, remedy: str) -> Refusal:
        return Refusal(
            f"Run {self._folder.id} is done, but your variable {self._name} was not replaced, because undo could not "
            f"bring it back: {why}. {remedy}, or name another variable."
        )
