"""Saves work when two nearly equal trees are loaded in turn, as by `plan --base` and `reconcile --interval`."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

Input = TypeVar("Input", bound=Hashable)
Output = TypeVar("Output")


class Memo(Generic[Input, Output]):
    """Keeps the results of the last batch only, so a process that runs for ever does not grow."""

    def __init__(self) -> None:
        self._last: dict[Input, Output] = {}

    def map(
        self, work: Callable[[Input], Output], inputs: Sequence[Input], run: Callable[..., Iterable[Any]] = map
    ) -> list[Output]:
        known = {key: self._last[key] for key in inputs if key in self._last}
        new = [key for key in inputs if key not in known]
        known.update(zip(new, run(work, new), strict=True))
        self._last = known
        return [known[key] for key in inputs]
