"""A Helm source, which Argo CD renders with `helm template`."""

import posixpath
import re
from collections.abc import Iterator

from reconciler.adapters.appliers.argocd.checkout import Checkout, is_applied_branch, joined
from reconciler.adapters.appliers.argocd.globs import fixed_folder, matches_values
from reconciler.adapters.appliers.context import Elsewhere
from reconciler.adapters.appliers.helm.release import InlineValues, Parameter, Release, RemoteChart, ValuesFile
from reconciler.adapters.appliers.helm.rendering import template
from reconciler.adapters.appliers.specs import below, failed
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifests


def build(checkout: Checkout, folder: str | None) -> Manifests:
    context, source, options = checkout.context, checkout.source, checkout.source.helm
    files, parameters = inputs(checkout)
    # valuesObject does not add to values: it takes their place.
    field, inline = (
        ("values", options.values) if options.values_object is None else ("valuesObject", options.values_object)
    )
    release = Release(
        chart=_remote_chart(checkout) if folder is None else folder,
        name=options.release_name or context.key.name,
        namespace=options.namespace or checkout.namespace or context.config.default_namespace,
        at=checkout.at("chart" if source.chart else "path"),
        values=(*files, *([InlineValues(inline, below(checkout.locate, "helm", field))] if inline else ())),
        parameters=parameters,
        include_crds=not options.skip_crds,
        kube_version=options.kube_version or None,
        api_versions=options.api_versions,
        skip_schema=options.skip_schema_validation,
    )
    rendered = template(context.tree, context.remotes, release)
    if rendered.refusal:
        raise Elsewhere(*rendered.refusal)
    return rendered.manifests


def inputs(checkout: Checkout) -> tuple[list[ValuesFile], tuple[Parameter, ...]]:
    """The values files and the parameters. The files of this repository are watched, even if another is elsewhere."""
    options = checkout.source.helm
    written = {("helm", "valueFiles", index): path for index, path in enumerate(options.value_files)}
    for path in filter(None, (_in_tree(checkout, path, field) for field, path in written.items())):
        checkout.context.tree.entries(fixed_folder(path))
    return list(_values_files(checkout)), tuple(_parameters(checkout))


def _remote_chart(checkout: Checkout) -> RemoteChart:
    source = checkout.source
    if not source.chart:
        repository, _, name = source.repo_url.rstrip("/").rpartition("/")
        return RemoteChart(repository, name, source.target_revision)
    # A registry is written without its scheme.
    repository = source.repo_url if "://" in source.repo_url else f"oci://{source.repo_url}"
    return RemoteChart(repository, source.chart, source.target_revision)


def _values_files(checkout: Checkout) -> Iterator[ValuesFile]:
    """In order, each once. One that is named keeps its own place, whatever a pattern matches."""
    options = checkout.source.helm
    files = [_resolve(checkout, path, "helm", "valueFiles", index) for index, path in enumerate(options.value_files)]
    named, seen = {file.path for file in files}, set[tuple[str, bool]]()
    for file in files:
        paths = [file.path]
        if re.search(r"[*?\[]", file.path):
            if file.in_chart:
                raise Elsewhere("it has a pattern for values files inside a remote chart", "name each file", file.at)
            entries = checkout.context.tree.entries(fixed_folder(file.path))
            paths = [entry.path for entry in entries if matches_values(file.path, entry.path)]
            if not paths and not options.ignore_missing_value_files:
                raise failed(
                    f"no values file matches {file.path}", "correct it, or set ignoreMissingValueFiles", file.at
                )
            # A folder's own files come before those of its subfolders.
            paths = sorted(set(paths) - named, key=lambda path: (path.split("/")[:-1], path))
        for path in paths:
            if (path, file.in_chart) not in seen:
                seen.add((path, file.in_chart))
                yield ValuesFile(path, file.at, options.ignore_missing_value_files, file.in_chart)


def _parameters(checkout: Checkout) -> Iterator[Parameter]:
    options = checkout.source.helm
    last = {(parameter.name, parameter.force_string): index for index, parameter in enumerate(options.parameters)}
    for index in last.values():
        parameter, path = options.parameters[index], ("helm", "parameters", index, "value")
        value = checkout.substitute(parameter.value, *path)
        if not (value.startswith("{") and value.endswith("}")):
            value = re.sub(r"(?<!\\),", r"\\,", value)
        yield Parameter(parameter.name, value, checkout.at(*path), "set-string" if parameter.force_string else "set")
    for index, from_file in enumerate(options.file_parameters):
        file = _resolve(checkout, from_file.path, "helm", "fileParameters", index, "path")
        if file.in_chart:
            raise Elsewhere(
                "a parameter is a file inside a remote chart", "take it from a source with a `ref`", file.at
            )
        yield Parameter(from_file.name, file.path, file.at, "set-file")


def _resolve(checkout: Checkout, written: str, *field: str | int) -> ValuesFile:
    at, (first, _, _) = checkout.at(*field), written.partition("/")
    if (path := _in_tree(checkout, written, field)) is not None:
        return ValuesFile(path, at)
    if first.startswith("$") and first[1:] in checkout.refs:
        raise _values_elsewhere(f"{first} is another repository or revision", at)
    if "://" in written:
        raise _values_elsewhere("a values file is a URL", at)
    if checkout.folder is None:
        return ValuesFile(posixpath.normpath(checkout.substitute(written, *field).lstrip("/")), at, in_chart=True)
    raise _values_elsewhere("a values file lies outside the folder that is planned", at)


def _in_tree(checkout: Checkout, written: str, field: tuple[str | int, ...]) -> str | None:
    first, _, rest = written.partition("/")
    if first.startswith("$") and (ref := checkout.refs.get(first[1:])):
        if not is_applied_branch(checkout.context, ref.repo_url, ref.target_revision):
            return None
        path = joined("", checkout.substitute(rest, *field).lstrip("/"))
    elif checkout.folder is None or "://" in written:
        return None
    else:
        path = checkout.substitute(written, *field)
        path = joined("", path.lstrip("/")) if path.startswith("/") else joined(checkout.source.path, path)
    if path.partition("/")[0] == "..":
        raise failed("a values file lies outside the repository", "correct its path", checkout.at(*field))
    return checkout.context.in_tree(path)


def _values_elsewhere(why: str, at: Position) -> Elsewhere:
    return Elsewhere(why, "keep the values on this branch, or review them where they live", at)
