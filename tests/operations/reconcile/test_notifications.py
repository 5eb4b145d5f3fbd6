"""Notifications that the webhook does not take, in jobs that each clone afresh."""

import itertools
from datetime import timedelta

import pytest

from reconciler.adapters.git.side_branch import OUTBOX_BRANCH
from reconciler.adapters.notify import outbox, webhook
from tests.operations.reconcile.support import assert_verified, codes, export_file, fork, hook, reconcile, wait
from tests.operations.reconcile.test_push import BOTH_LAYOUTS, shared
from tests.support.cli import run
from tests.support.gitrepos import clone, git, head


class Jobs:
    def __init__(self, folder, server, branch):
        self.folder, self.server, self._numbers = folder, server, itertools.count()
        self.remote = shared(folder, branch)[1]

    def arguments(self, step):
        job = clone(self.remote, self.folder / f"job{next(self._numbers)}", "--depth=1", "--single-branch")
        url = f"http://{self.server.address}/services/424242"
        return job, "--push", "--hub", export_file(self.folder, step), "--webhook-url", url

    def run(self, step, status=200):
        self.server.status = status
        return reconcile(*self.arguments(step))

    @property
    def headings(self):
        return [line.partition(":")[0] for text in self.server.texts for line in text.splitlines()[:-1]]


@pytest.fixture
def branch():
    return "status"


@pytest.fixture
def jobs(tmp_path, server, branch, monkeypatch):
    monkeypatch.setattr(webhook, "_PAUSES", (0, 0))
    return Jobs(tmp_path, server, branch)


@BOTH_LAYOUTS
def test_a_fresh_clone_sends_what_an_earlier_one_could_not(jobs, branch):
    made = jobs.run(3, 503)
    assert "webhook-failed" in codes(made) & codes(jobs.run(3, 503))
    for _ in range(2):
        assert "webhook-failed" not in codes(jobs.run(3))
    assert jobs.headings == ["Waiting for approval"]
    assert head(jobs.remote, branch) == made["commit"]
    assert "424242" not in git(jobs.remote, "log", "--all", "--patch")
    assert_verified(clone(jobs.remote, jobs.folder / "auditor"))


def test_one_failure_is_made_good_within_the_pass(jobs, monkeypatch):
    monkeypatch.setattr(webhook.time, "sleep", lambda _: setattr(jobs.server, "status", 200))
    assert "webhook-failed" not in codes(jobs.run(3, 503))
    jobs.run(3)
    assert jobs.headings == ["Waiting for approval"]


def test_reconcilers_that_retry_at_once_do_not_repeat_each_other(jobs):
    jobs.run(3, 503)
    jobs.server.status = 200
    prepared = [jobs.arguments(3) for _ in range(3)]
    assert list(map(wait, [fork("reconcile", "--repo", *each) for each in prepared])) == [0] * 3
    assert jobs.headings == ["Waiting for approval"]


def test_a_request_that_was_approved_meanwhile_is_not_announced(jobs):
    jobs.run(3, 503)
    jobs.run(7, 503)
    jobs.run(7)
    assert jobs.headings == ["Finished"]


def test_a_webhook_that_is_set_later_gets_no_history(jobs):
    reconcile(*jobs.arguments(3)[:-2])
    jobs.run(3)
    assert (jobs.headings, git(jobs.remote, "branch", "--list", OUTBOX_BRANCH)) == ([], "")


def test_what_a_dead_pass_had_claimed_is_sent_once_the_claim_runs_out(jobs, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(outbox, "post", die)
        assert run("reconcile", "--repo", *jobs.arguments(3)).exit_code
    jobs.run(3)
    assert jobs.headings == []
    monkeypatch.setattr(outbox, "CLAIM", timedelta(0))
    jobs.run(3)
    assert jobs.headings == ["Waiting for approval"]


def test_a_remote_that_refuses_the_outbox_does_not_stop_notifications(jobs):
    hook(jobs.remote, "update", f'test "$1" != refs/heads/{OUTBOX_BRANCH}')
    assert "webhook-failed" not in codes(jobs.run(3))
    (failed,) = (each for each in jobs.run(7, 503)["findings"] if each["code"] == "webhook-failed")
    assert (jobs.headings, OUTBOX_BRANCH in failed["hint"]) == (["Waiting for approval"], True)
