"""The CronJob, as far as it can run without a container."""

import json
import os
import subprocess
import sys

import yaml

from tests.operations.reconcile.support import fleet, items, reconcile
from tests.support import ROOT
from tests.support.apiserver import api_server  # noqa: F401
from tests.support.gitrepos import clone, paths, publish

CRONJOB = yaml.safe_load((ROOT / "deploy/cronjob.yaml").read_text())
(CONTAINER,) = CRONJOB["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
VARIABLES = {each["name"]: each["value"] for each in CONTAINER["env"] if "value" in each}


def test_the_credential_helper_gives_git_the_token():
    env = {**os.environ, **VARIABLES, "GIT_USERNAME": "bot", "GIT_TOKEN": "t$k n%s"}
    asked = "protocol=https\nhost=git.example.com\n"
    answer = subprocess.check_output(["git", "credential", "fill"], input=asked, env=env, text=True)
    assert answer == asked + "username=bot\npassword=t$k n%s\n"


def test_the_job_is_valid_and_its_script_records_a_live_hub_once(tmp_path, api_server):  # noqa: F811
    api_server.load(items(3))
    collection = "/apis/batch/v1/namespaces/kubefleet-reconciler/cronjobs?dryRun=All&fieldValidation=Strict"
    assert api_server.admin.post(collection, json=CRONJOB).status_code == 201
    repo = fleet(tmp_path / "person", 3, export=False, extra={"reconciler.yaml": "statusBranch: status\n"})
    remote = publish(repo, tmp_path / "remote.git")
    env = {**os.environ, **VARIABLES, "GIT_URL": remote.as_uri(), "RECONCILER_KUBECONFIG": str(api_server.kubeconfig)}
    env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), env["PATH"]])
    script = [*CONTAINER["command"][2:], *CONTAINER["args"]]
    done = subprocess.run(script, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    last = [json.loads(line) for line in done.stderr.splitlines()][-1]
    assert (last["event"], last["pushed"], last["runs"]) == ("pass", True, {"holds": 1})
    assert "hub/index.json" in paths(remote, "status")
    again = clone(remote, tmp_path / "again", "--depth=1")
    assert reconcile(again, "--from-cluster", "--kubeconfig", api_server.kubeconfig, "--push")["commit"] is None
