"""What an edit of a strategy does to its approvals and waits."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from reconciler.api.runs import APPROVAL, Stage, Task
from reconciler.api.scalars import format_duration


def gate_changes(old: Sequence[Stage], new: Sequence[Stage]) -> Iterator[tuple[str, str]]:
    """A sentence for each changed gate and, if runs are held up less for it, what merging does to it."""
    was, now = _gates(old), _gates(new)
    had, has = approvals_ahead(old), approvals_ahead(new)
    # An approval after one stage holds up as much as one before the next.
    is_laxer = any(has[name] < had[name] for name in had.keys() & has)
    for (kind, place), task in was.items():
        kept = now.get((kind, place))
        if kept is None:
            yield f"{_name(task, place)} removed", f"removes the {_name(task, place)}" * (is_laxer or kind != APPROVAL)
        elif kind != APPROVAL and (time := task.wait_nanoseconds) != kept.wait_nanoseconds:
            times = f"from {short_duration(time)} to {short_duration(kept.wait_nanoseconds)}"
            yield f"wait {place} goes {times}", f"shortens the wait {place} {times}" * (kept.wait_nanoseconds < time)
    yield from ((f"{_name(task, place)} added", "") for (kind, place), task in now.items() if (kind, place) not in was)


def approvals_ahead(stages: Sequence[Stage], skipped: Collection[str] = ()) -> dict[str, int]:
    """How many approvals a run needs to reach each stage and, under the name "", to finish."""
    counts = (
        sum(task.type == APPROVAL for task in tasks if stage.name not in skipped)
        for stage in stages
        for tasks in stage.tasks.values()
    )
    totals = list(accumulate(counts, initial=0))
    return {stage.name: total for stage, total in zip(stages, totals[1::2], strict=True)} | {"": totals[-1]}


def _gates(stages: Sequence[Stage]) -> dict[tuple[str, str], Task]:
    """The tasks by their type and place."""
    places = ((f"{side} stage {stage.name}", tasks) for stage in stages for side, tasks in stage.tasks.items())
    return {(task.type, place): task for place, tasks in places for task in tasks}


def _name(task: Task, place: str) -> str:
    return f"approval {place}" if task.type == APPROVAL else f"wait of {short_duration(task.wait_nanoseconds)} {place}"


def short_duration(nanoseconds: int) -> str:
    """`1h` for Go's `1h0m0s`."""
    text = format_duration(nanoseconds)
    text = text.removesuffix("0s") if text.endswith("m0s") else text
    return text.removesuffix("0m") if text.endswith("h0m") else text
