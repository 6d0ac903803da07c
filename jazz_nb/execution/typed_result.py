"""Saves and loads a run's typed result, and its type.

A class from a cell or a script is saved twice over. By name, because a result has to be an instance of the class that
the user has now, and as a copy, for a process that has none.

Plain data is kept as JSON, and anything else as a snapshot. A result that cannot be saved, such as a connection,
reaches only the first caller.
"""

import functools
import io
import json
import sys
from contextlib import suppress
from typing import Any

from jazz_nb.common.errors import UsageError
from jazz_nb.masking import in_variables, saved_secrets
from jazz_nb.record.changes import Saved
from jazz_nb.record.events import Value
from jazz_nb.store.folder import RunFolder
from jazz_nb.store.signed_files import Refused, SignedFiles
from jazz_nb.tools.result_type import ResultType
from jazz_nb.values import kinds
from jazz_nb.values.snapshots import pickling

TYPE_LIMIT = 1 << 20


class TypedResult:
    def __init__(self, folder: RunFolder, namespace: dict[str, Any]) -> None:
        self._signed_files = SignedFiles(folder.value)
        self._namespace = namespace

    def save(self, value: object, limit: int) -> Saved:
        if limit <= 0:
            return Saved(why="saving variables is switched off")
        in_variables.notice({"the result": value})
        references: dict[int, tuple[str, str, bytes]] = {}

        def reference(part: Any) -> object:
            if id(part) not in references and issubclass(type(part), type) and not kinds.is_importable(part):
                references[id(part)] = (part.__module__, part.__qualname__, self._pickle_class(part))
            return references.get(id(part))

        try:
            saved_secrets.save(self._signed_files)
            file, size = self._signed_files.save(
                lambda draft: pickling.dump(value, draft, self._namespace, reference), limit
            )
        except Refused as refusal:
            return Saved(why=str(refusal))
        return Saved(file=file, size=size)

    def save_type(self, result_type: ResultType) -> Saved:
        return self.save(result_type.kind, TYPE_LIMIT)

    def load(self, value: Value, result_type: ResultType | None) -> Any:
        """Return the result, from its JSON if that will do, and otherwise from its snapshot. Raises `Refused`."""
        if value.as_json is not None and value.plain:
            return json.loads(value.as_json)
        if value.as_json is not None and result_type:
            with suppress(ValueError):
                return result_type.from_json(value.as_json)
        return self._load(value.saved, result_type and result_type.kind)

    def load_type(self, saved: Saved) -> ResultType:
        try:
            return ResultType(self._load(saved, None))
        except UsageError:  # a copy whose annotations are text
            raise Refused("it names classes that are not defined") from None

    def _pickle_class(self, kind: type) -> bytes:
        """Return the pickle of a class, or nothing if it cannot be pickled."""
        with suppress(Refused):
            copy = io.BytesIO()
            pickling.dump(kind, copy, self._namespace, lambda _: None)
            return copy.getvalue()
        return b""

    def _load(self, saved: Saved, expected: object) -> Any:
        if saved.why:
            raise Refused(saved.why)
        saved_secrets.recall(self._signed_files)
        resolve = functools.cache(lambda reference: self._find_class(expected, *reference))
        try:
            with self._signed_files.opened(saved.file) as file:
                return pickling.load(file, self._namespace, resolve)
        except Refused:
            raise
        except Exception as error:
            raise Refused.because("its snapshot cannot be loaded", error) from None

    def _find_class(self, expected: object, module: str, name: str, copy: bytes) -> object:
        """Return the class that has this name now or, failing that, its saved copy."""
        outer, *inner = name.split(".")
        scopes = (self._namespace, vars(sys.modules["__main__"]))
        named = (functools.reduce(lambda kind, part: getattr(kind, part, None), inner, s.get(outer)) for s in scopes)
        for kind in (expected, *named):
            if isinstance(kind, type) and (kind.__module__, kind.__qualname__) == (module, name):
                return kind
        if not copy:
            raise Refused(f"it needs the class {name}, which is not defined")
        return pickling.load(io.BytesIO(copy), self._namespace, lambda _: None)
