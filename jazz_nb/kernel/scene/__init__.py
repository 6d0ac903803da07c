"""Looking around before the first request: at names, types and columns, never at contents.

None of it is an input of the run. A look that fails is left out, and none changes what it looks at.
"""

from collections.abc import Set

from jazz_nb.kernel.scene import datafiles, host, namespace
from jazz_nb.kernel.scene.deadline import Deadline
from jazz_nb.kernel.shell import Namespace
from jazz_nb.runtime.first_request import Scene

SECONDS = 3.0  # for all files together. A local one takes milliseconds, but a mount can hang


def survey(variables: Namespace, users: Set[str], request: str) -> Scene:
    """`users` names the variables that no agent made."""
    deadline = Deadline(SECONDS)
    return Scene(
        host=list(filter(None, [host.libraries(), host.today(), deadline.attempt(host.folder)])),
        files=list(datafiles.descriptions(request, deadline)),
        variables=namespace.descriptions(variables, users, request, deadline),
    )
