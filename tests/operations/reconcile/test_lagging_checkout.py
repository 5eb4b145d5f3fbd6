"""A push from a checkout that the remote has moved on from."""

from tests.operations.reconcile.support import codes, export_file, fleet, reconcile
from tests.support.gitrepos import clone, commit, git, head, publish


def test_a_checkout_that_lacks_other_files_is_left_behind_with_a_note(tmp_path):
    repo = fleet(tmp_path / "person", export=False)
    remote = publish(repo, tmp_path / "remote.git")
    other = clone(remote, tmp_path / "other")
    commit(other, {"NOTES.txt": "later\n"})
    git(other, "push", "--quiet")
    start = head(repo)

    result = reconcile(repo, "--push", "--hub", export_file(tmp_path, 1))

    assert "checkout-behind" in codes(result)
    assert (head(repo), head(remote)) == (start, result["commit"])
