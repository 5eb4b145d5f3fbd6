import shutil

import pytest
from platformdirs import user_cache_path

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import RemoteChart
from reconciler.adapters.files.places import is_within, place_of
from reconciler.model.findings import CannotRun
from tests.support import gitrepos
from tests.support.charts import chart, config_map
from tests.support.programs import need


def tag(manifests):
    (web,) = manifests.documents
    return web.body["spec"]["template"]["spec"]["containers"][0]["image"].partition(":")[2]


def lose_the_cache():
    shutil.rmtree(user_cache_path("kubefleet-reconciler"))


@pytest.fixture(params=["index", "oci"])
def repository(request, server):
    return f"{server.url}/charts" if request.param == "index" else f"oci://{server.host}/team"


@pytest.mark.parametrize(
    ("url", "is_allowed"),
    [
        ("https://example.com/team", True),
        ("https://EXAMPLE.com:443/team/a/b.tgz?x=1", True),
        ("https://example.com/team.git", True),
        ("git@example.com:team/a.git", True),
        ("https://example.com/team-b", False),
        ("https://example.com/", False),
        ("http://example.com/team", False),
        ("https://example.com:8443/team", False),
        ("https://example.com.example.org/team", False),
        ("https://example.com@example.org/team", False),
        ("https://example.org\\@example.com/team", False),
        ("https://example.org#@example.com/team", False),
        ("https://example.com/team/../b", False),
        ("https://example.com/team/%2e%2e/b", False),
        ("https://example.com/team/%252e%252e/b", False),
        ("https://example.com/team/..;/b", False),
        ("ssh://-o@example.com/team", False),
        ("file:///team", False),
    ],
)
def test_an_entry_covers_whole_segments_of_one_origin(url, is_allowed):
    allowed = [place_of("https://example.com/team/"), place_of("ssh://git@example.com/team")]
    assert bool(place_of(url) and is_within(place_of(url), allowed)) == is_allowed


def test_nothing_is_fetched_without_the_setting(render, server, repository):
    refusal = render({}, RemoteChart(repository, "web", "1.0.0")).refusal
    assert f'remoteSources: ["{repository}"]' in refusal.hint
    assert not server.asked


@pytest.mark.parametrize(
    ("wanted", "version"), [("1.2.0", "1.2.0"), ("1.x", "1.10.0"), ("", "2.0.0"), ("<1.3", "1.2.0")]
)
def test_a_version_is_resolved_and_recorded(render, server, repository, wanted, version):
    digests = {each: server.publish(each) for each in ("1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1")}
    remotes = Remotes([repository])
    assert tag(render({}, RemoteChart(repository, "web", wanted), remotes).manifests) == version
    assert [(each.version, each.digest) for each in remotes.resolved] == [(version, digests[version])]


def test_an_exact_version_is_fetched_once_and_a_damaged_cache_is_mended(render, server, repository):
    server.publish("1.0.0")
    wanted = RemoteChart(repository, "web", "1.0.0")
    render({}, wanted, Remotes([repository]))
    server.asked.clear()
    assert (tag(render({}, wanted, Remotes([repository])).manifests), server.asked) == ("1.0.0", [])
    for file in user_cache_path("kubefleet-reconciler").glob("*/sha256-*"):
        file.write_text("damaged")
    assert tag(render({}, wanted, Remotes([repository])).manifests) == "1.0.0"


def test_a_replay_gets_what_was_recorded_or_does_not_run(render, server, repository):
    old = server.publish("1.0.0")
    wanted, first = RemoteChart(repository, "web", "1.x"), Remotes([repository])
    render({}, wanted, first)
    server.publish("1.1.0")
    assert tag(render({}, wanted, first).manifests) == "1.0.0"
    lose_the_cache()
    assert tag(render({}, wanted, Remotes([repository], first.resolved)).manifests) == "1.0.0"
    lose_the_cache()
    server.publish("1.0.0", files=chart(a=""))
    del server.files[f"/v2/team/web/blobs/{old}"]
    with pytest.raises(CannotRun, match="recorded"):
        render({}, wanted, Remotes([repository], first.resolved))


def test_a_failure_is_a_finding_that_a_replay_repeats(render, server, repository):
    wanted, first = RemoteChart(repository, "web", "1.0.0"), Remotes([repository])
    (finding,) = render({}, wanted, first).manifests.findings
    assert (finding.code, "404" in finding.message) == ("remote-failed", True)
    server.publish("1.0.0")
    assert render({}, wanted, Remotes([repository], first.resolved)).manifests.findings == (finding,)


