"""Predictions against a real hub with real members. docs/development/live-test.md says how to run it."""

import os
import subprocess
import sys

import pytest

from tests.live.changes import Manifests
from tests.live.fleet import VARIABLES
from tests.support import ROOT

MISSING = [name for name in VARIABLES if not os.environ.get(name)]


@pytest.mark.skipif(bool(MISSING), reason=f"needs KubeFleet's programs; not set: {', '.join(MISSING)}")
def test_members_end_up_as_predicted(tmp_path):
    play = sys.executable, "-m", "tests.live.play", tmp_path, *os.environ.get("RECONCILER_TESTS_LIVE", "").split()
    done = subprocess.run([sys.executable, "-m", "tests.live.fleet", *play], cwd=ROOT, check=False)
    assert done.returncode == 0, f"the output names each difference, and its case is in {tmp_path}"


def test_a_seed_decides_its_changes():
    def drawn(seed):
        manifests = Manifests(seed)
        return [manifests.start(), *(manifests.change() for _ in range(20))], manifests.bodies

    assert drawn(1) == drawn(1)
    assert drawn(1)[0] != drawn(2)[0]
