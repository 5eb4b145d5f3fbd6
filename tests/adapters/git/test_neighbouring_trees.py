import random

from reconciler.adapters.git.repository import Repository
from tests.support.gitrepos import commit, init


def test_trees_that_share_what_they_read_give_what_each_gives_alone(tmp_path):
    choose = random.Random(1)
    contents = [b"", b"a", b"b", b"large" * 10_000]
    repo = init(tmp_path)
    versions = [{f"m/{name}": choose.choice(contents) for name in range(12)} for _ in range(3)]
    commits = [commit(repo, files) for files in versions]
    repository = Repository.open(repo)
    first = repository.tree(commits[0])
    trees = [first.beside(each) for each in commits]
    for _ in range(15):
        tree, files = choose.choice(list(zip(trees, versions, strict=True)))
        paths = choose.choices(sorted(files), k=6)
        assert list(tree.read_many(paths)) == [files[path] for path in paths]
        assert tree.entries("m") == repository.tree(tree.id).entries("m")
