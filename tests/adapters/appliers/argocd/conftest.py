import itertools

import pytest

from reconciler.adapters.config import load_config
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.manifests.loading import load_manifests
from tests.adapters.appliers.argocd.apps import SETTINGS
from tests.support import gitrepos


@pytest.fixture
def load(tmp_path):
    """Loads the manifests of a repository whose applier starts from clusters/hub."""
    numbers = itertools.count()

    def load(files):
        gitrepos.write(root := tmp_path / f"repo-{next(numbers)}", {"reconciler.yaml": SETTINGS, **files})
        return load_manifests(tree := DirTree(root), load_config(tree))

    return load
