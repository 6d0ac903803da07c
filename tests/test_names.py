"""One name has one meaning in the package, so that a search for it finds one thing."""

import ast
from collections import defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "jazz_nb"


def shared(places_of_names):
    places = defaultdict(list)
    for name, path in places_of_names:
        places[name].append(path.relative_to(PACKAGE).as_posix())
    return {name: sorted(found) for name, found in places.items() if len(found) > 1}


def types_in(source):
    """Its classes at any depth, and its aliases: the names in CamelCase that it assigns at the top."""
    tree = ast.parse(source)
    names = [node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)]
    for node in tree.body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            names.append(getattr(target, "id", ""))
    bare = (name.lstrip("_") for name in names)
    return [name for name in bare if name[:1].isupper() and not name.isupper()]


def test_no_two_modules_share_a_name():
    paths = PACKAGE.rglob("*.py")
    found = shared((path.parent.name if path.stem == "__init__" else path.stem, path) for path in paths)
    assert found == {}


def test_no_two_types_share_a_name():
    found = shared((name, path) for path in PACKAGE.rglob("*.py") for name in types_in(path.read_bytes()))
    assert found == {}


def test_aliases_and_private_or_nested_classes_count_as_types_and_constants_do_not():
    source = "class _A1b:\n    class Inner: ...\nRow = list[str]\nKind: type = int\nLIMIT = 1\nT = 2\nlog = 3"
    assert types_in(source) == ["A1b", "Inner", "Row", "Kind"]


def test_no_module_assigns_a_constant_twice():
    for path in PACKAGE.rglob("*.py"):
        assignments = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.Assign))
        names = [target.id for node in assignments for target in node.targets if isinstance(target, ast.Name)]
        assert shared((name, path) for name in names if name.isupper()) == {}
