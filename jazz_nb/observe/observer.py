"""What lasts from one step of a run to the next, and which variables a step can get at."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass

from jazz_nb.analysis.python import WORD, Code
from jazz_nb.analysis.scopes import last_word
from jazz_nb.observe.audit.files import Files
from jazz_nb.observe.audit.step import Site
from jazz_nb.observe.others import Others
from jazz_nb.observe.ownership import Ownership
from jazz_nb.observe.transactions import Transactions
from jazz_nb.record.changes import RunChanges
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import SignedFiles
from jazz_nb.undo.file_copies import FileCopies
from jazz_nb.undo.holding import Holdings
from jazz_nb.values import kinds, parts
from jazz_nb.values.fingerprints import Reader, ValueReading
from jazz_nb.values.snapshots.process_state import ProcessState
from jazz_nb.values.variables import visible

_EVALUATING = {"query", "eval", "evaluate", "sql", "sqldf", "execute"}  # they look up variables that a text names
_LOOKED_FOR = re.compile(
    r"""["'](\w+)["']\s+(?:not\s+)?in\s+(?:globals|locals|vars|dir)\(\)|(?:globals|locals|vars)\(\)\.get\(\s*["'](\w+)"""
)
_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")


class KernelObserver:
    """The latest variables, the former ones and the former files may each take `limit` bytes on disk."""

    def __init__(self, ownership: Ownership, folder: RunFolder, limit: int, run_changes: RunChanges) -> None:
        self.ownership = ownership
        self.namespace = ownership.namespace
        self.folder = folder
        self.limit = limit
        self.latest = SignedFiles(folder.variables)
        self.holdings = Holdings(ownership, folder, limit)
        self.others = Others(self.namespace)
        self.site = Site(Files(folder.store), FileCopies(self.holdings.files, limit, run_changes.former_files.values()))
        self.process = ProcessState(self.namespace, self.latest, folder.store.parent)
        self.transactions = Transactions(self.namespace)
        self.readings: dict[str, ValueReading] = {}  # the latest of each variable
        self.just_compared: Set[str] = set()
        self._needed: set[str] | None = None

    def prune(self, run_changes: RunChanges, at_end: bool = False) -> None:
        """Delete the snapshots that `run_changes` does not refer to. Call it only once the journal holds them."""
        needed = {saved.file for saved in (*run_changes.saved.values(), *run_changes.process.values())}
        if needed != self._needed:
            self.latest.keep_only(needed)
            self._needed = needed
        if at_end:  # the trails go too, and the copies that no step turned out to need
            copies = {former.saved.file for former in run_changes.former.values()}
            self.holdings.files.keep_only(copies.union(each.snapshot for each in run_changes.former_files.values()))
            self.holdings.forget_copies()


@dataclass(frozen=True)
class Reach:
    """The variables that a step can get at, and those of them that are its inputs."""

    variables: Set[str]
    read: Set[str] = frozenset()
    perhaps_read: Set[str] = frozenset()  # as when a string names one
    only_looked_at: Set[str] = frozenset()  # by a query that names them, or for their size. They need not be held


class Found:
    """The variables as a step finds them."""

    def __init__(self, observer: KernelObserver, run_changes: RunChanges) -> None:
        self.observer = observer
        self.run_changes = run_changes
        self.values = visible(observer.namespace)
        self.reader = Reader(observer.namespace)
        self.index = parts.Index(self.values)

    def reading(self, name: str) -> ValueReading:
        """A variable that the run knows has not changed since its last reading."""
        known = self.observer.readings.get(name)
        if known is None or known.fingerprint != self.run_changes.fingerprint(name):
            known = self.observer.readings[name] = self.reader.read(self.values[name])
        return known

    def reach_of(self, code: Code) -> Reach:
        read = self.through(code.loads)
        quoted = named_in_queries(code, self.values).union(
            code.unread_words, *(each.quoted for each in code.statements)
        )
        is_anything = any(each.may_load_any_name for each in code.statements)
        surely_bound = {name for each in code.statements for name in each.binds}
        perhaps = self.through(self.values if is_anything else quoted - surely_bound)
        used = self.through((code.uses - self._only_measured(code)) | code.unread_words)
        used = self.with_other_names(used | (perhaps if is_anything else set()))
        looked_at = self.with_other_names(perhaps | self.through(code.uses)) - used
        return Reach(used | looked_at, read, perhaps - read, looked_at)

    def _only_measured(self, code: Code) -> set[str]:
        """Return the tables and plain containers of which the code takes only the length, the shape or the like."""
        measured: Counter[str] = Counter()
        for node in code.nodes:
            match node:
                case ast.Attribute(ast.Name(name), "shape" | "dtype" | "dtypes" | "ndim" | "nbytes", ast.Load()):
                    measured[name] += 1
                case ast.Call(ast.Name("len"), [ast.Name(name)]) if "len" not in {*self.values, *code.may_bind}:
                    measured[name] += 1
        mentioned = Counter(node.id for node in code.nodes if isinstance(node, ast.Name))
        names = (name for name in measured.keys() & self.values.keys() if measured[name] == mentioned[name])
        return {name for name in names if _is_plain(self.values[name])}

    def through(self, names: Iterable[str]) -> set[str]:
        """Return these variables, the globals of the functions in them, and the variables that they hold."""
        found: set[str] = set()
        pending = list(names)
        while pending:
            name = pending.pop()
            if name not in found and name in self.values:
                found.add(name)
                saved = self.run_changes.latest.get(name)
                pending += (*self.reading(name).globals, *(saved.needs + saved.shares if saved else ()))
        return found

    def with_other_names(self, names: Set[str]) -> set[str]:
        """Return these variables, and the other names of the very same objects."""
        shared = {id(self.values[name]) for name in names if kinds.has_identity(self.values[name])}
        return {*names, *(name for name, value in self.values.items() if id(value) in shared)}


def looked_for(code: Code, traceback: str) -> set[str]:
    """Return the variables that it asked about, as in `"df" in globals()`, or failed for lack of."""
    return {*map("".join, _LOOKED_FOR.findall(code.source)), *_UNDEFINED.findall(traceback)}


def named_in_queries(code: Code, variables: Mapping[str, object]) -> set[str]:
    """Return the words in the texts that a call such as `df.query` takes from variables. It may look each up."""
    fresh: set[str] = set()
    sources: dict[str, list[ast.expr]] = defaultdict(list)
    for node in code.nodes:
        match node:
            case ast.Call(args=[first, *_]) if last_word(node) in _EVALUATING:
                fresh |= _names(first)
            case ast.Assign([target, *_], source) | ast.For(target, source) | ast.comprehension(target, source):
                for name in _names(target):
                    sources[name].append(source)
    found: set[str] = set()
    while fresh:
        found |= fresh
        fresh = {other for name in fresh for source in sources[name] for other in _names(source)} - found
    texts = (text for name in found & variables.keys() for text in parts.texts_in(variables[name]))
    return {word for text in texts for word in WORD.findall(text)}


def _is_plain(value: object) -> bool:
    """Whether it can be measured without running code of the user's."""
    return type(value) in (list, tuple, dict, set) or (kinds.is_table(value) and not kinds.is_from_cell(type(value)))


def _names(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
