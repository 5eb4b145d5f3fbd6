"""A review builds only what a change can affect, and says what it would have said with all built."""

import pytest

from reconciler.analysis.review import needed_builds
from tests.adapters.appliers.flux.repos import (
    PLACEMENT,
    SHOP,
    WEB,
    config_map,
    kustomization,
    placement,
    review,
    start,
    web,
)
from tests.support import gitrepos
from tests.support.cli import run
from tests.support.programs import need

OTHERS = 4


def built(name, files):
    return {f"clusters/hub/{name}.yaml": kustomization(name, f"./apps/{name}")} | {
        f"apps/{name}/kustomization.yaml": f"sortOptions: {{order: fifo}}\nresources: {list(files)}",
        **{f"apps/{name}/{file}": text for file, text in files.items()},
    }


@pytest.mark.parametrize(
    ("change", "spared"),
    [
        pytest.param({WEB: web("${TAG}", replicas=3)}, OTHERS, id="workload"),
        pytest.param({"apps/variables/a.yaml": config_map("variables", "flux-system", TAG="2.0")}, 0, id="variable"),
        pytest.param({"apps/other0/a.yaml": config_map("a", "other0", a="c")}, OTHERS - 1, id="another-source"),
        pytest.param({"apps/rollout/placement.yaml": placement("PickN")}, 0, id="placement"),
    ],
)
def test_spared_builds_change_no_answer(tmp_path, monkeypatch, change, spared):
    need("kustomize")
    files = {PLACEMENT: None, WEB: web("${TAG}"), **built("rollout", {"placement.yaml": placement()})}
    files |= built("variables", {"a.yaml": config_map("variables", "flux-system", TAG="1.0")})
    files[SHOP] = kustomization(postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "variables"}]})
    for number in range(OTHERS):
        files |= built(f"other{number}", {"a.yaml": config_map("a", f"other{number}", a="b")})
    repo = start(tmp_path / "repo", files)
    run("reconcile", "--repo", repo)
    whole = review(repo, change)
    gitrepos.git(repo, "switch", "--quiet", "main")
    gitrepos.git(repo, "branch", "--delete", "--force", "change")
    monkeypatch.setattr(needed_builds, "_BUILT_WHOLE", 0)
    narrow = review(repo, change)
    assert narrow[:4] == whole[:4]
    notes = [int(note.split()[0]) for note in narrow.document["assumptions"] if "were not built" in note]
    assert sum(notes) >= spared if spared else not notes
