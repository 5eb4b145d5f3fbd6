"""Gets a packaged chart from a chart repository or an OCI registry."""

import json
import re
from collections.abc import Iterable
from functools import partial
from typing import Any
from urllib.parse import urlencode, urljoin, urlsplit

import msgspec
import yaml_rs

from reconciler.adapters.appliers.builders import cache, sandbox
from reconciler.adapters.appliers.builders.downloads import Answer, request
from reconciler.adapters.appliers.builders.faults import FetchFailed
from reconciler.adapters.appliers.builders.remotes import Remotes
from reconciler.adapters.appliers.helm.program import find_helm
from reconciler.adapters.appliers.helm.release import RemoteChart
from reconciler.adapters.files.places import place_of
from reconciler.model.manifests import Resolved

_EXACT = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_TAG = re.compile(r"sha256:[0-9a-f]{64}|(?!v?\d+(\.\d+)?(\.[xX])*$|[xX]$)\w[\w.+-]*")
_CHART_LAYERS = ("application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MOST_PAGES = 100


class _Version(msgspec.Struct):
    version: str = ""
    urls: list[str] = []
    digest: str = ""


class _Layer(msgspec.Struct, rename="camel"):
    media_type: str
    digest: str


def fetch_chart(remotes: Remotes, chart: RemoteChart) -> bytes:
    repository = chart.repository.rstrip("/")
    url = f"{repository}/{chart.name}"
    is_oci = repository.startswith("oci://")
    remotes.check(url if is_oci else repository, repository)
    find_helm()
    get = _Registry(remotes, url).get if is_oci else partial(_from_index, remotes, repository, chart.name)

    def resolve(pin: Resolved | None) -> tuple[str, bytes]:
        if pin or not _EXACT.fullmatch(chart.version):
            return get(chart.version, pin)
        # As the appliers do, take a published version for final.
        name = (url, chart.version, remotes.allowed)
        return chart.version, cache.by_name(name, lambda: get(chart.version, None)[1])

    return remotes.fetch(url, chart.version, resolve)


def _from_index(remotes: Remotes, repository: str, name: str, wanted: str, pin: Resolved | None) -> tuple[str, bytes]:
    index = remotes.once(("index", repository), lambda: _index(remotes, repository))
    versions = {each.version: each for each in reversed(_shaped(index.get(name, []), list[_Version])) if each.urls}
    chosen = versions[_choose(versions, pin.version if pin else wanted)]
    url, digest = urljoin(repository + "/", chosen.urls[0]), "sha256:" + chosen.digest.removeprefix("sha256:")
    remotes.check(url, url.rpartition("/")[0])
    return chosen.version, cache.read(digest) or request(url, remotes.check).body


def _index(remotes: Remotes, repository: str) -> dict[str, Any]:
    text = request(f"{repository}/index.yaml", remotes.check).body
    try:
        index = yaml_rs.loads(text.decode(errors="replace"), parse_datetime=False)
    except yaml_rs.YAMLDecodeError:
        index = None
    if not (isinstance(index, dict) and isinstance(index.get("entries"), dict)):
        raise FetchFailed("its index.yaml is not that of a chart repository")
    return dict(index["entries"])


def _choose(versions: Iterable[str], wanted: str) -> str:
    """Helm itself says which version is the newest in a range, from an index that has nothing else."""
    versions = list(versions)
    if wanted in versions:
        return wanted
    entries = [{"apiVersion": "v2", "name": "chart", "version": version} for version in versions]
    files = {
        "list.yaml": b"repositories: [{name: only}]",
        "only-index.yaml": json.dumps({"apiVersion": "v1", "entries": {"chart": entries}}).encode(),
    }
    options = ("--repository-config=list.yaml", "--repository-cache=.", "--output=json", "--versions")
    output = sandbox.run((find_helm(), "search", "repo", *options, f"--version={wanted}"), files).output
    for found in json.loads(output or b"[]"):
        if found["version"] in versions:
            return str(found["version"])
    raise FetchFailed(f"it has no version that fits {wanted or '*'}" if versions else "there is no such chart")


def _shaped(value: Any, shape: Any) -> Any:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as error:
        raise FetchFailed(f"the server's answer is malformed: {error}") from None


class _Registry:
    """One repository of an OCI registry."""

    def __init__(self, remotes: Remotes, url: str):
        place = place_of(url)
        assert place, "it was checked"
        host = "registry-1.docker.io" if place.host == "docker.io" else urlsplit(url).netloc.rpartition("@")[2]
        self._origin = f"{'http' if place.host in _LOOPBACK else 'https'}://{host}/"
        self._remotes, self._path = remotes, "/".join(place.path)
        self._headers = {"Accept": "application/vnd.oci.image.manifest.v1+json"}

    def get(self, wanted: str, pin: Resolved | None) -> tuple[str, bytes]:
        if pin:
            return pin.version, self._blob(pin.digest)
        # A tag cannot hold the `+` of a version.
        version = wanted if _TAG.fullmatch(wanted) else _choose([tag.replace("_", "+") for tag in self._tags()], wanted)
        manifest = self._ask(f"manifests/{version.replace('+', '_')}").body
        if version.startswith("sha256:") and cache.digest_of(manifest) != version:
            raise FetchFailed("its manifest does not have the digest that was asked for")
        for layer in _shaped(_field(manifest, "layers") or [], list[_Layer]):
            if layer.media_type in _CHART_LAYERS:
                return version, self._blob(layer.digest)
        raise FetchFailed("it is no Helm chart")

    def _blob(self, digest: str) -> bytes:
        content = cache.read(digest) or self._ask(f"blobs/{digest}").body
        if cache.digest_of(content) != digest:
            raise FetchFailed("its content does not have the digest that its manifest names")
        return content

    def _tags(self) -> list[str]:
        tags: list[str] = []
        query = ""
        for _ in range(_MOST_PAGES):
            page = self._ask(f"tags/list{query}")
            tags += _shaped(_field(page.body, "tags") or [], list[str])
            if not (following := re.match(r"<[^?>]*(\?[^>]*)>", page.headers.get("link", ""))):
                return tags
            query = following[1]
        raise FetchFailed(f"it has more than {_MOST_PAGES} pages of tags")

    def _ask(self, path: str) -> Answer:
        url = f"{self._origin}v2/{self._path}/{path}"
        answer = request(url, self._check, self._headers)
        realm = dict(re.findall(r'(\w+)="([^"]*)"', challenge := answer.headers.get("www-authenticate", "")))
        if answer.status == 401 and challenge.lower().startswith("bearer") and "realm" in realm:
            query = urlencode({"service": realm.get("service", ""), "scope": f"repository:{self._path}:pull"})
            grant = request(f"{realm['realm']}?{query}", partial(self._check, within="")).body
            self._headers["Authorization"] = f"Bearer {_field(grant, 'token') or _field(grant, 'access_token')}"
            answer = request(url, self._check, self._headers)
        return answer

    def _check(self, url: str, _folder: str, within: str | None = None) -> None:
        """The registry's own token service and this repository's API need no entry of their own."""
        own = self._origin + (f"v2/{self._path}/" if within is None else within)
        if not (place_of(url) and url.startswith(own)):
            self._remotes.check(url, urljoin(url, "/"))


def _field(document: bytes, name: str) -> Any:
    try:
        return json.loads(document).get(name)
    except (ValueError, AttributeError):
        raise FetchFailed("the server's answer is no JSON object") from None
