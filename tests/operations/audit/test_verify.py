import re

import pytest
import yaml
from msgspec.structs import replace

from reconciler import __version__
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.status.reading import read_provenance
from reconciler.adapters.status.trailers import trailers
from reconciler.api.yaml.writer import dump_yaml
from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.lifecycle import FIRST_RUN, export, items, manifests, named, play, record

PROVENANCE, OVERVIEW = "status/provenance.yaml", "status/README.md"


def verify(repo, *arguments):
    """The exit code and the last commit's judgement."""
    code, document = run_json("verify", "--repo", repo, *arguments)
    return code, document["commits"][-1]


def last(repo):
    code, judged = verify(repo, "HEAD^!")
    assert code == {"follows": 0, "does-not-follow": 1, "cannot-be-replayed": 3}[judged["outcome"]]
    return judged


def files_of(judged):
    return {each["file"] for each in judged["differences"]}


def swap(repo, path, old, new):
    text = (repo / path).read_text()
    assert old in text
    (repo / path).write_text(text.replace(old, new))


def edit(repo, path, change):
    document = yaml.safe_load((repo / path).read_text())
    change(document)
    (repo / path).write_text(dump_yaml(document))


def amend(repo, message=None):
    gitrepos.git(repo, "add", "--all")
    gitrepos.git(repo, "commit", "--quiet", "--amend", *(["--message", message] if message else ["--no-edit"]))


def amend_carefully(repo):
    """As a forger would who has read this code: with trailers to match."""
    lines = (f"{name}: {value}" for name, value in trailers(read_provenance(DirTree(repo), "status")).items())
    amend(repo, "A subject\n\n" + "\n".join(lines))


@pytest.fixture
def doomed(lifecycle):
    """The last status commit records that the run will abort, with its finding."""
    repo = lifecycle(3)
    relabelled = items(3)
    named(relabelled, "MemberCluster", "canary-us")["metadata"]["labels"]["env"] = "prod"
    record(repo, relabelled)
    return repo


def renamed(repo):
    return (repo / FIRST_RUN).read_text().replace("shop-1-0", "x")


def hide_the_abort(repo):
    swap(repo, FIRST_RUN, "verdict: aborts", "verdict: holds")


@pytest.mark.parametrize("branch", [None, "status"])
def test_an_honest_history_follows_without_a_remark(lifecycle, branch):
    code, document = run_json("verify", "--strict", "--repo", lifecycle(10, branch))
    assert code == 0
    assert [(each["outcome"], each["notes"]) for each in document["commits"]] == [("follows", [])] * 10
    assert any("export" in limit for limit in document["cannotProve"])


FORGERIES = {
    "verdict": (FIRST_RUN, hide_the_abort),
    "dropped-finding": (FIRST_RUN, lambda repo: edit(repo, FIRST_RUN, lambda run_: run_.pop("findings"))),
    "earlier-time": (FIRST_RUN, lambda repo: swap(repo, FIRST_RUN, "10:52:05Z", "10:52:04Z")),
    "dropped-event": (FIRST_RUN, lambda repo: edit(repo, FIRST_RUN, lambda run_: run_["timeline"].pop(3))),
    "deleted-file": (FIRST_RUN, lambda repo: (repo / FIRST_RUN).unlink()),
    "damaged-file": (FIRST_RUN, lambda repo: (repo / FIRST_RUN).write_text("{\n")),
    "overview": (OVERVIEW, lambda repo: swap(repo, OVERVIEW, "| aborts", "| holds")),
    "inventory": ("status/inventory.json", lambda repo: swap(repo, "status/inventory.json", '"rings"', '"other"')),
    "no-provenance": (PROVENANCE, lambda repo: (repo / PROVENANCE).unlink()),
    "export-time": (PROVENANCE, lambda repo: swap(repo, PROVENANCE, "2026-12-25", "2026-12-24")),
    "settings": (PROVENANCE, lambda repo: swap(repo, PROVENANCE, "settings: {}", "settings: {prune: false}")),
    "digest": (PROVENANCE, lambda repo: swap(repo, PROVENANCE, "manifestsDigest: sha256:", "manifestsDigest: x")),
    "added-field": (FIRST_RUN, lambda repo: edit(repo, FIRST_RUN, lambda run_: run_["timeline"][0].update(by="me"))),
    "added-record": ("status/runs/x.yaml", lambda repo: (repo / "status/runs/x.yaml").write_text(renamed(repo))),
    "added-lookalike": ("status/runs/x.yml", lambda repo: (repo / "status/runs/x.yml").write_text(renamed(repo))),
    "added-link": ("status/link", lambda repo: (repo / "status/link").symlink_to("nowhere")),
    "added-row": (OVERVIEW, lambda repo: swap(repo, OVERVIEW, "| [shop](", "| other | 1 |\n| [shop](")),
    "newer-format": (FIRST_RUN, lambda repo: swap(repo, FIRST_RUN, "formatVersion: 1", "formatVersion: 2")),
    "version": (PROVENANCE, lambda repo: swap(repo, PROVENANCE, __version__, "9.9.9")),
}


