"""Real programs that some tests need."""

import os
import shutil
import socket

import pytest


def need(program):
    """The program's path. Without it the test is skipped, except in CI, where that would hide a broken set-up."""
    path = shutil.which(program)
    if path is None:
        reason = f"{program} is not on PATH; .ci/run installs it"
        pytest.fail(reason) if os.environ.get("RECONCILER_TESTS_NEED_PROGRAMS") else pytest.skip(reason)
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
