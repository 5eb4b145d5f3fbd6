"""Every command that reports a finding gives it the same grade and the same words."""

import json
import re

import pytest

from tests.support import gitrepos
from tests.support.cli import run, run_json
from tests.support.scenario import Scenario

COMMANDS = {
    "plan": ("plan",),
    "status": ("status",),
    "validate": ("validate",),
    "release": ("release", "shop", "--dry-run"),
    "reconcile": ("reconcile", "--dry-run", "--fail-on", "error"),
}


def answers(repo, code, commands=COMMANDS):
    """Each command's exit code, and its findings of that code."""
    results = {name: run_json(*COMMANDS[name], "--repo", repo) for name in commands}
    return {
        name: (exit_code, [found for found in document["findings"] if found["code"] == code])
        for name, (exit_code, document) in results.items()
    }


def committed(repo, settings, files=None):
    shop = Scenario("lifecycle/07-succeeded")
    shop.items = json.loads(re.sub(r'"\d{4}(?=-\d\d-\d\dT)', '"2020', json.dumps(shop.items)))
    return gitrepos.init(shop.write(repo), {"reconciler.yaml": settings, **(files or {})})


@pytest.mark.parametrize(("severity", "exit_code"), [("error", 1), ("warning", 0)])
def test_a_stale_export(tmp_path, severity, exit_code):
    repo = committed(tmp_path, f"severities: {{export-stale: {severity}}}\n")
    # `validate` reads no clock.
    said = answers(repo, "export-stale", COMMANDS.keys() - {"validate"})
    assert said["plan"][0] == exit_code
    assert [found["severity"] for found in said["plan"][1]] == [severity]
    assert said == dict.fromkeys(said, said["plan"])


@pytest.mark.parametrize("severity", ["error", "warning"])
def test_a_file_that_cannot_be_read(tmp_path, severity):
    settings = f"staleAfter: 0s\nseverities: {{refused-syntax: {severity}}}\n"
    said = answers(committed(tmp_path, settings, {"manifests/broken.yaml": "kind: [\n"}), "refused-syntax")
    findings = said["plan"][1]
    assert [found["severity"] for found in findings] == [severity]
    # No step of a release can be told from half the manifests, whatever the grade.
    assert said == dict.fromkeys(COMMANDS, (int(severity == "error"), findings)) | {"release": (1, findings)}


def test_a_renamed_override_takes_over_from_the_one_that_left_git(tmp_path):
    repo = committed(tmp_path, "staleAfter: 0s\n")
    assert run("reconcile", "--repo", repo).exit_code == 0
    text = (repo / "manifests/all.yaml").read_text()
    gitrepos.commit(repo, {"manifests/all.yaml": text.replace("name: scale\n", "name: replicas\n")})

    # `release` reports only what bears on its step.
    said = answers(repo, "override-handover", COMMANDS.keys() - {"release"})
    assert said["plan"][0] == len(said["plan"][1]) == 1
    assert said == dict.fromkeys(said, said["plan"])
