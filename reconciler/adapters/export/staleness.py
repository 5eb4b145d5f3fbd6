"""Whether an export is too old. That depends on the clock, so the answer is never committed."""

from datetime import datetime, timedelta

from reconciler.api.hub import EPOCH, Hub
from reconciler.api.scalars import SECOND, duration_or_zero, format_duration
from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.settings import Config
from reconciler.model.words import timestamp

# While a hub is quiet, `reconcile` renews the time of the committed export only this often.
RENEWED_EVERY = timedelta(days=1)


def stale_export(hub: Hub, config: Config, now: datetime, *, committed: bool = False) -> Finding | None:
    """`committed` is for an export that `reconcile` or `export` keeps current."""
    limit = duration_or_zero(config.stale_after)
    age = now - hub.taken_at
    if not limit or hub.taken_at == EPOCH or age <= limit + RENEWED_EVERY * committed:
        return None
    minutes = format_duration(age // timedelta(minutes=1) * 60 * SECOND).removesuffix("0s") or "under 1m"
    return finding(
        "export-stale",
        f"the export is from {timestamp(hub.taken_at)}, {f'{age.days} days' if age.days > 1 else minutes} ago; "
        "the hub may have moved on",
        "export again, or check the job that does; staleAfter in reconciler.yaml sets the limit",
    )
