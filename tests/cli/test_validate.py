"""The `validate` command."""

import json

import pytest

from tests.planner.admission import samples
from tests.support.cli import run, run_json

BAD_RUN = json.dumps(samples.run(resourceSnapshotIndex=0), indent=1)
FLEET = "apiVersion: placement.kubernetes-fleet.io/v1beta1\n"
SECRET = "apiVersion: v1\nkind: Secret\n"


def write(repo, text, name="manifests/m.yaml"):
    (repo / name).parent.mkdir(exist_ok=True)
    (repo / name).write_text(text)
    return repo


def test_needs_neither_git_nor_an_export_and_says_what_it_assumed(tmp_path):
    result = run("validate", "--repo", write(tmp_path, json.dumps(samples.run())))
    assert result.exit_code == 0
    assert "would accept 1 object" in result.stdout
    assert "rules on updates are not checked" in result.stdout
    assert "hubVersion" in result.stdout


def test_shows_the_line_and_the_fix(tmp_path):
    result = run("validate", "--repo", write(tmp_path, BAD_RUN))
    assert result.exit_code == 1
    for part in ("manifests/m.yaml:10", '"resourceSnapshotIndex": 0', 'quote it: "0"', "would refuse 1 of 1 object"):
        assert part in result.stdout


def test_reads_piped_manifests_instead_of_the_tree(tmp_path):
    repo = write(tmp_path, json.dumps(samples.run()))
    code, report = run_json("validate", "--repo", repo, "--manifests", "-", stdin=BAD_RUN)
    assert (code, [(each["code"], each["line"]) for each in report["findings"]]) == (1, [("refused-type", 10)])


def test_an_empty_pipe_is_not_fine(tmp_path):
    assert run("validate", "--repo", tmp_path, "--manifests", "-", stdin="").exit_code == 1


def test_a_lowered_refusal_changes_the_exit_code_but_not_the_verdict(tmp_path):
    write(write(tmp_path, BAD_RUN), "severities:\n  refused-type: note\n", "reconciler.yaml")
    code, report = run_json("validate", "--repo", tmp_path)
    assert (code, report["accepted"], report["findings"][0]["severity"]) == (0, False, "note")
    assert "would refuse" in run("validate", "--repo", tmp_path).stdout
    assert run("validate", "--repo", tmp_path, "--fail-on", "note").exit_code == 1


def test_a_damaged_export_is_an_error(tmp_path):
    write(write(tmp_path, json.dumps(samples.run())), '{"apiVersion": "v1", "items": [', "hub/export.json")
    code, report = run_json("validate", "--repo", tmp_path)
    assert (code, report["updatesChecked"]) == (1, False)


def test_warns_of_a_secret_in_the_export(tmp_path):
    secret = samples.workload("v1", "Secret", data={"pin": "NDI0MjQy"})
    snapshot = samples.fleet_object("ClusterResourceSnapshot", {"selectedResources": [secret]})
    write(tmp_path, json.dumps({"apiVersion": "v1", "kind": "List", "items": [snapshot]}), "hub/export.json")
    code, report = run_json("validate", "--repo", write(tmp_path, json.dumps(samples.run())))
    assert (code, [each["code"] for each in report["findings"]]) == (0, ["export-holds-secret"])


@pytest.mark.parametrize("output", ["text", "json"])
@pytest.mark.parametrize(
    "text",
    [
        SECRET + "metadata: {name: a}\nstringData: {pin: 424242}\n",
        SECRET + "metadata: {name: a}\nstringData: {pin:424242}\n",
        SECRET + "metadata: {name: a}\nstringData: 424242\n",
        SECRET + "metadata: {name: a}\ndata: {pin: '424242'}\n",
        SECRET + "metadata: {name: a, annotations: {copy: 424242}}\n",
        SECRET + "metadata: {name: a, labels: {pin: 424242, word: '424242 !', 'pin:424242': 1}}\n",
        SECRET + "metadata: {name: a}\nstringData:\n  pin: |\nx424242: a\n",
        SECRET + "metadata:\n  name: a\n  stringData: {pin: 424242}\n",
        "{apiVersion: v1, kind: secret, metadata: {name: A}, stringData: {pin: 424242}}\n",
        FLEET + "kind: ResourceEnvelope\nmetadata: {name: a}\ndata: {pin: 424242}\n",
        FLEET + "kind: ResourceOverride\nmetadata: {name: a}\nspec:\n"
        "  resourceSelectors: [{group: '', version: v1, kind: Secret, name: a}]\n"
        "  policy:\n    overrideRules:\n      - jsonPatchOverrides:\n"
        "          - {op: remove, path: /data/pin, value: 424242}\n"
        "          - {op: add, path: /data/pin, value:424242}\n"
        "          - {op: add, path: /data/pin, value: a,424242}\n"
        "          - {op: add, path: 'data/pin value: 424242'}\n",
    ],
)
def test_no_secret_value_is_shown(tmp_path, text, output):
    result = run("validate", "--repo", write(tmp_path, text), "--output", output)
    assert result.exit_code == 1
    assert "424242" not in result.stdout + result.stderr


CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"


def findings_of(repo, text):
    return run_json("validate", "--repo", write(repo, text))[1]["findings"]


def test_an_entry_that_lost_its_indentation_is_refused(tmp_path):
    (finding,) = findings_of(tmp_path, CONFIG_MAP + "data:\nmode: fast\n")
    assert (finding["code"], finding["line"]) == ("refused-unknown-field", 5)
    assert findings_of(tmp_path, SECRET + "metadata: {name: a}\ntype: Opaque\nimmutable: true\nsops: {}\n") == []


def test_a_flux_variable_is_named_as_the_cause(tmp_path):
    (finding,) = findings_of(tmp_path, CONFIG_MAP.replace("a}", "'a-${env}'}"))
    assert "`postBuild`" in finding["hint"]


def test_the_faults_of_one_object_are_bounded(tmp_path):
    entries = "".join(f"  k{number}: 1\n" for number in range(500))
    assert len(findings_of(tmp_path, f"{CONFIG_MAP}data:\n{entries}")) == 100


@pytest.mark.parametrize("hook", ["argocd.argoproj.io/hook", "helm.sh/hook"])
def test_a_hook_needs_no_name(tmp_path, hook):
    job = f"apiVersion: batch/v1\nkind: Job\nmetadata: {{generateName: a-, annotations: {{{hook}: x}}}}\n"
    assert findings_of(tmp_path, job) == []
