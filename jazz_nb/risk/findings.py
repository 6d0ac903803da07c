"""The hazards that a walk finds: of a change to a variable, of a call into a library, and of a magic."""

import ast
import builtins
import os
import posixpath
import re
import shlex
import tempfile
from collections.abc import Callable, Collection
from keyword import iskeyword
from pathlib import Path

from IPython.utils.text import DollarFormatter

from jazz_nb.analysis import shell_lines, sql, web
from jazz_nb.analysis.programs import UNKNOWN_ARGUMENT, any_of
from jazz_nb.analysis.python import Magic, magic_of, read
from jazz_nb.common import platforms
from jazz_nb.common.formatting import one_line, printable
from jazz_nb.common.shell import Namespace, users_shell
from jazz_nb.masking.secrets import mask
from jazz_nb.record.hazards import Hazard, HazardKind, read_of
from jazz_nb.risk import guess, libraries, objects
from jazz_nb.risk.guess import ANYWHERE, HOLE, Args, Guess, TooMuch, settled, text
from jazz_nb.risk.libraries import Ask, Behaviour
from jazz_nb.values import kinds, servers
from jazz_nb.values.handles import is_in

LONGEST_QUOTE = 100

_PATH_KEYWORDS = (
    *("path", "path_or_buf", "path_or_buffer", "filepath_or_buffer", "file", "filename", "file_name", "filepath"),
    *("fname", "fp", "f", "fid", "buf", "io", "source", "excel_writer", "where", "out_file", "outfile", "store"),
    *("dst", "sink", "root_path", "base_dir", "location", "name", "url", "uri", "target", "filename_or_obj"),
)
_URL = re.compile(rf"(?!file:)[\w+:{HOLE}]+://")
_IN_PROCESS_URL = re.compile(r"(sqlite|duckdb)(\+\w+)?://(?!/md:)")
_SERVERS_URL = re.compile(rf"(\w+)(?:\+\w+)?://(?:.*@)?([\w.-]*)(?::(\d+))?(?:/([^?{HOLE}]*))?(?:\?.*)?")
_WRITING_METHOD = re.compile("(?i)delete|options|patch|post|put")
_FILLER = "101010"  # for an unknown part of a command. It passes for a count, a name or a port
_FETCHES_IN_PYTHON = "numpy pandas"  # others may fetch an address in native code, and follow it anywhere
# What comes before the query of `%sql`: options, the address of a database, and the variable that gets the result.
_BEFORE_A_QUERY = re.compile(
    r"""(?: \s* (?: (?:-[aAcfsSw]|--(?:alias|connection_arguments|creator|file|interact|save|section|with))\s+\S+
    | --?\w[\w-]* | (?P<address>\S+://\S*) | (?P<variable>\w+)\s*=?\s*<< ) )* (?P<query>.*)""",
    re.VERBOSE | re.DOTALL,
)
_STORES_OR_CLOSES = re.compile(r"(?<!\S)(-[pPx]|--append|--close|--persist)\b")
_SPARES_A_FILE = re.compile(r"file\..*|.*\.(close|flush|load\w*|read\w*|seek|tell)")

Fill = Callable[[ast.expr], Guess | None]  # gives the value of a field, or None if it names no variable

LONGEST_CODE = 200_000  # characters
LONGEST_LINE = 4_000  # IPython takes quadratic time over a magic's line

_HARMLESS = any_of(
    """dhist dirs html HTML latex ldir lf lk ll lsmagic lx magic markdown matplotlib page pdef pdoc pfile pinfo2?
    pprint precision psearch psource pwd pycat quickref svg SVG tb who who_ls whos xmode"""
)
_HARMLESS_WITH = {"env": r"\w*", "config": r"InlineBackend\..*", **dict.fromkeys(("hist", "history"), "(?!.*-f).*")}
_PROGRAM_MAGICS = any_of("cat conda cp ls (micro)?mamba mkdir mv perl pip pypy python[23]? rm rmdir ruby sc script uv")
_OTHER_MAGICS = any_of(  # that work without a `%`, also where there is no shell of the user's to ask
    r"""alias\w* auto(call|magic) bookmark cd code_wrap config debug ed edit env hist(ory)? killbgscripts load(_ext|py)?
    logstart macro notebook pastebin pdb popd prun pushd pylab reload_ext rerun reset(_selective)? run save set_env
    store sx system time(it)? unalias unload_ext xdel"""
)


