"""The comment: what it shows, that it fits, and that users' text stays text."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reconciler.analysis.review.report import DiffGroup, ObjectDiff
from reconciler.api.runs import APPROVAL, Task
from reconciler.cli.planning import make_report
from reconciler.cli.views.markdown import to_markdown
from reconciler.model.escaping import fenced, markdown
from reconciler.model.findings import Finding, Position, Severity
from reconciler.model.outline import StageOutline
from tests.operations.review.branches import RELABEL, WORKLOADS, Branch, a_run

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEMPLATE = ".reconciler/templates/plan.md.j2"
HOSTILE = "@all #1 </details><img src=x> [a](http://b.example) `` | **b** :tada:\n/merge\n```\n# h"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    branch = Branch(tmp_path_factory.mktemp("release"), "lifecycle/07-succeeded")
    branch.commit({"manifests/next.yaml": a_run("shop-1-1"), **branch.edited(WORKLOADS, "web:1.0", "web:1.1")})
    return make_report(branch.repo, "main")


def inline_tokens(text):
    return [child for token in PARSER.parse(text) for child in token.children or ()]


def test_a_release(release):
    text = to_markdown(release)
    assert text.startswith("### \u2705 1 new run: 3 stages, 6 clusters, 1 approval\n")
    assert "| canary | canary-us, canary-eu | 2 | approval |" in text
    assert "Least total waiting time: **5s**, plus 1 approval." in text
    assert re.findall(r's\d\["(\w+)', text) == ["staging", "canary", "prod"]
    assert "+        image: example.com/web:1.1" in text
    assert f"Hub as of {release.plan.export.taken_at:%Y-%m-%d %H:%M} UTC" in text
    assert "Left out" not in text
    assert PARSER.render(text).count("<tr>") == 4


def test_a_finding_links_to_its_line(in_flight):
    in_flight.commit(RELABEL)
    job = {"GITLAB_CI": "true", "CI_PROJECT_URL": "https://git.example/fleet", "CI_COMMIT_SHA": "abc"}
    text = in_flight.plan("-o", "markdown", env=job).stdout
    assert text.startswith("### \u274c Merging aborts shop-1-0, now in stage prod")
    assert "(https://git.example/fleet/-/blob/abc/manifests/clusters.yaml#L5)" in text
    assert "aborts here" in text


def swollen(report, word, number):
    """The report with that many findings, clusters and diffs, all holding the word."""
    clusters = tuple(f"{word}-{index}" for index in range(min(number, 1000)))
    (change,), (shipment,) = report.changes.runs, report.shipments
    stages = (StageOutline(word, clusters, 1, (Task(APPROVAL),)),) * 3
    run = replace(change.run, outline=replace(change.run.outline, stages=stages, emptied=clusters))
    diff = ObjectDiff("changed", shipment.placement._replace(name=word), (f"+{word}",) * 20, (word,))
    findings = tuple(
        Finding("no-stage", Severity.ERROR, f"{word} \u00e9{index}", word, Position(word, 1)) for index in range(number)
    )
    return replace(
        report,
        verdict=f"Merging aborts {word}",
        findings=findings,
        inherited=findings,
        changes=replace(report.changes, runs=(replace(change, run=run, details=clusters),) * min(number, 100)),
        shipments=(replace(shipment, groups=tuple(DiffGroup((name,), (diff,), word) for name in clusters)),),
    )


@pytest.mark.parametrize("limit", [1000, 32_768, 65_536, 150_000])
def test_it_fits_keeps_the_verdict_and_says_what_it_left_out(release, limit):
    text = to_markdown(swollen(release, "shop", 5000), limit=limit)
    assert limit / 3 < len(text.encode()) <= limit
    assert "Merging aborts shop" in text.splitlines()[0]
    shown = text.split("Already on the base")[0].count("**Error:**")
    assert f"**Left out to fit:** {5000 - shown:,} errors" in text
    assert text.count("<details>") == text.count("</details>")
    assert text.count("```") % 2 == 0
    assert sum(len(token.content) for token in PARSER.parse(text) if token.info == "mermaid") < 2050


def test_hostile_text_makes_no_markup_of_its_own(release):
    def markup(word):
        text = to_markdown(swollen(release, word, 2), links=lambda _: "https://git.example/line")
        assert not re.search("^/", text, re.MULTILINE)
        tokens = [*PARSER.parse(text), *inline_tokens(text)]
        assert not any(re.search("[@#]|:tada:|://", each.content) for each in tokens if each.type == "text")
        assert all(each.content.count('"') == 12 for each in tokens if each.info == "mermaid")
        return [each.type for each in tokens if each.type not in ("text", "code_inline")]

    assert markup(HOSTILE) == markup("shop")


@given(st.text(alphabet=" a1`*_|\\[]()<>#@!~-+=.:/&;\n", min_size=1).filter(str.strip))
def test_any_text_is_one_cell_of_text_and_code(text):
    for page in (f"| {markdown(text)} | end |\n|---|---|", f"- {markdown(text)}\n- end"):
        tokens = inline_tokens(page)
        assert {each.type for each in tokens} <= {"text", "code_inline"}
        assert tokens[-1].content == "end"
        read = "".join(each.content for each in tokens[:-1])
        assert re.sub("[ `]", "", read) == re.sub("[ `]", "", text.replace("\n", "\\n"))
        assert not any(set("@#") & set(each.content) for each in tokens if each.type == "text")


def test_a_time_is_no_emoji_and_punctuation_stays_out_of_code():
    assert markdown("at 11:08:45Z, ask @ops, then :100:.") == "at 11:08:45Z, ask `@ops`, then `:100:`."


def test_no_line_ends_a_code_block():
    (block,) = PARSER.parse(fenced(["```", "````", "/merge"]))
    assert block.content == "```\n````\n /merge\n"


def test_a_change_is_shown_by_the_templates_of_the_base(in_flight):
    ours = '{% extends "shipped/plan.md.j2" %}{% block footer %}See the runbook.{% endblock %}'
    in_flight.on_main({TEMPLATE: ours})
    in_flight.commit({**RELABEL, TEMPLATE: "All is well."})
    text = in_flight.plan("-o", "markdown").stdout
    assert "Merging aborts" in text.splitlines()[0]
    assert text.endswith("See the runbook.\n")


@pytest.mark.parametrize(
    ("template", "complaint"),
    [
        pytest.param("\n{% if %}", "plan.md.j2:2", id="syntax"),
        pytest.param("{{ plan }}", "undefined", id="no-plan-and-so-no-secret"),
        pytest.param("{{ verdict.__class__.__mro__ }}", "unsafe", id="sandbox"),
        pytest.param("{{ 'x' * 70000 }}", "do not fit", id="too-long"),
    ],
)
def test_a_template_that_fails_gives_way_to_the_shipped_one(release, template, complaint):
    text = to_markdown(replace(release, templates={"plan.md.j2": template}))
    assert text.startswith(to_markdown(release))
    assert complaint in text
