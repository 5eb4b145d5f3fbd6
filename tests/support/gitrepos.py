"""Real git repositories for tests."""

import os
import subprocess

PERSON = "Test Person <person@example.com>"
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "Test Person"), ("EMAIL", "person@example.com"))
}


def git(repo, *arguments, env=None, check=True):
    """Runs git as a person would. The identity is not in the repository's config, so the tool does not see it."""
    done = subprocess.run(
        ["git", "-C", str(repo), *map(str, arguments)],
        env={**os.environ, **_IDENTITY, **(env or {})},
        capture_output=True,
        text=True,
    )
    assert not (check and done.returncode), done.stderr
    return done.stdout.removesuffix("\n")


def write(repo, files):
    """Text or bytes by path; None deletes the file."""
    for path, data in files.items():
        if data is None:
            (repo / path).unlink()
        else:
            (repo / path).parent.mkdir(parents=True, exist_ok=True)
            (repo / path).write_bytes(data.encode() if isinstance(data, str) else data)


def commit(repo, files=None, message="Change the manifests", env=None):
    """Writes the files, commits the whole work tree and returns the commit's id."""
    write(repo, files or {})
    git(repo, "add", "--all")
    git(repo, "commit", "--quiet", "--allow-empty", "--message", message, env=env)
    return head(repo)


def init(repo, files=None):
    """A repository on the branch main, with one commit of the files and of whatever the folder holds."""
    repo.mkdir(parents=True, exist_ok=True)
    git(repo, "init", "--quiet", "--initial-branch", "main", "--template=")
    commit(repo, files, "Start")
    return repo


def publish(repo, remote):
    """Makes a bare repository that refuses forced pushes, as `origin` of `repo`, and pushes main there."""
    remote.mkdir(parents=True)
    git(remote, "init", "--quiet", "--bare", "--initial-branch", "main", "--template=")
    git(remote, "config", "receive.denyNonFastForwards", "true")
    git(remote, "config", "core.logAllRefUpdates", "true")
    git(repo, "remote", "add", "origin", remote.as_uri())
    git(repo, "push", "--quiet", "--set-upstream", "origin", "main")
    return remote


def clone(remote, repo, *options):
    git(remote, "clone", "--quiet", "--template=", *options, remote.as_uri(), repo)
    return repo


def head(repo, ref="HEAD"):
    return git(repo, "rev-parse", ref)


def subjects(repo, ref="HEAD"):
    """Newest first."""
    return git(repo, "log", "--format=%s", ref).splitlines()


def paths(repo, ref="HEAD"):
    return git(repo, "ls-tree", "-r", "-z", "--name-only", ref).split("\0")[:-1]