class Findings:
    def __init__(self, namespace: Namespace, users: Collection[str]) -> None:
        self.namespace = namespace
        self.hazards: dict[tuple[HazardKind, str, str], Hazard] = {}
        self.is_inside_a_library = False  # where only changes to variables count
        self._users = {name: namespace[name] for name in sorted(users) if name in namespace and name != "_"}
        self._changed: dict[int, object] = {}  # keeps each object, or its id could be used again

    def add(self, kind: HazardKind, subject: str, reason: str, unseen: bool = False, wording: str = "") -> None:
        """`reason` may have a `{}` for the subject, of which it shows as much as is known."""
        if self.is_inside_a_library and kind != "variable":
            return
        subject = mask(subject).encode(errors="replace").decode()  # a journal cannot hold a lone surrogate
        quote = printable(one_line(subject.replace(HOLE, "…"), LONGEST_QUOTE))
        reason = reason.replace("{}", quote if quote.strip("…") else "(not known until it runs)")
        hazard = Hazard(
            kind=kind, subject="" if HOLE in subject else subject, reason=reason, wording=wording, unseen=unseen
        )
        key = (kind, hazard.subject, "" if hazard.subject else reason)
        if unseen or key not in self.hazards:
            self.hazards[key] = hazard

    # Variables

    def bind(self, name: str, wording: str) -> None:
        if name in self._users and not objects.is_figure(self._users[name]):
            self.add("variable", name, wording.format("your variable {}"), wording=wording)

    def change(self, value: Guess) -> None:
        """Note a change in place, for every name that would see it."""
        for thing in value.within:
            if kinds.is_module(thing):
                self.add("escape", objects.static(thing, "__name__"), "changes {} for the whole kernel")
            elif id(thing) not in self._changed:
                self._changed[id(thing)] = thing
                for name in objects.aliases(thing, self._users):
                    self.bind(name, "changes {} in place")

    # Calls

    def call(self, name: str, behaviour: Behaviour, arguments: Args) -> None:
        subject = arguments.get(behaviour.at, *_PATH_KEYWORDS)
        match behaviour.does:
            case "inspect":
                return
            case Ask(kind, reason):
                self._ask(name, kind, reason, arguments, behaviour.unseen)
            case "change" if changed := arguments.get(behaviour.at, "x", "a", "dst"):
                self.change(changed)
            case "read" if subject:
                places = (subject.contents() if subject.family == "list" else subject).spellings
                self._read(*places, is_tapped=is_in(name, _FETCHES_IN_PYTHON))
            case "open" if _opens_to_write(arguments.get(behaviour.at, "mode"), by_default=name.endswith("memmap")):
                self._write(arguments.get(0, *_PATH_KEYWORDS) or text(), behaviour.unseen)
            case "write" if name.endswith((".mkdir", ".makedirs")):
                self._each_path(subject or text(), "write", "makes the folder {}")
            case "write" if subject or behaviour.at is None:
                self._write(_in_folder(subject or text(), name, arguments), behaviour.unseen)
            case "delete":
                self._each_path(subject or text(), "delete", "deletes {}", behaviour.unseen)
            case "move":
                self._each_path(arguments.get(0, "src") or text(), "delete", "moves {}")
                self._write(_in_folder(arguments.get(1, "dst", "target") or text(), name, arguments))
            case "run":
                self._run(*_lines(arguments.get(0, "args", "cmd", "command") or text()))
            case "query":
                self._query(name, arguments)
            case "connect":
                self._connect(name, behaviour, arguments)
            case "select":
                self._read_source("select", arguments.first.source)
            case "fetch":
                self._fetch(name, arguments)
        self._options(name, arguments)

    def _ask(self, name: str, kind: HazardKind, reason: str, arguments: Args, unseen: bool) -> None:
        name = name.removeprefix("builtins.").removeprefix(f"{libraries.TOOLS}.")
        urls = [url for value in arguments for url in value.texts if kind == "network" and _URL.match(url)]
        if urls and (host := re.search(r"://([\w.-]+)", _public(urls[0]))):
            reason += f" ({host[1]})"
        is_subject = kind not in ("command", "sql")  # a rule would take the name for a command, or for SQL
        self.add(kind, name if is_subject else "", reason if is_subject else reason.format(name), unseen)

    def _options(self, name: str, arguments: Args) -> None:
        """Note the arguments that mean the same in every library."""
        for value in arguments:
            if value.family == "file" and value.texts and not _SPARES_A_FILE.fullmatch(name):
                self._write(value)
            elif value.family == "server" and name.endswith((".Table", ".reflect")):
                self._read_source("select", value.source)
        for keyword, value in arguments.keywords.items():
            if keyword == "out":
                self.change(value.contents() if value.family == "list" else value)
            elif keyword == "buf" or (name, keyword) == ("logging.basicConfig", "filename"):
                self._write(value)
        if name == "numpy.load" and arguments.is_set("allow_pickle"):
            self.call(name, libraries.UNPICKLE, Args())

    # Files

    def _write(self, target: Guess, unseen: bool = False) -> None:
        if target.family == "file" and not target.texts:  # it is in memory, or was asked about when it was opened
            self.change(target)
        elif target.live is not None and not target.names:  # such as `sys.stdout`
            self._each_path(target, "write", "writes the file {}", unseen or target.family == "file")

    def _each_path(self, paths: Guess, kind: HazardKind, reason: str, unseen: bool = False) -> None:
        for path in paths.spellings:
            if _URL.match(path):
                self.add("network", _public(path), "changes {} over the network")
            elif path.lower() != os.devnull and not _is_temporary(path):
                self.add(kind, platforms.with_slashes(path), reason, unseen)

    def _read(self, *places: str, is_tapped: bool = False) -> None:
        for url in filter(_URL.match, places):
            if is_tapped and url.startswith("http"):
                self._read_source("get", web.host_of(url))
            else:
                self.add("network", _public(url), "reads {} over the network")

    # Sources

    def _read_source(self, kind: HazardKind, source: str, unseen: bool = False) -> None:
        self.add(kind, source, read_of(kind, source).reason, unseen)

    def _fetch(self, name: str, arguments: Args) -> None:
        texts = [each for value in arguments for each in value.texts]
        has_a_body = arguments.is_set("data") or (name.endswith(("request.urlopen", ".Request")) and arguments.get(1))
        if has_a_body or any(map(_WRITING_METHOD.fullmatch, texts)):
            self.call(name, libraries.NETWORK, arguments)
            return
        if name.endswith(".urlretrieve") and (file := arguments.get(1, "filename")):
            self._write(file)
        for host in [web.host_of(url) for url in texts if _URL.match(url)] or [arguments.first.source]:
            self._read_source("get", host)

    # Commands and databases

    def _run(self, *lines: str) -> None:
        """An unknown part of a command that only looks is let through: the audit sees the whole line when it starts."""
        for line in lines:
            filled = line.replace(HOLE, _FILLER).replace(UNKNOWN_ARGUMENT, _FILLER)
            if filled != line and (hosts := shell_lines.hosts_read(filled)):
                for host in hosts:
                    self._read_source("get", "" if _FILLER in host else host)
            elif not shell_lines.only_looks(filled):
                self.add("command", line.strip(), "runs {}")

    def _connect(self, name: str, behaviour: Behaviour, arguments: Args) -> None:
        if (source := server_at(name, behaviour, arguments)) is not None:
            self._read_source("select", source, unseen=not is_in(name, libraries.TAPPED_SQL))
        elif name.startswith("duckdb.") and not arguments.is_set("read_only"):
            for path in (arguments.get(0, "database") or Guess()).texts:
                if path[:1] not in ("", ":") and HOLE not in path and not Path(path).expanduser().exists():
                    self._each_path(text(path), "write", "creates the database {}", unseen=True)

    def _query(self, name: str, arguments: Args) -> None:
        """A reader takes the query and then the database. A method's first argument is the database itself."""
        is_reader = ".read_" in name
        database = (arguments.get(1, "con", "connection", "uri") if is_reader else arguments.first) or Guess()
        given = arguments.get(0 if is_reader else 1, "sql", "query", "statement", "operation", "sqlQuery", "table_name")
        source = None if _is_in_process(database) else database.source or _source_at(database)
        is_tapped = is_in(database.label, libraries.TAPPED_SQL) or (database.family == "text" and is_in(name, "pandas"))
        for query in (given or text()).spellings:
            is_a_table = is_reader and re.fullmatch(r"[\w.]+", query)
            self._statement(f"SELECT * FROM {query}" if is_a_table else query, source, is_tapped)

    def _statement(self, query: str, source: str | None, is_tapped: bool) -> None:
        """`source` is None for a database in this process. Where no tap will judge it, all of it has to be known."""
        if source is None:
            reads = sql.only_reads(query)
            self._read(*sql.files_read(query))
        else:
            reads = sql.reads_a_server(query, source.partition(":")[0])
            reads = reads and (is_tapped or not (HOLE in query or sql.calls_own_functions(query)))
        start = sql.verb(query)  # None if more than its first word says that it writes
        is_left_to_the_tap = is_tapped and start and not sql.VERB.fullmatch(start)
        if not (reads or is_left_to_the_tap):
            self.add("sql", query, "runs the SQL {}", unseen=True)
            for path in sql.files_written(query):
                self._write(text(path), unseen=True)
        elif source is not None:
            self._read_source("select", source, unseen=not is_tapped)

    def _jupysql(self, magic: Magic) -> None:
        body = re.sub(r"(?m)^\s*--.*", "", magic.body)  # or a comment would pass for an option
        line = "" if body and magic.line.strip().isidentifier() else magic.line  # which names a connection
        found = _BEFORE_A_QUERY.match(f"{line}\n{body}")
        assert found, "it matches any text"
        self.bind(found["variable"] or "", "replaces {}")
        query = re.sub(r"\{\{.*?\}\}|\{%.*?%\}", HOLE, found["query"]).strip()
        if found["address"]:
            source = None if _IN_PROCESS_URL.match(found["address"]) else _source_at(text(found["address"]))
        else:
            source = servers.source_of(self.namespace.get(magic.line.strip(), servers.of_jupysql()[1])) or None
        if option := _STORES_OR_CLOSES.search(line[: found.start("query")]):
            self.add("sql", "", f"runs %sql {option[0]}", unseen=True)
        else:
            self._statement((magic.name == "sql" and query) or HOLE, source, is_tapped=True)

    # Magics

    def magic(self, magic: Magic, fill: Fill) -> None:
        """Note the hazards of a magic that wraps no Python."""
        name, line, body = magic.name, magic.line, magic.body
        given = _expanded(line, fill)
        if name in ("!", "sx", "system"):
            self._run(*(_expanded(body, fill) if body else given))
        elif name in ("bash", "sh", "zsh"):
            self._run(body)
        elif _PROGRAM_MAGICS.fullmatch(name):
            self._run(*(f"{name} {rest}" for rest in given))
        elif name in ("writefile", "file"):
            paths = (re.sub(r"(^|\s)(-a|--append)(\s|$)", "", rest).strip().strip("'\"") for rest in given)
            self._write(text(*paths))
        elif name in ("sql", "sqlcmd", "sqlplot"):
            self._jupysql(magic)
        elif not (_HARMLESS.fullmatch(name) or (name in _HARMLESS_WITH and re.fullmatch(_HARMLESS_WITH[name], line))):
            self.add("escape", f"%{name}", "may change the kernel or run unseen code with {}")


