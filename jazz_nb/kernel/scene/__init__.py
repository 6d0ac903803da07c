"""Describes the kernel for a run's first request: names, types and columns, never contents.

None of it is an input of the run. What cannot be read is left out, and nothing is changed by being read.
"""

from collections.abc import Set

from jazz_nb.kernel.scene import datafiles, host, namespace
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.shell import Namespace
from jazz_nb.runtime.ports import Scene

SECONDS = 3.0  # for all files together. A local one takes milliseconds, but a mount can hang


def survey(variables: Namespace, users: Set[str], request: str) -> Scene:
    """Describe the host, the files that the request names, and the variables. `users` are those that no agent made."""
    deadline = Deadline(SECONDS)
    return Scene(
        host=list(filter(None, [host.libraries(), host.today(), deadline.attempt(host.folder)])),
        files=list(datafiles.descriptions(request, deadline)),
        variables=namespace.descriptions(variables, users, request, deadline),
    )
