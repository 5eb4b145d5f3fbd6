import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reconciler.api import names
from reconciler.api.secrets.comparing import equal_but_for_masks, hidden_values
from reconciler.api.secrets.marks import MASK, holds_mask, stand_in
from reconciler.api.secrets.objects import mask_object, mask_text
from reconciler.api.secrets.pointers import mask_pointer
from reconciler.api.secrets.reports import ReportMasker
from reconciler.api.secrets.substitutions import mask_substituted
from tests.support.credentials import TEXTS, config_map, spellings, workloads

IT, OTHER = "q7Lm2Xw9Rt4Zb8Kd", "Vn3Hs6Jp1Yc5Fg0A"


@pytest.mark.parametrize("form", TEXTS)
def test_a_text_loses_its_credential_and_nothing_else(form):
    assert mask_text(TEXTS[form].replace("@@", IT)) == TEXTS[form].replace("@@", MASK)


@pytest.mark.parametrize("form", sorted(TEXTS.keys() - {"url-with-token-as-user", "json-on-one-line"}))
def test_a_password_need_not_look_generated(form):
    assert "swordfish" not in mask_text(TEXTS[form].replace("@@", "swordfish"))


@pytest.mark.parametrize(
    "text",
    [
        "postgres://u:left@mid/right@db/a",
        "a=1\npassword=left mid right\n",
        "--password=left;mid&right",
        "pwd: left,right",
    ],
)
def test_no_piece_of_an_awkward_password_stays(text):
    assert not any(piece in mask_text(text) for piece in ("left", "mid", "right"))


@pytest.mark.parametrize("form", workloads(IT))
def test_a_masked_workload_equals_the_clear_one_and_lists_what_it_hides(form):
    body, rotated = workloads(IT)[form], workloads(OTHER)[form]
    masked = mask_object(body)
    assert holds_mask(masked)
    assert not any(spelling in json.dumps(masked) for spelling in spellings(IT))
    assert mask_object(masked) == masked == mask_object(rotated)
    assert equal_but_for_masks(masked, body)
    assert not equal_but_for_masks(body, rotated)
    assert hidden_values(body).keys() == hidden_values(rotated).keys()
    assert hidden_values(body) != hidden_values(rotated)


@pytest.mark.parametrize("form", sorted(TEXTS.keys() - {"secret-as-text"}))
def test_an_edit_beside_a_credential_is_a_change_and_no_rotation(form):
    text = TEXTS[form].replace("@@", IT)
    edited = text + ("\n" if form.startswith("json") else "\ndebug: true\n")
    assert not equal_but_for_masks(mask_text(text), edited)
    assert hidden_values({"file": text}) == hidden_values({"file": edited})


@pytest.mark.parametrize("name", ["REDIS_AUTH", "NEO4J_AUTH", "AUTH", "basicAuth", "RABBITMQ_ERLANG_COOKIE"])
@pytest.mark.parametrize("value", ["short", "admin:short", "token123"])
def test_a_short_value_under_a_name_for_authentication_is_masked(name, value):
    body = {name: value, "env": [{"name": name, "value": value}], "file": f"{name}={value}\nport=1\n"}
    assert value not in json.dumps(mask_object(body))


