"""The first line is true and has what matters, and its mark is ✅ only if there is nothing to watch."""

import re

import pytest

from reconciler.cli.planning import make_report
from tests.operations.review.branches import (
    CONFIG,
    ONLY_PROD,
    PLACEMENTS,
    RELABEL,
    RUNS,
    WORKLOADS,
    Branch,
    a_run,
    cluster,
    codes,
)
from tests.support.cli import run

CLUSTERS = "manifests/clusters.yaml"
APPROVAL = "    afterStageTasks:\n    - type: Approval\n"
NOT_YET = "and nothing ships until a run is added"
KUSTOMIZATION = "manifests/kustomization.yaml"


def judged(branch, base="main"):
    report = make_report(branch.repo, base)
    return report.outcome, report.verdict


@pytest.mark.parametrize(
    ("edits", "outcome", "verdict"),
    [
        pytest.param({PLACEMENTS: ("5s", "1h")}, "fine", "goes from 5s to 1h)", id="longer-wait"),
        pytest.param(
            {PLACEMENTS: ("5s", "1s")},
            "warning",
            "Merging shortens the wait after stage staging from 5s to 1s",
            id="shorter-wait",
        ),
        pytest.param({PLACEMENTS: ("name: canary", "name: early")}, "fine", "is renamed to early)", id="stage-renamed"),
        pytest.param(
            {PLACEMENTS: (APPROVAL + "  - name: prod\n", "  - name: prod\n" + APPROVAL.replace("after", "before"))},
            "fine",
            "(approval before stage prod added)",
            id="approval-moved",
        ),
        pytest.param(RELABEL, "fine", f"Merging moves canary-us to stage prod; shop changes, {NOT_YET}", id="relabel"),
        pytest.param(
            {CLUSTERS: cluster("prod-eu", env="staging", region="eu", order=9)},
            "warning",
            f"Merging moves prod-eu ahead of an approval; shop changes, {NOT_YET}",
            id="past-a-gate",
        ),
        pytest.param(
            {CLUSTERS: "---\n".join(cluster(name, env="prod", order=9) for name in ("canary-eu", "canary-us"))},
            "warning",
            f"Merging moves prod-ap, prod-eu and 1 more ahead of an approval; shop changes, {NOT_YET}",
            id="gated-stage-emptied-by-labels",
        ),
        pytest.param(
            {CLUSTERS: cluster("canary-us", env="canary", region="us", order=3)},
            "fine",
            "from position 1 to 2 in stage canary in strategy rings)",
            id="reorder",
        ),
        pytest.param(
            {CLUSTERS: cluster("canary-us", env="qa", region="us", order=1)},
            "warning",
            "The next run of shop cannot initialize with strategy rings: no stage selects canary-us",
            id="in-no-stage",
        ),
        pytest.param(
            {PLACEMENTS: ("env: staging", "env: qa")},
            "warning",
            "no stage selects staging-1",
            id="selector",
        ),
        pytest.param(
            {CLUSTERS: cluster("new", env="prod", order=3)}, "fine", f"shop gains 1 cluster, {NOT_YET}", id="joins"
        ),
        pytest.param(
            {PLACEMENTS: ("PickAll", "PickAll" + ONLY_PROD)},
            "warning",
            "shop loses 3 clusters, which the next run empties",
            id="narrowed",
        ),
        pytest.param(
            {WORKLOADS: None}, "warning", f"shop changes, losing Namespace/shop and 2 more, {NOT_YET}", id="emptied"
        ),
        pytest.param(
            {WORKLOADS: ("name: settings", "name: settings-5f2")}, "fine", f"shop changes, {NOT_YET}", id="regenerated"
        ),
    ],
)
def test_on_a_settled_hub(settled, edits, outcome, verdict):
    settled.commit({p: settled.edited(p, *e)[p] if isinstance(e, tuple) else e for p, e in edits.items()})
    mark, line = judged(settled)
    assert (mark, re.sub(r" \(\d warnings?\)$", "", line)[-len(verdict) :]) == (outcome, verdict)


def test_a_next_run_that_the_base_blocks_is_not_the_changes_fault(settled):
    settled.on_main({CLUSTERS: cluster("canary-us", env="qa", region="us", order=1)})
    settled.edit(PLACEMENTS, "5s", "1h")
    assert settled.json()[1]["findings"] == []


def test_a_cluster_that_leaves_the_fleet_is_emptied_by_no_run(settled):
    settled.on_main({CLUSTERS: cluster("canary-us", env="canary", region="us", order=1)})
    settled.commit({CLUSTERS: None})
    assert judged(settled) == ("warning", "Merging takes canary-us out of the fleet")
    assert "next run empties" not in settled.plan().stdout


