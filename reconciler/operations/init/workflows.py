"""The review job and the scheduled job for each forge, and what a person must still set up for them."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from reconciler.adapters.forges.detect import Forge
from reconciler.model.settings import CONFIG_FILE
from reconciler.operations.init.rendering import render
from reconciler.operations.init.starts import slug

_KUBECONFIG = "a read-only kubeconfig for the hub, in base64"
_PIPELINE = ".gitlab-ci.yml"
_OUR_INCLUDE = re.compile(rb"^( *- local: )\.gitlab/fleet[\w-]*\.yml(\r?\n)", re.MULTILINE)


def record_command(branch: str, program: str = "reconciler reconcile") -> str:
    return f"{program} --from-cluster --push --branch {shlex.quote(branch)}"


@dataclass(frozen=True)
class Jobs:
    """One hub's jobs. `top` is the root of the git repository, and `folder` the manifest repository inside it."""

    forge: Forge
    top: Path
    folder: str
    config_file: str
    # Ends the names of files, jobs and the secret. Empty for the first hub of a folder of its own.
    suffix: str = ""

    @classmethod
    def of_hub(cls, forge: Forge, top: Path, folder: str, config_file: str, name: str) -> "Jobs":
        """Under the first name that no other hub's jobs have."""
        own = f"-{slug(f'{folder}/{name}')}"
        suffixes = chain([""] * (not name), [own], (f"{own}-{number}" for number in count(2)))
        named = (cls(forge, top, folder or ".", config_file, suffix) for suffix in suffixes)
        return next(jobs for jobs in named if not jobs._is_another_hubs())

    def files(self, applied_branch: str, install_from: str, builders: Sequence[str]) -> dict[Path, bytes]:
        variables = {"RECONCILER_INSTALL_FROM": install_from, "RECONCILER_REPO": self.folder}
        variables |= {"RECONCILER_CONFIG": self.config_file} if self.config_file != CONFIG_FILE else {}
        values = {
            "forge": self.forge.value,
            "suffix": self.suffix,
            "secret": self._secret,
            "variables": variables,
            "default_branch": applied_branch,
            "install": render("install.sh", builders=builders).decode().strip(),
            "record": record_command(applied_branch),
            "with_kubeconfig": render("with-kubeconfig.sh", secret=self._secret).decode().strip(),
        }
        return {self.top / path: render(template, **values) for path, template in self._templates.items()}

    def pipeline(self) -> dict[Path, bytes]:
        """GitLab's pipeline with these jobs included, if it includes another hub's and not these."""
        text = self._pipeline_text
        if self.forge is not Forge.GITLAB or self._main_file.encode() in text or not _OUR_INCLUDE.search(text):
            return {}
        return {self.top / _PIPELINE: _OUR_INCLUDE.sub(rb"\g<0>\1" + self._main_file.encode() + rb"\2", text, 1)}

    def steps(self) -> Iterator[str]:
        """What a person must still set up, once the files are written."""
        review, status, secret = f"fleet-review{self.suffix}", f"fleet-status{self.suffix}", self._secret
        if self.forge is Forge.GITLAB:
            if self._main_file.encode() not in self._pipeline_text:
                yield f"Add `- local: {self._main_file}` under `include:` in {_PIPELINE}."
            yield "Add the masked CI/CD variable GITLAB_TOKEN: an access token (scope `api`, role Reporter)."
            yield "Add the masked and protected variable FLEET_PUSH_TOKEN (scope `write_repository`, role Developer)."
            yield f"Add the masked and protected variable {secret}: {_KUBECONFIG}."
            yield "Add a pipeline schedule for the default branch, such as `*/10 * * * *`."
        elif self.forge is Forge.AZURE:
            yield f"Create a pipeline from each file in .azure-pipelines/, and make {review} a build validation policy."
            yield f"Give {status} the secret variable {secret}: {_KUBECONFIG}."
            yield "Allow the build service to contribute, to create branches and to contribute to pull requests."
        else:
            add = "Add the Actions secret" if self.forge is Forge.GITHUB else "Enable Actions, and add the secret"
            yield f"{add} {secret}: {_KUBECONFIG}."
            yield f"Make `{review}` a required check."

    @property
    def _secret(self) -> str:
        return "HUB_KUBECONFIG" + self.suffix.upper().replace("-", "_")

    @property
    def _main_file(self) -> str:
        return next(iter(self._templates))

    @property
    def _pipeline_text(self) -> bytes:
        return (self.top / _PIPELINE).read_bytes() if (self.top / _PIPELINE).is_file() else b""

    def _is_another_hubs(self) -> bool:
        file = self.top / self._main_file
        if not file.is_file():
            return False
        found = dict(
            re.findall(r"""RECONCILER_(REPO|CONFIG): *["']?([^"'\r\n]*)""", file.read_text("utf-8", "replace"))
        )
        return (found.get("REPO", "."), found.get("CONFIG", CONFIG_FILE)) != (self.folder, self.config_file)

    @property
    def _templates(self) -> dict[str, str]:
        top, suffix, jobs = self.top, self.suffix, ("review", "status")
        if self.forge is Forge.GITLAB:
            return {f".gitlab/fleet{suffix}.yml": "gitlab-fleet.yml", _PIPELINE: "gitlab-ci.yml"}
        if self.forge is Forge.AZURE:
            return {f".azure-pipelines/fleet-{job}{suffix}.yml": f"azure-{job}.yml" for job in jobs}
        # Gitea runs .github/workflows only while there is no .gitea/workflows.
        on_github_paths = os.path.isdir(top / ".github/workflows") and not os.path.isdir(top / ".gitea/workflows")
        home = ".github" if self.forge is Forge.GITHUB or on_github_paths else ".gitea"
        return {f"{home}/workflows/fleet-{job}{suffix}.yml": f"actions-{job}.yml" for job in jobs}
