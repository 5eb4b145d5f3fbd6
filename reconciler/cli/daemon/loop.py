"""Calls a function at an interval, until a signal asks it to stop."""

import gc
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue


def repeat(one_pass: Callable[[], None], interval: float) -> None:
    """A signal lets the pass finish. Only a second Ctrl-C interrupts it: supervisors often send SIGTERM twice."""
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
