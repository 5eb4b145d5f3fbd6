import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_FOREIGN = ("RECONCILER_", "GITHUB_", "GITLAB_", "GITEA_", "CI_", "SYSTEM_", "BUILD_", "TF_BUILD", "GIT_", "KUBECONFIG")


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
