"""The charts of a kustomization's `helmCharts`, put where kustomize looks before it would pull them."""

import posixpath
from typing import Any

from reconciler.adapters.appliers.builders.faults import BuildFault
from reconciler.adapters.appliers.builders.reach import inside, read_folder
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.charts import Chart, load_chart, self_contained
from reconciler.adapters.appliers.helm.program import find_helm
from reconciler.adapters.appliers.helm.release import RemoteChart
from reconciler.adapters.appliers.kustomize.mounts import mount_of
from reconciler.adapters.files.tree import Tree


def fields_of(value: Any) -> dict[str, Any]:
    """By their names in lower case, since Go takes any case."""
    fields = {key.casefold(): each for key, each in value.items()} if isinstance(value, dict) else {}
    if fields and len(fields) < len(value):
        raise BuildFault("a field is written twice, with different capitals", "remove one")
    return fields


def chart_of(tree: Tree, remotes: Remotes, folder: str, entry: Any, helm_globals: Any) -> tuple[str, Chart]:
    """The chart's folder, and the chart."""
    fields, shared, top = fields_of(entry), fields_of(helm_globals), mount_of(folder)
    name, repository, version = (str(fields.get(key) or "") for key in ("name", "repo", "version"))
    if not name:
        raise BuildFault("this chart has no name", "add `name`")
    # kustomize hands these to helm as they are, which would take them for options, code and lists of files.
    extra = fields.get("additionalvaluesfiles")
    paths = "".join(map(str, (folder, name, *(extra if isinstance(extra, list) else ()))))
    if str(fields.get("releasename")).startswith("-") or "{{" in str(fields.get("nametemplate")) or "," in paths:
        message = "`releaseName` starts with `-`, `nameTemplate` has an action, or a path has a comma"
        raise BuildFault(message, "write plain names")
    inside(folder, str(shared.get("confighome") or ""), top)
    home = inside(folder, str(shared.get("charthome") or "charts"), top)
    place = inside(home, posixpath.join(f"{name}-{version}" if repository and version else "", name), top)
    find_helm()
    if files := read_folder(tree, place):
        return place, Chart(self_contained(files), {file: posixpath.join(place, file) for file in files})
    if not repository:
        raise BuildFault(f"there is no Helm chart at {place}", "put it there, or name its `repo`")
    return place, load_chart(tree, remotes, RemoteChart(repository, name, version))
