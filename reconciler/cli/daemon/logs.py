"""The log of passes, as lines of text or of JSON."""

import json
from collections.abc import Callable
from datetime import UTC, datetime

from reconciler.adapters.git.repository import without_credentials
from reconciler.api.secrets import mask_text
from reconciler.cli.terminal import internal_error
from reconciler.cli.views.findings import finding_json
from reconciler.cli.views.pass_result import headline, transition_json, verdict_counts
from reconciler.model.escaping import log_line
from reconciler.model.findings import CannotRun, Finding, Severity
from reconciler.model.words import timestamp
from reconciler.operations.reconcile.result import PassResult


class PassLog:
    def __init__(self, write: Callable[[str], None], as_json: bool):
        self._write, self._as_json = write, as_json
        self._logged: set[tuple[object, ...]] = set()

    def __call__(self, level: str, event: str, message: str, **fields: object) -> None:
        now = timestamp(datetime.now(UTC))
        if self._as_json:
            self._write(json.dumps({"time": now, "level": level, "event": event, "message": message, **fields}))
        else:
            fix = f" (fix: {fields['hint']})" if fields.get("hint") else ""
            self._write(log_line(f"{now} {level:<7} {' '.join(message.splitlines())}{fix}"))

    def result(self, result: PassResult, seconds: float) -> None:
        """A finding is logged when it appears, and not on every pass for which it lasts."""
        for transition in result.transitions:
            self("info", "transition", str(transition), transition=transition_json(transition))
        for finding in result.findings:
            if _identity(finding) not in self._logged:
                fields = finding_json(finding)
                del fields["message"], fields["severity"]
                level = "info" if finding.severity == Severity.NOTE else finding.severity.value
                self(level, "finding", f"{finding.message} [{finding.code}]", **fields)
        self._logged = set(map(_identity, result.findings))
        facts = {"commit": result.commit, "pushed": result.pushed, "source": result.source}
        self("info", "pass", headline(result), **facts, runs=verdict_counts(result), seconds=round(seconds, 3))

    def failure(self, error: Exception) -> None:
        if isinstance(error, CannotRun | OSError):
            message = mask_text(without_credentials(str(error)))
        else:
            message = internal_error(error)
        self("error", "pass-failed", message, hint=error.hint if isinstance(error, CannotRun) else "")


def _identity(finding: Finding) -> tuple[object, ...]:
    # The message of a stale export has its age, which is new on every pass.
    return (finding.code,) if finding.code == "export-stale" else (finding.code, finding.object, finding.message)