@pytest.mark.parametrize("land", [amend, gitrepos.commit], ids=["amended", "on-top"])
@pytest.mark.parametrize("forgery", FORGERIES)
def test_an_edit_is_named_by_commit_and_file(doomed, forgery, land):
    path, forge = FORGERIES[forgery]
    forge(doomed)
    land(doomed)
    judged = last(doomed)
    assert (judged["commit"], judged["outcome"]) == (gitrepos.head(doomed), "does-not-follow")
    assert path in files_of(judged)


def test_text_names_the_commit_the_file_and_the_fact(doomed):
    hide_the_abort(doomed)
    amend(doomed)
    result = run("verify", "--repo", doomed)
    assert result.exit_code == 1
    assert f"{gitrepos.head(doomed)[:12]} does not follow" in result.stdout
    assert f'{FIRST_RUN}: verdict is "holds", but should be "aborts"' in result.stdout
    assert "4 status commits: 3 follow, 1 does not follow." in result.stdout


@pytest.mark.parametrize("land", [amend, gitrepos.commit], ids=["amended", "on-top"])
def test_wording_is_no_fact_but_is_remarked(doomed, land):
    edit(doomed, FIRST_RUN, lambda run_: run_["findings"][0].update(message="in other words", hint="think"))
    swap(doomed, OVERVIEW, "do not edit it", "leave it be")
    land(doomed)
    judged = last(doomed)
    assert judged["outcome"] == "follows"
    assert any("wording" in note for note in judged["notes"])


def test_a_revert_of_an_edit_follows(doomed):
    hide_the_abort(doomed)
    gitrepos.commit(doomed)
    gitrepos.git(doomed, "revert", "--no-edit", "HEAD")
    assert last(doomed)["outcome"] == "follows"


@pytest.mark.parametrize(
    ("trailer", "value"), [("Source", "0" * 40), ("Source", "HEAD~2"), ("Version", "9.9.9"), ("Checksum", "0")]
)
def test_a_forged_trailer_does_not_follow(doomed, trailer, value):
    message = gitrepos.git(doomed, "log", "-1", "--format=%B")
    amend(doomed, re.sub(f"(?<=Reconciler-{trailer}: ).*", value, message))
    assert last(doomed)["outcome"] == "does-not-follow"


def test_a_persons_commit_cannot_borrow_our_trailers(doomed):
    gitrepos.commit(doomed, {"manifests/notes.txt": "mine"}, gitrepos.git(doomed, "log", "-1", "--format=%B"))
    assert last(doomed)["outcome"] == "does-not-follow"


@pytest.mark.parametrize("version", ["9.9.9", "0.1.0", "0.0.9", "mine"])
def test_claiming_another_version_does_not_excuse_a_false_verdict(doomed, version):
    hide_the_abort(doomed)
    swap(doomed, PROVENANCE, __version__, version)
    amend_carefully(doomed)
    judged = last(doomed)
    assert (judged["outcome"], judged["toolVersion"]) == ("does-not-follow", version)
    assert FIRST_RUN in files_of(judged)


def test_true_facts_follow_whatever_version_wrote_them(doomed):
    swap(doomed, PROVENANCE, __version__, "9.9.9")
    amend_carefully(doomed)
    assert last(doomed)["outcome"] == "follows"


def test_claiming_a_squash_does_not_excuse_a_false_verdict(doomed):
    hide_the_abort(doomed)
    swap(doomed, PROVENANCE, "follows: sha256:", "follows: sha256:0")
    amend_carefully(doomed)
    assert last(doomed)["outcome"] == "does-not-follow"


def test_claiming_a_squash_does_not_excuse_a_false_time(doomed):
    swap(doomed, FIRST_RUN, "10:52:05Z", "10:52:04Z")
    swap(doomed, PROVENANCE, "follows: sha256:", "follows: sha256:0")
    amend(doomed)
    assert last(doomed)["outcome"] == "does-not-follow"


