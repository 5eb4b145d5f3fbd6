"""Saves work when two nearly equal trees are loaded in turn, as by `plan --base` and `reconcile --interval`."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

Input = TypeVar("Input", bound=Hashable)
Output = TypeVar("Output")


class Memo(Generic[Input, Output]):
    """Keeps the results of the last batch only, so a process that runs for ever does not grow."""

    def __init__(self) -> None:
        self._last: dict[Input, Output] = {}

    def map(self, work: Callable[[Input], Output], inputs: Iterable[Input]) -> list[Output]:
        """Each input is worked on as it arrives, so that git can read the next meanwhile."""
        results = [(key, self._last[key] if key in self._last else work(key)) for key in inputs]
        self._last = dict(results)
        return [result for _, result in results]
