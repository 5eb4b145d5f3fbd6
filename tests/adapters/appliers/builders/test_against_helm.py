"""Generated charts and values give the same objects here as with plain `helm template`."""

import os
import random
import subprocess

import pytest
import yaml

from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.release import InlineValues, Parameter, Release, ValuesFile
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.adapters.files.documents import parse_file
from reconciler.model.findings import Position
from reconciler.model.manifests import Spot
from tests.support.charts import DEPLOYMENT, chart, config_map, package
from tests.support.programs import need

AT = Position("release.yaml", 1)
SCALARS = ["1.10", "'1.10'", "y", "'no'", "1e3", "0123", "12:30", "2026-01-02", "null", "é ü", "''", "10000000", "0.5"]
SCALARS += ["9007199254740993", "[a, 1]", "{}", '"a\\n---\\n# Source: b\\n"', "'{{ .Release.Name }}'"]
TEMPLATES = [
    DEPLOYMENT,
    config_map("all: {{ toJson .Values | quote }}", "all-{{ .Chart.Name }}"),
    config_map("text: | {{ toYaml .Values | nindent 4 }}", "text"),
    config_map("a: {{ tpl (toString .Values.a) . | quote }}\n  b: '{{ kindOf .Values.b }}'", "tpl"),
    config_map(
        """kube: '{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "x.example/v1" }}'""", "caps"
    ),
    config_map('files: {{ (.Files.Glob "files/*").AsConfig | quote }}', "files"),
    config_map("a: b", "hook").replace("metadata:", "metadata:\n  annotations: {helm.sh/hook: post-install}"),
    "{{- range $key, $_ := .Values.image }}\n---\n" + config_map("a: b", "each-{{ $key }}") + "{{- end }}",
    "{{- if .Values.c }}\n" + config_map("c: {{ required `c` .Values.a | quote }}", "maybe") + "{{- end }}",
    "# nothing but a comment\n",
]


def some_values(dice):
    def mapping(keys):
        return "{" + ", ".join(f"{key}: {dice.choice(SCALARS)}" for key in dice.sample(keys, dice.randint(1, 2))) + "}"

    lines = [f"{key}: {dice.choice(SCALARS)}" for key in dice.sample("abc", dice.randint(0, 3))]
    lines += [f"{key}: {mapping(['a', 'b'])}" for key in dice.sample(["image", "part", "global"], dice.randint(1, 2))]
    return dice.choice(["\n", "\r\n"]).join(lines).replace("12:30", "'12:30'")


def some_chart(dice, name, more=""):
    files = chart("", name, more=more, **{f"t{n}": text for n, text in enumerate(dice.sample(TEMPLATES, 4))})
    crd = f"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {{name: {name}}}\n"
    extras = {"files/a.txt": "a\r\n", "files/b.md": "b", "crds/a.yaml": crd, "templates/NOTES.txt": "{{ now }}"}
    return files | dict(dice.sample(sorted(extras.items()), 2))


@pytest.mark.parametrize("seed", range(300 if os.environ.get("RECONCILER_TESTS_FULL") else 12))
def test_the_objects_are_those_of_helm(tree, seed):
    helm, dice = need("helm"), random.Random(seed)
    way = dice.choice(["none", "folder", "package", "file"])
    needs = "" if way == "none" else "dependencies: [{name: part, version: 1.0.0, repository: 'file://../part'}]"
    web, part = some_chart(dice, "web", needs), some_chart(dice, "part")
    web |= {"folder": {f"charts/part/{file}": text for file, text in part.items()}}.get(way, {})
    web |= {"charts/part-1.0.0.tgz": package(part)} if way == "package" else {}
    part |= {".helmignore": "files/a*\n"} if seed % 2 else {}
    web |= {".helmignore": "*.md\n"} if dice.random() < 0.3 else {}
    layers = {f"values-{n}.yaml": some_values(dice) for n in range(dice.randint(0, 3))}
    files = {f"web/{file}": text for file, text in web.items()} | {f"part/{file}": text for file, text in part.items()}
    source = dice.choice(["web", "web", "web.tgz"]) if way != "file" else "web"
    repository = tree({**files, **layers, "web.tgz": package(web)})

    def given(file):
        inline = dice.choice([None, layers[file], parse_file(layers[file].encode(), file).documents[0].value])
        return InlineValues(inline, lambda _: Spot(AT)) if inline else ValuesFile(file, AT)

    parameters = tuple(
        Parameter(dice.choice(["a", "image.tag", "list[1]"]), dice.choice(["7", "true", "null", "x\\,y"]), AT, flag)
        for flag in dice.sample(["set", "set-string"], dice.randint(0, 2))
    )
    crds, version, apis = dice.random() < 0.5, dice.choice([None, "1.29.1"]), dice.choice([(), ("x.example/v1",)])
    release = Release(source, "one", "shop", AT, tuple(map(given, layers)), parameters, (), crds, version, apis)
    ours = template(repository, Remotes(), release).manifests

    if way == "file":
        subprocess.run([helm, "dependency", "build", "web"], cwd=repository.root, check=True, capture_output=True)
    command = [helm, "template", "one", source, "-n", "shop", *["--include-crds"] * crds]
    command += [word for file in layers for word in ("-f", file)] + [word for api in apis for word in ("-a", api)]
    command += [word for each in parameters for word in (f"--{each.flag}", f"{each.name}={each.value}")]
    command += ["--kube-version", version] if version else []
    theirs = subprocess.run(command, cwd=repository.root, capture_output=True)
    assert bool(ours.unreadable) == bool(theirs.returncode), (ours.findings, theirs.stderr)
    expected = [] if theirs.returncode else list(filter(None, yaml.safe_load_all(theirs.stdout)))
    assert [each.body for each in ours.documents] == expected
