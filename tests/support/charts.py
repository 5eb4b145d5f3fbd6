"""Small charts, and a server on loopback for chart repositories, OCI registries and git."""

import hashlib
import io
import json
import os
import subprocess
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: example.com/web:{{ .Values.image.tag }}
        {{- with .Values.resources }}
        resources: {{- toYaml . | nindent 10 }}
        {{- end }}
"""


def config_map(data, name="made"):
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n  namespace: shop\ndata:\n  {data}\n"


def chart(folder="", name="web", version="1.0.0", more="", **templates):
    """Files by path. Without templates, it has a Deployment whose tag is the chart's version."""
    files = {
        "Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: {version}\n{more}",
        "values.yaml": f"replicas: 2\nimage:\n  tag: '{version}'\n",
        **{f"templates/{file}.yaml": text for file, text in (templates or {"web": DEPLOYMENT}).items()},
    }
    return {f"{folder}/{path}".lstrip("/"): text for path, text in files.items()}


def package(files):
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w:gz") as archive:
        for path, text in files.items():
            data = text.encode() if isinstance(text, str) else text
            member = tarfile.TarInfo(f"chart/{path}")
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return output.getvalue()


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


class Server:
    """Serves `files` and `redirects` by path, and the repositories in `git_root` below /git/."""

    def __init__(self, git_root=None):
        self.files, self.redirects, self.asked, self.git_root = {}, {}, [], git_root
        self._entries, self._tags = {}, {}
        server = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = server._answer(self)
                self.send_response(status)
                for name, value in {**headers, "Content-Length": len(body)}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.host = f"127.0.0.1:{self._http.server_port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def publish(self, version, name="web", url=None, files=None):
        """In the chart repository /charts, and in the registry below /team."""
        archive = package(files or chart(name=name, version=version))
        self.files[f"/charts/{name}-{version}.tgz"] = self.files[f"/v2/team/{name}/blobs/{digest(archive)}"] = archive
        entry = {"version": version, "urls": [url or f"{name}-{version}.tgz"], "digest": digest(archive)[7:]}
        self._entries.setdefault(name, {})[version] = entry
        entries = {chart: list(versions.values()) for chart, versions in self._entries.items()}
        layer = {"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": digest(archive)}
        for path, value in {
            "/charts/index.yaml": {"apiVersion": "v1", "entries": entries},
            f"/v2/team/{name}/manifests/{version}": {"layers": [layer]},
            f"/v2/team/{name}/tags/list": {"tags": list(self._entries[name])},
            "/token": {"token": "granted"},
        }.items():
            self.files[path] = json.dumps(value).encode()
        return digest(archive)

    def _answer(self, request):
        path, _, query = request.path.partition("?")
        self.asked.append(path)
        if path in self.redirects:
            return 302, {"Location": self.redirects[path]}, b""
        if path.startswith("/v2/") and request.headers.get("Authorization") != "Bearer granted":
            return 401, {"WWW-Authenticate": f'Bearer realm="{self.url}/token",service="test"'}, b""
        if path.startswith("/git/"):
            return self._git(request, path, query)
        return (200, {}, self.files[path]) if path in self.files else (404, {}, b"")

    def _git(self, request, path, query):
        variables = {
            "GIT_PROJECT_ROOT": str(self.git_root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "PATH_INFO": path.removeprefix("/git"),
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
        }
        sent = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        done = subprocess.run(["git", "http-backend"], input=sent, env=os.environ | variables, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body
