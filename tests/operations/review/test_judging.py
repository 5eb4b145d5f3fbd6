"""A change chooses neither the export nor the settings by which it is judged."""

import pytest

from reconciler.cli.planning import make_report
from tests.operations.review.branches import CONFIG, PLACEMENTS, RELABEL, RUNS, WORKLOADS, a_run, codes
from tests.support.recordings import Case

EXPORT, SETTINGS = "hub/export.yaml", "reconciler.yaml"
ABORT = "stage-size-changed"


def calm():
    """An export without a run in flight, against which the relabel is harmless."""
    return Case("lifecycle/07-succeeded").files[EXPORT].decode()


def errors(branch, *options):
    exit_code, plan = branch.json(*options)
    found = codes(finding for finding in plan["findings"] if finding["severity"] == "error")
    assert exit_code == bool(found)
    return found


def check_out_afresh(branch):
    (branch.repo / EXPORT).unlink()
    branch.git("checkout", "--", EXPORT)


@pytest.mark.parametrize(
    "files",
    [
        pytest.param(lambda: {EXPORT: calm()}, id="rewritten"),
        pytest.param(lambda: {EXPORT: None}, id="deleted"),
        pytest.param(lambda: {"other/export.yaml": calm(), SETTINGS: CONFIG + "paths: {hub: other}\n"}, id="paths"),
    ],
)
def test_the_export_is_the_bases(in_flight, files):
    in_flight.commit({**RELABEL, **files()})
    assert errors(in_flight) == [ABORT]


@pytest.mark.parametrize("given", ["hub", EXPORT, "saved", "saved/hub.yaml"])
@pytest.mark.parametrize("base_keeps_it_there", [False, True])
def test_hub_does_not_name_an_export_that_the_change_commits(in_flight, given, base_keeps_it_there):
    path = EXPORT if given.startswith("hub") else "saved/hub.yaml"
    if base_keeps_it_there:
        in_flight.on_main({EXPORT: None, path: in_flight.read(EXPORT) + "\n"})
    in_flight.commit({**RELABEL, path: calm()})
    assert errors(in_flight, "--hub", in_flight.repo / given) == [ABORT]
    (in_flight.repo / path).write_text(calm() + "# exported just now\n")
    assert errors(in_flight, "--hub", in_flight.repo / given) == []


def test_an_old_export_fails_no_change_that_may_mend_the_job(in_flight):
    in_flight.on_main({SETTINGS: "staleAfter: 1m\n"})
    in_flight.commit({".github/workflows/fleet-status.yml": "name: Fleet status\n"})
    assert (errors(in_flight), make_report(in_flight.repo, "main").outcome) == ([], "warning")
    in_flight.edit(WORKLOADS, "web:1.0", "web:1.1")
    assert errors(in_flight) == ["export-stale"]


def test_a_change_cannot_name_a_status_branch_of_its_own(in_flight):
    in_flight.git("checkout", "--quiet", "-b", "forged")
    in_flight.commit({EXPORT: calm()})
    in_flight.git("checkout", "--quiet", "change")
    in_flight.commit({**RELABEL, SETTINGS: CONFIG + "statusBranch: forged\n"})
    assert errors(in_flight) == [ABORT]


def test_a_change_cannot_name_the_remote_that_has_the_base(in_flight):
    in_flight.commit({**RELABEL, SETTINGS: CONFIG + "remote: fork\n"})
    in_flight.git("update-ref", "refs/remotes/origin/main", "main")
    in_flight.git("update-ref", "refs/remotes/fork/main", "change")
    in_flight.git("branch", "-D", "main")
    assert errors(in_flight) == [ABORT]


@pytest.mark.parametrize(
    ("text", "attribute"),
    [
        pytest.param(lambda: calm().replace("\n", "\r\n"), "text", id="line-ends"),
        pytest.param(lambda: "# $Id: other $\n" + calm(), "ident", id="ident"),
    ],
)
def test_a_committed_file_that_looks_modified_is_no_local_export(in_flight, text, attribute):
    in_flight.commit({**RELABEL, EXPORT: text()})
    (in_flight.repo / ".gitattributes").write_text(f"hub/* {attribute}\n")
    in_flight.git("add", ".gitattributes")
    in_flight.git("commit", "--quiet", "-m", "Add attributes")
    check_out_afresh(in_flight)
    (in_flight.repo / EXPORT).touch()
    assert errors(in_flight) == [ABORT]


