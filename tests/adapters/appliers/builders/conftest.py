import pytest

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import Release
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.adapters.appliers.kustomize.building import build_all
from reconciler.adapters.appliers.kustomize.inputs import Sources
from reconciler.model.findings import Position
from tests.support.charts import Server
from tests.support.programs import need


@pytest.fixture
def render(tree):
    need("helm")

    def render(files, chart="web", remotes=None, **options):
        release = Release(chart, "web", "shop", Position("release.yaml", 7), **options)
        return template(tree(files), remotes or Remotes(), release)

    return render


@pytest.fixture
def build(tree):
    """Builds the kustomization at the top."""
    need("kustomize")

    def build(files, remotes=None):
        return build_all([Sources(tree(files), [], remotes or Remotes()).inputs_of("kustomization.yaml")])[0]

    return build


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "served") as server:
        yield server
