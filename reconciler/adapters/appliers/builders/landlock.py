"""Has Linux keep the calling thread, and the programs that it starts, from other files and from TCP."""

import ctypes
import os
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

# From linux/landlock.h and linux/prctl.h.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_EXECUTE, _READ_FILE, _ALL_OF_VERSION_1 = 1, 4, (1 << 13) - 1
_TCP, _FIRST_VERSION_WITH_TCP = 3, 4

_libc = ctypes.CDLL(None, use_errno=True) if sys.platform == "linux" else None


def version() -> int:
    """0 if the system has no Landlock."""
    return max(0, _libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), _ASK_VERSION)) if _libc else 0


def confine(folder: Path, executables: Iterable[str]) -> None:
    """Leaves a folder to work in, where nothing can be run, and these files and folders to run. It cannot be undone."""
    if not version():
        return
    assert _libc
    handled = struct.pack("=QQ", _ALL_OF_VERSION_1, _TCP if version() >= _FIRST_VERSION_WITH_TCP else 0)
    rules = _checked(_libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))
    allowed = dict.fromkeys(executables, _EXECUTE | _READ_FILE)
    allowed |= dict.fromkeys((str(folder),), _ALL_OF_VERSION_1 & ~_EXECUTE) | {os.devnull: _READ_FILE}
    try:
        for path in filter(os.path.exists, allowed):
            place = os.open(path, os.O_PATH)
            try:
                _checked(_libc.syscall(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", allowed[path], place), 0))
            finally:
                os.close(place)
        _checked(_libc.prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
        _checked(_libc.syscall(_RESTRICT_SELF, rules, 0))
    finally:
        os.close(rules)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
