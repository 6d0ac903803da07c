import gc
import os
import site
from collections import defaultdict
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from jazz_nb import Agent, kernel_state
from jazz_nb.guards import faults

from support.kernel import Kernel
from support.provider import Provider
from support.selection import quick_cases

TESTS = Path(__file__).parent
MARKERS_OF_FIXTURES = {"chromium": "browser", "kernel": "kernel", "smol": "model", "smol_with_tools": "model"}
PROVIDERS_VARIABLES = ("_API_KEY", "_AUTH_TOKEN", "_API_BASE", "_BASE_URL", "_CUSTOM_HEADERS")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# With litellm and pandas loaded, a full collection takes a third of a second. This makes them rare.
gc.set_threshold(20_000)


def pytest_addoption(parser):
    parser.addini("default_selection", "The -m expression for a command line that has none, and names no tests.")


def pytest_configure(config):
    if config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.option.markexpr = config.option.markexpr or config.getini("default_selection")


@pytest.hookimpl(tryfirst=True)  # before -m reads the marks
def pytest_collection_modifyitems(items):
    cases_of_tests = defaultdict(list)
    for item in items:
        module = Path(os.path.relpath(item.path, TESTS)).as_posix()
        cases_of_tests[f"{module}::{item.originalname}"].append(item)
        for fixture, marker in MARKERS_OF_FIXTURES.items():
            if fixture in item.fixturenames:
                item.add_marker(marker)
    for test, cases in cases_of_tests.items():
        for case in set(cases) - set(quick_cases(test, cases)):
            case.add_marker("slow")


@pytest.fixture(scope="session", autouse=True)
def _no_keys_and_no_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("JAZZ_NB_") or name.endswith(PROVIDERS_VARIABLES):
                patch.delenv(name)
        patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # else each new process compiles the package again
        # The home folder has the developer's skills. Only its caches and its packages stay within reach.
        patch.setenv("XDG_CACHE_HOME", platformdirs.user_cache_dir())
        patch.setenv("PYTHONUSERBASE", site.getuserbase())
        for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "IPYTHONDIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        # With no model set a run falls back to `local`, which must neither fetch its weights nor find them.
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_store_is_left_behind(pytestconfig):
    """A store in the folder where pytest was started would be found by the next session's tests."""
    store = pytestconfig.invocation_params.dir / ".jazz"
    was_there = store.exists()
    yield
    assert was_there or not store.exists()


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(kernel_state, "current", kernel_state.KernelState())


@pytest.fixture(scope="session")
def _server():
    with Provider() as server:
        yield server


@pytest.fixture
def provider(_server):
    _server.play()
    yield _server
    assert not _server.invalid


@pytest.fixture
def agent(provider):
    """Makes agents that reach the provider through the real litellm."""
    return lambda **more: Agent(**{"model": "openai/mock", "api_base": provider.url, "approval": "never"} | more)


@pytest.fixture(scope="session")
def _kernel(_no_keys_and_no_settings, tmp_path_factory):
    # ipykernel leaves the descriptors alone if it thinks that it runs under pytest.
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    kernel = Kernel(env=environment, cwd=tmp_path_factory.mktemp("kernel"))
    kernel.run("%load_ext jazz_nb")
    yield kernel
    kernel.close()


@pytest.fixture
def kernel(_kernel, provider, tmp_path):
    """One kernel serves all tests, because importing litellm takes seconds. Each finds it as if it were new."""
    setup = _kernel.run(
        f"import os; os.chdir({str(tmp_path)!r})\n"
        "from jazz_nb import kernel_state; kernel_state.current = kernel_state.KernelState()\n"
        f"%agent config model=openai/mock api_base={provider.url} approval=never\n"
        "get_ipython().reset()\n"
        # A reset collects garbage. This spares the next one half a second of walking through litellm's objects.
        "__import__('gc').freeze()"
    )
    assert not setup.error
    return _kernel


@pytest.fixture
def hurried(monkeypatch):
    """Retries wait milliseconds."""
    monkeypatch.setattr(faults, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(faults, "LONGEST_WAIT", 0.001)
    monkeypatch.setattr(faults, "OUTAGE_WAIT", 0.001)
