"""The one scripted server of the tests and the benchmarks. Each subclass of `Wire` reads and writes one protocol."""

import json
import re
import secrets
import threading
from dataclasses import dataclass, field
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "test-7c1e5b9a04d2f8365b"
OUTPUT_TOKENS = 10
IMAGE_TOKENS = 700
LONGEST_HOLD = 60  # seconds


@dataclass
class Answer:
    text: str = ""
    calls: list = field(default_factory=list)  # (name, arguments)
    reasoning: str = ""
    finish: str | None = None
    cached: int = 0  # for a server that has no cache of its own
    drop: bool = False  # hang up half-way
    # For the chat protocol only, in which arguments that are a string also go out as they are.
    ids: list | None = None
    index: int | None = None  # the same for every call, as some gateways send it
    hold: threading.Event | None = None  # wait for this after the first word


@dataclass
class Refusal:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


class Broken(Exception):
    """A rule of the provider's."""


class Refused(Exception):
    """With a `Refusal` that a correct client can earn too."""


def require(condition, rule):
    if not condition:
        raise Broken(rule)


def require_resolved(node, root=None):
    """Each `$ref` in a schema leads somewhere."""
    root = root or node
    if isinstance(node, dict) and isinstance(ref := node.get("$ref"), str):
        section, name = ref.split("/")[1:]
        require(name in root.get(section, {}), f"{ref} is not defined")
    for inner in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        require_resolved(inner, root)


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"


