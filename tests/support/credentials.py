"""Forms in which credentials turn up in workloads. `@@` stands for the credential."""

import base64
import gzip
import json

# Each is masked in part: the text with the mask in the place of `@@`.
TEXTS = {
    "url": "postgres://shop:@@@db.example:5432/shop?sslmode=require",
    "url-without-user": "redis://:@@@cache:6379/0",
    "url-with-token-as-user": "https://@@@sentry.example/42",
    "query": "https://api.example/v1?region=eu&access_token=@@&page=2",
    "signed-url": "https://files.example/a.tgz?sv=2024&sig=@@",
    "jdbc": "jdbc:postgresql://db/shop?user=shop&password=@@&ssl=true",
    "go-dsn": "shop:@@@tcp(db:3306)/shop",
    "ado": "Server=db;User Id=shop;Password=@@;Encrypt=true",
    "azure-storage": "AccountName=shop;AccountKey=@@;EndpointSuffix=core.example",
    "libpq": "host=db password=@@ dbname=shop",
    "flag": "--db-password=@@",
    "java-option": "-Xmx1g -Djavax.net.ssl.keyStorePassword=@@ -Dlevel=info",
    "flag-in-script": "migrate --token @@ --verbose",
    "variable-in-script": "PGPASSWORD=@@ psql -h db",
    "export": "#!/bin/sh\nexport API_KEY='@@'\nexec shop\n",
    "curl-user": "curl -u admin:@@ https://api.example",
    "curl-bearer": 'curl -H "Authorization: Bearer @@" https://api.example',
    "curl-header": "curl -H 'X-Api-Key: @@' https://api.example",
    "mysql": "mysql -h db -uroot -p@@ shop",
    "sql": "CREATE USER shop WITH PASSWORD '@@';\nGRANT ALL TO shop;",
    "slack": "https://hooks.slack.com/services/@@",
    "pem": "-----BEGIN RSA PRIVATE KEY-----\n@@\n-----END RSA PRIVATE KEY-----\n",
    "yaml": "# für die Kasse ✓\ndb:\n  host: db\n  password: @@  # rotated yearly\n  port: 5432\n",
    "yaml-quoted": "db:\n  password: '@@'\n  token: \"@@\"\nport: 1\n",
    "yaml-with-crlf": "db:\r\n  host: db\r\n  password: @@\r\n  port: 5432\r\n",
    "yaml-env": "env:\n- name: LEVEL\n  value: info\n- value: @@\n  name: DB_PASSWORD\n",
    "yaml-anchor": "shared: &it @@\npassword: *it\n",
    "yaml-comment": "port: 1\n# password: @@\nhost: db\n",
    "yaml-in-yaml": "files:\n  app.ini: |\n    [db]\n    password = @@\n    port = 1\nreplicas: 2\n",
    "template": "{{ if .db }}\npassword: @@\nenv:\n- name: API_TOKEN\n  value: @@\n{{ end }}\n",
    "secret-as-text": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  pin: @@\n",
    "kubeconfig": "kind: Config\nusers:\n- name: ci\n  user:\n    token: @@\n    client-key-data: @@\n",
    "json": '{\n\t"db": {"user": "shop", "password": "@@"},\n\t"port": 1\n}\n',
    "json-on-one-line": '{"auths": {"registry.example": {"auth": "@@"}}}',
    "ini": "[smtp]\nhost = mail\npassword = @@\n",
    "properties": "server.port=80\nspring.datasource.password=@@\nlevel=info\n",
    "properties-with-colon": "db.user:shop\ndb.password:@@\n",
    "url-without-scheme": "shop:@@@db.example/shop",
    "env": "LEVEL=info\nSECRET_KEY_BASE=@@\nPORT=80\n",
    "toml": '[auth]\nclient_secret = "@@"\nscopes = ["a"]\n',
    "xml-element": "<server><username>ci</username><password>@@</password></server>",
    "xml-attribute": '<Resource user="shop" password="@@" max="8"/>',
    "xml-pair": '<add key="DbPassword" value="@@"/>',
    "xml-property": "<property>\n<name>fs.s3a.secret.key</name>\n<value>@@</value>\n</property>",
    "redis-conf": "port 6379\nrequirepass @@\nmaxmemory 1gb\n",
    "netrc": "machine git.example login ci password @@",
    "php": "<?php define('DB_PASSWORD', '@@'); ?>",
}


def _container(**fields):
    pod = {"containers": [{"name": "app", "image": "registry.example/app:1", **fields}]}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod}}}


def _release(values):
    return {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "spec": {"values": values}}


def _application(**helm):
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "spec": {"source": {"helm": helm}}}


def config_map(**fields):
    return {"apiVersion": "v1", "kind": "ConfigMap", **fields}


def encoded(data):
    return base64.b64encode(data).decode()


def workloads(it):
    """Objects without metadata that hold the credential, by the name of the form."""
    probe = {"httpGet": {"port": 80, "httpHeaders": [{"name": "Authorization", "value": f"Basic {it}"}]}}
    hashed = _container()
    hashed["spec"]["template"]["metadata"] = {"annotations": {"checksum/secret": it}}
    variables = ("DB_PASSWORD", "PGPASSWORD", "SMTP_PASS", "GITHUB_TOKEN", "JWT_SECRET", "STRIPE_KEY", "PASSWORD_EU")
    return {
        **{name: config_map(data={"file": text.replace("@@", it)}) for name, text in TEXTS.items()},
        **{name.lower().replace("_", "-"): _container(env=[{"name": name, "value": it}]) for name in variables},
        "argument": _container(args=["--token", it, "--verbose"]),
        "argument-after-command": _container(command=["redis-cli"], args=["-a", it]),
        "probe": _container(livenessProbe=probe),
        "checksum": hashed,
        "github-token": _container(env=[{"name": "CI", "value": f"ghp_{it}"}]),
        "jwt": _container(env=[{"name": "ID", "value": f"eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.{it}"}]),
        "values": _release({"postgresql": {"auth": {"postgresPassword": it}}}),
        "value-below-its-name": _release({"adminPassword": {"value": it}}),
        "chart-secrets": _release({"secretEnv": {"DATABASE": it}}),
        "list-of-keys": _release({"apiKeys": [it]}),
        "parameter": _application(parameters=[{"name": "db.password", "value": it}]),
        "values-as-text": _application(values=f"db:\n  password: |\n    {it}\n"),
        "key": config_map(data={"db-password": it}),
        "binary": config_map(binaryData={"app.conf": encoded(f"password={it}\n".encode())}),
        "zipped": config_map(
            binaryData={"app.gz": encoded(gzip.compress(json.dumps({"token": it}).encode(), mtime=0))}
        ),
        "key-store": config_map(binaryData={"server.jks": encoded(it.encode())}),
        "secret": {"apiVersion": "v1", "kind": "Secret", "data": {"pin": encoded(it.encode())}},
    }


def spellings(credential):
    """The credential, and what base64 makes of its middle at each of the three offsets."""
    return [credential, *(encoded(credential[start:].encode())[:-4] for start in range(3))]
