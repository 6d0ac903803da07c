"""What the user asks for: the prompt, and the options and earlier runs that go with it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from jazz_nb.common import template
from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import digest
from jazz_nb.loop.first_request import Exchange
from jazz_nb.masking.secrets import mask
from jazz_nb.record.events import Origin
from jazz_nb.store.folder import RunFolder
from jazz_nb.tools.result_type import ResultType

LONGEST_PROMPT = 2_000_000  # characters: more than any window that a run would be given


@dataclass(frozen=True, slots=True)
class Wording:
    prompt: str
    template: str  # before its `{names}` were replaced
    spelled: Mapping[str, str]  # a digest of what each was replaced by

    @classmethod
    def of(cls, text: object, lookup: Callable[[str], str | None] | None = None) -> "Wording":
        if not isinstance(text, str) or not text.strip():
            raise UsageError("The prompt is empty. Write what you want done, as text.")
        if len(text) > LONGEST_PROMPT:
            raise UsageError(f"The prompt has {len(text):,} characters. Put long text in a variable, and name that.")
        spelled = {}

        def noting(path: str) -> str | None:
            if (value := lookup and lookup(path)) is not None:
                spelled[path] = digest(value)
            return value

        prompt = template.expand(text, noting) if lookup else text
        if not prompt.strip():
            raise UsageError("The prompt is empty once its {names} are replaced. Check those variables.")
        return cls(mask(prompt), mask(text), spelled)


@dataclass(frozen=True, slots=True)
class RunRequest:
    wording: Wording
    name: str | None = None
    returns: ResultType | None = None
    origin: Origin = field(default_factory=Origin)
    in_cell: bool = False  # so its text is enough to find it by
    into: str | None = None
    claimed: Collection[RunFolder] = ()  # by other cells with the same text
    follows: RunFolder | None = None
    exchanges: Sequence[Exchange] = ()  # oldest first
    earlier: Mapping[str, str] = field(default_factory=dict)  # as in `Terms`
    elsewhere: Sequence[RunFolder] = ()  # runs of this kernel, whose store may be in another working folder
    carries: bool = False  # it goes on from the whole history of the run that it follows
    kept: str = ""  # the code that its cell keeps
    to_revise: str = ""  # the same, if the request has been edited since

    def __post_init__(self) -> None:
        if self.name is not None and not (isinstance(self.name, str) and self.name.strip()):
            raise UsageError(f"A run's name is some text, and cannot be {self.name!r}.")

    @property
    def key(self) -> str:
        return key_of(self.name, self.wording.template if self.in_cell else None)


def key_of(name: str | None, template: str | None = None) -> str:
    """Return what a run is found by: its name or, in the magic, its unexpanded prompt."""
    return digest(f"name {name}") if name else digest(f"cell {template}") if template else ""
