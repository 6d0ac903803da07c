"""The built-in tools. To add one, define a `Tool` and list it here."""

from jazz_nb.core.guards import delegation
from jazz_nb.runtime.tools import submit
from jazz_nb.runtime.tools.python import PYTHON
from jazz_nb.runtime.tools.search import READ_RESULT, SEARCH_RESULT
from jazz_nb.runtime.tools.wait import WAIT

BUILT_IN = (PYTHON, READ_RESULT, SEARCH_RESULT, WAIT)

# `submit` is made for each run's result type, and `delegate` is run by the core. The tools that `Toolbox` adds came
# after the first release, and are not reserved: a user's tool may have had such a name first.
RESERVED = (*(tool.name for tool in BUILT_IN), submit.NAME, delegation.TOOL)
