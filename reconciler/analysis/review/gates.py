"""What an edit of a strategy does to its approvals and waits."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from reconciler.api.runs import APPROVAL, Stage
from reconciler.api.scalars import format_duration, parse_duration

# By type, side and stage: a wait's nanoseconds, or 0 for an approval.
Gates = dict[tuple[str, str, str], int]


def gate_changes(old: Sequence[Stage], new: Sequence[Stage]) -> Iterator[tuple[str, str]]:
    """A sentence for each and, if runs are held up less for it, a phrase that follows "Merging"."""
    was, now = _gates(old), _gates(new)
    had, has = approvals_ahead(old), approvals_ahead(new)
    # An approval after one stage holds up as much as one before the next.
    is_laxer = any(has[name] < had[name] for name in had.keys() & has)
    for gate, time in was.items():
        kind, side, stage = gate
        if gate not in now:
            name = _name(gate, time)
            yield f"{name} removed", f"removes the {name}" * (is_laxer or kind != APPROVAL)
        elif now[gate] != time:
            times = f"from {duration(time)} to {duration(now[gate])}"
            wait = f"wait {side} stage {stage}"
            yield f"{wait} goes {times}", f"shortens the {wait} {times}" * (now[gate] < time)
    yield from ((f"{_name(gate, time)} added", "") for gate, time in now.items() if gate not in was)


def approvals_ahead(stages: Sequence[Stage], skipped: Collection[str] = ()) -> dict[str, int]:
    """How many a run needs to reach each stage and, under the name "", to finish."""
    counts = (
        sum(task.type == APPROVAL for task in tasks or () if stage.name not in skipped)
        for stage in stages
        for tasks in (stage.before_stage_tasks, stage.after_stage_tasks)
    )
    totals = list(accumulate(counts, initial=0))
    return {stage.name: total for stage, total in zip(stages, totals[1::2], strict=True)} | {"": totals[-1]}


def _gates(stages: Sequence[Stage]) -> Gates:
    return {
        (task.type, side, stage.name): 0 if task.type == APPROVAL else parse_duration(task.wait_time or "") or 0
        for stage in stages
        for side, tasks in (("before", stage.before_stage_tasks), ("after", stage.after_stage_tasks))
        for task in tasks or ()
    }


def _name(gate: tuple[str, str, str], time: int) -> str:
    kind, side, stage = gate
    return f"{'approval' if kind == APPROVAL else f'wait of {duration(time)}'} {side} stage {stage}"


def duration(nanoseconds: int) -> str:
    """`1h` for Go's `1h0m0s`."""
    text = format_duration(nanoseconds)
    text = text.removesuffix("0s") if text.endswith("m0s") else text
    return text.removesuffix("0m") if text.endswith("h0m") else text
