"""Keeps the results of builds by their inputs, so that both sides of a review share them."""

from collections.abc import Callable, Hashable
from threading import Condition
from typing import TypeVar

from cachetools import LRUCache, cached

from reconciler.api.yaml.limits import MIB

Job = TypeVar("Job", bound=Hashable)
Result = TypeVar("Result")

_MOST_BYTES = 128 * MIB
# A generous guess at the text of one object.
OBJECT_BYTES = 8192


def remembered(build: Callable[[Job], Result], size: Callable[[Job, Result], int]) -> Callable[[Job], Result]:
    """Thread-safe. It forgets the oldest, so a process that runs for ever does not grow."""

    @cached(LRUCache(_MOST_BYTES, getsizeof=lambda kept: kept[1]), condition=Condition())
    def measured(job: Job) -> tuple[Result, int]:
        result = build(job)
        return result, size(job, result)

    return lambda job: measured(job)[0]
