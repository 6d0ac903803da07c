"""The `read_skill` tool: the instructions of one skill, which then outlast compaction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from jazz_nb.core import prompts
from jazz_nb.core.errors import UsageError
from jazz_nb.core.events import READ_ONLY, CallFinished
from jazz_nb.core.formatting import listed
from jazz_nb.core.guards import offload
from jazz_nb.runtime.models import tokens
from jazz_nb.runtime.output import outcomes
from jazz_nb.runtime.tools.define import Invocation, Parameters, Tool

NAME = "read_skill"
MOST_NAMED = 50


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    folder: Path
    read: Callable[[], str]  # its instructions, as its file has them now


class SkillParameters(Parameters):
    name: str


def tool_for(skills: Sequence[Skill]) -> Tool:
    return Tool(NAME, prompts.READ_SKILL, SkillParameters, partial(_read, skills), READ_ONLY)


def listing(skills: Sequence[Skill], room: int) -> str:
    """Return what the system prompt says of the skills. Where the room is short, each description is cut alike."""
    for each in (room, max(room // len(skills), 20)):
        text = "\n".join(f"- {skill.name}: {tokens.shortened(skill.description, each)}" for skill in skills)
        if tokens.fits(text, room):
            return prompts.SKILLS.format(text=text)
    return prompts.SKILLS.format(text=tokens.shortened(", ".join(skill.name for skill in skills), room))


def _read(skills: Sequence[Skill], arguments: SkillParameters, invocation: Invocation) -> CallFinished:
    skill = next((skill for skill in skills if skill.name == arguments.name.strip()), None)
    if skill is None:
        known = listed([skill.name for skill in skills], most=MOST_NAMED)
        return outcomes.of_text(invocation, prompts.UNKNOWN_SKILL.format(known=known), "error")
    try:
        with invocation.workspace.recording_tool(skill.read, invocation.state.run_changes) as inputs:
            text = prompts.SKILL.format(name=skill.name, folder=skill.folder, text=skill.read())
    except UsageError as error:
        return outcomes.of_text(invocation, str(error), "error")
    roomier = replace(invocation, allowance=offload.for_a_skill(invocation.state, skill.name))
    finished = outcomes.of_text(roomier, text, "ok")
    return finished.model_copy(update={"skill": skill.name, "changes": inputs() or None})
