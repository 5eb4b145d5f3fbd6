"""What is left for a person to do after `init`."""

from collections.abc import Iterator

from reconciler.adapters.forges.detect import Forge
from reconciler.model.settings import Config
from reconciler.operations.init.install_source import is_local
from reconciler.operations.init.surroundings import Surroundings
from reconciler.operations.init.workflows import SETUP, record_command


def settings_to_copy(own: Config, hub_version: str | None, status_branch: str | None) -> Iterator[str]:
    if hub_version and hub_version != own.hub_version:
        yield f"Set `hubVersion: {hub_version}` in reconciler.yaml, which was left as it is."
    if status_branch and status_branch != own.status_branch:
        yield f"Set `statusBranch: {status_branch}` in reconciler.yaml, which was left as it is."


def local_steps(config: Config, around: Surroundings, applied: str, adopting: bool) -> Iterator[str]:
    if adopting:
        yield "Run `reconciler plan` to see where the fleet stands."
    else:
        yield "Add your manifests and run `reconciler validate`, or adopt a hub's: `reconciler init --from-cluster`."
    yield "Commit and push." if around.in_git else "Run `git init`, add a remote, commit and push."
    if not around.has_status_branch:
        where = f"the branch {config.status_branch}" if config.status_branch else "this branch"
        yield f"Run `{record_command(applied)}` once. It puts the export that reviews read on {where}."


def forge_steps(forge: Forge, around: Surroundings, install_from: str) -> Iterator[str]:
    if not install_from:
        yield "Set RECONCILER_INSTALL_FROM in the workflows to a git URL or a wheel of this tool."
    elif is_local(install_from):
        yield (
            f"The workflows install this tool from {install_from}. Unless your runners have that path, "
            "change RECONCILER_INSTALL_FROM in them to a git URL or a wheel."
        )
    pipeline = around.top / ".gitlab-ci.yml"
    if forge is Forge.GITLAB and not (pipeline.is_file() and b".gitlab/fleet.yml" in pipeline.read_bytes()):
        yield "Add `- local: .gitlab/fleet.yml` under `include:` in .gitlab-ci.yml."
    yield from SETUP[forge]
