"""`plan --base` tells what the change does, and blames it for nothing else."""

import pytest

from tests.operations.review.branches import (
    CONFIG,
    ONLY_PROD,
    PLACEMENTS,
    RELABEL,
    RUNS,
    WORKLOADS,
    Branch,
    a_run,
    changed,
    cluster,
    codes,
)

APPROVAL = "    afterStageTasks:\n    - type: Approval\n"


def test_a_relabel_aborts_the_run_in_flight(in_flight):
    in_flight.commit(RELABEL)
    exit_code, plan = in_flight.json()
    assert exit_code == 1
    assert plan["verdict"] == "Merging aborts shop-1-0, now in stage prod (1 error)"
    assert changed(plan, "runs") == {"shop-1-0": "aborted"}
    assert [(each["file"], each["line"]) for each in plan["findings"]] == [("manifests/clusters.yaml", 5)]
    assert in_flight.plan().stdout.splitlines()[0] == plan["verdict"]


def test_undoing_the_relabel_repairs_it(in_flight):
    in_flight.on_main(RELABEL)
    in_flight.edit("manifests/clusters.yaml", "prod", "canary")
    exit_code, plan = in_flight.json()
    assert (exit_code, plan["verdict"]) == (0, "Merging repairs shop-1-0")
    assert codes(plan["resolvedFindings"]) == ["stage-size-changed"]


def test_a_new_run(settled):
    settled.commit({"manifests/next.yaml": a_run("shop-1-1")})
    exit_code, plan = settled.json()
    assert (exit_code, plan["verdict"]) == (0, "1 new run: 3 stages, 6 clusters, 1 approval")
    assert changed(plan, "runs") == {"shop-1-1": "added"}


def test_a_fault_of_the_base_is_listed_apart_and_fails_nothing(in_flight):
    in_flight.on_main(RELABEL)
    in_flight.commit({"manifests/other.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: other}\n"})
    in_flight.edit("manifests/clusters.yaml", "apiVersion", "# The lines move.\napiVersion")
    exit_code, plan = in_flight.json("--fail-on", "note")
    assert (exit_code, plan["findings"], codes(plan["inheritedFindings"])) == (0, [], ["stage-size-changed"])
    assert plan["verdict"].endswith("the base already has 1 error")
    assert "Already on the base" in in_flight.plan().stdout


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        pytest.param("manifests/next.yaml", "state: Initialize", "state: Run", id="the-run"),
        pytest.param(PLACEMENTS, "type: External", "type: External\n  revisionHistoryLimit: 5", id="its-placement"),
    ],
)
def test_a_fault_of_the_base_counts_if_the_change_touches_that_run(settled, path, old, new):
    settled.on_main({"manifests/next.yaml": a_run("shop-1-1", strategy="absent", state="Initialize")})
    settled.edit(path, old, new)
    exit_code, plan = settled.json()
    assert (exit_code, plan["inheritedFindings"]) == (1, [])
    assert plan["verdict"].startswith("shop-1-1 cannot initialize")


def test_a_relabel_moves_a_cluster_in_a_run_that_the_hub_has_not_seen(settled):
    settled.on_main({"manifests/next.yaml": a_run("shop-1-1")})
    settled.commit(RELABEL)
    (change,) = settled.json()[1]["changes"]["runs"]
    assert (change["change"], change["details"][0]) == ("changed", "canary-us moved from stage canary to prod")


def test_a_relabel_reorders(settled):
    settled.on_main({"manifests/next.yaml": a_run("shop-1-1")})
    settled.commit({"manifests/clusters.yaml": cluster("canary-us", env="canary", region="us", order=3)})
    (change,) = settled.json()[1]["changes"]["runs"]
    assert "canary-us moved from position 1 to 2 in stage canary" in change["details"]


@pytest.mark.parametrize("was_in_git", [True, False])
def test_a_relabel_without_any_run_names_the_stages(settled, was_in_git):
    if was_in_git:
        settled.on_main({"manifests/clusters.yaml": cluster("canary-us", env="canary", region="us", order=1)})
    settled.commit(RELABEL)
    (change,) = settled.json()[1]["changes"]["objects"]
    assert change["details"] == [
        "labels.env: canary \u2192 prod",
        "canary-us moved from stage canary to prod in strategy rings",
    ]


def test_a_gate_that_goes_is_in_the_verdict_even_without_a_run(settled):
    settled.edit(PLACEMENTS, APPROVAL, "")
    assert settled.plan("-o", "markdown").stdout.startswith(
        "### \u26a0\ufe0f Merging removes the approval after stage canary (1 warning)\n"
    )


