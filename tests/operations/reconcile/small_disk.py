"""Run by test_crashes.py with a small file system of its own at the given folder: fills it, and reconciles."""

import shutil
import sys
from pathlib import Path

from tests.operations.reconcile.test_crashes import FULL, Scene

disk, elsewhere = map(Path, sys.argv[1:])
scene = Scene(elsewhere, "local", live=disk / "live")
exits = []
while 0 not in exits:
    scene.reset()
    room = len(exits) * 4096 * (1 if FULL else 9)
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - room))
    exits.append(scene.attempt())
    (disk / "filler").unlink()
    scene.assert_recovers()
assert set(exits[:-1]) == {3}, exits
