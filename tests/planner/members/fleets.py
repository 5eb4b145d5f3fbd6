"""Repositories made from the recordings of real members."""

import yaml

from reconciler.operations.review.merge import review_merge
from tests.support import gitrepos
from tests.support.recordings import Case

SETTINGS = """\
applyOrder: gated
staleAfter: 0s
resourceChangesCollectionDuration: 0s
resourceSnapshotCreationMinimumInterval: 0s
"""


def repository(case, repo, works=True, settings=SETTINGS):
    """`main` has the base and the export, and the work tree the change."""
    files = {path: data for path, data in case.files.items() if path.startswith("hub/")}
    if not works:
        del files["hub/works.yaml"]
    gitrepos.init(repo, {**files, "reconciler.yaml": settings, "manifests/fleet.yaml": case.files["base.yaml"]})
    (repo / "manifests/fleet.yaml").write_bytes(case.files["change.yaml"])
    return repo


class Change:
    """A recorded change, to be edited further."""

    def __init__(self, name, repo, **options):
        case = Case(name, "recordings-members")
        self.repo = repository(case, repo, **options)
        self.documents = [document for document in yaml.safe_load_all(case.files["change.yaml"]) if document]

    def find(self, kind, name=None):
        return next(
            body for body in self.documents if body["kind"] == kind and name in (None, body["metadata"]["name"])
        )

    def limit(self, **limits):
        self.find("ClusterResourcePlacement")["spec"]["strategy"]["rollingUpdate"].update(limits)

    def set_image(self, image):
        self.find("Deployment")["spec"]["template"]["spec"]["containers"][0]["image"] = image

    def write(self):
        (self.repo / "manifests/fleet.yaml").write_text(yaml.safe_dump_all(self.documents))
        return self.repo

    def review(self):
        return review_merge(self.write(), "main")
