"""Short ways to run code through a scripted model, in this process."""

from jazz_nb import Agent
from jazz_nb.testing import ScriptedModel
from jazz_nb.views.notices import Notice

from support.insides import transcript_of


def py(source, **more):
    return ("python", {"code": source, **more})


def play(*replies, **settings):
    """Plays the replies, and then answers."""
    return Agent(model=ScriptedModel([*replies, "Finished."]), **{"approval": "never"} | settings).run("Go.")


def notices(run):
    return [item for item in transcript_of(run).items if isinstance(item, Notice)]


def fired(run):
    """The kind of each notice, in order."""
    return [notice.kind for notice in notices(run)]


def results(run):
    return [message["content"] for message in run.messages if message["role"] == "tool"]


def told(*sources, **settings):
    """What the model is told of each piece of code."""
    run = play(*map(py, sources), **settings)
    assert run.status == "done", run.answer
    return results(run)
