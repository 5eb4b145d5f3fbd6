import json
import re

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.manifests.loading import parse_manifests
from reconciler.adapters.status.codec import decode, encode
from reconciler.adapters.status.digests import manifests_digest
from reconciler.adapters.status.layout import RUNS, path_of
from reconciler.adapters.status.reading import read_prior_state, read_status
from reconciler.adapters.status.writing import write_status
from reconciler.analysis.status.documents import Event, Provenance
from reconciler.api.meta import Ref
from reconciler.model.findings import CannotRun
from reconciler.model.settings import Settings
from reconciler.workspace import Workspace
from tests.adapters.status import schemas
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.lifecycle import FIRST_RUN, items, manifests, named, record
from tests.support.recordings import cases

PROVENANCE = Provenance(manifests_digest="m", export_digest="e", settings=Settings())


def changed_files(repo):
    return gitrepos.git(repo, "show", "--format=", "--name-only").splitlines()


@pytest.mark.parametrize("name", schemas.FILES)
def test_shipped_schemas_are_those_of_the_types(name):
    assert json.loads(schemas.path(name).read_text()) == schemas.schema(name), schemas.__doc__


@pytest.mark.parametrize("case", cases("runs/", "status/", "whatif/", "evict/")[::6], ids=str)
def test_a_record_fits_its_schema_keeps_the_plan_and_is_at_rest(case, tmp_path):
    def update():
        plan = Workspace.open(tmp_path, hub_version=case.hub_version).plan()
        return plan, write_status(plan, PROVENANCE, DirTree(tmp_path), "status")

    case.write(tmp_path)
    plan, first = update()
    gitrepos.write(tmp_path, first.files)

    for path, data in first.files.items():
        if not path.endswith(".md"):
            name = re.match(r"status/(run|placement|\w+)", path)[1]
            jsonschema.Draft202012Validator(schemas.schema(name)).validate(yaml.load(data, yaml.CSafeLoader))
    earlier = read_prior_state(DirTree(tmp_path), "status")
    assert earlier.inventory == plan.inventory
    assert {ref: (each.verdict, each.cause, each.outline) for ref, each in earlier.runs.items()} == {
        ref: (each.verdict, each.cause, each.outline) for ref, each in plan.runs.items()
    }
    _, second = update()
    assert (second.files, second.changed, second.transitions) == (first.files, False, ())


def test_drift_and_new_messages_make_no_commit(lifecycle):
    repo = lifecycle(3)
    drifted = items(3)
    for each in drifted:
        each["metadata"]["resourceVersion"] = "99999"
        for agent in each.get("status", {}).get("agentStatus", ()):
            agent["lastReceivedHeartbeat"] = "2026-12-25T10:53:00Z"
        for condition in each.get("status", {}).get("conditions", ()):
            condition.update(message="in other words", lastTransitionTime="2026-12-25T10:52:59Z")
    assert record(repo, drifted).commit is None


def test_moving_and_commenting_manifests_makes_no_commit(lifecycle):
    repo = lifecycle(3)
    moved = {path.replace("/", "/moved/"): b"# a comment\n" + data for path, data in manifests(3).items()}
    assert record(repo, items(3), {**dict.fromkeys(manifests(3)), **moved}).commit is None


def test_a_manifest_that_changes_no_fact_rewrites_no_run_or_placement(lifecycle):
    repo = lifecycle(3)
    unplaced = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: notes, namespace: elsewhere}\n"
    record(repo, items(3), {"manifests/unplaced.yaml": unplaced})
    assert changed_files(repo) == ["status/inventory.json", "status/provenance.yaml"]


def test_other_files_in_the_folder_stay(lifecycle):
    repo = lifecycle(3)
    record(repo, items(4), {"status/CODEOWNERS": "* @platform\n"})
    assert "status/CODEOWNERS" in gitrepos.paths(repo)
    assert FIRST_RUN in changed_files(repo)


def test_an_unreadable_manifest_deletes_no_record(tmp_path):
    repo = gitrepos.init(tmp_path / "repo")
    before_the_run = [each for each in items(1) if not each["kind"].endswith("UpdateRun")]
    record(repo, before_the_run, manifests(1))
    recorded = (repo / FIRST_RUN).read_text()
    record(repo, before_the_run, {"manifests/runs.yaml": manifests(1)["manifests/runs.yaml"] + b"  state: [\n"})
    assert (repo / FIRST_RUN).read_text() == recorded
    record(repo, before_the_run, {"manifests/runs.yaml": None})
    assert not (repo / FIRST_RUN).exists()


