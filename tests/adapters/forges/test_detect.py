import pytest

from reconciler.adapters.forges.detect import CiJob, Forge, detect
from reconciler.adapters.forges.summary import LIMIT, write_step_summary
from reconciler.model.findings import Position


@pytest.mark.parametrize(
    ("forge", "link"),
    [
        (Forge.GITHUB, "/blob/abc/fleet/a%20%281%29.yaml#L7"),
        (Forge.GITLAB, "/-/blob/abc/fleet/a%20%281%29.yaml#L7"),
        (Forge.GITEA, "/src/commit/abc/fleet/a%20%281%29.yaml#L7"),
        (Forge.AZURE, "?path=/fleet/a%20%281%29.yaml&version=GCabc&line=7&lineEnd=8&lineStartColumn=1&lineEndColumn=1"),
    ],
)
def test_a_link_leads_to_the_line(forge, link):
    links = CiJob(forge, web_url="https://forge.example/a/b", commit="abc").links("fleet/")
    assert links(Position("a (1).yaml", 7)) == "https://forge.example/a/b" + link


def test_the_event_names_the_pull_request_when_the_ref_does_not(tmp_path):
    event = tmp_path / "event.json"
    env = {"GITHUB_ACTIONS": "true", "GITHUB_REF": "refs/heads/main", "GITHUB_EVENT_PATH": str(event)}
    assert detect(env).pull_request is None
    event.write_text('{"pull_request": {"number": 12}}')
    assert detect(env).pull_request == 12


def test_an_azure_pipeline_for_a_github_repository_is_no_azure_pull_request():
    assert detect({"TF_BUILD": "True", "BUILD_REPOSITORY_PROVIDER": "GitHub"}) is None


def test_the_step_summary_stays_under_the_size_that_would_drop_it(tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    env = {"GITHUB_STEP_SUMMARY": str(summary)}
    assert [write_step_summary(env, lambda room: "x" * room) for _ in range(2)] == [True, False]
    assert (summary.stat().st_size, summary.read_text()[:9]) == (LIMIT, "earlier\nx")