def test_a_run_that_misses_the_edit_is_no_reason_to_add_a_run(settled):
    settled.on_main({"reconciler.yaml": "staleAfter: 0s\n"})
    settled.commit({"manifests/next.yaml": a_run("next"), **settled.edited(WORKLOADS, "web:1.0", "web:1.1")})
    _, verdict = judged(settled)
    assert verdict.startswith("Not safe to merge: run next takes the old snapshot 0")
    assert NOT_YET not in verdict


def test_an_edit_under_a_kustomization_that_the_base_broke_is_not_fine(in_flight):
    in_flight.on_main({KUSTOMIZATION: "resources: [placements.yaml, runs.yaml, workloads.yaml, gone.yaml]\n"})
    in_flight.edit(PLACEMENTS, "PickAll", "PickAll" + ONLY_PROD)
    exit_code, plan = in_flight.json()
    assert (exit_code, plan["inheritedFindings"]) == (1, [])
    assert plan["verdict"].startswith("Cannot tell what merging does")


def test_an_edit_of_a_chart_is_not_fine_and_one_of_the_readme_is(settled):
    template = "apiVersion: placement.kubernetes-fleet.io/v1\nkind: {{ .Values.kind }}\n"
    settled.on_main({"manifests/c/Chart.yaml": "name: c\n", "manifests/c/templates/p.yaml": template})
    settled.commit({"README.md": "Hello"})
    assert judged(settled)[0] == "fine"
    settled.commit({"manifests/c/values.yaml": "kind: X\n"})
    assert judged(settled) == (
        "warning",
        "Merging changes no manifest; what a Helm chart makes was not checked (1 warning)",
    )


def test_deleting_a_file_that_the_base_broke_deletes_what_it_held(settled):
    assert run("reconcile", "--repo", settled.repo).exit_code == 0
    settled.git("branch", "--force", "main")
    settled.on_main({WORKLOADS: "kind: [\n" + settled.read(WORKLOADS)})
    settled.commit({WORKLOADS: None})
    assert judged(settled)[1].startswith("shop changes, losing Namespace/shop")


def test_a_change_cannot_play_down_its_edit_of_the_settings(settled):
    settled.commit({"reconciler.yaml": CONFIG + "severities: {settings-changed: note}\n"})
    exit_code, plan = settled.json("--fail-on", "warning")
    assert (exit_code, codes(plan["findings"])) == (1, ["settings-changed"])


def test_without_a_base_it_names_what_the_hub_lacks(settled):
    settled.edit(PLACEMENTS, APPROVAL, "")
    assert judged(settled, None) == ("warning", "Applying removes the approval after stage canary")


def test_without_a_base_an_eviction_is_named(tmp_path):
    assert (
        judged(Branch(tmp_path, "evict/budget-allows"), None)[1]
        == "prod-eu deletes and recreates Namespace/shop and 2 more objects; "
        "applying removes shop from prod-eu (2 warnings)"
    )


def test_a_run_that_git_takes_over_is_not_changed(in_flight):
    runs = in_flight.read(RUNS)
    in_flight.on_main({RUNS: None})
    in_flight.commit({RUNS: runs})
    assert judged(in_flight) == ("fine", "Merging adds ClusterStagedUpdateRun/shop-1-0")


def test_without_a_base_a_run_that_git_starts(tmp_path):
    branch = Branch(tmp_path, "lifecycle/08-second-initialized")
    branch.commit({RUNS: branch.read(RUNS) + "  state: Run\n"})
    assert judged(branch, None)[1] == "prod-ap loses Namespace/shop and 2 more objects; applying starts shop-1-1"


@pytest.mark.parametrize(("version", "outcome"), [("latest", "warning"), ("v0.3.1", "fine")])
def test_a_strategy_that_empties_its_gated_stage_gets_no_tick_where_the_hub_skips_it(settled, version, outcome):
    settled.on_main({"reconciler.yaml": settled.read("reconciler.yaml") + f"hubVersion: {version}\n"})
    settled.edit(PLACEMENTS, "env: canary", "env: qa")
    both = "matchExpressions: [{key: env, operator: In, values: [canary, prod]}]\n    sorting"
    settled.edit(PLACEMENTS, "matchLabels:\n        env: prod\n    sorting", both)
    report = make_report(settled.repo, "main")
    assert (report.outcome, "ahead of an approval" in report.verdict) == (outcome, outcome == "warning")
