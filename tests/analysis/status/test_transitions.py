import yaml
from msgspec.structs import replace

from reconciler.analysis.status.documents import Event, RunRecord, Status
from reconciler.analysis.status.summary import subject
from reconciler.api.meta import Ref
from reconciler.model.outline import Verdict
from reconciler.operations.reconcile.passes import reconcile_once
from tests.support import gitrepos
from tests.support.lifecycle import FIRST_RUN, items, manifests, named, play, record, without_runs
from tests.support.recordings import Case

PLACEMENT_EVENTS = [
    *("PlacementRolloutStarted", "PlacementOverriddenSucceeded", "PlacementWorkSynchronized"),
    *("PlacementApplied", "PlacementAvailable", "PlacementRolloutCompleted"),
]


def timeline(repo):
    return yaml.safe_load((repo / FIRST_RUN).read_text())["timeline"]


def steps(repo):
    return {(e["event"], e.get("stage"), name, e.get("at")) for e in timeline(repo) for name in e.get("clusters", [""])}


def events(outcome):
    return [each.event for each in outcome.transitions if not each.event.startswith("finding")]


def first_run(objects):
    return named(objects, "ClusterStagedUpdateRun", "shop-1-0")


def test_subjects_say_what_happened(lifecycle):
    subjects = [each for each in reversed(gitrepos.subjects(lifecycle())) if each.startswith("shop")]
    assert subjects == [
        "shop-1-0: initialized with snapshot 0",
        "shop-1-0: staging started",
        "shop-1-0: canary done, waiting for approval",
        "shop-1-0: approved after canary, prod started",
        "shop-1-0: stopping",
        "shop-1-0: stopped",
        "shop-1-0: succeeded",
        "shop-1-1: initialized with snapshot 1",
        "shop-1-1: canary done, waiting for approval",
        "shop-1-1: succeeded",
    ]


def test_a_cluster_never_ends_before_it_starts_within_one_second(tmp_path):
    objects = items(7)
    for cluster in first_run(objects)["status"]["stagesStatus"][2]["clusters"]:
        for condition in cluster["conditions"]:
            condition["lastTransitionTime"] = "2026-12-25T10:52:30Z"
    first_run(objects)["status"]["stagesStatus"][2]["clusters"][1]["resourceOverrideSnapshots"] = []
    repo = gitrepos.init(tmp_path / "repo")
    record(repo, objects, manifests(7))
    assert [each["event"] for each in timeline(repo) if "prod-us" in each.get("clusters", ())] == [
        "cluster-started",
        "cluster-succeeded",
    ]


def test_a_subject_names_the_one_run_in_trouble_among_many():
    calm = RunRecord(kind="", name="", placement="", strategy="", in_git=True, on_hub=True, verdict=Verdict.HOLDS)
    events = {"a": "planned", "b": "planned", "c": "planned", "z": "will-abort"}
    runs = {Ref("", name): replace(calm, timeline=(Event(event),)) for name, event in events.items()}
    assert subject(Status(), Status(runs), ()) == "z: will abort; 3 runs: planned, ready to initialize"


def test_one_pass_at_the_end_finds_all_but_the_stop(lifecycle, tmp_path):
    (outcome,) = play(tmp_path / "late", [7])
    watched, late = steps(lifecycle(7)), steps(tmp_path / "late")
    assert late <= watched
    assert {event for event, *_ in watched - late} == {"stopping", "stopped", "resumed"}
    assert [each.current for each in outcome.transitions if each.event == "approval-requested"] == [False]


def test_a_stop_between_two_passes_leaves_a_mark(lifecycle):
    (outcome,) = play(lifecycle(4), [7])
    assert events(outcome)[0] == "changed-between-passes"


def test_a_stall_is_told_once_and_so_is_its_end(lifecycle):
    repo = lifecycle(4)
    stuck = items(4)
    progressing = first_run(stuck)["status"]["conditions"][1]
    progressing.update(status="False", reason="UpdateRunStuck", lastTransitionTime="2026-12-25T10:52:50Z")
    assert events(record(repo, stuck)) == ["stuck"]
    progressing["message"] = "stuck on other clusters"
    assert events(record(repo, stuck)) == []
    progressing.update(status="True", reason="UpdateRunProgressing", lastTransitionTime="2026-12-25T10:52:55Z")
    assert events(record(repo, stuck)) == ["recovered"]


def test_a_coming_abort_is_told_and_taken_back(lifecycle):
    repo = lifecycle(3)
    relabelled = items(3)
    named(relabelled, "MemberCluster", "canary-us")["metadata"]["labels"]["env"] = "prod"
    assert record(repo, relabelled).subject == "shop-1-0: will abort (stage-size-changed)"
    assert record(repo, items(3)).subject == "shop-1-0: holds again"


def test_a_planned_run_keeps_its_timeline_when_the_hub_gets_it(tmp_path):
    repo = gitrepos.init(tmp_path / "repo")
    assert record(repo, without_runs(items(2)), manifests(2)).subject == "shop-1-0: planned, ready to initialize"
    record(repo, items(2))
    assert [each["event"] for each in timeline(repo)][:3] == ["planned", "created", "initialized"]


def test_placement_events_fire_once_for_each_release(tmp_path):
    outcomes = play(tmp_path / "repo", [6, 7, 10])
    fired = [[event for event in events(outcome) if event.startswith("Placement")] for outcome in outcomes]
    assert fired == [PLACEMENT_EVENTS, [], PLACEMENT_EVENTS]
    assert "placement shop: PlacementRolloutCompleted" in gitrepos.git(tmp_path / "repo", "log", "-1", "--format=%b")
    recorded = yaml.safe_load((tmp_path / "repo/status/placements/shop.yaml").read_text())["events"]
    assert [(each["event"], each["resourceSnapshotIndex"]) for each in recorded] == [(e, "1") for e in PLACEMENT_EVENTS]


def test_a_placement_that_fails_to_apply_makes_the_subject(tmp_path):
    repo = gitrepos.init(Case("status/apply-fails").write(tmp_path))
    assert reconcile_once(repo).subject.startswith("placement shop: ApplyFailed on ")


def test_no_placement_event_fires_for_a_spec_that_only_git_has(lifecycle):
    repo = lifecycle(7)
    documents = list(yaml.safe_load_all(manifests(7)["manifests/placements.yaml"]))
    named(documents, "ClusterResourcePlacement", "shop")["spec"]["revisionHistoryLimit"] = 3
    outcome = record(repo, items(7), {"manifests/placements.yaml": yaml.safe_dump_all(documents)})
    assert outcome.commit
    assert events(outcome) == []
