import shutil

import pytest

from tests.record.lifecycle import play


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
