"""Passes at an interval, and their log, until a signal asks them to stop."""

import gc
import json
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from queue import Empty, SimpleQueue

from reconciler.adapters.git.repository import without_credentials
from reconciler.api.secrets.objects import mask_text
from reconciler.cli import terminal
from reconciler.cli.terminal import internal_error
from reconciler.cli.views.findings import finding_json
from reconciler.cli.views.pass_result import headline, pass_document, transition_json, verdict_counts
from reconciler.model.escaping import log_line
from reconciler.model.findings import CannotRun, Finding, Severity
from reconciler.model.words import timestamp
from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.passes import reconcile_once
from reconciler.operations.reconcile.result import PassResult


class PassLog:
    def __init__(self, as_json: bool):
        self._as_json = as_json
        self._logged: set[tuple[object, ...]] = set()

    def __call__(self, level: str, event: str, message: str, **fields: object) -> None:
        now = timestamp(datetime.now(UTC))
        if self._as_json:
            terminal.say(json.dumps({"time": now, "level": level, "event": event, "message": message, **fields}))
        else:
            fix = f" (fix: {fields['hint']})" if fields.get("hint") else ""
            terminal.say(log_line(f"{now} {level:<7} {' '.join(message.splitlines())}{fix}"))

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


def logged_pass(repo: Path, options: Options, log: PassLog) -> tuple[PassResult | None, float]:
    """The result, or None if the pass failed, and the seconds that it took."""
    started = time.monotonic()
    try:
        result = reconcile_once(repo, options)
    except Exception as error:
        log.failure(error)
        return None, 0
    seconds = time.monotonic() - started
    log.result(result, seconds)
    return result, seconds


def keep_reconciling(
    repo: Path, options: Options, interval: float, listen: tuple[str, int] | None, log: PassLog, output: str
) -> None:
    from reconciler.cli.daemon.monitor import Monitor, serving

    monitor = Monitor(interval)

    def one_pass() -> None:
        result, seconds = logged_pass(repo, options, log)
        if result is None:
            monitor.failed()
            return
        monitor.succeeded(result, seconds)
        if output == "json":
            terminal.show(json.dumps(pass_document(result)))

    with ExitStack() as stack:
        if listen:
            port = stack.enter_context(serving(monitor, *listen))
            log("info", "listening", f"serving /metrics and /healthz on {listen[0]}:{port}", port=port)
        _repeat(one_pass, interval)
    log("info", "stopped", "stopped on a signal")


def _repeat(one_pass: Callable[[], None], interval: float) -> None:
    """Repeats until a signal, which lets the pass finish. A second Ctrl-C does not; a second SIGTERM is common."""
    # Unlike an Event, this queue is safe to use from a signal handler.
    signals: SimpleQueue[int] = SimpleQueue()

    def stop(number: int) -> None:
        if number == signal.SIGINT and not signals.empty():
            raise KeyboardInterrupt
        signals.put(number)

    with on_stop_signals(stop), suppress(KeyboardInterrupt):
        while True:
            due = time.monotonic() + interval
            one_pass()
            # The command line collects rarely, for speed, and a pass can leave a whole export in cycles.
            gc.collect()
            with suppress(Empty):
                signals.get(timeout=max(0, due - time.monotonic()))
                return


@contextmanager
def on_stop_signals(handle: Callable[[int], None]) -> Iterator[None]:
    numbers = (signal.SIGTERM, signal.SIGINT)
    before = [signal.signal(number, lambda received, _frame: handle(received)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
