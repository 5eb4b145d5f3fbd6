import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from tests.support.forge_servers import FORGES, GitHub
from tests.support.lifecycle import play

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_FOREIGN = (
    *("RECONCILER_", "GIT_", "KUBECONFIG"),
    *("GITHUB_", "GH_TOKEN", "GITLAB_", "GITEA_", "CI_", "SYSTEM_", "BUILD_", "TF_BUILD", "AZURE_DEVOPS_"),
)


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path_factory):
    """No test sees the developer's git identity, hub, cache or CI system."""
    for name in list(os.environ):
        if name.startswith(_FOREIGN) and not name.startswith("RECONCILER_TESTS_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / ".config"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(home / ".cache"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(params=FORGES, ids=lambda forge: forge.name)
def forge(request):
    with request.param() as server:
        yield server


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture(scope="session")
def _played():
    return {}


@pytest.fixture
def lifecycle(_played, tmp_path, tmp_path_factory):
    """Gives a copy of the repository after some steps. Each is played only once."""

    def copy(steps=10, branch=None):
        if (steps, branch) not in _played:
            original = tmp_path_factory.mktemp("played") / "repo"
            play(original, range(1, steps + 1), branch=branch)
            _played[steps, branch] = original
        return shutil.copytree(_played[steps, branch], tmp_path / "repo")

    return copy