READABLE = """
image: registry.example:5000/vault-token:1.2@sha256:0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d
chart: oci://registry.example:5000/charts/shop@sha256:0f3a9c1d0f3a9c1d
repoURL: ssh://git@git.example:22/shop/fleet.git
secretName: db
existingSecret: db
existingSecretPasswordKey: password
imagePullSecret: regcred
secret: shop-tls
passwordKey: password
tokenPath: /var/run/token
passwordFile: creds.txt
tokenTTL: 1h
SMTP_AUTH: CRAM-MD5
AUTH: ldap,oidc
REQUIRE_AUTH: always
FORWARD_AUTH: http://sso.example/verify
basicAuth: shop-users
TOKEN_EXPIRY_SECONDS: 3600
max_tokens: 4096
passwordMinLength: 12
automountServiceAccountToken: false
GOOGLE_APPLICATION_CREDENTIALS: /etc/gcp/key.json
topologyKey: topology.kubernetes.io/zone
key: node-role.kubernetes.io/control-plane
publicKey: q7Lm2Xw9Rt4Zb8Kd
password: ${DB_PASSWORD}
token: $(API_TOKEN)
apiKey: {{ .Values.apiKey }}
Authorization: Bearer ${TOKEN}
url: postgres://shop:${DB_PASSWORD}@db/shop
args: serve --token-file /run/token --password-stdin --authorization-mode=RBAC --tls-secret=shop/tls
message: cannot get token: context deadline exceeded
nginx.ingress.kubernetes.io/auth-secret: basic-auth
cert-manager.io/inject-ca-from-secret: shop/ca
checksum/config: 0f3a9c1d0f3a9c1d0f3a9c1d
commit: 0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d0f3a9c1d
arn: arn:aws:secretsmanager:eu-west-1:123456789012:secret:shop-AbC123
"""


@pytest.mark.parametrize("line", READABLE.strip().split("\n"))
def test_settings_and_references_stay_readable(line):
    name, _, value = line.partition(": ")
    body = {name: value, "env": [{"name": name, "value": value}], "file": f"{name}={value}\nport=1\n"}
    assert mask_object(body) == body


@pytest.mark.parametrize(
    "body",
    [
        {"env": [{"name": "DB_PASSWORD", "valueFrom": {"secretKeyRef": {"name": "db", "key": "password"}}}]},
        {"data": [{"secretKey": "password", "remoteRef": {"key": "shop/db"}}]},
        {"tolerations": [{"key": "secret", "value": "gpu"}], "labels": {"token": "blue"}},
        {"imagePullSecrets": ["regcred"], "secrets": [{"name": "db"}], "secret": {"secretName": "db"}},
        {"properties": {"password": {"type": "string", "description": "The password to log in with."}}},
        {"nginx.conf": "location / {\n  proxy_pass http://shop:8080;\n}\n", "logo.png": "iVBORw0KGgoAAAANSUhEUgAA"},
    ],
)
def test_what_refers_to_a_credential_is_none(body):
    assert mask_object(body) == body


