"""Passes at an interval, until a signal asks them to stop."""

import gc
import json
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from reconciler.cli import terminal
from reconciler.cli.daemon.logs import PassLog
from reconciler.cli.views.pass_result import pass_document
from reconciler.operations.reconcile.options import Options
from reconciler.operations.reconcile.passes import reconcile_once
from reconciler.operations.reconcile.result import PassResult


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
