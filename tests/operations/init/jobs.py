"""Runs the shell steps of a CI job as its runner would."""

import os
import shlex
import subprocess
import sys

import yaml

from tests.support import ROOT
from tests.support.programs import need

REVIEWS = {
    "github": ".github/workflows/fleet-review.yml",
    "gitea": ".gitea/workflows/fleet-review.yml",
    "gitlab": ".gitlab/fleet.yml",
    "azure": ".azure-pipelines/fleet-review.yml",
}


def shell(script, cwd, env):
    return subprocess.run(
        [need("bash"), "-eo", "pipefail", "-c", script],
        cwd=cwd,
        env={**os.environ, **env},
        capture_output=True,
        text=True,
    )


def launcher(folder):
    """This checkout as the program `reconciler` in a folder."""
    folder.mkdir(parents=True)
    command = f'PYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.quote(sys.executable)} -m reconciler "$@"'
    (folder / "reconciler").write_text(f"#!/bin/sh\n{command}\n")
    (folder / "reconciler").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def job_script(forge_name, repo, job):
    """A generated job's shell steps after the installation, and the names of the secrets that it is given."""
    document = yaml.safe_load((repo / REVIEWS[forge_name].replace("review", job)).read_text())
    if forge_name == "gitlab":
        return "\n".join(document[f"fleet-{job}"]["script"]), None
    steps = document["steps"] if forge_name == "azure" else document["jobs"][f"fleet-{job}"]["steps"]
    _install, step = (step for step in steps if "run" in step or "bash" in step)
    return step.get("run") or step["bash"], list(step["env"])
