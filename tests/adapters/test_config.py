import json
import re

import jsonschema
import msgspec
import pytest
import yaml

from reconciler.adapters.config import load_config, setting_fields
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.model.findings import CannotRun, Severity
from reconciler.model.settings import Config, Paths
from reconciler.model.shipped_files import SCHEMAS
from tests.support import ROOT, gitrepos

SCHEMA = json.loads((SCHEMAS / "reconciler.schema.json").read_bytes())
MANUAL = (ROOT / "docs/reference/configuration.md").read_text(encoding="utf-8")


@pytest.fixture
def read(tmp_path):
    def read(text, file="reconciler.yaml"):
        gitrepos.write(tmp_path, {file: text})
        return load_config(DirTree(tmp_path))

    return read


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n", "ignore:\npaths:\n  hub:\n"])
def test_nothing_set_gives_the_defaults(read, text):
    assert read(text) == Config()


def test_settings_are_read_and_normalized(read):
    text = "hubVersion: 0.3\r\nprune: no\r\npaths: {manifests: ./my fleet/}\r\nseverities: {empty-file: error}\r\n"
    assert read(text.encode("utf-16")) == Config(
        hub_version="v0.3.0", prune=False, paths=Paths("my fleet"), severities={"empty-file": Severity.ERROR}
    )


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("hubversion: v0.3.1", "did you mean hubVersion?"),
        ("status_branch: a", "did you mean statusBranch?"),
        ("commit: {skipCI: true}", "did you mean skipCi?"),
        ("sign: true", "under `commit:`"),
        ("paths: {prune: true}", "top level"),
        ("zzz: 1", "the settings here are"),
        ("prune: 'false'", "true or false"),
        ("ignore: '*.txt'", "must be a list"),
        ("ignore: [1]", "must be text"),
        ("ignore: ['!']", "no pattern"),
        ("paths: manifests", "must be a mapping"),
        ("applyOrder: gate", "did you mean gated?"),
        ("severities: {empty-file: warn}", "did you mean warning?"),
        ("severities: {empty-files: note}", "did you mean empty-file?"),
        ("hubVersion: v9", "v0.3.1"),
        ("staleAfter: 1d", "no duration"),
        ("staleAfter: 30", "no duration"),
        ("resourceChangesCollectionDuration: -1s", "no duration"),
        ("defaultNamespace: Shop", "no namespace"),
        ("skippedPropagatingApis: ['apps;batch']", "names no API"),
        ("allowedPropagatingApis: [apps]\nskippedPropagatingApis: [batch]", "cannot be set with"),
        ("statusBranch: --force", "name of a branch"),
        ("remote: https://example.com/a.git", "name of a remote"),
        ("commit: {author: bot}", "an address"),
        ("formatVersion: 2\nlater: 1", "upgrade"),
        ("paths: {hub: ../hub}", "inside the repository"),
        ("paths: {status: /tmp}", "inside the repository"),
        ("paths: {status: .GIT/hooks}", "inside the repository"),
        ("paths: {manifests: 'a\\b'}", "inside the repository"),
        ("paths: {status: .}", "overlaps"),
        ("paths: {status: manifests/}", "overlaps"),
        ("paths: {manifests: hub/a}", "overlaps"),
        ("a: b: c", "not valid YAML"),
        ("{prune: true, prune: false}", "twice"),
        ("- prune", "must be a mapping"),
    ],
)
def test_a_fault_has_its_line_and_a_fix(read, text, says):
    with pytest.raises(CannotRun) as raised:
        read(f"# settings\n{text}\n")
    assert raised.value.at[:2] == ("reconciler.yaml", 2)
    assert raised.value.hint
    assert says in f"{raised.value.message} {raised.value.hint}"


def test_settings_that_would_go_unread_stop_the_command(read, tmp_path):
    with pytest.raises(CannotRun, match="would not be read"):
        read("prune: false", "reconciler.yml")
    (tmp_path / "reconciler.yaml").symlink_to("../elsewhere.yaml")
    with pytest.raises(CannotRun, match="outside"):
        load_config(DirTree(tmp_path))


def test_a_second_document_is_refused(read):
    with pytest.raises(CannotRun, match=r"reconciler\.yaml:3"):
        read("prune: true\n---\nprune: false\n")


def settings(section=Config, schema=SCHEMA, above=""):
    fields = setting_fields(section)
    assert list(schema["properties"].keys() ^ {field.encode_name for field in fields}) == []
    for field in fields:
        described = schema["properties"][field.encode_name]
        if isinstance(field.default, msgspec.Struct):
            yield from settings(field.type, described, f"{field.encode_name}.")
        else:
            yield above + field.encode_name, field.default, described


def test_the_schema_and_the_manual_have_every_setting():
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    for name, default, described in settings():
        assert described.get("default") == (default if isinstance(default, str | int) else None), name
        assert f"| `{name}` |" in MANUAL


def test_the_examples_in_the_manual_are_valid(read):
    examples = re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for text in examples:
        assert read(text) != Config()
        jsonschema.validate(yaml.safe_load(text), SCHEMA)
