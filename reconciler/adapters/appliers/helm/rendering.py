"""Runs `helm template` on a copy of a chart and its values."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

from reconciler.adapters.appliers.builders import sandbox
from reconciler.adapters.appliers.builders.complaints import masked_complaint
from reconciler.adapters.appliers.builders.faults import BuildFault, NotAllowed
from reconciler.adapters.appliers.builders.reach import Files, entry_at, inside, read_file
from reconciler.adapters.appliers.builders.remembering import OBJECT_BYTES, remembered
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.builders.values import nodes, overlaid
from reconciler.adapters.appliers.helm.archives import all_files
from reconciler.adapters.appliers.helm.charts import Chart, load_chart
from reconciler.adapters.appliers.helm.origins import ChartOrigins, Layer, layers_in
from reconciler.adapters.appliers.helm.program import find_helm
from reconciler.adapters.appliers.helm.release import (
    ChartRefusal,
    InlineValues,
    Parameter,
    Release,
    Rendered,
    ValuesFile,
)
from reconciler.adapters.appliers.helm.varying import steadied
from reconciler.adapters.files.documents import parse_file
from reconciler.adapters.files.objects import read_objects
from reconciler.adapters.files.tree import Tree
from reconciler.api.yaml.writer import dump_yaml
from reconciler.model.findings import CannotRun, Finding, Position
from reconciler.model.manifests import Manifest, Manifests, Spot

_SOURCE = re.compile(rb"^---\n# Source: (.*)\n", re.MULTILINE)
_BLAMED = re.compile(r"(?<![^\s(])([^\s()\"]+/templates/[^\s():\"]+)(?::(\d+))?")
_MAKES_A_SECRET = re.compile(rb"kind\W{1,40}Secret\b", re.IGNORECASE)
# What helm would stumble over too, or spend the memory on that the limits are there to save.
_UNFIT = ("refused-syntax", "refused-encoding", "refused-over-limit", "refused-unreadable")


class _Job(NamedTuple):
    """All that a render depends on."""

    command: tuple[str, ...]
    files: tuple[tuple[str, bytes], ...]


class _Output(NamedTuple):
    # The file of each is its source as helm names it. Findings have no position yet.
    documents: tuple[Manifest, ...] = ()
    findings: tuple[Finding, ...] = ()
    complaint: str | None = None


def template(tree: Tree, remotes: Remotes, release: Release) -> Rendered:
    values = _Values(tree)
    try:
        chart = load_chart(tree, remotes, release.chart)
        values.read.update(chart.places.values())
        job = values.job(chart, release)
        try:
            output = _render(job)
        except CannotRun as error:
            raise CannotRun(error.message, error.hint, release.at) from None
        origins = ChartOrigins(chart, lambda: values.layers, release.at)
        if output.complaint is not None:
            raise _failure(output.complaint, job, values, origins, release)
    except BuildFault as fault:
        refusal = (
            ChartRefusal(fault.message, fault.hint, fault.at or release.at) if isinstance(fault, NotAllowed) else None
        )
        return Rendered(fault.as_manifests("helm-failed", release.at), (), frozenset(values.read), refusal)
    documents: list[Manifest] = []
    crds: list[Manifest] = []
    for document in output.documents:
        source = origins.template_named(document.file)
        locate = partial(origins.locate, document.body, source)
        documents.append(replace(document, file=origins.file_of(source), locate=locate))
        crds += documents[-1:] if re.match(r"[^/]+/(charts/[^/]+/)*crds/", document.file) else ()
    findings = tuple(replace(found, at=release.at) for found in output.findings)
    return Rendered(Manifests(tuple(documents), findings), tuple(crds), frozenset(values.read))


def values_to_hide(files: Files, layers: list[Layer]) -> Iterator[str]:
    """Any value may be a Secret's, if a chart makes one."""
    if any(_MAKES_A_SECRET.search(data) for _, data in all_files(files)):
        found = (value for layer in layers for _, value in nodes(layer.values))
        yield from (str(value) for value in found if type(value) in (str, int))


