import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reconciler.api import names
from reconciler.api.masked_hub import mask_hub
from reconciler.api.meta import Ref
from reconciler.api.secrets.comparing import equal_but_for_masks
from reconciler.api.secrets.marks import MASK, is_masked
from reconciler.api.secrets.objects import mask_object
from reconciler.api.secrets.reports import mask_message
from tests.adapters.export.hub_items import APPLICATION, first, hub_of

PIN = "424242"


def secret(**fields):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, **(fields or {"data": {"pin": PIN}})}


def annotated(body, **annotations):
    return {
        **body,
        "metadata": {"name": "x", "annotations": body.get("metadata", {}).get("annotations", {}) | annotations},
    }


def applied(body):
    return annotated(body, **{names.LAST_APPLIED: json.dumps(body), "kapp.k14s.io/original": json.dumps(body)})


def override(kind, path, value, selectors="resourceSelectors"):
    rule = {"jsonPatchOverrides": [{"op": "add", "path": path, "value": value}]}
    return {"kind": "ResourceOverride", "spec": {selectors: [{"kind": kind}], "policy": {"overrideRules": [rule]}}}


def patch_value(body):
    return body["spec"]["policy"]["overrideRules"][0]["jsonPatchOverrides"][0]["value"]


def old_envelope(text):
    return annotated({"kind": "ConfigMap", "data": {"pin.yaml": text}}, **{names.ENVELOPE_CONFIG_MAP: "true"})


HOLDERS = {
    "data": secret(),
    "number-in-string-data": secret(stringData={"pin": int(PIN)}),
    "misspelt-field": secret(stringdata={"pin": PIN}),
    "value-at-the-top": secret(stringData=None, pin=PIN),
    "data-under-metadata": secret(metadata={"name": "db", "stringData": {"pin": PIN}}),
    "last-applied": applied(secret(stringData={"pin": PIN})),
    "broken-last-applied": annotated(secret(), **{names.LAST_APPLIED: '{"kind":"Secret","data":{"pin":"424242'}),
    "snapshot": {"spec": {"selectedResources": [applied(secret())]}},
    "hash-of-snapshot": annotated({"spec": {"selectedResources": [secret()]}}, **{names.RESOURCE_HASH: PIN}),
    "envelope": applied({"kind": "ResourceEnvelope", "data": {"db.yaml": secret()}}),
    "envelope-entry-without-kind": {"kind": "ResourceEnvelope", "data": {"db.yaml": {"data": {"pin": PIN}}}},
    "old-envelope": applied(old_envelope(f"kind: Secret\nstringData:\n  pin: {PIN}\n")),
    "broken-old-envelope": old_envelope(f"kind: Secret\nstringData: [{PIN}"),
    "patch": applied(override("Secret", "/data/pin", PIN)),
    "patch-of-all-data": override("Secret", "/stringData", {"pin": PIN}),
    "patch-through-namespace": override("Namespace", "/data/pin", PIN, "clusterResourceSelectors"),
    "patch-inside-envelope": override("ResourceEnvelope", "/data/db.yaml/data/pin", PIN),
    "patch-of-envelope-entry": override("ResourceEnvelope", "/data/db.yaml", secret()),
    "patch-of-old-envelope": override("ConfigMap", "/data/pin.yaml", json.dumps(secret())),
    "patch-of-all-old-entries": override("ConfigMap", "/data", {"pin.yaml": json.dumps(secret())}),
    "patch-of-aligned-entry": override("ConfigMap", "/data/pin.yaml", f"kind:       Secret\ndata: {{pin: {PIN}}}"),
    "override-snapshot": {"spec": {"overrideSpec": override("Secret", "/data/pin", PIN)["spec"], "overrideHash": PIN}},
}


@pytest.mark.parametrize("name", HOLDERS)
def test_the_value_goes_and_its_key_stays(name):
    body = copy.deepcopy(HOLDERS[name])
    masked = mask_object(body)
    assert PIN not in json.dumps(masked)
    assert "pin" in json.dumps(masked)
    assert body == HOLDERS[name]
    assert mask_object(masked) == masked


