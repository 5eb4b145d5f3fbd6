import pytest

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import InlineValues, Parameter, Release, ValuesFile, hook_events
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.model.findings import Position
from reconciler.model.manifests import VARIES, Spot
from tests.support.charts import chart, config_map, package
from tests.support.programs import need

AT = Position("release.yaml", 7)
CONTAINER = ("spec", "template", "spec", "containers", 0)
WEB = chart("web")


def inline(values):
    return InlineValues(values, lambda path: Spot(Position("inline/" + ".".join(map(str, path)), 1)))


def fault(rendered):
    (finding,) = rendered.manifests.findings
    assert rendered.manifests.unreadable
    assert not rendered.manifests.documents
    return finding


def test_each_field_leads_to_the_line_that_a_person_would_edit(render):
    files = {**WEB, "prod.yaml": "image: {tag: '2'}\nresources:\n  limits:\n    cpu: lots\n"}
    rendered = render(files, values=(ValuesFile("prod.yaml", AT), inline({"image": {"tag": "3"}})))
    (web,) = rendered.manifests.documents
    assert (web.file, rendered.files) == ("web/templates/web.yaml", set(files))
    assert web.at(*CONTAINER, "image").file == "inline/image.tag"
    assert web.at(*CONTAINER, "resources", "limits", "cpu")[:2] == ("prod.yaml", 4)
    assert web.at("spec", "replicas")[:2] == ("web/values.yaml", 1)
    assert web.at(*CONTAINER, "name")[:2] == ("web/templates/web.yaml", 13)
    assert web.at("spec", "absent")[:2] == ("web/templates/web.yaml", 6)


def test_parameters_win_and_a_package_is_blamed_where_it_is_named(render):
    parameters = (Parameter("replicas", "5", Position("app.yaml", 9)), Parameter("image.tag", "a,b", AT, "set-literal"))
    (web,) = render({"w.tgz": package(chart())}, "w.tgz", parameters=parameters).manifests.documents
    assert (web.body["spec"]["replicas"], web.at("spec", "replicas")) == (5, Position("app.yaml", 9))
    assert web.body["spec"]["template"]["spec"]["containers"][0]["image"] == "example.com/web:a,b"
    assert (web.file, web.at("kind")) == (AT.file, AT)


def test_defaults_take_the_place_of_the_charts_values(render):
    files = chart("web", a=config_map("v: {{ toJson .Values | quote }}")) | {
        "web/a.yaml": "x: {a: 1}",
        "b": "x: {b: 2}",
    }
    defaults = (ValuesFile("a.yaml", AT, in_chart=True), ValuesFile("b", AT), ValuesFile("c", AT, optional=True))
    assert render(files, defaults=defaults).manifests.documents[0].body["data"] == {"v": '{"x":{"a":1,"b":2}}'}


def test_hooks_and_crds_are_told_apart(render):
    hook = config_map("a: b").replace("metadata:", "metadata:\n  annotations: {helm.sh/hook: 'pre-install, test'}")
    crd = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: %s}\n"
    files = WEB | {"web/templates/hook.yaml": hook, "web/crds/c.yaml": f"{crd % 'a'}---\n{crd % 'b'}"}
    rendered = render(files)
    assert [set(hook_events(each)) for each in rendered.manifests.documents] == [set()] * 3 + [{"pre-install", "test"}]
    assert [each.body["metadata"]["name"] for each in rendered.crds] == ["a", "b"]
    assert not render(files, include_crds=False).crds


def test_a_key_that_a_template_repeats_is_read_as_helm_reads_it(render):
    (made,) = render(chart("web", a=config_map("a: first\n  a: last"))).manifests.documents
    assert made.body["data"] == {"a": "last"}


@pytest.mark.parametrize(
    ("files", "says", "at"),
    [
        ({"web/templates/b.yaml": "\n{{ .Values.a.b }}"}, "nil pointer", ("web/templates/b.yaml", 2)),
        ({"web/templates/b.yaml": "\n\n{{ nope }}"}, "not defined", ("web/templates/b.yaml", 3)),
        ({"web/templates/b.yaml": "a: b: c"}, "YAML parse error", ("web/templates/b.yaml", 1)),
        ({"web/templates/b.yaml": "metadata: {name: a}"}, "no apiVersion", ("web/templates/b.yaml", 1)),
        ({"web/templates/b.yaml": '{{ required "set a" .Values.a }}'}, "set a", AT[:2]),
        ({"web/values.yaml": "a: 1\nb: c: d\n"}, "YAML", ("web/values.yaml", 2)),
        (
            {"web/values.schema.json": '{"properties": {"replicas": {"minimum": 3}}}'},
            "replicas",
            ("web/values.yaml", 1),
        ),
    ],
)
def test_a_failure_is_shown_at_its_line(render, files, says, at):
    finding = fault(render(WEB | files))
    assert says in finding.message
    assert finding.at[:2] == at