@pytest.mark.parametrize("way", ["index", "relative", "redirect"])
def test_a_server_does_not_lead_to_another_place(render, server, way):
    server.publish("1.0.0", url={"index": f"{server.url}/other/w.tgz", "relative": "../other/w.tgz"}.get(way))
    server.files["/other/w.tgz"] = server.files["/charts/web-1.0.0.tgz"]
    server.redirects["/charts/web-1.0.0.tgz"] = "/other/w.tgz"
    wanted = RemoteChart(f"{server.url}/charts", "web", "1.0.0")
    assert f'["{server.url}/other"]' in render({}, wanted, Remotes([wanted.repository])).refusal.hint
    assert "/other/w.tgz" not in server.asked
    assert tag(render({}, wanted, Remotes([wanted.repository, f"{server.url}/other"])).manifests) == "1.0.0"


def test_a_dependency_is_fetched_at_its_locked_version(render, server, repository):
    for version in ("1.0.0", "1.1.0"):
        server.publish(version, "part")
    listing = f"dependencies:\n- name: part\n  version: %s\n  repository: {repository}\n"
    files = chart("web", more=listing % "1.x", a="")
    assert render(files).refusal.at[:2] == ("web/Chart.yaml", 7)
    assert tag(render(files, remotes=Remotes([repository])).manifests) == "1.1.0"
    assert (
        tag(render(files | {"web/Chart.lock": listing % "1.0.0"}, remotes=Remotes([repository])).manifests) == "1.0.0"
    )


def test_kustomize_gets_a_remote_chart(build, server, repository):
    need("helm")
    server.publish("1.0.0")
    files = {"kustomization.yaml": f"helmCharts: [{{name: web, version: 1.0.0, repo: '{repository}'}}]"}
    assert "remoteSources" in build(files).findings[0].hint
    assert tag(build(files, Remotes([repository]))) == "1.0.0"


def test_a_remote_base_is_built_at_the_recorded_commit(build, server):
    base = {"app/kustomization.yaml": "resources: [../lib]", "lib/kustomization.yaml": "resources: [a.yaml]"}
    served = gitrepos.init(server.git_root / "team", {**base, "lib/a.yaml": config_map("a: old")})
    commit, url = gitrepos.head(served), f"{server.url}/git/team"
    files, first = {"kustomization.yaml": f"resources:\n- {url}//app?ref=main"}, Remotes([url])
    (made,) = build(files, first).documents
    assert (made.file, made.at("data", "a")[:2]) == ("kustomization.yaml", ("kustomization.yaml", 2))
    assert [(each.url, each.wanted, each.version) for each in first.resolved] == [(url, "main", commit)]
    gitrepos.commit(served, {"lib/a.yaml": config_map("a: new")})
    lose_the_cache()
    assert build(files, Remotes([url], first.resolved)).documents[0].body["data"] == {"a": "old"}
    assert build(files, Remotes([url])).documents[0].body["data"] == {"a": "new"}


@pytest.mark.parametrize(
    ("entry", "says"),
    [("../own.yaml", "outside"), ("{url}/other/a.yaml", "is not among"), ("{url}/git/team", "circle")],
)
def test_a_remote_base_is_held_to_the_same_rule(build, server, entry, says):
    gitrepos.init(server.git_root / "team", {"kustomization.yaml": f"resources: ['{entry.format(url=server.url)}']"})
    files = {"kustomization.yaml": f"resources:\n- {server.url}/git/team", "own.yaml": config_map("a: b")}
    (finding,) = build(files, Remotes([f"{server.url}/git"])).findings
    assert (says in finding.message, finding.at[:2]) == (True, ("kustomization.yaml", 2))
    assert "/other/a.yaml" not in server.asked


def test_git_follows_no_redirect(build, server):
    server.redirects["/git/team/info/refs"] = "/other/info/refs"
    found = build({"kustomization.yaml": f"resources: ['{server.url}/git/team']"}, Remotes([f"{server.url}/git"]))
    assert ([each.code for each in found.findings], server.asked) == (["remote-failed"], ["/git/team/info/refs"])


def test_a_remote_file_is_a_resource(build, server):
    server.files["/files/a.yaml"] = config_map("a: b").encode()
    files = {"kustomization.yaml": f"resources: ['{server.url}/files/a.yaml']"}
    assert build(files, Remotes([f"{server.url}/files"])).documents[0].body["data"] == {"a": "b"}