def test_without_an_export_the_records_stand_still(lifecycle):
    repo = lifecycle(3)
    recorded = (repo / FIRST_RUN).read_bytes()
    gitrepos.write(repo, {"hub/export.json": None, **manifests(8)})
    for expected in (True, False):
        update = write_status(Workspace.open(repo).plan(), PROVENANCE, DirTree(repo), "status")
        assert (update.changed, update.files[FIRST_RUN]) == (expected, recorded)
        gitrepos.write(repo, update.files)


def test_clusters_in_one_state_are_grouped(lifecycle):
    status = read_status(DirTree(lifecycle(4)), "status")
    stages = status.runs[Ref("", "shop-1-0")].stages
    assert [(group.state, group.names) for group in stages[1].clusters] == [("succeeded", ("canary-us", "canary-eu"))]
    groups = status.placements[Ref("", "shop")].clusters
    assert ("canary-eu", "canary-us", "staging-1") in [group.names for group in groups]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        pytest.param(lambda text: text.replace("formatVersion: 1", "formatVersion: 2"), "upgrade", id="newer"),
        pytest.param(lambda text: "", "has no formatVersion", id="empty"),
        pytest.param(lambda text: text[:200], "is damaged", id="cut-short"),
        pytest.param(lambda text: f"<<<<<<< HEAD\n{text}=======\n", "is damaged", id="conflict"),
        pytest.param(lambda text: text.replace("verdict: holds", "verdict: fine"), "$.verdict", id="bad-value"),
        pytest.param(lambda text: text.replace("name: shop-1-0", "name: other"), "belongs elsewhere", id="copied"),
        pytest.param(lambda text: "a: " + "[" * 100_000 + "\n", "is damaged", id="deep"),
    ],
)
def test_a_damaged_or_newer_file_is_named(lifecycle, damage, message):
    repo = lifecycle(3)
    gitrepos.write(repo, {FIRST_RUN: damage((repo / FIRST_RUN).read_text())})
    result = run("plan", "--repo", repo)
    assert result.exit_code == 3
    assert FIRST_RUN in result.stderr
    assert message in result.stderr


def test_a_checkout_with_crlf_reads_the_same(lifecycle):
    repo = lifecycle(3)
    clean = read_status(DirTree(repo), "status")
    for path in (repo / "status").rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_status(DirTree(repo), "status") == clean


def test_a_file_in_the_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "status").write_text("mine")
    with pytest.raises(CannotRun, match="where the status folder should be"):
        read_status(DirTree(tmp_path), "status")


@given(*[st.sampled_from(["", ".", "..", "../..", ".git", "a/b", "A", "a" * 253, "a\\b"]) | st.text()] * 2)
def test_no_name_leads_out_of_its_folder(namespace, name):
    path = path_of(RUNS, Ref(namespace, name))
    assert re.fullmatch(r"runs/([a-z0-9_][a-z0-9_-]{0,99}/)?[a-z0-9_][a-z0-9_.-]{0,199}\.yaml", path)


@given(st.sampled_from(["1234e56", "0189", "y", "no", "12:30", "~", "0x" + "f" * 20, "a: b\n- c", " x "]) | st.text())
def test_any_text_is_read_back_as_written(text):
    event = Event("approved", message=text)
    assert decode(encode(event), Event, "a file") == event
    assert yaml.safe_load(encode(event)).get("message", "") == text


def test_the_digest_ignores_order_and_tells_nothing_of_a_secret():
    def digest(*documents):
        return manifests_digest(parse_manifests("---\n".join(documents).encode(), "a.yaml"))

    secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {pin: '424242'}\n"
    other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {pin: '424242'}\n"
    assert digest(secret, other) == digest(other, secret.replace("424242", "111111"))
    assert digest(secret, other) != digest(secret, other.replace("424242", "111111"))


def test_an_approvers_message_is_inert_in_the_commit(lifecycle):
    repo = lifecycle(3)
    objects = items(4)
    hostile = "fixes #1 @all [skip ci]\n\nReconciler-Version: 9\x1b[2J"
    named(objects, "ClusterApprovalRequest", "shop-1-0-after-canary")["status"]["conditions"][0]["message"] = hostile
    record(repo, objects, manifests(4))
    message = gitrepos.git(repo, "log", "-1", "--format=%B")
    assert "fixes" in message
    assert not re.search(r"#1|@all|\[skip|\x1b|^Reconciler-Version: 9", message, re.MULTILINE)
    assert hostile in [each.message for each in read_status(DirTree(repo), "status").runs["", "shop-1-0"].timeline]
