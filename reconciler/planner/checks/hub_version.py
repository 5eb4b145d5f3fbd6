"""Whether the hub version in the settings can be the hub's."""

from collections.abc import Iterator

from reconciler.model.codes import finding
from reconciler.model.findings import Finding
from reconciler.model.inputs import Inputs


def version_findings(inputs: Inputs) -> Iterator[Finding]:
    if inputs.hub and inputs.version_is_contradicted:
        yield finding(
            "hub-version-wrong",
            f"the rules of KubeFleet {inputs.settings.hub_version} are set and used, "
            f"but the export is of {inputs.hub.facts.version_range}",
            "remove hubVersion or --hub-version, so that the export tells it; if the hub was upgraded, export again",
        )