def test_a_missing_chart_file_or_program_is_named(render, tree, monkeypatch):
    assert "no chart at other" in fault(render(WEB, "other")).message
    assert fault(render(WEB, values=(ValuesFile("absent", Position("app.yaml", 3)),))).at == Position("app.yaml", 3)
    monkeypatch.setenv("PATH", "")
    assert fault(template(tree(WEB), Remotes(), Release("web", "web", "shop", AT))).code == "helm-missing"


def test_a_dependency_in_the_repository_is_added(render):
    needs = "dependencies: [{name: part, version: 1.0.0, repository: 'file://../part', alias: other}]"
    files = chart("web", more=needs, a="") | chart("part", "part")
    (made,) = render(files, values=(inline({"other": {"replicas": 9}}),)).manifests.documents
    assert (made.file, made.body["spec"]["replicas"]) == ("part/templates/web.yaml", 9)
    assert made.at("spec", "replicas").file == "inline/other.replicas"


def test_the_same_content_is_rendered_once(render):
    assert render(WEB).manifests.documents[0].body is render(WEB).manifests.documents[0].body


@pytest.mark.parametrize(
    ("field", "steady"),
    [
        ("{{ randAlphaNum 20 | b64enc }}", VARIES),
        ("id-{{ uuidv4 }} kept", f"id-{VARIES} kept"),
        ('year {{ now | date "2006" }}', f"year {VARIES}"),
        ("n{{ randInt 0 2 }}", VARIES),
        ('{{ (genCA "ca" 1).Cert | quote }}', f"{VARIES}\n"),
        ("|\n    at: {{ now.Unix }}\n    replicas: {{ .Values.replicas }}", f"at: {VARIES}\nreplicas: 2\n"),
    ],
)
@pytest.mark.parametrize("is_subchart", [False, True])
def test_what_differs_in_each_render_is_named_and_steadied(render, field, steady, is_subchart):
    files = chart("web", a=config_map(f"v: {field}\n  w: fixed"))
    if is_subchart:
        files = chart("web", a="") | {"web/charts/p.tgz": package(chart("", "p", a=files["web/templates/a.yaml"]))}
    manifests = render(files).manifests
    assert manifests.documents[0].body["data"] == {"v": steady, "w": "fixed"}
    (finding,) = manifests.findings
    assert (finding.code, finding.at) == ("chart-not-repeatable", AT)
    assert finding.message.endswith(": ConfigMap/made data.v")


def test_randomness_that_is_not_used_or_only_quoted_is_no_finding(render):
    data = "a: x{{ .Values.replicas | default (randAlpha 9) }}\n  b: '{{`{{ now }}`}}'"
    manifests = render(chart("web", a=config_map(data))).manifests
    assert (manifests.documents[0].body["data"], manifests.findings) == ({"a": "x2", "b": "{{ now }}"}, ())


def test_the_random_name_of_a_test_is_no_finding(render):
    test = config_map("a: b", "test-{{ randAlpha 8 }}\n  annotations: {helm.sh/hook: test}")
    assert render(chart("web", a=test)).manifests.findings == ()


def test_an_item_is_found_by_its_name_past_one_that_is_left_out(render):
    items = "{{ if false }}\n  - name: a\n    value: 1\n{{ end }}\n  - name: b\n    value: 2"
    (made,) = render(chart("web", a=config_map("list:\n" + items))).manifests.documents
    assert made.at("data", "list", 0, "value").line == 13


@pytest.mark.parametrize(("kind", "name"), [("ConfigMap", "password"), ("Secret", "pin")])
def test_a_failure_quotes_no_credential(render, kind, name):
    failing = f'kind: {kind}\n{{{{ fail (printf "bad <%s> here" .Values.{name}) }}}}'
    message = fault(render(chart("web", a=failing), values=(inline({name: "x7-Kq42z"}),))).message
    assert "bad <(masked)> here" in message


def test_kustomize_renders_its_charts_and_leads_to_their_values(build):
    need("helm")
    listing = "helmCharts:\n- name: web\n  releaseName: w\n  valuesInline:\n    image: {tag: '7'}\nnamePrefix: p-\n"
    files = chart("charts/web") | {"charts/web/templates/r.yaml": config_map("r: {{ randAlpha 12 }}")}
    manifests = build({"kustomization.yaml": listing, **files})
    made, web = manifests.documents
    assert (made.body["data"], web.body["metadata"]["name"]) == ({"r": VARIES}, "p-w")
    assert [each.code for each in manifests.findings] == ["chart-not-repeatable"]
    assert web.at(*CONTAINER, "image")[:2] == ("kustomization.yaml", 5)
    assert web.at(*CONTAINER, "name")[:2] == ("charts/web/templates/web.yaml", 13)


def test_a_failing_chart_under_kustomize_says_the_same_each_time(build):
    need("helm")
    files = {"kustomization.yaml": "helmCharts: [{name: web}]", **chart("charts/web", a='{{ fail "no luck" }}')}
    (finding,) = build(files).findings
    assert finding.message.endswith("no luck")
