"""The values that helm-controller gives a chart: `valuesFrom` in order, then `values`, then each `targetPath`."""

import re

from reconciler.adapters.appliers.context import Context
from reconciler.adapters.appliers.flux.spec import HelmRelease, Reference
from reconciler.adapters.appliers.helm.release import InlineValues, Parameter
from reconciler.adapters.appliers.specs import failed
from reconciler.api.meta import Key, dig
from reconciler.model.findings import Position
from reconciler.model.manifests import Manifest, Spot, is_unknown


class Values:
    """A Secret's values are never given to the chart, which could put them into any object."""

    def __init__(self, manifest: Manifest, spec: HelmRelease, context: Context):
        self.layers: tuple[InlineValues, ...] = ()
        self.parameters: tuple[Parameter, ...] = ()
        # Why a whole layer is unknown, the way out, and the line that asks for it.
        self.lacking: tuple[str, str, Position] | None = None
        self.has_unknowns = manifest.has_unknowns
        for index, reference in enumerate(spec.values_from):
            key = Key("", reference.kind, context.key.namespace, reference.name)
            self._add(reference, key, context.find(key), manifest.at("spec", "valuesFrom", index))
        self.layers += (InlineValues(spec.values, lambda path: manifest.locate(("spec", "values", *path))),)

    def _add(self, reference: Reference, key: Key, holder: Manifest | None, at: Position) -> None:
        name, body = reference.values_key, holder.body if holder else {}
        text = dig(body, "data", name) if dig(body, "stringData", name) is None else body["stringData"][name]
        if text is None and reference.optional:
            return
        if holder and text is None:
            raise failed(f"{key} has no key {name}", "add it, or correct valuesKey", at)
        self.has_unknowns |= holder is None or key.kind == "Secret" or holder.has_unknowns
        if holder is None or key.kind == "Secret" or (is_unknown(text) and str(text).startswith("ENC[")):
            if reference.target_path:
                # A variable of this name is masked wherever the hub's value would show.
                stand_in = "$\\{SECRET_" + re.sub(r"\W", "_", f"{key.name}_{name}").upper() + "\\}"
                self.parameters += (Parameter(reference.target_path, stand_in, at, "set-string"),)
            else:
                why = f"some of its values are in {key}, which {'is not read' if holder else 'git lacks'}"
                self.lacking = why, "keep what is not secret in git, and give each secret a targetPath", at
        elif reference.target_path:
            self.parameters += (_parameter(reference, str(text), holder.at("data", name)),)
        else:
            self.layers += (InlineValues(str(text), lambda _: Spot(holder.at("data", name))),)


def _parameter(reference: Reference, text: str, at: Position) -> Parameter:
    if reference.literal:
        return Parameter(reference.target_path, re.sub(r"[\\,\[\]{}]", r"\\\g<0>", text), at, "set-string")
    if text[:1] in ("'", '"') and text.endswith(text[0]):
        return Parameter(reference.target_path, text.strip("'\""), at, "set-string")
    return Parameter(reference.target_path, text, at)
