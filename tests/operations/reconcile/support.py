"""One real rollout, step by step, in real repositories."""

import json
import os
import sys
import traceback
from functools import cache

import yaml

from reconciler.cli import cli
from tests.support.cli import run, run_json
from tests.support.gitrepos import git, init, write
from tests.support.recordings import cases


@cache
def steps():
    return cases("lifecycle/", folders=("recordings",))


def manifests(step):
    return {path: data for path, data in steps()[step - 1].files.items() if path.startswith("manifests/")}


def items(step):
    return steps()[step - 1].items()


def as_export(objects):
    return json.dumps({"apiVersion": "v1", "items": objects, "kind": "List"})


def export_file(folder, step, objects=None):
    path = folder / f"export-{step}.json"
    path.write_text(as_export(items(step) if objects is None else objects))
    return path


def fleet(repo, step=1, *, export=True, extra=None):
    hub = {"hub/export.json": as_export(items(step))} if export else {}
    return init(repo, {**manifests(step), **hub, "notes.txt": "one\n", **(extra or {})})


def reconcile(repo, *arguments, **options):
    code, document = run_json("reconcile", "--repo", repo, *arguments, **options)
    assert code == 0
    return document


def refusal(repo, *arguments, **options):
    """The error of a pass that must stop, and change no ref."""
    before = git(repo, "for-each-ref", "refs/heads")
    result = run("reconcile", "--repo", repo, *arguments, **options)
    assert result.exit_code == 3, result.output
    assert git(repo, "for-each-ref", "refs/heads") == before
    return result.stderr


def codes(document):
    return {finding["code"] for finding in document["findings"]}


def changed(repo, ref="HEAD"):
    return git(repo, "show", "--format=", "--name-only", "--no-renames", ref).splitlines()


def start_work(repo):
    write(repo, {"notes.txt": "staged\n", "new.txt": "added\n"})
    git(repo, "add", "notes.txt", "new.txt")
    write(repo, {"notes.txt": "unstaged\n", "untracked.txt": "loose\n"})


def assert_work_intact(repo):
    assert [git(repo, "show", f":{name}") for name in ("notes.txt", "new.txt")] == ["staged", "added"]
    assert [(repo / name).read_text() for name in ("notes.txt", "untracked.txt")] == ["unstaged\n", "loose\n"]


def assert_only_work_is_pending(repo):
    assert git(repo, "status", "--porcelain").splitlines() == ["A  new.txt", "MM notes.txt", "?? untracked.txt"]


def assert_verified(repo, *arguments):
    result = run("verify", "--repo", repo, *arguments, "--output", "json")
    assert result.exit_code == 0, result.output
    assert {each["outcome"] for each in json.loads(result.stdout)["commits"]} == {"follows"}, result.stdout


def hook(repo, name, script):
    """`repo` is a git folder: a bare repository, or a clone's .git."""
    write(repo, {f"hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo / "hooks" / name).chmod(0o755)


def fork(*arguments, prepare=lambda: None, log=os.devnull):
    """Runs the command line in a process and session of its own, which has everything imported. Gives its id."""
    if pid := os.fork():
        return pid
    code = 70
    try:
        os.setsid()
        sys.stdout = sys.stderr = open(log, "w", buffering=1)  # noqa: SIM115
        prepare()
        cli(list(map(str, arguments)))
    except SystemExit as stop:
        code = stop.code
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def wait(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def read_yaml(repo, ref, path):
    return yaml.safe_load(git(repo, "show", f"{ref}:{path}"))
