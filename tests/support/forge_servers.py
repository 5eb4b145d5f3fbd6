"""Servers on loopback that follow what each forge documents: routes, credentials, paging, size limits and errors."""

import base64
import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "t0ken-that-must-stay-secret"
BOT, PERSON = 7, 8


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: dict


@dataclass
class Stored:
    id: int
    author: int
    body: str
    status: str = ""
    deleted: bool = False


@dataclass
class Mishap:
    """An answer that replaces the usual one, for the next requests with this method."""

    method: str
    status: int
    headers: dict = field(default_factory=dict)
    message: str = ""
    times: int = 1
    takes_effect: bool = False


class Forge:
    def __init__(self):
        self.stored, self.requests, self.mishaps = [], [], []
        self.read_only = self.anonymous = False
        self._ids = itertools.count(1)
        self._server = HTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = self.public_url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, body, author=PERSON):
        self.stored.append(Stored(next(self._ids), author, body))
        return self.stored[-1]

    @property
    def comments(self):
        return [each for each in self.stored if not each.deleted]

    @property
    def writes(self):
        return [each.method for each in self.requests if each.method != "GET" and "graphql" not in each.path]

    def answer(self, request):
        self.requests.append(request)
        for mishap in self.mishaps:
            if mishap.times and mishap.method == request.method and "graphql" not in request.path:
                mishap.times -= 1
                if mishap.takes_effect:
                    self.route(request)
                return mishap.status, {"message": mishap.message}, mishap.headers
        if request.headers.get(self.credential[0]) != self.credential[1]:
            return self.bad_token()
        if request.method != "GET" and "graphql" not in request.path:
            if self.read_only:
                return 403, {"message": "Resource not accessible by integration"}, {}
            text = request.body.get("body") or request.body.get("comments", [request.body])[0].get("content", "")
            if len(text.encode("utf-16-le")) // 2 > self.limit:
                return self.too_long, {"message": f"Body is too long (maximum is {self.limit} characters)"}, {}
        return self.route(request) or (404, {"message": "Not Found"}, {})

    def bad_token(self):
        return 401, {"message": "Bad credentials"}, {}

    def page(self, request, items, default_size):
        size, number = min(100, int(request.query.get("per_page", default_size))), int(request.query.get("page", 1))
        link = f'<{self.public_url}{request.path}?{urlencode({**request.query, "page": number + 1})}>; rel="next"'
        return 200, items[(number - 1) * size : number * size], {"Link": link} if number * size < len(items) else {}

    def change(self, request, number, method, name):
        """An edit or a deletion, which only the author may make."""
        comment = next((each for each in self.comments if each.id == int(number)), None)
        if comment is None or request.method not in (method, "DELETE"):
            return None
        if comment.author != BOT:
            return 403, {"message": "Forbidden"}, {}
        if request.method == "DELETE":
            comment.deleted = True
            return 204, None, {}
        comment.body = request.body[name]
        return 200, self.shown(comment), {}


class GitHub(Forge):
    name, root, repository, limit, too_long = "github", "/api/v3", "acme/fleet", 65_536, 422
    credential = ("authorization", f"Bearer {TOKEN}")
    login = "fleet-app[bot]"

    @property
    def env(self):
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_SERVER_URL": self.url,
            "GITHUB_API_URL": self.url + self.root,
            "GITHUB_REPOSITORY": "acme/fleet",
            "GITHUB_REF": "refs/pull/5/merge",
            "GITHUB_BASE_REF": "main",
            f"{self.name.upper()}_TOKEN": TOKEN,
        }

    def shown(self, comment):
        login = self.login if comment.author == BOT else "person"
        return {"id": comment.id, "body": comment.body, "user": {"login": login}}

    def listed(self, request):
        return self.page(request, [self.shown(each) for each in self.comments], 30)

    def route(self, request):
        path = request.path.removeprefix(self.root)
        if path == "/user":
            refused = self.anonymous or self.login.endswith("[bot]")
            return (403, {"message": "Resource not accessible"}, {}) if refused else (200, {"login": self.login}, {})
        if path == "/api/graphql" and not self.anonymous:
            return 200, {"data": {"viewer": {"login": self.login}}}, {}
        if path == "/repos/acme/fleet/issues/5/comments":
            if request.method == "GET":
                return self.listed(request)
            return 201, self.shown(self.add(request.body["body"], BOT)), {}
        match = re.fullmatch(r"/repos/acme/fleet/issues/comments/(\d+)", path)
        return match and self.change(request, match[1], "PATCH", "body")


