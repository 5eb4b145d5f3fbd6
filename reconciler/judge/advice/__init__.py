"""What the hub accepts and people regret."""

from collections.abc import Iterator

from reconciler.judge.advice.membership import membership_findings
from reconciler.judge.advice.overrides import override_findings
from reconciler.judge.advice.races import race_findings
from reconciler.judge.advice.shipping import shipping_findings
from reconciler.judge.advice.stages import stage_findings
from reconciler.judge.advice.states import state_findings
from reconciler.judge.runs import RunJudge
from reconciler.model.findings import Finding


def advice(judge: RunJudge) -> Iterator[Finding]:
    yield from race_findings(judge)
    yield from shipping_findings(judge)
    yield from stage_findings(judge)
    yield from state_findings(judge)
    yield from override_findings(judge)
    yield from membership_findings(judge)