def test_a_gate_that_comes(settled):
    settled.edit(PLACEMENTS, APPROVAL, APPROVAL + "    - {type: TimedWait, waitTime: 90m}\n")
    (change,) = settled.json()[1]["changes"]["objects"]
    assert change["details"] == ["wait of 1h30m after stage canary added"]


def test_clusters_lost(settled):
    settled.edit(PLACEMENTS, "placementType: PickAll", "placementType: PickAll" + ONLY_PROD)
    _, plan = settled.json()
    (change,) = plan["changes"]["placements"]
    assert (change["lost"], change["emptied"]) == (["canary-eu", "canary-us", "staging-1"], [])
    assert "the next run empties canary-eu, canary-us, staging-1" in change["details"]
    assert plan["verdict"].startswith("shop loses 3 clusters")


def test_deleting_a_placement_empties_its_clusters(settled):
    settled.commit({PLACEMENTS: settled.read(PLACEMENTS).split("---\n", 1)[1]})
    _, plan = settled.json()
    assert plan["verdict"].startswith(
        "6 clusters lose Namespace/shop and 2 more objects; merging deletes placement shop and empties 6 clusters"
    )
    assert len(plan["changes"]["placements"][0]["emptied"]) == 6


def test_without_pruning_nothing_is_deleted(tmp_path):
    branch = Branch(tmp_path, "lifecycle/07-succeeded", {"reconciler.yaml": CONFIG + "prune: false\n"})
    branch.commit({PLACEMENTS: branch.read(PLACEMENTS).split("---\n", 1)[1]})
    _, plan = branch.json()
    assert (changed(plan, "objects"), plan["changes"]["placements"]) == ({"shop": "abandoned"}, [])


def test_deleting_a_run_in_flight(in_flight):
    in_flight.commit({RUNS: None})
    _, plan = in_flight.json()
    assert plan["verdict"].startswith("Merging deletes shop-1-0, now in stage prod")


def test_a_file_that_the_change_breaks_deletes_nothing(settled):
    settled.commit({PLACEMENTS: "kind: [\n" + settled.read(PLACEMENTS)})
    exit_code, plan = settled.json()
    assert (exit_code, plan["hasChanges"]) == (1, False)
    assert plan["verdict"].startswith(f"The hub would refuse {PLACEMENTS}")


def test_a_deletion_beside_a_file_that_the_base_broke_is_not_fine(settled):
    settled.on_main({"manifests/broken.yaml": "apiVersion: [\n"})
    settled.commit({PLACEMENTS: None})
    exit_code, plan = settled.json()
    assert (exit_code, codes(plan["findings"])) == (1, ["deletion-not-judged"])


@pytest.mark.parametrize("export", [None, "apiVersion: v1\nitems:\n- kind: Mem"], ids=["missing", "cut-short"])
def test_an_export_that_fails_both_sides_is_never_the_fault_of_the_base_alone(in_flight, export):
    in_flight.on_main({"hub/export.yaml": export})
    in_flight.commit(RELABEL)
    exit_code, plan = in_flight.json()
    assert exit_code == 1
    assert plan["verdict"].startswith("Cannot tell what merging does")


def test_an_edit_of_the_settings_is_listed(in_flight):
    in_flight.commit({**RELABEL, "reconciler.yaml": CONFIG + "applyOrder: gated\n"})
    _, plan = in_flight.json()
    assert plan["changes"]["settings"] == ["applyOrder: unordered \u2192 gated"]
    assert "this change edits reconciler.yaml" in plan["verdict"]


def test_a_change_can_mend_the_settings_of_the_base(settled):
    settled.on_main({"reconciler.yaml": "prune: [\n"})
    settled.commit({"reconciler.yaml": CONFIG})
    assert settled.json()[0] == 0


@pytest.mark.parametrize(
    ("edit", "options", "exit_code"),
    [
        pytest.param(("", ""), ["--detailed-exitcode"], 0, id="nothing"),
        pytest.param(("apiVersion: v1", "# Only a comment.\napiVersion: v1"), ["--detailed-exitcode"], 0, id="comment"),
        pytest.param(("web:1.0", "web:1.1"), [], 0, id="not-asked"),
        pytest.param(("web:1.0", "web:1.1"), ["--detailed-exitcode"], 4, id="asked"),
        pytest.param(("name: settings", "name: [settings"), ["--detailed-exitcode"], 1, id="errors-first"),
        pytest.param(("name: settings", "name: [settings"), ["--fail-on", "never"], 0, id="never"),
    ],
)
def test_exit_codes(settled, edit, options, exit_code):
    settled.edit(WORKLOADS, *edit)
    assert settled.plan(*options).exit_code == exit_code