PIECES = [*TEXTS.values(), IT, MASK, "password", "${X}", *"\n\"' =:{}[]#&*|-\\é", "kind: Secret\n", "data:"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_can_be_masked_and_masked_again(text):
    masked = mask_text(text)
    assert mask_text(masked) == masked
    assert equal_but_for_masks(masked, text)


def override(*patches, kind="Deployment"):
    rule = {"jsonPatchOverrides": [{"op": op, "path": path, "value": value} for op, path, value in patches]}
    return {"resourceSelectors": [{"kind": kind, "name": "web"}], "policy": {"overrideRules": [rule]}}


ENV = [{"name": "DB_PASSWORD", "value": OTHER}, {"name": "LEVEL", "value": "info"}]
WEB = {"kind": "Deployment", "env": ENV, "args": ["--token", OTHER, "--level", "info"]}


def targets(kind, name):
    return [WEB]


@pytest.mark.parametrize(
    ("patches", "is_masked"),
    [
        ([("replace", "/env/0/value", "plain")], True),
        ([("replace", "/env/1/value", "plain")], False),
        ([("replace", "/env/7/value", "plain")], True),
        ([("add", "/env/0", {"name": "A", "value": "b"}), ("replace", "/env/1/value", "plain")], True),
        ([("remove", "/env/0", None), ("replace", "/env/0/value", "plain")], False),
        ([("add", "/env/-", {"name": "API_TOKEN", "value": "plain"})], True),
        ([("replace", "/args/1", "plain")], True),
        ([("replace", "/args/3", "plain")], False),
        ([("add", "/args/-", "--password"), ("add", "/args/-", "plain")], True),
        ([("add", "/spec/values/db/password", "plain")], True),
        ([("add", "/metadata/annotations/checksum~1secret", "plain")], True),
        ([("add", "/metadata/labels/token", "plain")], False),
    ],
)
def test_a_patch_is_masked_as_its_target_would_be(patches, is_masked):
    masked = mask_object(override(*patches), targets)
    assert ("plain" not in json.dumps(masked)) == is_masked
    assert mask_object(masked, targets) == masked


def test_a_patch_of_an_unknown_variable_is_masked_only_in_doubt():
    body = override(("replace", "/env/0/value", "plain"))
    assert (holds_mask(mask_object(body)), mask_object(body, in_doubt=False)) == (True, body)


@pytest.mark.parametrize(
    "path", [f"/data/pin={IT}", f"/stringData/pin: {IT}", f"/data/password/{IT}", f"/a/value:{IT}"]
)
def test_a_value_typed_into_a_path_is_masked(path):
    body = override(("add", path, None))
    assert mask_pointer(path) == path.replace(f" {IT}", IT).replace(IT, MASK)
    assert IT not in json.dumps(mask_object(body))
    assert equal_but_for_masks(mask_object(body), body)


@pytest.mark.parametrize(
    ("path", "value", "shown"),
    [
        ("/env/0/value", "plain", MASK),
        ("/env/1/value", "debug", "debug"),
        ("/args/1", "plain", MASK),
        ("/spec/replicas", "3", "3"),
        ("/env/2", "map[name:API_TOKEN value:plain]", MASK),
        ("/data/url", "amqp://a:plain@queue", f"amqp://a:{MASK}@queue"),
    ],
)
def test_a_drift_is_masked_as_its_object_would_be(path, value, shown):
    report = {"kind": "Deployment", "name": "web", "observedDrifts": [{"path": path, "valueInMember": value}]}
    assert ReportMasker(targets).mask(report, True)["observedDrifts"] == [{"path": path, "valueInMember": shown}]


def test_a_members_message_loses_the_values_that_the_object_hides():
    report = {"kind": "Deployment", "name": "web", "condition": {"message": f"policy denies {OTHER} here"}}
    assert ReportMasker(targets).mask(report, True)["condition"]["message"] == f"policy denies {MASK} here"


@pytest.mark.parametrize(
    ("written", "held", "shown"),
    [
        ("${DB_PASSWORD}", IT, MASK),
        ("${DB_PASSWORD:=none}", 123456, MASK),
        ("${REGION}/${API_TOKEN}/v1", f"eu/{IT}/v1", f"eu/{MASK}/v1"),
        ("a=2\nlogin=${DB_PASSWORD}\n", f"a=1\nlogin={IT}\n", f"a=1\nlogin={MASK}\n"),
        ("a=1\nsign-in=${DB_PASSWORD}\n", f"a=1\nlogin={IT}\n", f"a=1\n…{MASK}\n"),
        (["-v", "-x", "${DB_PASSWORD}"], ["-q", "-x", IT], ["-q", "-x", MASK]),
        ("${REGION}", "eu", "eu"),
    ],
)
def test_the_hubs_value_is_masked_where_git_has_a_credentials_variable(written, held, shown):
    assert mask_substituted({"setting": held}, {"setting": written}) == {"setting": shown}


def test_a_config_checksum_goes_with_a_config_that_holds_a_password():
    web = {"kind": "Deployment", "spec": {"template": {"metadata": {"annotations": {"checksum/config": OTHER}}}}}
    web["metadata"] = {"annotations": {names.LAST_APPLIED: json.dumps(web)}}
    for data, stays in (({"password": IT}, False), ({"level": "info"}, True)):
        assert (OTHER in json.dumps(mask_object({"selectedResources": [config_map(data=data), web]}))) == stays


def test_a_stand_in_differs_from_every_value_and_is_shown_as_a_mask():
    unknown = stand_in(f"a/{MASK}", 1)
    assert not equal_but_for_masks(unknown, "a/b")
    assert mask_object({"setting": unknown}) == {"setting": f"a/{MASK}"}