def temporary_path() -> str:
    return posixpath.join(tempfile.gettempdir(), "tmp________")


def server_at(name: str, behaviour: Behaviour, arguments: Args) -> str | None:
    """Return the server that a call connects to. It is empty if that is not known, and None if there is none."""
    address = arguments.get(0, "url", "database", "conninfo", "dsn") or text()
    if name.endswith(".create_engine"):
        return None if _is_in_process(address) else _source_at(address)
    is_server = behaviour.gives == "server" or any(each.startswith(("md:", "motherduck:")) for each in address.texts)
    return _source_at(address) if is_server else None


def _source_at(address: Guess) -> str:
    url = len(address.texts) == 1 and _SERVERS_URL.fullmatch(address.texts[0])
    return servers.source_at(*url.groups()) if url else ""


def _is_in_process(database: Guess) -> bool:
    return database.family == "database" or all(map(_IN_PROCESS_URL.match, database.spellings))


def _is_temporary(path: str) -> bool:
    """Whether it is, or lies in, something that `tempfile` made. The working folder never counts as temporary."""
    made = re.match(re.escape(tempfile.gettempdir()) + r"/tmp\w{8}", posixpath.normpath(path))
    return bool(made and not str(Path.cwd()).startswith(made[0]))


def _opens_to_write(mode: Guess | None, by_default: bool) -> bool:
    if mode is None:
        return by_default
    return any(set(each.partition(":")[0]) & set("wax+") for each in mode.spellings)


