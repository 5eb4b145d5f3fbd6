"""The docs against the code. Run as a module, this rewrites docs/reference/findings.md."""

import re

import pytest

from reconciler.model.codes import CODES, SECTIONS
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
INTRODUCTION = """\
# Finding codes

`severities` in [`reconciler.yaml`](configuration.md) changes a code's severity:

```yaml
severities:
  override-matches-nothing: error
```

A fault of a run that has already failed is a warning, and one of a run that git stops or deletes is a note. The setting
never raises those. A code marked * is an error in the review of a change that brings such harm, until the change
[allows it](../guides/review.md#meant-harm).
"""


def findings_page():
    parts = [INTRODUCTION]
    for title, codes in SECTIONS.items():
        rows = (
            f"| `{name}` | {code.severity}{'*' * code.irreversible} | {code.meaning} | {code.fix} |\n"
            for name, code in codes.items()
        )
        parts.append(f"## {title}\n\n| Code | Severity | Meaning | Fix |\n|---|---|---|---|\n{''.join(rows)}")
    return "\n".join(parts)


def test_the_page_of_findings_is_current():
    assert (ROOT / "docs/reference/findings.md").read_text("utf-8") == findings_page()


def test_no_code_is_listed_twice():
    assert len(CODES) == sum(map(len, SECTIONS.values()))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*)", (ROOT / "README.md").read_text("utf-8"))
    assert {ROOT / path for path in linked} == set(PAGES[1:])


def named_paths(page):
    """The paths in the columns headed "in `FOLDER/`". A cell "`a/`: `b`, `c`" names a/b and a/c."""
    for table in re.findall(r"(?:^\|.*\n)+", page.read_text("utf-8"), re.MULTILINE):
        for heading, _, *cells in zip(*(row.split("|") for row in table.splitlines()), strict=True):
            if folder := re.search(r"[Ii]n `(.*/)`", heading):
                for parent, _, names in (cell.rpartition(": ") for cell in cells):
                    yield from (ROOT / folder[1] / parent.strip(" `") / name for name in re.findall("`(.*?)`", names))


@pytest.mark.parametrize("page", ["architecture.md", "kubefleet-source.md"])
def test_the_maps_name_source_that_exists(page):
    paths = list(named_paths(ROOT / "docs/development" / page))
    assert paths
    assert [path for path in paths if not path.exists()] == []


def test_the_python_example_runs(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/reference/commands.md").read_text("utf-8"), re.DOTALL)[1])
    assert "ClusterStagedUpdateRun/shop-1-0 holds None staging" in capsys.readouterr().out


if __name__ == "__main__":
    (ROOT / "docs/reference/findings.md").write_text(findings_page(), "utf-8")
