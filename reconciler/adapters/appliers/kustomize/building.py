"""Runs kustomize on a copy of a kustomization's files."""

import json
import posixpath
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from reconciler.adapters.appliers.kustomize.origins import Origins
from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.objects import emptied, read_objects
from reconciler.adapters.files.outcomes import unreadable
from reconciler.adapters.files.text import decode
from reconciler.api.secrets import mask_text
from reconciler.model.codes import finding
from reconciler.model.findings import CannotRun, Finding, Position, Severity
from reconciler.model.manifests import Manifests

MAX_SECONDS = 120
_LONGEST_CAUSE = 600
# It needs text, and it would spend the memory that the limits are there to save.
_NOT_FOR_KUSTOMIZE = ("refused-encoding", "refused-over-limit")
# The commonest complaints, which name an object and quote nothing.
_NAMES_ONLY = re.compile(
    r"(failed to find unique target for patch|may not add resource with an already registered id:) [\w./\[\]-]+"
)
# Also the target of a patch, whose values do not say what they are.
_MAKES_A_SECRET = re.compile(r"secretGenerator|kind\W{1,40}Secret\b", re.IGNORECASE)


class Job(NamedTuple):
    """All that a build depends on."""

    program: tuple[str, ...]
    kustomization: str
    files: tuple[tuple[str, bytes], ...]
    # These go to kustomize as UTF-8, since it cannot split UTF-16. The others go byte for byte.
    parsed: frozenset[str]


def find_program() -> tuple[str, ...] | None:
    for name, command in (("kustomize", "build"), ("kubectl", "kustomize")):
        if path := shutil.which(name):
            return str(Path(path).absolute()), command
    return None


def build(job: Job) -> Manifests:
    files = dict(job.files)
    parsed = [parse_file(data, file) for file, data in job.files if file in job.parsed]
    if unfit := [fault for each in parsed for fault in each.faults if fault.code in _NOT_FOR_KUSTOMIZE]:
        return _failed(job, unfit)
    documents = parse_file(files[job.kustomization], job.kustomization).documents
    settings = documents[0].value if documents and isinstance(documents[0].value, dict) else {}
    wanted = settings.get("buildMetadata") or []
    # With our setting added, kustomize would no longer refuse an empty one.
    if not isinstance(wanted, list) or all(settings[key] is None for key in settings.keys() - {"apiVersion", "kind"}):
        message, hint = "the kustomization is empty or malformed", "list the folder's manifests under `resources:`"
        return unreadable("kustomize-failed", message, hint, Position(job.kustomization, 1))
    traced = json.dumps({**settings, "buildMetadata": [*wanted, "originAnnotations"]}, ensure_ascii=False)
    output, complaint = _run(job, {**files, job.kustomization: traced.encode()})
    if output is None:
        faults = [fault for each in parsed for fault in (*each.faults, *each.remarks)]
        return _failed(job, [each for each in faults if each.severity is Severity.ERROR] or [_refusal(job, complaint)])
    built = read_objects(output, job.kustomization, expected=True)
    if built.unreadable:
        return _failed(job, [_refusal(job, f"in its output, {built.findings[0].message}")])
    origins = Origins(job.kustomization, files, keep_annotation="originAnnotations" in wanted)
    empty = (each.file for each in parsed if not files[each.file].strip())
    return Manifests(tuple(origins.trace(each.body) for each in built.documents), tuple(map(emptied, empty)))


def _run(job: Job, files: dict[str, bytes]) -> tuple[bytes | None, str]:
    """The output, or why there is none."""
    with tempfile.TemporaryDirectory(prefix="reconciler-") as name:
        root = Path(name).resolve()
        for file, data in files.items():
            (root / file).parent.mkdir(parents=True, exist_ok=True)
            (root / file).write_bytes(decode(data).encode() if file in job.parsed else data)
        try:
            done = subprocess.run(
                [*job.program, str(root / posixpath.dirname(job.kustomization))],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=MAX_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise CannotRun(
                f"kustomize did not finish in {MAX_SECONDS} seconds", "split the folder", Position(job.kustomization)
            ) from None
    if done.returncode == 0:
        return done.stdout, ""
    lines = (line for line in done.stderr.decode(errors="replace").splitlines() if not line.startswith("# Warning"))
    return None, " ".join(lines).replace(f"{root}/", "").replace(str(root), ".")


def _refusal(job: Job, complaint: str) -> Finding:
    hint = f"run `kustomize build {posixpath.dirname(job.kustomization) or '.'}` and mend what it reports"
    cause = re.sub(r"^error: ", "", complaint, flags=re.IGNORECASE)
    if "--enable-helm" in cause or "external plugins disabled" in cause:
        cause, hint = "it needs Helm or a plugin, which are never run", "pipe the built manifests to `--manifests -`"
    elif any(_holds_a_credential(decode(data, "replace")) for _, data in job.files):
        harmless = _NAMES_ONLY.search(cause)
        cause = harmless[0] if harmless else "its message is left out, since its files hold a Secret or a credential"
    elif len(cause) > _LONGEST_CAUSE:
        cause = "…" + cause[-_LONGEST_CAUSE:]
    message = f"kustomize cannot build this folder: {cause}"
    return finding("kustomize-failed", message, hint, Position(job.kustomization, 1))


def _holds_a_credential(text: str) -> bool:
    """kustomize quotes pieces of its input in forms of its own, which masking may not recognise."""
    return _MAKES_A_SECRET.search(text) is not None or mask_text(text) != text


def _failed(job: Job, findings: list[Finding]) -> Manifests:
    return Manifests(findings=tuple(findings), unreadable=(job.kustomization,))