@pytest.mark.parametrize(
    "body",
    [
        applied({"kind": "ConfigMap", "data": {"secretName": PIN}}),
        annotated({"kind": "Deployment", "spec": {"volumes": [{"secret": {"secretName": "db"}}]}}, checksum=PIN),
        applied(override("ConfigMap", "/data/pin", PIN)),
        {"kind": "Gateway", "spec": {"certificateRefs": [{"kind": "Secret", "name": "tls"}]}},
        secret(apiVersion="vault.example.com/v1", spec={"region": "eu"}),
        override("Secret", "/metadata/labels/team", "shop"),
        old_envelope("kind: Role\nrules: [{resources: [secrets]}]\n"),
    ],
)
def test_what_holds_no_secret_is_untouched(body):
    assert mask_object(body) == body


def test_a_masked_patch_still_needs_its_labels():
    region = "${MEMBER-CLUSTER-LABEL-KEY-region}"
    value = patch_value(mask_object(override("Secret", "/stringData/url", f"{PIN}@{region}/{PIN}")))
    assert (value, is_masked(value)) == (MASK + region, True)
    unclosed = patch_value(mask_object(override("Secret", "/stringData/url", region[:-1] + PIN)))
    assert unclosed == MASK + "${MEMBER-CLUSTER-LABEL-KEY-"


def test_a_masked_value_equals_any_but_a_key_counts():
    assert equal_but_for_masks(mask_object(secret()), secret(data={"pin": "other"}))
    assert not equal_but_for_masks(mask_object(secret()), secret(data={"other": PIN}))


KEYS = "kind data stringData metadata annotations spec policy overrideRules jsonPatchOverrides resourceSelectors path"
ANY_JSON = st.recursive(
    st.sampled_from([None, 1, "Secret", "ResourceEnvelope", "ConfigMap", "/data/x"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from([*KEYS.split(), names.LAST_APPLIED]), inner),
    max_leaves=12,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), ANY_JSON))
def test_any_shape_can_be_masked_and_masked_again(body):
    assert mask_object(mask_object(body)) == mask_object(body)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        (
            f'Failed to apply the override rules: input "{PIN}${{X" is missing the closing bracket `}}`',
            "closing bracket",
        ),
        (f'Failed to apply the override rules: put "{PIN}" is missing the closing bracket `}}`', "Failed to apply"),
        (f'label key region","pin":"{PIN}" not found on cluster a', "not found on cluster a"),
        (f"""failed to parse the wrapped manifest: Object 'Kind' is missing in '{{"pin":"{PIN}"}}'""", "wrapped"),
        (f'Work "a" is invalid: spec.workload: Invalid value: "{PIN}"', "spec.workload"),
    ],
)
def test_a_message_keeps_its_cause_and_loses_the_value(message, kept):
    masked = mask_message(message)
    assert (PIN in masked, kept in masked, mask_message(masked)) == (False, True, masked)


def test_a_missing_label_is_still_named():
    assert mask_message("label key example.com/tier not found on cluster a").startswith("label key example.com/tier")


def test_what_a_binding_reports_of_a_secret_is_masked_on_reading(tmp_path):
    items = APPLICATION.items()
    status = first(items, "ClusterResourceBinding")["status"]
    difference = {"path": "/data/pin", "valueInHub": PIN, "valueInMember": PIN + "1"}
    status["conditions"][1] |= {"status": "False", "message": f"input {PIN} is missing the closing bracket"}
    status["failedPlacements"] = [{"kind": "Secret", "condition": {"reason": "Denied", "message": f"{PIN} is weak"}}]
    status["driftedPlacements"] = [{"kind": "Secret", "observedDrifts": [difference]}]
    status["diffedPlacements"] = [
        {"kind": "Secret", "observedDiffs": [difference]},
        {"kind": "ConfigMap", "observedDiffs": [{"path": "/data/color", "valueInHub": "blue"}]},
    ]
    bindings = repr(hub_of(tmp_path, items).bindings)
    assert PIN not in bindings
    assert all(word in bindings for word in ("/data/pin", "Denied", "blue"))


def test_a_masters_hash_is_masked_for_a_secret_in_another_part(tmp_path):
    items = APPLICATION.items()
    master = first(items, "ClusterResourceSnapshot")
    part = copy.deepcopy(master)
    part["metadata"] |= {"name": "shop-0-0", "annotations": {names.SNAPSHOT_SUBINDEX: "0"}}
    master["spec"]["selectedResources"] = []
    masked_part, masked_master = mask_hub(hub_of(tmp_path, [*items, part])).resource_snapshots[Ref("", "shop")]
    assert masked_master.metadata.annotations[names.RESOURCE_HASH] == MASK
    assert (masked_master.is_master, masked_part.is_master) == (True, False)
