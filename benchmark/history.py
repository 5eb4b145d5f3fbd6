"""A repository with a long audit trail, for timing `reconciler history RUN` against `git log --raw`."""

import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from reconciler.adapters.status.codec import encode
from reconciler.analysis.status.documents import ClusterGroup, Event, Provenance, RunRecord, StageRecord
from reconciler.model.outline import Verdict
from reconciler.model.settings import Settings

_START = datetime(2026, 1, 1, tzinfo=UTC)
_STAGES = {"staging": ("staging-1",), "canary": ("canary-1", "canary-2"), "prod": ("prod-1", "prod-2", "prod-3")}
# So many runs are in the tree at once; a release deletes the oldest.
_KEPT = 50
_MANIFEST = """\
apiVersion: placement.kubernetes-fleet.io/v1beta1
kind: ClusterStagedUpdateRun
metadata:
  name: the-run
spec:
  placementName: shop
  stagedRolloutStrategyName: rings
  state: Run
"""


def build_history(repo: Path, commits: int = 10_000) -> str:
    """Makes a repository with at least this many status commits, and a person's commit for each run.

    Returns the name of a run from the middle, which is long deleted unless the history is very short.
    """
    versions = list(_versions())
    runs = max(1, -(-commits // len(versions)))
    subprocess.run(["git", "init", "--quiet", "--initial-branch", "main", str(repo)], check=True)
    stream = b"".join(_commits(runs, versions))
    subprocess.run(["git", "-C", str(repo), "fast-import", "--quiet"], input=stream, check=True)
    subprocess.run(["git", "-C", str(repo), "checkout", "--quiet", "main"], check=True)
    return _name(runs // 2)


def _name(number: int) -> str:
    return f"shop-{number:05}"


def _commits(runs: int, versions: list[bytes]) -> Iterator[bytes]:
    provenance = encode(Provenance(manifests_digest="the-run", export_digest="the-step", settings=Settings()))
    for number in range(runs):
        name, oldest = _name(number), _name(number - _KEPT)
        files: dict[str, bytes | None] = {f"manifests/runs/{name}.yaml": _MANIFEST.replace("the-run", name).encode()}
        yield _commit(number, 0, "Developer", f"Release {name}", files | {f"manifests/runs/{oldest}.yaml": None})
        for step, version in enumerate(versions, 1):
            files = {
                f"status/runs/{name}.yaml": version.replace(b"the-run", name.encode()),
                f"status/runs/{oldest}.yaml": None,
                "status/provenance.yaml": provenance.replace(b"the-run", name.encode()).replace(b"step", b"%d" % step),
            }
            yield _commit(number, step, "reconciler", f"{name}: step {step}", files)


def _commit(number: int, step: int, author: str, subject: str, files: dict[str, bytes | None]) -> bytes:
    seconds = int(_START.timestamp()) + number * 3600 + step * 60
    head = f"commit refs/heads/main\ncommitter {author} <{author}@example.com> {seconds} +0000\n"
    parts = [f"{head}data {len(subject)}\n{subject}\n".encode()]
    for path, data in files.items():
        parts.append(f"M 644 inline {path}\ndata {len(data)}\n".encode() + data if data else f"D {path}\n".encode())
    return b"".join(parts)


def _steps() -> Iterator[list[Event]]:
    """What each pass finds new."""
    yield [Event("planned")]
    yield [Event("created", uid="uid-of-the-run"), Event("initialized", resource_snapshot_index="0")]
    for stage, clusters in _STAGES.items():
        gate: dict[str, Any] = {"stage": stage, "gate": "after", "request": f"the-run-after-{stage}"}
        yield [Event("stage-started", stage=stage), Event("cluster-started", stage=stage, clusters=clusters)]
        yield [Event("cluster-succeeded", stage=stage, clusters=clusters), Event("approval-requested", **gate)]
        yield [Event("approved", reason="Reviewed", **gate), Event("stage-succeeded", stage=stage)]
    yield [Event("succeeded")]


def _versions() -> Iterator[bytes]:
    timeline: list[Event] = []
    for step, events in enumerate(_steps()):
        at = _START + timedelta(minutes=step) if step else None
        timeline += (replace(event, at=at) for event in events)
        finished = timeline[-1].event == "succeeded"
        state = "succeeded" if finished else "pending"
        record = RunRecord(
            kind="ClusterStagedUpdateRun",
            name="the-run",
            uid="uid-of-the-run" if step else "",
            placement="shop",
            strategy="rings",
            in_git=True,
            on_hub=step > 0,
            verdict=Verdict.SUCCEEDED if finished else Verdict.HOLDS if step else Verdict.READY,
            finished=finished,
            resource_snapshot_index="0",
            stages=tuple(
                StageRecord(stage, state, after=("approval",), clusters=(ClusterGroup(state, names=clusters),))
                for stage, clusters in _STAGES.items()
            ),
            timeline=tuple(timeline),
        )
        yield encode(record)
