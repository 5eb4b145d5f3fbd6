"""Fetched content, by its digest, in the user's cache folder. Any of it may be lost or damaged at any time."""

import re
import tempfile
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from platformdirs import user_cache_path


def digest_of(content: bytes) -> str:
    return f"sha256:{sha256(content).hexdigest()}"


def read(digest: str) -> bytes | None:
    content = _read(digest) if re.fullmatch(r"sha256:[0-9a-f]{64}", digest) else None
    return content if content is not None and digest_of(content) == digest else None


def keep(content: bytes) -> str:
    """Returns the digest."""
    digest = digest_of(content)
    if read(digest) is None:
        _write(digest, content)
    return digest


def by_name(name: object, fetch: Callable[[], bytes]) -> bytes:
    """For a name that always stands for the same content, such as a commit."""
    key = "name-" + digest_of(repr(name).encode())
    content = read((_read(key) or b"").decode(errors="replace"))
    if content is None:
        content = fetch()
        _write(key, keep(content).encode())
    return content


def _path(key: str) -> Path:
    return user_cache_path("kubefleet-reconciler") / "remotes" / key.replace(":", "-")


def _read(key: str) -> bytes | None:
    with suppress(OSError):
        return _path(key).read_bytes()
    return None


def _write(key: str, content: bytes) -> None:
    with suppress(OSError):
        _path(key).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=_path(key).parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(_path(key))
