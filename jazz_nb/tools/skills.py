"""Finds the user's skills: runbooks in the Agent Skills format, https://agentskills.io/specification .

A skill is a folder with a SKILL.md: YAML between two lines of `---`, and then instructions. As the format's guide for
clients advises, only a skill that cannot be offered is skipped, and one that merely breaks a rule for names is loaded.
Both are named to the user. Fields other than the name and the description are ignored, `allowed-tools` too.
"""

import os
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import yaml

from jazz_nb.common.errors import UsageError
from jazz_nb.common.formatting import clip, one_line, printable
from jazz_nb.masking.secrets import mask
from jazz_nb.settings import config
from jazz_nb.store import home
from jazz_nb.tools.built_in import Skill

FOLDER = Path(".agents", "skills")
FILE = "SKILL.md"
LONGEST_NAME = 64
LONGEST_DESCRIPTION = 1_024
LONGEST_HEADER = 20_000
START = "Start it with a line of ---, then `name: …` and `description: …`, and --- again."

_PARTS = re.compile(r"\s*+---[^\S\n]*\n(?P<header>.*?)^---[^\S\n]*$(?P<instructions>.*)", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"[^\W_]+(-[^\W_]+)*")
# People write "Use when: …" unquoted, which is no YAML, and other agents take it.
_PLAIN_DESCRIPTION = re.compile(r"""(?im)^description:[ \t]++(?![\[{>|"'])(?=.*:( |$))""")


@dataclass
class FoundSkills:
    skills: dict[str, Skill] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def find() -> FoundSkills:
    """Return the skills of the working folder, and those of the home folder that have other names."""
    found = FoundSkills()
    for base in dict.fromkeys([home.folder(), Path(os.path.expanduser("~"))]):  # noqa: PTH111 (it never raises)
        try:
            folders = sorted((base / FOLDER).glob("[!.]*/"))
        except OSError as error:
            found.warnings.append(f"The skills in {base / FOLDER} cannot be listed ({error.strerror}).")
            continue
        for folder in folders:
            _add(found, folder)
    return found


def _add(found: FoundSkills, folder: Path) -> None:
    path = config.find_file(folder, FILE)
    try:
        skill = _skill(path)
    except UsageError as error:
        found.warnings.append(printable(f"The skill {folder.name} is skipped. {error}"))
        return
    first = found.skills.setdefault(skill.name, skill)
    if first is not skill and first.folder.resolve() != folder.resolve():
        found.warnings.append(printable(f"The skill in {folder} is skipped: the one in {first.folder} has its name."))
    elif not (skill.name == folder.name and skill.name == skill.name.lower() and _NAME.fullmatch(skill.name)):
        rule = "A skill's name should be its folder's, in small letters, digits and single hyphens."
        found.warnings.append(printable(f"{path} has the name {skill.name!r}. {rule} It is loaded all the same."))


def _skill(path: Path) -> Skill:
    fields = _fields(path, _parts(path)["header"])
    if lacking := [key for key in ("name", "description") if not fields.get(key, "").strip()]:
        raise UsageError(f"{path} has no {' and no '.join(lacking)}. {START}")
    name = printable(one_line(fields["name"], LONGEST_NAME))
    description = printable(clip(" ".join(mask(fields["description"]).split()), LONGEST_DESCRIPTION))
    return Skill(name, description, path.parent, partial(_instructions, path))


def _instructions(path: Path) -> str:
    return _parts(path)["instructions"].strip()


def _parts(path: Path) -> re.Match[str]:
    if not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        raise UsageError(f"There is no file {path}.")
    if parts := _PARTS.match(config.read_text(path)):
        return parts
    raise UsageError(f"{path} has no header. {START}")


def _fields(path: Path, header: str) -> dict[str, str]:
    if len(header) > LONGEST_HEADER:
        raise UsageError(f"The header of {path} is over {LONGEST_HEADER:,} characters. Shorten it.")
    plain = _PLAIN_DESCRIPTION.sub("description: >-\n ", re.sub(r"[^\S\n]", " ", header))
    try:
        table = yaml.load(plain, yaml.BaseLoader)  # it builds only strings, lists and dicts
    except (yaml.YAMLError, RecursionError) as error:
        problem = getattr(error, "problem", None) or "it cannot be parsed"  # the whole error would quote the file
        raise UsageError(f"The header of {path} is not valid YAML: {problem}. Put its values in quotes.") from None
    pairs = table.items() if isinstance(table, dict) else ()
    return {key.lower(): value for key, value in pairs if isinstance(value, str)}
