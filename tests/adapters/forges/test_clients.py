"""One comment stays current on each forge, through paging, races, limits and outages."""

import time

import pytest

from reconciler.adapters.forges.api import Forbidden
from reconciler.adapters.forges.comments import keep_current, marked, marker
from reconciler.adapters.forges.connection import connect
from reconciler.adapters.forges.detect import detect
from reconciler.model.findings import CannotRun
from tests.support.forge_servers import BOT, TOKEN, Azure, Gitea, GitLab, Mishap


def body(text, name="plan"):
    return marked(lambda _: text, name, 10_000)


def post(forge, text, name="plan", env=None, warn=lambda _: None):
    env = {**forge.env, **(env or {})}
    with connect(detect(env), env, thread_status="active", patience=120, warn=warn) as client:
        return keep_current(client, name, body(text, name))


def bodies(forge):
    return [comment.body for comment in forge.comments]


def test_it_creates_then_edits_and_leaves_an_equal_comment_alone(forge):
    assert [post(forge, "one"), post(forge, "two")] == ["created", "updated"]
    forge.requests.clear()
    assert post(forge, "two") == "unchanged"
    assert (bodies(forge), forge.writes) == ([body("two")], [])


@pytest.mark.parametrize("before", [0, 99, 100, 119, 250])
def test_it_finds_its_comment_on_any_page(forge, before):
    for number in range(250):
        forge.add(f"remark {number}")
    ours = forge.stored[before - 1]
    ours.author, ours.body = BOT, body("old")
    assert post(forge, "new") == "updated"
    assert (ours.body, len(forge.comments)) == (body("new"), 250)
    assert len(forge.requests) <= 6


def test_a_marker_needs_our_author_and_our_author_needs_the_marker(forge):
    others = [body("forged"), "unrelated", f"> fine\n> {marker('plan')}", body("x") + "\n\nI agree", body("y", "plan2")]
    for index, text in enumerate(others):
        forge.add(text, BOT) if index else forge.add(text)
    assert post(forge, "ours") == "created"
    assert bodies(forge) == [*others, body("ours")]


def test_twins_from_a_race_become_one(forge):
    first, _ = forge.add(body("a"), BOT), forge.add(body("b"), BOT)
    post(forge, "c")
    assert (forge.comments, first.body) == ([first], body("c"))


def test_a_deleted_comment_is_made_again(forge):
    forge.add(body("a"), BOT).deleted = True
    assert post(forge, "a") == "created"
    assert bodies(forge) == [body("a")]


def test_a_token_that_may_not_ask_its_name_still_keeps_one_comment(forge):
    forge.anonymous = True
    forge.add(body("forged"))
    assert [post(forge, "one"), post(forge, "two")] == ["created", "updated"]
    assert bodies(forge) == [body("forged"), body("two")]


def test_a_personal_token_on_github(github):
    github.login = "release-manager"
    github.add(body("old"), BOT)
    assert (post(github, "new"), github.writes) == ("updated", ["PATCH"])


@pytest.mark.parametrize(
    ("mishap", "expected"),
    [
        pytest.param(Mishap("GET", 429, {"Retry-After": 7}), [7], id="retry-after"),
        pytest.param(Mishap("POST", 403, {"Retry-After": 3}), [3], id="secondary-limit"),
        pytest.param(Mishap("POST", 403, message="You have exceeded a secondary rate limit"), [60], id="untimed"),
        pytest.param(Mishap("GET", 502, times=3), [1, 2, 4], id="outage"),
        pytest.param(Mishap("POST", 502), [1], id="post-lost"),
        pytest.param(Mishap("POST", 504, takes_effect=True), [1], id="answer-lost"),
    ],
)
def test_it_waits_and_tries_again(forge, waits, mishap, expected):
    forge.mishaps.append(Mishap(**vars(mishap)))
    post(forge, "text")
    assert (waits, [each.body for each in forge.stored]) == (expected, [body("text")])


@pytest.mark.parametrize(("status", "prefix"), [(403, "X-RateLimit-"), (429, "RateLimit-")])
def test_it_waits_for_a_quota_to_reset(github, waits, monkeypatch, status, prefix):
    monkeypatch.setattr(time, "time", lambda: 1000.0)
    github.mishaps.append(Mishap("GET", status, {f"{prefix}Remaining": 0, f"{prefix}Reset": 1030}))
    assert (post(github, "text"), waits) == ("created", [31])


@pytest.mark.parametrize(("seconds", "expected"), [(3600, []), (50, [50, 50]), (0, [0, 0, 0, 0])])
def test_waiting_has_a_bound(forge, waits, seconds, expected):
    forge.mishaps.append(Mishap("GET", 429, {"Retry-After": seconds}, times=1000))
    with pytest.raises(CannotRun, match="429"):
        post(forge, "text")
    assert waits == expected


@pytest.mark.parametrize("status", [401, 403, 404, 423])
def test_a_refused_write_is_no_failure_to_run(forge, status):
    forge.mishaps.append(Mishap("POST", status))
    with pytest.raises(Forbidden):
        post(forge, "text")


def test_a_wrong_token_is_named_as_the_cause(forge):
    with pytest.raises(CannotRun) as caught:
        post(forge, "text", env={"RECONCILER_TOKEN": "expired"})
    assert "token" in caught.value.hint


def test_a_token_may_end_in_a_newline_but_not_hold_one(github):
    assert post(github, "text", env={"GITHUB_TOKEN": TOKEN + "\r\n"}) == "created"
    with pytest.raises(CannotRun, match="GITHUB_TOKEN holds") as caught:
        post(github, "text", env={"GITHUB_TOKEN": f"{TOKEN}\nmore"})
    assert TOKEN not in str(caught.value)


def test_a_token_that_the_server_echoes_is_masked(forge, waits):
    echo = f"bad header {forge.credential[1]} {TOKEN}"
    forge.mishaps += [Mishap("GET", 500, message=echo), Mishap("GET", 400, message=echo)]
    warnings = []
    with pytest.raises(CannotRun, match="bad header") as caught:
        post(forge, "text", warn=warnings.append)
    for message in (str(caught.value), *warnings):
        assert TOKEN not in message
        assert forge.credential[1] not in message


def test_a_redirect_to_another_host_is_not_followed(forge):
    with Gitea() as other:
        forge.mishaps.append(Mishap("GET", 307, {"Location": other.url}))
        with pytest.raises(CannotRun, match="redirects"):
            post(forge, "text")
        assert other.requests == []


def test_a_redirect_within_the_host_is_followed(github):
    github.mishaps.append(Mishap("POST", 307, {"Location": f"{github.root}/repos/acme/fleet/issues/5/comments"}))
    assert (post(github, "text"), bodies(github)) == ("created", [body("text")])


def test_a_page_link_to_another_host_gives_only_its_query():
    with GitLab() as forge, Azure() as other:
        forge.public_url = other.url
        for _ in range(119):
            forge.add("remark")
        forge.add(body("old"), BOT)
        assert (post(forge, "new"), other.requests) == ("updated", [])


def test_gitlabs_job_token_is_known_to_be_read_only():
    with GitLab() as forge, pytest.raises(Forbidden, match="CI_JOB_TOKEN"):
        post(forge, "text", env={"CI_JOB_TOKEN": TOKEN})
