import time

import pytest

from tests.support.forge_servers import FORGES, GitHub


@pytest.fixture(autouse=True)
def _no_outside_forge(monkeypatch):
    """No forge has a default address, and these are what else could lead off this machine."""
    for name in ("GH_TOKEN", "AZURE_DEVOPS_EXT_PAT"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(params=FORGES, ids=lambda forge: forge.name)
def forge(request):
    with request.param() as server:
        yield server


@pytest.fixture
def github():
    with GitHub() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    """The seconds that the client would have slept."""
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    return slept
