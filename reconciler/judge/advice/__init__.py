"""What the hub accepts and people regret."""

from collections.abc import Iterator

from reconciler.judge.advice.membership import membership_findings
from reconciler.judge.advice.overrides import override_findings
from reconciler.judge.advice.races import race_findings
from reconciler.judge.advice.shipping import shipping_findings
from reconciler.judge.advice.stages import stage_findings
from reconciler.judge.runs import RunJudge
from reconciler.model.findings import Finding


def advice(judge: RunJudge) -> Iterator[Finding]:
    for findings in (race_findings, shipping_findings, stage_findings, override_findings, membership_findings):
        yield from findings(judge)
