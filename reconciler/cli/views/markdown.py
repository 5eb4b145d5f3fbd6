"""A report as a pull request comment that fits the forge's limit."""

from collections.abc import Mapping
from functools import cache

from jinja2 import Template

from reconciler.adapters.templating import environment
from reconciler.analysis.review.report import Report
from reconciler.cli.views.markdown_context import Links, MostEntries, context_for
from reconciler.model.escaping import markdown
from reconciler.model.words import count

TEMPLATE = "plan.md.j2"


def to_markdown(report: Report, *, limit: int = 65_536, links: Links | None = None) -> str:
    """The comment, in at most `limit` bytes of UTF-8, and so in no more characters however a forge counts."""
    complaint = ""
    if report.templates:
        # A broken template on the base must not keep the change that mends it from being reviewed.
        try:
            if text := _fitted(report, report.templates, limit, links):
                return text
            complaint = f"The repository's templates do not fit into {count(limit, 'byte')}"
        except Exception as error:
            where = f" at {getattr(error, 'name', '')}:{error.lineno}" if hasattr(error, "lineno") else ""
            complaint = f"The repository's templates fail{where} ({error})"
        complaint = f"\n{markdown(complaint[:300])}, so this is the standard layout.\n"
    text = _fitted(report, {}, limit - len(complaint.encode()), links)
    return text + complaint if text else _verdict_alone(report, limit)


def _fitted(report: Report, templates: Mapping[str, str], limit: int, links: Links | None) -> str | None:
    """The text, with less of each list until it fits, so that nothing is ever cut in the middle of markup."""
    template = environment(templates).get_template(TEMPLATE) if templates else _shipped()
    for limits in MostEntries.shrinking(limit):
        text = template.render(context_for(report, limits, links)).strip() + "\n"
        if len(text.encode(errors="replace")) <= limit:
            return text
    return None


@cache
def _shipped() -> Template:
    """The standard template, compiled once: that takes longer than planning a small fleet."""
    return environment().get_template(TEMPLATE)


def _verdict_alone(report: Report, limit: int) -> str:
    rest = "\n\nThe rest is left out to fit; `reconciler plan` shows it.\n"
    verdict = report.verdict
    while verdict and len((markdown(verdict) + rest).encode()) > limit:
        verdict = verdict[: len(verdict) * 3 // 4]
    return (markdown(verdict) + rest).encode()[: max(limit, 0)].decode(errors="ignore")
