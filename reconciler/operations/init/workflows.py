"""The review job and the scheduled job for each forge, and what a person must still set up for them."""

import os
import shlex
from pathlib import Path

from reconciler.adapters.forges.detect import Forge
from reconciler.operations.init.rendering import render

_INSTALL = 'python -m pip install --quiet "${RECONCILER_INSTALL_FROM:?set it to a git URL or a wheel}"'
_KUBECONFIG = "a read-only kubeconfig for the hub, in base64"

SETUP = {
    Forge.GITHUB: (
        f"Add the Actions secret HUB_KUBECONFIG: {_KUBECONFIG}.",
        "Make `fleet-review` a required check.",
    ),
    Forge.GITEA: (
        f"Enable Actions for the repository, and add the secret HUB_KUBECONFIG: {_KUBECONFIG}.",
        "Make `fleet-review` a required check.",
    ),
    Forge.GITLAB: (
        "Add the masked CI/CD variable GITLAB_TOKEN: an access token with the scope `api` and the role Reporter.",
        "Add two masked and protected ones: FLEET_PUSH_TOKEN (scope `write_repository`, role Developer) "
        f"and HUB_KUBECONFIG ({_KUBECONFIG}).",
        "Add a pipeline schedule for the default branch, such as `*/10 * * * *`.",
    ),
    Forge.AZURE: (
        "Create a pipeline from each file in .azure-pipelines/, and make fleet-review a build validation policy.",
        f"Give fleet-status the secret variable HUB_KUBECONFIG: {_KUBECONFIG}.",
        "Allow the build service to contribute, to create branches and to contribute to pull requests.",
    ),
}


def record_command(branch: str) -> str:
    return f"reconciler reconcile --from-cluster --push --branch {shlex.quote(branch)}"


def workflows(forge: Forge, top: Path, folder: str, default_branch: str, install_from: str) -> dict[Path, bytes]:
    """`top` is the root of the git repository, and `folder` the manifest repository inside it."""
    values = {
        "forge": forge.value,
        "folder": folder or ".",
        "default_branch": default_branch,
        "install_from": install_from,
        "install": _INSTALL,
        "record": record_command(default_branch),
        "with_kubeconfig": render("with-kubeconfig.sh").decode().strip(),
    }
    return {top / path: render(template, **values) for path, template in _templates(forge, top).items()}


def _templates(forge: Forge, top: Path) -> dict[str, str]:
    if forge is Forge.GITLAB:
        return {".gitlab/fleet.yml": "gitlab-fleet.yml", ".gitlab-ci.yml": "gitlab-ci.yml"}
    if forge is Forge.AZURE:
        return {f".azure-pipelines/fleet-{job}.yml": f"azure-{job}.yml" for job in ("review", "status")}
    # Gitea runs .github/workflows only while there is no .gitea/workflows.
    on_github_paths = os.path.isdir(top / ".github/workflows") and not os.path.isdir(top / ".gitea/workflows")
    home = ".github" if forge is Forge.GITHUB or on_github_paths else ".gitea"
    return {f"{home}/workflows/fleet-{job}.yml": f"actions-{job}.yml" for job in ("review", "status")}
