"""Describes the kernel for a run's first request: names, types and columns, never contents.

What cannot be read is left out, and nothing is changed by being read.
"""

from collections.abc import Iterable, Set

from jazz_nb.core.reuse import digest
from jazz_nb.kernel import kinds
from jazz_nb.kernel.scene import datafiles, host, namespace
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.shell import Namespace
from jazz_nb.runtime.ports import Scene

FILES = "the files"  # stands among the names of variables
SECONDS = 3.0  # for all files together. A local one takes milliseconds, but a mount can hang


def survey(variables: Namespace, users: Set[str], request: str) -> Scene:
    """Describe the host, the files that the request names, and the variables. `users` are those that no agent made."""
    deadline = Deadline(SECONDS)
    return Scene(
        host=list(filter(None, [host.libraries(), host.today(), deadline.attempt(host.folder)])),
        files=list(datafiles.descriptions(request, deadline)),
        variables=namespace.descriptions(variables, users, request, deadline),
    )


def digests(variables: Namespace, names: Iterable[str], request: str) -> dict[str, str]:
    """Return a digest of what a scene says of each of these variables, and of the files. A run may answer from it."""
    deadline = Deadline(SECONDS)
    texts = {
        name: namespace.describe(variables[name], namespace.looks_secret(name), deadline)
        for name in names
        if not kinds.is_module(variables[name])
    }
    if files := "\n".join(datafiles.descriptions(request, deadline)):
        texts[FILES] = files
    return {name: digest(text)[:8] for name, text in texts.items()}
