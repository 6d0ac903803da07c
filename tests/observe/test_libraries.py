import importlib
import json
import sys
from pathlib import Path

import pytest

from jazz_nb.common.libraries import is_library_file

from support.script import play, py, results


@pytest.fixture
def target(tmp_path, monkeypatch):
    """A folder as `pip install --target` leaves it, with a module of the user's beside the package."""
    folder = tmp_path / "libs"
    files = {
        "vendored/__init__.py": "def fail(): raise ValueError('no')",
        "vendored-1.0.dist-info/METADATA": "Name: vendored\nVersion: 1.0\n",
        "vendored-1.0.dist-info/RECORD": "vendored/__init__.py,sha256=x,33\n\nvendored-1.0.dist-info/RECORD,,\n",
        "mine.py": "",
        "mine.egg-info/SOURCES.txt": "mine.py\n",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.syspath_prepend(folder)
    yield folder
    sys.modules.pop("vendored", None)


def test_python_and_site_packages_are_libraries_and_the_users_files_are_not():
    assert is_library_file(json.__file__) and is_library_file(pytest.__file__) and is_library_file("<frozen os>")
    assert not any(map(is_library_file, [__file__, "<code 1a2b3c>", str(Path("about-site-packages.py").absolute())]))


def test_in_a_target_folder_only_what_an_installer_recorded_is_a_library(target):
    assert is_library_file(str(target / "vendored" / "__init__.py"))
    assert not is_library_file(str(target / "mine.py"))


@pytest.mark.parametrize("entry", ["./libs", "libs/../libs", "libs/"])
def test_a_target_folder_is_known_however_its_path_is_written(target, entry):
    sys.path[0] = entry
    assert is_library_file(importlib.import_module("vendored").__file__)


def test_a_package_in_a_target_folder_is_no_input_and_in_no_traceback(target):
    run = play(py("import vendored\nvendored.fail()"))
    assert "ValueError" in results(run)[0] and "__init__.py" not in results(run)[0]
    assert not run._handle.state.run_changes.files
