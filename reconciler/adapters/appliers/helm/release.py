"""What `helm template` is asked, and what it answers."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from reconciler.api.meta import Json
from reconciler.model.findings import FieldPath, Position
from reconciler.model.manifests import Manifest, Manifests, Spot


class RemoteChart(NamedTuple):
    # `https://…` or `oci://…`, without the chart's name.
    repository: str
    name: str
    # A version or a range; in a registry also a tag or a manifest's digest. Empty for the newest release.
    version: str = ""


class ValuesFile(NamedTuple):
    path: str
    # The line that names it.
    at: Position
    optional: bool = False
    # The path starts at the chart's folder, not at the tree's root.
    in_chart: bool = False


class InlineValues(NamedTuple):
    # A mapping, or YAML text.
    values: Json | str
    locate: Callable[[FieldPath], Spot]


class Parameter(NamedTuple):
    name: str
    # For `set-file`, a path of the tree.
    value: str
    at: Position
    flag: Literal["set", "set-string", "set-literal", "set-json", "set-file"] = "set"


class Release(NamedTuple):
    # A folder or a package of the tree, or a remote chart.
    chart: str | RemoteChart
    name: str
    namespace: str
    # The line that names the chart.
    at: Position
    # Later ones win.
    values: tuple[ValuesFile | InlineValues, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    # Merged, these take the place of the chart's values.yaml.
    defaults: tuple[ValuesFile, ...] = ()
    include_crds: bool = True
    kube_version: str | None = None
    api_versions: tuple[str, ...] = ()
    skip_schema: bool = False


class ChartRefusal(NamedTuple):
    """A remote chart that the settings do not allow."""

    why: str
    hint: str
    at: Position


class Rendered(NamedTuple):
    # With hooks and CRDs.
    manifests: Manifests
    # Those of the documents that come from `crds` folders.
    crds: tuple[Manifest, ...] = ()
    # The files of the tree that were read.
    files: frozenset[str] = frozenset()
    refusal: ChartRefusal | None = None


def hook_events(manifest: Manifest) -> frozenset[str]:
    """When Helm runs the object as a hook. Empty for any other object."""
    metadata = manifest.body.get("metadata")
    annotations = metadata.get("annotations") if isinstance(metadata, dict) else None
    written = annotations.get("helm.sh/hook") if isinstance(annotations, dict) else None
    events = [event.strip().lower() for event in written.split(",")] if isinstance(written, str) else []
    return frozenset("test" if event == "test-success" else event for event in events if event)