def _in_folder(target: Guess, name: str, arguments: Args) -> Guess:
    """Return the file that is written by a function that may be given its folder."""
    if name in ("shutil.copy", "shutil.copy2", "shutil.move") and all(map(posixpath.isdir, target.spellings)):
        return guess.joined_path(target, guess.applied(posixpath.basename, arguments.first))
    return target


def _public(url: str) -> str:
    """Return it without the parts that hold passwords and tokens, since a hazard is stored."""
    return re.sub(r"(?<=://)[^/]*@|\?.*", "", url)


def _lines(command: Guess) -> tuple[str, ...]:
    if command.family != "list" or not command.items:
        return command.spellings
    words = [text() if key is ANYWHERE else settled(place) for key, place in command.items.items()]
    return tuple(HOLE if HOLE in each[0] else " ".join(map(_quoted, each)) for each in guess.choices(words))


def _quoted(argument: str) -> str:
    """Of an address, the host is all that has to be known."""
    return UNKNOWN_ARGUMENT if HOLE in argument and not web.host_of(argument) else shlex.quote(argument)


# IPython's syntax


def statements_of(code: str, namespace: Namespace) -> list[ast.stmt]:
    """Code with a syntax error has none, because none of it runs."""
    if len(code) > LONGEST_CODE:
        raise TooMuch
    step = read(f"%{code.strip()}" if _is_automagic(code, namespace) else code)
    if step.problem and not isinstance(step.problem, SyntaxError | ValueError):
        raise TooMuch
    return [statement.node for statement in step.statements]