def test_hiding_the_inputs_does_not_excuse_a_false_time(doomed):
    swap(doomed, FIRST_RUN, "10:52:05Z", "10:52:04Z")
    swap(doomed, PROVENANCE, "manifestsDigest: sha256:", "manifestsDigest: x")
    amend(doomed, "No trailers")
    assert files_of(last(doomed)) == {FIRST_RUN}


def test_a_source_trailer_with_a_fitting_checksum_must_still_be_true(lifecycle):
    repo = lifecycle(3)
    claimed = replace(read_provenance(DirTree(repo), "status"), source_commit=gitrepos.head(repo, "HEAD~5"))
    amend(repo, "A subject\n\n" + "\n".join(map(": ".join, trailers(claimed).items())))
    assert last(repo)["outcome"] == "does-not-follow"


def test_a_codeowners_file_makes_no_status_commit(lifecycle):
    repo = lifecycle(3)
    gitrepos.commit(repo, {"status/CODEOWNERS": "* @auditors\n"})
    assert verify(repo, "--strict", "HEAD~2..")[1]["commit"] == gitrepos.head(repo, "HEAD~1")


def test_a_newer_format_cannot_be_replayed(doomed):
    swap(doomed, PROVENANCE, "formatVersion: 1", "formatVersion: 2")
    amend(doomed)
    assert last(doomed)["outcome"] == "cannot-be-replayed"


def test_a_hub_version_from_a_flag_is_replayed_and_shown(lifecycle):
    repo = lifecycle(3)
    record(repo, items(3), hub_version="v0.3.1")
    judged = last(repo)
    assert judged["outcome"] == "follows"
    assert "v0.3.1" in judged["notes"][0]


def test_planning_from_older_manifests_is_shown(lifecycle):
    repo = lifecycle(10, "status")
    gitrepos.git(repo, "switch", "--quiet", "--detach", "HEAD~3")
    assert run("reconcile", "--repo", repo).exit_code == 0
    gitrepos.git(repo, "switch", "--quiet", "main")
    _, judged = verify(repo, "status^!")
    assert any("is older" in note for note in judged["notes"])


def test_a_squash_is_not_blamed(lifecycle):
    repo = lifecycle(3)
    before = gitrepos.head(repo)
    play(repo, [4, 6, 7])
    gitrepos.git(repo, "reset", "--soft", before)
    gitrepos.commit(repo, message="Release (#2)")
    judged = last(repo)
    assert judged["outcome"] == "cannot-be-replayed"
    assert "squash" in judged["notes"][0]


def test_a_rebase_and_a_merge_are_not_blamed(lifecycle, tmp_path):
    repo = lifecycle(3)
    gitrepos.git(repo, "branch", "other")
    play(repo, [4])
    gitrepos.git(repo, "switch", "--quiet", "other")
    gitrepos.commit(repo, {"notes.txt": "unrelated"})
    gitrepos.git(repo, "rebase", "--quiet", "other", "main")
    gitrepos.git(repo, "switch", "--quiet", "other")
    gitrepos.git(repo, "merge", "--quiet", "--no-ff", "--no-edit", "main")
    code, document = run_json("verify", "--strict", "--repo", gitrepos.clone(repo, tmp_path / "clone"))
    assert (code, document["counts"]["follows"]) == (0, 4)


def test_a_merge_that_throws_a_status_away_does_not_follow(doomed):
    gitrepos.git(doomed, "switch", "--quiet", "--create", "older", "HEAD~1")
    gitrepos.git(doomed, "merge", "--quiet", "--no-ff", "--no-edit", "--strategy=ours", "main")
    code, judged = verify(doomed)
    assert (code, judged["commit"], judged["outcome"]) == (1, gitrepos.head(doomed), "does-not-follow")


def test_going_back_to_an_older_status_and_export_does_not_follow(doomed):
    gitrepos.git(doomed, "restore", "--source=HEAD~4", "hub", "status", "manifests")
    gitrepos.commit(doomed)
    assert last(doomed)["outcome"] == "does-not-follow"


def test_a_shallow_clone_says_what_it_cannot_prove(lifecycle, tmp_path):
    code, document = run_json("verify", "--repo", gitrepos.clone(lifecycle(3), tmp_path / "clone", "--depth=3"))
    assert (code, document["cutShort"]) == (3, True)
    assert [each["outcome"] for each in document["commits"]] == ["cannot-be-replayed", "follows"]