def halves(text):
    return filter(None, [text[: len(text) // 2], text[len(text) // 2 :]])


class Prefix(NamedTuple):
    digest: int
    tokens: int


@dataclass
class Heard:
    """A request, whatever its protocol."""

    path: str
    headers: dict
    body: dict
    parts: list = field(default_factory=list)  # (kind, value): system, user, image, assistant, signature, call, result
    tools: dict = field(default_factory=dict)  # name -> schema
    forbids: bool = False
    marks: list = field(default_factory=list)  # how many parts come before each cache marker
    digest: int = 0  # of the parts, other than signatures
    cached: int = 0
    cache_writes: int = 0

    def add(self, kind, value):
        if value:
            self.parts.append((kind, value))
            self.digest = self.digest if kind == "signature" else hash((self.digest, kind, str(value)))

    @property
    def conversation(self):
        """A digest of all that has been read so far, other than thinking."""
        return hash((self.digest, json.dumps(self.tools)))

    @cached_property
    def prefixes(self):
        """The tools, and then the tools with each further part."""
        found = [Prefix(hash(json.dumps(self.tools)), len(json.dumps(self.tools)) // 4)]
        for part in self.parts:
            found.append(Prefix(hash((found[-1].digest, str(part))), found[-1].tokens + count([part])))
        return found

    def all(self, kind):
        return [value for found, value in self.parts if found == kind]

    @property
    def may_call(self):
        return bool(self.tools) and not self.forbids

    @property
    def is_summary(self):
        return "You are jazz_nb" not in self.all("system")[0]

    @property
    def tokens(self):
        return count(self.parts) + len(json.dumps(self.tools)) // 4


def count(parts):
    return sum({"image": IMAGE_TOKENS, "signature": 0}.get(kind, len(str(value)) // 4 + 4) for kind, value in parts)


class Wire(ThreadingHTTPServer):
    """Serves on loopback inside a `with` block.

    A subclass has `read`, which checks a request and fills in its `Heard`, and `whole`, `stream` and `error`, which
    write the answers. A stream's pieces are texts, and events to wait for.
    """

    daemon_threads = True
    model = prefix = key_variable = ""
    key = KEY
    signs = False  # its reasoning
    stream_type = "text/event-stream"
    request_type = Heard
    most_images = 500  # in a request
    new_cache = None  # makes one of `caches`
    keeps_alive = False  # its connections. Without that, a reply ends where its connection does
    end_of_body = ("0\r\n\r\n",)

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}{self.prefix}"
        self.signed = {}  # signature -> what it vouches for
        self.cache = self.new_cache and type(self).new_cache()  # from Python 3.14, a partial binds as a method does
        self.play()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # clients hang up

    def play(self, *script, window=10**9):
        """Each item answers one request, and the last all the rest. A function is given the request."""
        self.script = script or ["ok"]
        self.window = window
        self.heard = []  # the requests that the script answered
        self.broken = []  # the rules that a request broke
        self.ports = []  # that the requests came from
        self.refused = []  # the refusals that the server made by itself, such as for an overflow

    def sign(self, what=None):
        self.signed[signature := secrets.token_hex(500) + "+/8="] = what  # as long as real ones, and base64
        return signature

    def respond(self, path, headers, body):
        """Return the status, the headers and the pieces of the reply to a request, whose body is bytes."""
        heard = self.request_type(path, headers, json.loads(body))
        try:
            if (page := self.page(heard)) is not None:
                return 200, {}, [json.dumps(page)]
            self.read(heard)
            for name, schema in heard.tools.items():
                require(re.fullmatch(r"[\w-]{1,64}", name), f"a tool cannot be named {name}")
                require_resolved(schema)
            self.fit(heard)
            answer = self.script[min(len(self.heard), len(self.script) - 1)]
            self.heard.append(heard)
            answer = answer(heard) if callable(answer) else answer
        except Refused as refused:
            self.refused.append(answer := refused.args[0])
        except Exception as error:
            self.broken.append(repr(error))
            answer = Refusal(400, str(error))
        if isinstance(answer, Refusal) and answer.status != 200:
            return answer.status, answer.headers, [json.dumps(self.error(answer))]
        if self.cache:
            self.cache(heard)
        elif isinstance(answer, Answer):
            heard.cached = answer.cached
        streams = heard.body.get("stream") or "stream" in heard.path
        if isinstance(answer, Refusal):  # once the stream has begun
            begun = list(self.stream(Answer("Half a reply", reasoning="Hm."), heard))[:2]
            return 200, {"Content-Type": self.stream_type}, [*begun, self.stream_error(answer)]
        answer = Answer(answer) if isinstance(answer, str) else answer
        if not streams:
            return self.respond_whole(answer, heard)
        pieces = list(self.stream(answer, heard))
        return 200, {"Content-Type": self.stream_type}, self.cut(pieces) if answer.drop else pieces

    def respond_whole(self, answer, heard):
        if answer.hold:
            answer.hold.wait(LONGEST_HOLD)
        text = json.dumps(self.whole(answer, heard))
        return 200, {}, [text[: len(text) // 2] if answer.drop else text]

    def cut(self, pieces):
        """Return what a stream sends before it hangs up."""
        return pieces[: len(pieces) // 2]

    def page(self, heard):
        """The answer to a request that is not for a reply."""

    def fit(self, heard):
        if len(heard.all("image")) > self.most_images:
            raise Refused(Refusal(400, f"Total number of images exceeds the maximum allowed of {self.most_images}."))
        if heard.tokens > self.window:
            raise Refused(Refusal(400, self.overflow.format(window=self.window, sent=heard.tokens)))

    def stream_error(self, refusal):
        return event(self.error(Refusal(503, refusal.message)))


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    @property
    def protocol_version(self):
        return "HTTP/1.1" if self.server.keeps_alive else "HTTP/1.0"

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        sent = {name.lower(): value for name, value in self.headers.items()}
        self.server.ports.append(self.client_address[1])
        status, headers, pieces = self.server.respond(self.path, sent, body)
        if self.server.keeps_alive:
            whole = "".join(pieces)
            pieces = [f"{len(whole.encode()):x}\r\n{whole}\r\n", *self.server.end_of_body]
            headers = headers | {"Transfer-Encoding": "chunked"}
        self.send_response(status)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in pieces:
            if isinstance(piece, threading.Event):
                piece.wait(LONGEST_HOLD)
            else:
                self.wfile.write(piece.encode())
