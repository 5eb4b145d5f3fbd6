"""The summary page of a step in GitHub Actions or Gitea Actions."""

from collections.abc import Callable, Mapping

# GitHub drops the whole summary of a step above this many bytes.
LIMIT = 1024 * 1024
_TOO_LITTLE = 4096


def write_step_summary(environ: Mapping[str, str], render: Callable[[int], str]) -> bool:
    """Appends to the summary. False if there is none, or no room. `render` is told how many bytes it may use."""
    path = environ.get("GITHUB_STEP_SUMMARY")
    if not path:
        return False
    with open(path, "ab") as summary:
        room = LIMIT - summary.tell() - 1
        if room < _TOO_LITTLE:
            return False
        summary.write(render(room).encode() + b"\n")
    return True
