"""`release` where a run or a rolling update would ship nothing."""

import pytest
import yaml

from reconciler.api.names import SUPERSEDES
from tests.planner.members.fleets import Change
from tests.support import gitrepos
from tests.support.cli import run, run_json

NAME = "  name: settings\n  namespace: shop\n"


def stale(repo, **options):
    """The hub has a relabel that its Works lack, and git no new run."""
    gitrepos.git(Change("stale/run-after-relabel", repo, **options).repo, "checkout", "--", ".")
    return repo / "manifests/fleet.yaml"


def release(repo, *options):
    return run_json("release", "shop", "--repo", repo, *options)[1]


def test_an_annotation_comes_first_and_then_a_run_that_ships(tmp_path):
    stale(tmp_path)
    assert "stale Works" in run("status", "--repo", tmp_path).stdout
    assert release(tmp_path, "--accept-warnings")["step"] == "annotate"
    assert release(tmp_path)["step"] == "run"
    assert "region: ap" in run("render", "--cluster", "prod-us", "--repo", tmp_path).stdout


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("present", ["", "  annotations:\n      a: b  # kept\n"])
def test_the_annotation_only_adds_lines(tmp_path, present, ending):
    file = stale(tmp_path)
    before = file.read_text().replace(NAME, NAME + present, 1).replace("\n", ending).encode()
    file.write_bytes(before)
    # The hub has the other annotation already.
    for name in ("export", "works") if present else ():
        path = tmp_path / f"hub/{name}.yaml"
        export = yaml.safe_load(path.read_text())
        for item in export["items"]:
            for body in item["spec"].get("selectedResources") or item["spec"].get("workload", {}).get("manifests", ()):
                if body["kind"] == "ConfigMap":
                    body["metadata"].setdefault("annotations", {})["a"] = "b"
        path.write_text(yaml.safe_dump(export))
    assert release(tmp_path)["files"] == ["manifests/fleet.yaml"]
    entry = f'{SUPERSEDES}: "shop-0-snapshot"\n'
    added = f"      {entry}" if present else f"  annotations:\n    {entry}"
    assert file.read_bytes().replace(added.replace("\n", ending).encode(), b"", 1) == before != file.read_bytes()


def test_flow_style_is_left_to_the_user(tmp_path):
    file = stale(tmp_path)
    file.write_text(
        "".join(
            "---\n" + yaml.safe_dump(body, default_flow_style=True) for body in yaml.safe_load_all(file.read_text())
        )
    )
    step = release(tmp_path)
    assert (step["step"], step["written"]) == ("annotate", False)
    assert SUPERSEDES in step["next"][0]


def test_without_works_nothing_to_release_says_what_it_cannot_see(tmp_path):
    stale(tmp_path, works=False)
    step = release(tmp_path)
    assert step["step"] == "nothing"
    assert "no Works" in step["next"][0]


def test_works_that_hold_what_they_should_leave_no_doubt(tmp_path):
    gitrepos.git(Change("stale/override-recreated", tmp_path).repo, "checkout", "--", ".")
    works = tmp_path / "hub/works.yaml"
    works.write_text(works.read_text().replace("replicas: 6", "replicas: 9"))
    step = release(tmp_path)
    assert (step["step"], step["next"]) == ("nothing", [])


@pytest.mark.parametrize("case", ["stale/relabel", "rolling/unbound-override"])
def test_a_rolling_placement_is_annotated_only_once_the_hub_has_the_cause(tmp_path, case):
    assert release(Change(case, tmp_path).repo)["step"] == "wait"


def test_a_rolling_placement_with_stale_works_is_annotated(tmp_path):
    gitrepos.git(Change("stale/rides-along", tmp_path).repo, "checkout", "--", ".")
    assert release(tmp_path)["step"] == "annotate"
    assert not run_json("plan", "--repo", tmp_path, "--base", "main")[1]["findings"]
