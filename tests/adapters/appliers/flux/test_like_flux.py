"""Generated repositories and variables, against the real `flux`. FLUX_SEEDS sets how many."""

import os
import random
import subprocess

import pytest

from reconciler.adapters.appliers.flux.envsubst import BadSubstitution, substitute
from reconciler.adapters.files.dir_tree import DirTree
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.manifests.loading import load_manifests
from reconciler.model.settings import Config
from tests.adapters.appliers.flux.repos import kustomization, placement, web
from tests.support import gitrepos
from tests.support.programs import need

SEEDS = range(int(os.environ.get("FLUX_SEEDS", 12)))
VARIABLES = {"A": "alpha-Beta.gz", "N": "3", "T": "true", "Y": "yes", "E": "", "L": "[a, b]", "P": "a/b/c", "F": "1.10"}
EXPRESSIONS = (
    *("${A}", "${N}", "${T}", "${Y}", "${E}", "${L}", "${F}", "${U}", "${U:=x y}", "${E:-${N}}", "${A=b}", "${U:+z}"),
    *("${A^}", "${A^^}", "${A,,}", "${#A}", "${A:2}", "${A:1:3}", "${P#*/}", "${P##*/}", "${P%/*}", "${A%%.*}"),
    *("${P/b/x}", "${P//\\//-}", "${A/#al/x}", "${A/%gz/}", "$${A}", "$$", "$A", "$(A)", "$$${N}", "a", "-", "."),
)
SCALARS = (
    "yes",
    "No",
    "on",
    "y",
    "'no'",
    "true",
    "1",
    "1.5",
    "'1'",
    "2026-01-02",
    "'2026-01-02'",
    "null",
    "a b",
    "1e3",
)


def text(chance, wrong=0.0):
    parts = chance.choices(EXPRESSIONS, k=chance.choice((1, 1, 2, 3)))
    return "".join(parts) + (chance.choice(("${A-b}", "${", "${A.b}", "${A/x}", "${}")) * (chance.random() < wrong))


def thing(chance, name):
    fields = "".join(f"  s{n}: {chance.choice(SCALARS)}\n" for n in range(3))
    fields += "".join(f"  v{n}: '{text(chance, 0.002)}'\n" for n in range(2))
    fields += f"  script: |\n    echo {text(chance)}\n    done\n"
    notes = ("", "", "  annotations: {}\n", "  annotations: {a: 1, b: yes, c: 1.10, d: 2026-01-02}\n")
    notes += ("  annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n",)
    notes += ("  annotations: {config.kubernetes.io/local-config: 'true'}\n",)
    return f"apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: {name}\n{chance.choice(notes)}spec:\n{fields}"


def generated(seed):
    chance = random.Random(seed)
    files = {"app/web.yaml": web(), "app/placement.yml": placement()}
    for number in range(chance.randint(1, 4)):
        folder = chance.choice(("app", "app/deep/er", "app/.hidden"))
        suffix = chance.choice(("yaml", "yaml", "yml", "YAML", "json", "txt"))
        files[f"{folder}/f{number}.{suffix}"] = "---\n".join(thing(chance, f"t{number}-{n}") for n in range(2))
    odd = {"app/empty.yaml": "# nothing\n", "app/values.yaml": "a: 1\n", "app/twin.yaml": web()}
    files |= {path: content for path, content in odd.items() if chance.random() < 0.06}
    if chance.random() < 0.5:
        extra = chance.choice(("", "", "namePrefix: in-\n", "configMapGenerator: [{name: c, literals: [a=b]}]\n"))
        files["app/base/kustomization.yaml"] = f"resources: [a.yaml, ../../shared.yaml]\n{extra}"
        files |= {name: thing(chance, name[-6:-5]) for name in ("app/base/a.yaml", "app/base/b.yaml", "shared.yaml")}
    if chance.random() < 0.3:
        extra = chance.choice(
            ("", "unknown: 1\n", "images: [{name: example.com/web, newTag: old}]\n", "namespace: x\n")
        )
        files["app/kustomization.yaml"] = f"resources: [web.yaml, placement.yml]\n{extra}"
    files["part/kustomization.yaml"] = "kind: Component\ncommonAnnotations: {part: 'on'}\n"
    patch = "- {op: replace, path: /spec/replicas, value: '${N}'}"
    fields = {
        "targetNamespace": "team",
        "namePrefix": "pre-",
        "nameSuffix": "-post",
        "patches": [{"target": {"kind": "Deployment"}, "patch": patch}],
        "images": [{"name": "example.com/web", "newName": "example.com/other", "newTag": "${F}"}],
        "components": ["../part"],
    }
    spec = {name: value for name, value in fields.items() if chance.random() < 0.3} if chance.random() < 0.6 else {}
    if chance.random() < 0.3:
        spec["commonMetadata"] = {"labels": {"team": "a"}, "annotations": {"note": "${A}"}}
    if chance.random() < 0.7:
        spec["postBuild"] = {"substitute": VARIABLES}
    return {**files, "manifests/app.yaml": kustomization("app", "./app", **spec)}


def in_order(bodies):
    return sorted(bodies, key=lambda body: (body["kind"], body["metadata"]["name"]))


def without_owner(body):
    labels = {name: value for name, value in body["metadata"].pop("labels").items() if "fluxcd.io/name" not in name}
    body["metadata"] |= {"labels": labels} if labels else {}
    return body


@pytest.mark.parametrize("seed", SEEDS)
def test_a_kustomization_gives_what_flux_builds(tmp_path, seed):
    need("kustomize")
    gitrepos.write(tmp_path, generated(seed))
    ours = load_manifests(DirTree(tmp_path), Config())
    command = [
        "build",
        "kustomization",
        "app",
        "--dry-run",
        "--path",
        "app",
        "--kustomization-file",
        "manifests/app.yaml",
    ]
    environment = {"HOME": str(tmp_path), "KUBECONFIG": os.devnull}
    real = subprocess.run([need("flux"), *command], cwd=tmp_path, capture_output=True, env=environment)
    assert bool(ours.unreadable) == bool(real.returncode), (real.stderr, ours.findings)
    expected = [without_owner(each.body) for each in read_objects(real.stdout, "-", expected=True).documents]
    assert in_order(each.body for each in ours.documents if each.owner) == in_order(expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_variables_give_what_flux_substitutes(seed):
    chance = random.Random(seed)
    template = " ".join(text(chance, 0.01) for _ in range(30)) + "\n"
    real = subprocess.run([need("flux"), "envsubst"], input=template, capture_output=True, text=True, env=VARIABLES)
    try:
        ours = substitute(template, lambda name, _: VARIABLES.get(name, ""))
    except BadSubstitution:
        ours = None
    assert ours == (None if real.returncode else real.stdout)