class Gitea(GitHub):
    name, root, login = "gitea", "/api/v1", "gitea-actions"
    credential = ("authorization", f"token {TOKEN}")

    @property
    def env(self):
        return {**super().env, "GITEA_ACTIONS": "true", "GITHUB_REF": "refs/pull/5/head"}

    def listed(self, request):
        """The whole list for any page. Gitea sends no link here; this one would lead a careless client round."""
        return 200, [self.shown(each) for each in self.comments], self.page(request, range(10**6), 30)[2]


class GitLab(Forge):
    name, root, repository, limit, too_long = "gitlab", "/api/v4", "acme/infra/fleet", 1_000_000, 400
    credential = ("private-token", TOKEN)

    @property
    def env(self):
        return {
            "GITLAB_CI": "true",
            "CI_API_V4_URL": self.url + self.root,
            "CI_PROJECT_URL": f"{self.url}/acme/infra/fleet",
            "CI_PROJECT_ID": "99",
            "CI_MERGE_REQUEST_PROJECT_ID": "42",
            "CI_MERGE_REQUEST_IID": "5",
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main",
            "GITLAB_TOKEN": TOKEN,
        }

    def shown(self, comment):
        return {"id": comment.id, "body": comment.body, "author": {"id": comment.author}, "system": False}

    def route(self, request):
        if request.path == "/api/v4/user":
            return (403, {"error": "insufficient_scope"}, {}) if self.anonymous else (200, {"id": BOT}, {})
        match = re.fullmatch(
            r"/api/v4/projects/(?:42|acme%2Finfra%2Ffleet)/merge_requests/5/notes(?:/(\d+))?", request.path
        )
        if not match or match[1]:
            return match and self.change(request, match[1], "PUT", "body")
        if request.method == "POST":
            return 201, self.shown(self.add(request.body["body"], BOT)), {}
        notes = [self.shown(each) for each in self.comments]
        return self.page(request, notes if request.query.get("sort") == "asc" else notes[::-1], 20)


class Azure(Forge):
    name, root, repository, limit, too_long = "azure", "/acme", "My Project/fleet", 150_000, 400
    credential = ("authorization", "Basic " + base64.b64encode(f":{TOKEN}".encode()).decode())

    @property
    def env(self):
        return {
            "TF_BUILD": "True",
            "SYSTEM_COLLECTIONURI": f"{self.url}/acme/",
            "SYSTEM_TEAMPROJECT": "My Project",
            "BUILD_REPOSITORY_PROVIDER": "TfsGit",
            "BUILD_REPOSITORY_NAME": "fleet",
            "BUILD_REPOSITORY_ID": "3411ebc1",
            "SYSTEM_PULLREQUEST_PULLREQUESTID": "5",
            "SYSTEM_PULLREQUEST_TARGETBRANCH": "refs/heads/main",
            "SYSTEM_ACCESSTOKEN": TOKEN,
        }

    def bad_token(self):
        return 203, "<html>Sign in</html>", {}

    def shown(self, comment):
        content = {"isDeleted": True} if comment.deleted else {"content": comment.body}
        first = {"id": 1, "author": {"id": f"guid-{comment.author}"}, **content}
        return {"id": comment.id, "isDeleted": comment.deleted, "comments": [first]}

    def route(self, request):
        if request.path == "/acme/_apis/connectionData":
            return (403, {}, {}) if self.anonymous else (200, {"authenticatedUser": {"id": f"guid-{BOT}"}}, {})
        match = re.fullmatch(
            r"/acme/My%20Project/_apis/git/repositories/(?:3411ebc1|fleet)/pullRequests/5/threads(?:/(\d+)(/comments/1)?)?",
            request.path,
        )
        if "api-version" not in request.query:
            return 400, {"message": "No api-version was supplied"}, {}
        if not match or match[2]:
            return match and self.change(request, match[1], "PATCH", "content")
        if request.method == "GET":
            return 200, {"count": len(self.stored), "value": [self.shown(each) for each in self.stored]}, {}
        thread = self.stored[int(match[1]) - 1] if match[1] else self.add(request.body["comments"][0]["content"], BOT)
        thread.status = request.body["status"]
        return 200, self.shown(thread), {}


FORGES = (GitHub, GitLab, Azure, Gitea)


def _handler(forge):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(self.command, url.path, dict(parse_qsl(url.query)), headers, json.loads(data or "{}"))
            status, document, extra = forge.answer(request)
            body = (
                document if isinstance(document, str) else "" if document is None else json.dumps(document)
            ).encode()
            self.send_response(status)
            for name, value in {**extra, "Content-Length": len(body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    return Handler