class _Values:
    """Gathers the values of one release."""

    def __init__(self, tree: Tree):
        self._tree = tree
        self.read: set[str] = set()
        self.layers: list[Layer] = []

    def job(self, chart: Chart, release: Release) -> _Job:
        files = {f"chart/{file}": data for file, data in chart.files.items()}
        if "values.yaml" in chart.places:
            _checked_layers(chart.files["values.yaml"], chart.places["values.yaml"])
        if release.defaults:
            for default in release.defaults:
                self._add(chart, default)
            files["chart/values.yaml"] = dump_yaml(reduce(overlaid, (each.values for each in self.layers), {})).encode()
        options = [f"--namespace={release.namespace}", *(f"--api-versions={each}" for each in release.api_versions)]
        options += [f"--kube-version={release.kube_version}"] if release.kube_version else []
        options += ["--include-crds"] * release.include_crds + ["--skip-schema-validation"] * release.skip_schema
        for index, layer in enumerate(release.values):
            files[f"values/{index}.yaml"] = self._add(chart, layer)
            options.append(f"--values=values/{index}.yaml")
        for index, parameter in enumerate(release.parameters):
            value = parameter.value
            if parameter.flag == "set-file":
                value = f"values/{index}.txt"
                files[value] = self._file_parameter(parameter)
            else:
                self.layers.append(_parameter_layer(parameter))
            options.append(f"--{parameter.flag}={parameter.name}={value}")
        return _Job((find_helm(), "template", *options, "--", release.name, "./chart"), tuple(sorted(files.items())))

    def _add(self, chart: Chart, source: ValuesFile | InlineValues) -> bytes:
        if isinstance(source, InlineValues):
            if not isinstance(source.values, str):
                self.layers.append(Layer(*source))
                return dump_yaml(source.values).encode()
            data, file, at = source.values.encode(errors="replace"), None, source.locate(()).at
        else:
            (data, file), at = self._file(chart, source), source.at
        layers = _checked_layers(data, file or "", None if file else at)
        self.layers += layers if file else [Layer(layer.values, lambda _: Spot(at)) for layer in layers]
        return data

    def _file(self, chart: Chart, source: ValuesFile) -> tuple[bytes, str | None]:
        """The content, and its path if the tree has it."""
        try:
            path = inside("", source.path)
            if source.in_chart and path in chart.files:
                return chart.files[path], chart.places.get(path)
            if not source.in_chart and (entry := entry_at(self._tree, path)):
                self.read.add(path)
                return read_file(self._tree, entry), path
        except BuildFault as fault:
            fault.at = source.at
            raise
        if source.optional:
            return b"", None
        raise BuildFault(f"there is no file at {path}", "correct the path", source.at)

    def _file_parameter(self, parameter: Parameter) -> bytes:
        if re.search("[,=]", parameter.name):
            raise BuildFault("the name of a file parameter has `,` or `=`", "give each file its own", parameter.at)
        return self._file(Chart({}), ValuesFile(parameter.value, parameter.at))[0]


def _checked_layers(data: bytes, file: str, at: Position | None = None) -> list[Layer]:
    for fault in parse_file(data, file).faults:
        if fault.code in _UNFIT:
            raise BuildFault(fault.message, fault.hint, at or fault.at, fault.code)
    layers = layers_in(data, file)
    if not all(isinstance(layer.values, dict) for layer in layers):
        raise BuildFault("these values are no mapping", "write `name: value` lines", at or Position(file, 1))
    return layers


def _parameter_layer(parameter: Parameter) -> Layer:
    values: Any = parameter.value
    for step in reversed(re.split(r"(?<!\\)\.", parameter.name)):
        values = {step.replace("\\", ""): values}
    return Layer(values, lambda _: Spot(parameter.at))


def _run(command: tuple[str, ...], files: Files) -> _Output:
    output, complaint = sandbox.run(command, files)
    if output is None:
        return _Output(complaint=complaint)
    documents: list[Manifest] = []
    before, *pieces = _SOURCE.split(output)
    for source, text in zip((b"", *pieces[::2]), (before, *pieces[1::2]), strict=True):
        name = source.decode(errors="replace")
        found = read_objects(text, name, expected=True)
        if found.unreadable:
            found = _as_helm_reads(text, name) or found
        if found.unreadable:
            return _Output(complaint=f"in what {name} renders to, {found.findings[0].message}")
        if found.skipped and parse_file(text, name).documents:
            return _Output(complaint=f"what {name} renders to has no apiVersion or no kind")
        documents += found.documents
    return _Output(tuple(documents))


def _as_helm_reads(text: bytes, name: str) -> Manifests | None:
    """Many charts write a label twice. Helm keeps the last."""
    parsed = parse_file(text, name)
    if parsed.faults:
        return None
    return read_objects("---\n".join(dump_yaml(each.value) for each in parsed.documents).encode(), name, expected=True)


def _render_steadily(job: _Job) -> _Output:
    files = dict(job.files)
    output = _run(job.command, files)
    if output.complaint is not None:
        return output

    def again(other: Files) -> tuple[Manifest, ...]:
        return _run(job.command, other).documents

    return _Output(*steadied(output.documents, files, again, Position(""), applies_tests=False))


_render = remembered(
    _render_steadily, lambda job, output: sum(len(data) for _, data in job.files) + OBJECT_BYTES * len(output.documents)
)


def _failure(complaint: str, job: _Job, values: _Values, origins: ChartOrigins, release: Release) -> BuildFault:
    """At the template's line if helm names one. A chart that asks for a value, or refuses one, is not at fault."""
    at, files = release.at, dict(job.files)
    blamed = _BLAMED.findall(complaint)
    if blamed and "execution error at" not in complaint:
        source, line = blamed[-1]
        at = origins.place_in(origins.template_named(source), int(line or 1))
    elif refused := re.search(r"^- at '/([^']+)'|^- ([\w.]+): ", complaint, re.MULTILINE):
        at = origins.place_of_value(re.split("[/.]", refused[1] or refused[2])) or at
    inputs = [data for file, data in job.files if "values" in file] + [each.encode() for each in job.command]
    cause = masked_complaint(complaint, inputs, values_to_hide(files, values.layers))
    return BuildFault(f"helm cannot render this chart: {cause}", "mend the chart or its values", at)