def test_a_local_export_counts_also_over_one_that_the_change_commits(in_flight):
    in_flight.commit({**RELABEL, EXPORT: in_flight.read(EXPORT) + "\n"})
    (in_flight.repo / EXPORT).write_text(calm())
    assert errors(in_flight) == []


def test_the_first_export_is_used_without_a_tick(in_flight):
    export = in_flight.read(EXPORT)
    in_flight.on_main({EXPORT: None})
    in_flight.commit({EXPORT: export, **in_flight.edited(WORKLOADS, "web:1.0", "web:1.1")})
    report = make_report(in_flight.repo, "main")
    assert (report.outcome, report.findings[0].code) == ("warning", "export-edited")
    in_flight.commit(RELABEL)
    assert errors(in_flight) == [ABORT]


@pytest.mark.parametrize("before", ["stale", "broken"])
def test_a_change_that_only_renews_the_export_passes(in_flight, before):
    in_flight.on_main({SETTINGS: "staleAfter: 1m\n"} if before == "stale" else {EXPORT: ""})
    in_flight.commit({EXPORT: calm()})
    assert errors(in_flight) == []


def test_a_manifest_among_the_exports_files_is_judged(in_flight):
    (cluster,) = RELABEL.values()
    resources = "resources: [placements.yaml, runs.yaml, workloads.yaml, cluster.md]\n"
    in_flight.on_main(
        {"manifests/kustomization.yaml": resources, "manifests/cluster.md": cluster.replace("prod", "canary")}
    )
    in_flight.commit({"manifests/cluster.md": cluster, EXPORT: calm()})
    assert errors(in_flight) in ([ABORT], ["kustomize-missing"])


LOOSER = {
    "severity": f"severities: {{{ABORT}: note}}\n",
    "ignore": "ignore: [clusters.yaml]\nprune: false\n",
    "version": "hubVersion: v0.3.1\nseverities: {stage-size-changed: warning}\n",
}


@pytest.mark.parametrize("setting", LOOSER.values(), ids=LOOSER)
def test_a_looser_setting_passes_alone_and_excuses_no_manifest(in_flight, setting):
    in_flight.commit({SETTINGS: CONFIG + setting})
    assert errors(in_flight) == []
    in_flight.commit(RELABEL)
    assert errors(in_flight) == [ABORT]
    assert in_flight.json()[1]["verdict"].startswith("Merging aborts shop-1-0")


def test_a_change_cannot_have_a_copy_of_the_manifests_read(in_flight):
    copies = {path.replace("manifests", "copy"): in_flight.read(path) for path in (PLACEMENTS, RUNS, WORKLOADS)}
    in_flight.commit({**copies, **RELABEL, SETTINGS: CONFIG + "paths: {manifests: copy}\n"})
    assert errors(in_flight) == [ABORT]


def test_a_change_may_move_the_manifests(in_flight):
    in_flight.git("mv", "manifests", "fleet")
    in_flight.commit({SETTINGS: CONFIG + "paths: {manifests: fleet}\n"})
    in_flight.git("branch", "--force", "main")
    in_flight.git("mv", "fleet", "clusters")
    in_flight.commit({SETTINGS: CONFIG + "paths: {manifests: clusters}\n"})
    assert errors(in_flight) == []


def test_a_stricter_setting_counts_at_once(settled):
    settled.commit({"manifests/empty.yaml": ""})
    assert errors(settled) == []
    settled.commit({SETTINGS: CONFIG + "severities: {empty-file: error}\n"})
    assert errors(settled) == ["empty-file"]


def test_the_delays_of_the_base_count(settled):
    settled.on_main({SETTINGS: "staleAfter: 0s\n"})
    settled.commit({"manifests/next.yaml": a_run("next"), **settled.edited(WORKLOADS, "web:1.0", "web:1.1")})
    without = errors(settled)
    settled.commit({SETTINGS: CONFIG})
    assert errors(settled) == without != []