def test_a_status_branch_without_its_source_cannot_be_replayed(lifecycle, tmp_path):
    clone = gitrepos.clone(lifecycle(10, "status"), tmp_path / "clone", "--single-branch", "--branch=status")
    code, document = run_json("verify", "--repo", clone)
    assert (code, document["counts"]["cannot-be-replayed"]) == (3, 10)


def test_no_commits_and_no_range(tmp_path):
    repo = gitrepos.init(tmp_path / "repo")
    result = run("verify", "--repo", repo)
    assert (result.exit_code, "--status-branch" in result.stderr) == (3, True)
    assert run("verify", "--strict", "--repo", repo).exit_code == 1
    assert run("verify", "--repo", repo, "nowhere..HEAD").exit_code == 3
    assert "git fetch" in run("verify", "--repo", repo, "--status-branch", "absent").stderr


def test_a_forgery_behind_the_cut_does_not_pass(doomed, tmp_path):
    hide_the_abort(doomed)
    amend(doomed)
    gitrepos.git(doomed, "rm", "-r", "--quiet", "status")
    gitrepos.commit(doomed)
    play(doomed, [4])
    clone = gitrepos.clone(doomed, tmp_path / "clone", "--depth=2")
    result = run("verify", "--repo", clone)
    assert (result.exit_code, "git fetch --unshallow" in result.stderr) == (3, True)
    assert run("verify", "--repo", clone, "HEAD^!").exit_code == 0


def test_a_range_passes_only_where_the_record_is(lifecycle):
    repo = lifecycle(3, "status")
    assert run("verify", "--repo", repo, "main~1..main").exit_code == 3
    assert run("verify", "--repo", repo, "status..status").exit_code == 3
    assert run("verify", "--repo", repo, "status~1..status").exit_code == 0


def test_a_pull_request_that_leaves_the_record_alone_passes(lifecycle):
    repo = lifecycle(3)
    gitrepos.commit(repo, {"notes.txt": "unrelated"})
    assert run("verify", "--repo", repo, "HEAD~1..").exit_code == 0
    assert run("verify", "--repo", repo, "--strict", "HEAD~1..").exit_code == 1


def test_facts_that_need_another_hub_version_pass_only_if_the_user_names_it(lifecycle):
    repo = lifecycle(3)
    record(repo, items(3), hub_version="v0.0.1")
    judged = last(repo)
    assert (judged["outcome"], "--hub-version" in judged["notes"][0]) == ("cannot-be-replayed", True)
    assert run("verify", "--repo", repo, "--hub-version", "v0.0.1").exit_code == 0
    assert run("verify", "--repo", repo, "--hub-version", "v0.1").exit_code == 3


def test_a_source_on_a_side_branch_does_not_pass(lifecycle):
    repo = lifecycle(3, "status")
    gitrepos.git(repo, "switch", "--quiet", "--create", "doctored")
    gitrepos.commit(repo, {"reconciler.yaml": "statusBranch: status\nhubVersion: v0.0.1\n"})
    assert run("reconcile", "--repo", repo).exit_code == 0
    gitrepos.git(repo, "switch", "--quiet", "main")
    code, judged = verify(repo)
    assert (code, judged["outcome"]) == (3, "cannot-be-replayed")


def test_accepting_one_commit_excuses_no_other(doomed):
    hide_the_abort(doomed)
    forged = gitrepos.commit(doomed)
    gitrepos.git(doomed, "revert", "--no-edit", "HEAD")
    assert verify(doomed, "--accept", "HEAD")[0] == 1
    code, document = run_json("verify", "--repo", doomed, "--accept", forged[:12])
    assert (code, [each["commit"] for each in document["commits"] if each["accepted"]]) == (0, [forged])


@pytest.mark.parametrize("branch", [None, "status"])
def test_two_hubs_share_a_branch(tmp_path, branch):
    repo = gitrepos.init(tmp_path / "repo")
    config = {"reconciler.yaml": f"statusBranch: {branch}\n"} if branch else {}
    for step in (1, 2):
        for hub in ("east", "west"):
            gitrepos.commit(repo, {f"{hub}/{path}": data for path, data in (manifests(step) | config).items()})
            (given := tmp_path / "given.json").write_text(export(items(step)))
            assert run("reconcile", "--repo", repo / hub, "--hub", given).exit_code == 0
    for hub in ("east", "west"):
        code, document = run_json("verify", "--repo", repo / hub)
        assert (code, [each["outcome"] for each in document["commits"]]) == (0, ["follows"] * 2)