def _is_automagic(code: str, namespace: Namespace) -> bool:
    """In a cell of one line, a magic needs no `%`. So `rm /tmp/x` is a command, and not a division."""
    start = re.match(r"(\w++)(?!\.|\s*[=,])", code.strip())
    if not start or "\n" in code.strip():
        return False
    name, shell = start[1], users_shell()
    is_listed = any(names.fullmatch(name) for names in (_HARMLESS, _PROGRAM_MAGICS, _OTHER_MAGICS))
    is_magic = is_listed or (shell is not None and name in shell.magics_manager.magics["line"])
    return is_magic and not (name in namespace or name in vars(builtins) or iskeyword(name))


def magic_in(call: ast.Call) -> Magic | None:
    """`!line` counts as `%system line`."""
    match call.func, call.args:
        case ast.Attribute(ast.Call(ast.Name("get_ipython")), "system" | "getoutput"), [ast.Constant(str(line))]:
            return Magic("system", line)
    return magic_of(call)


def _expanded(line: str, fill: Fill) -> tuple[str, ...]:
    """IPython fills in `{expression}` and `$name`, unless one of them fails, as `{}` does: then it fills in none."""
    if len(line) > LONGEST_LINE:
        raise TooMuch
    pieces: list[Guess] = []
    try:
        for before, field, specification, conversion in DollarFormatter().parse(line):
            value = fill(ast.parse(field.strip(), mode="eval").body) if field is not None else text("")
            if value is None:
                return (line,)
            pieces += [text(before), text() if specification or conversion else value]
    except (SyntaxError, ValueError):
        return (line,)
    return guess.concatenated(*pieces).texts
