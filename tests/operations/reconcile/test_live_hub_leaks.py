"""Credentials that only the hub has stay there, also where a command reads it live."""

import random

from reconciler.api.secrets.marks import MASK
from tests.cli.test_no_credential_leaks import credential, planted_fleet, repository, set_variables
from tests.support import gitrepos
from tests.support.apiserver import api_server  # noqa: F401
from tests.support.cli import run
from tests.support.credentials import spellings


def test_what_reads_a_live_hub_stores_logs_and_sends_no_planted_credential(tmp_path, api_server, server):  # noqa: F811
    it = credential(random.Random(2))
    fleet = planted_fleet(it)
    api_server.load(fleet.items)
    repo, _ = repository(tmp_path, fleet)
    live = ("--repo", repo, "--kubeconfig", api_server.kubeconfig)
    webhook = ("--webhook-url", f"http://{server.address}/hook")
    results = [run("reconcile", "--from-cluster", "--log-format", "json", *webhook, *live)]
    results += [run("export", "--refresh", *live), run("init", "--from-cluster", *live)]
    assert [result.exit_code for result in results] == [0, 0, 0]
    gitrepos.commit(repo)
    texts = [*(result.output for result in results), *server.texts, gitrepos.git(repo, "log", "--all", "--patch")]
    assert server.texts
    assert MASK in texts[-1]
    assert not any(spelling in text for text in texts for spelling in spellings(it))


def test_a_value_stays_masked_after_git_has_dropped_its_variable(tmp_path):
    it = credential(random.Random(3))
    fleet = planted_fleet(it)
    repo, export = repository(tmp_path, fleet)
    run("reconcile", "--repo", repo, "--hub", export)
    recorded = gitrepos.head(repo, "HEAD:hub")
    set_variables(fleet.git("Deployment", "web"), "", "anonymous")
    gitrepos.commit(repo, {"manifests/all.yaml": fleet.text()})
    assert run("reconcile", "--repo", repo, "--hub", export).exit_code == 0
    assert it not in gitrepos.git(repo, "log", "--all", "--patch")
    assert gitrepos.head(repo, "HEAD:hub") == recorded
