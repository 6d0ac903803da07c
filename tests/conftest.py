import os
import site

import platformdirs
import pytest
from hypothesis import settings

from jazz_nb import Agent, kernel_state
from jazz_nb.core.guards import faults

from support.kernel import Kernel
from support.provider import Provider

PROVIDERS_VARIABLES = ("_API_KEY", "_AUTH_TOKEN", "_API_BASE", "_BASE_URL", "_CUSTOM_HEADERS")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_keys_and_no_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith("JAZZ_NB_") or name.endswith(PROVIDERS_VARIABLES):
                patch.delenv(name)
        # The home folder has the developer's skills. Only its caches and its packages stay within reach.
        patch.setenv("XDG_CACHE_HOME", platformdirs.user_cache_dir())
        patch.setenv("PYTHONUSERBASE", site.getuserbase())
        for name in ("HOME", "USERPROFILE", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "IPYTHONDIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("home")))
        # With no model set a run falls back to `local`, which must neither fetch its weights nor find them.
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("HF_HUB_CACHE", str(tmp_path_factory.mktemp("hub")))
        yield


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
def _kernel(_no_keys_and_no_settings):
    # ipykernel leaves the descriptors alone if it thinks that it runs under pytest.
    kernel = Kernel(env={name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"})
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
        "get_ipython().reset()"
    )
    assert not setup.error
    return _kernel


@pytest.fixture
def hurried(monkeypatch):
    """Retries wait milliseconds."""
    monkeypatch.setattr(faults, "FIRST_WAIT", 0.001)
    monkeypatch.setattr(faults, "LONGEST_WAIT", 0.001)
    monkeypatch.setattr(faults, "OUTAGE_WAIT", 0.001)
