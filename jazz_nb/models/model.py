"""What the loop needs from a model, whoever provides it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from jazz_nb.record.events import Demands, Faulted, Json, Usage


@dataclass(frozen=True, slots=True)
class ModelRequest:
    messages: Sequence[Json]
    tools: Sequence[Json] = ()
    may_call_tools: bool = True
    iteration: int = 0
    tokens: int = 0  # by our own count
    temperature: float | None = None
    pressed: bool = False  # the last message is pressure, which the next request will not hold
    scale: float = 1.0  # the provider's tokens for each of ours, as far as its reports have shown
    block_tools: Sequence[Json] = ()  # under the `code` protocol, what a block can call. No schema is sent
    workarounds: Sequence[str] = ()  # that this model's refusals have called for

    @property
    def history(self) -> Sequence[Json]:
        return self.messages[:-1] if self.pressed else self.messages

    @property
    def figures(self) -> int:
        contents = (message["content"] for message in self.messages if isinstance(message["content"], list))
        return sum(part["type"] == "image_url" for content in contents for part in content)


@dataclass(frozen=True, slots=True)
class Delta:
    """A piece of a reply, for those who watch. It is never history."""

    text: str = ""
    reasoning: str = ""
    arguments: str = ""  # of a call. They are paid for, and not shown


@dataclass(frozen=True, slots=True)
class RawCall:
    """A call as it came off the wire. Any part of it may be wrong."""

    id: str
    name: str
    arguments: str
    extra: Json = field(default_factory=dict)
    problem: str | None = None  # why it may not run, where its reader already knows


@dataclass(frozen=True, slots=True, kw_only=True)
class Bill:
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None


@dataclass(frozen=True, slots=True)
class Abandoned(Bill):
    """What is left of a request that we stopped waiting for."""

    text: str = ""


@dataclass(frozen=True, slots=True)
class Completion(Bill):
    text: str = ""
    reasoning: str = ""
    calls: Sequence[RawCall] = ()
    extra: Json = field(default_factory=dict)
    cut_off: bool = False
    fault: Faulted | None = None  # why it was discarded. Then only its bill is left


@dataclass(frozen=True, slots=True)
class Facts:
    name: str
    provider: str = ""
    address: str = ""  # of its server, unless that is the provider's own
    window: int | None = None
    vision: bool = False
    input_price: float | None = None  # US dollars for one input token that is not cached
    reports_cost: bool = False  # in its replies, so it needs no price
    hosted: bool = False  # by someone who charges for it
    takes_tools: bool | None = None  # None until a request has shown it. If not, calls are written as text
    key_variable: str = ""  # where its key comes from
    key_problem: str = ""  # why no request can be made, and what to do
    scripted: bool = False
    demands: Demands = field(default_factory=Demands)
    caveats: tuple[str, ...] = ()  # what the user should know before a run

    @property
    def priced(self) -> bool:
        return self.input_price is not None


class Model(ABC):
    def prepare(self) -> None:  # noqa: B027
        """Fetch and start whatever it runs on. Until then its facts may be incomplete."""

    def summarizer(self) -> "Model":
        """Return the model that writes this one's summaries, unless `summary_model` says otherwise."""
        return self

    def quote(self, usage: Usage) -> float | None:
        """Return what these tokens would cost, if that is known."""
        return None

    @abstractmethod
    def facts(self) -> Facts: ...

    @abstractmethod
    def answer(self, request: ModelRequest) -> Iterator[Delta | Completion | Faulted]:
        """Yield any number of deltas, then a completion or a fault. A whole reply is a stream with no deltas.

        A delta, even an empty one, shows that the provider has accepted the request. So a fault after it is paid for.
        """
