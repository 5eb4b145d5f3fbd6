import itertools

import pytest

from reconciler.adapters.config import load_config
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.git.repository import Repository
from reconciler.adapters.manifests.loading import load_manifests
from tests.support import gitrepos


@pytest.fixture
def tree(tmp_path):
    """Writes files to a new folder."""
    numbers = itertools.count()

    def tree(files):
        root = tmp_path / f"repo-{next(numbers)}"
        root.mkdir()
        gitrepos.write(root, files)
        return DirTree(root)

    return tree


@pytest.fixture
def load(tree):
    """Writes files to a new folder, and loads its manifests."""

    def load(files):
        written = tree(files)
        return load_manifests(written, load_config(written))

    return load


@pytest.fixture(params=["work-tree", "commit"])
def tree_of(request):
    """Makes a folder into each kind of tree."""

    def tree_of(root):
        if request.param == "work-tree":
            return DirTree(root)
        return Repository.open(gitrepos.init(root)).tree("HEAD")

    return tree_of
