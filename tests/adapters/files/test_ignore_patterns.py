import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from reconciler.adapters.files.ignoring import matcher
from reconciler.model.findings import CannotRun

PIECES = st.sampled_from(["a", "b", "*", "*", "?", "/", "/**/", "[ab]", "[!a]", "\\*", "."])


@settings(max_examples=400)
@given(st.lists(PIECES, min_size=1, max_size=7).map("".join), st.lists(st.text("aab/.*", min_size=1), min_size=5))
def test_a_pattern_matches_what_it_matches_for_pathspec(pattern, paths):
    if pattern.count("/**") < 5:
        assert list(map(matcher([pattern]), paths)) == list(map(GitIgnoreSpec.from_lines([pattern]).match_file, paths))


def test_many_stars_get_an_answer():
    ignores = matcher(["*a" * 30 + "*b"])
    assert (ignores("a" * 200), ignores("a" * 200 + "b")) == (False, True)


def test_many_double_stars_are_refused(load):
    with pytest.raises(CannotRun, match="no pattern"):
        load({"reconciler.yaml": f"ignore: ['{'**/a/' * 9}b']"})
