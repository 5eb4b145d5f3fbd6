"""What only server-side apply refuses. A real API server gave these answers, with KubeFleet's CRDs."""

import pytest

from tests.planner.admission.samples import GONE, changed, cluster, codes, hub_with, placement, strategy
from tests.planner.apiserver.workload_samples import FLUX, judged, sample

DELETING = cluster(deleteOptions={"validationMode": "Skip"})


@pytest.mark.parametrize(
    ("body", "path", "value", "found"),
    [
        (strategy(), "spec.stages.0.afterStageTasks", None, ["refused-type"]),
        (strategy(), "spec.stages.0.maxConcurrency", None, []),
        (DELETING, "spec.taints", None, ["refused-type"]),
        (DELETING, "spec.deleteOptions.validationMode", GONE, ["refused-type"]),
        (DELETING, "spec.deleteOptions", GONE, []),
        (placement(policy={}), "spec.policy.affinity", None, ["null-left-to-webhook"]),
        (sample("Cache"), "spec.tls", None, ["refused-type"]),
        (sample("Cache"), "spec.tags", {}, ["refused-type"]),
        (sample("Cache"), "spec.note", None, []),
        (sample("Deployment"), "spec.replicas", None, []),
        (sample("Job"), "spec.template.spec.containers.0.env", [{"name": "A"}, {"name": "A"}], ["refused-value"]),
    ],
)
def test_kubectl_takes_what_flux_may_not(body, path, value, found):
    mutant, base = changed(body, path, value), None if body["kind"] == "Job" else body
    assert codes(judged(mutant, base=base)) == []
    assert codes(judged(mutant, base=base, owner=FLUX)) == found


def test_a_null_does_not_remove_what_the_webhook_filled_in():
    hub, external = (
        hub_with(placement(), annotated=False),
        placement(strategy={"type": "External", "rollingUpdate": None}),
    )
    assert codes(judged(external, hub=hub)) == []
    assert "refused-strategy" in codes(judged(external, hub=hub, owner=FLUX))
