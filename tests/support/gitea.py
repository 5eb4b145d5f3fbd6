"""A real Gitea on loopback, with SQLite and one user."""

import getpass
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from tests.support.programs import free_port, need

PASSWORD = "only-for-this-test"
_SETTINGS = """\
RUN_USER = {user}
WORK_PATH = {home}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[actions]
ENABLED = false
[log]
LEVEL = Warn
"""


@dataclass
class Gitea:
    url: str
    command: list

    def admin(self, *arguments):
        done = subprocess.run([*self.command, "admin", "user", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def call(self, method, path, body=None, user="fleet"):
        response = httpx.request(method, f"{self.url}/api/v1{path}", json=body, auth=(user, PASSWORD), timeout=60)
        assert response.is_success, response.text
        return response.json()

    def add_user(self, name):
        account = {"username": name, "email": f"{name}@example.com", "password": PASSWORD}
        self.call("POST", "/admin/users", {**account, "must_change_password": False})

    def token(self, user, *scopes):
        return self.call("POST", f"/users/{user}/tokens", {"name": " ".join(scopes), "scopes": scopes}, user)["sha1"]


@contextmanager
def running_gitea(home):
    """Its administrator is `fleet`."""
    program, port = need("gitea"), free_port()
    home.mkdir(parents=True)
    (home / "app.ini").write_text(_SETTINGS.format(user=getpass.getuser(), home=home, port=port))
    gitea = Gitea(f"http://127.0.0.1:{port}", [program, "--work-path", home, "--config", home / "app.ini"])
    with (home / "output.log").open("w") as log:
        server = subprocess.Popen([*gitea.command, "web"], stdout=log, stderr=log)
    try:
        until(lambda: server.poll() is not None or _answers(gitea.url), "Gitea did not start")
        assert server.poll() is None, (home / "output.log").read_text()
        gitea.admin("create", "--admin", "--username=fleet", "--email=fleet@example.com", f"--password={PASSWORD}")
        yield gitea
    finally:
        server.kill()
        server.wait()


def _answers(url):
    try:
        return httpx.get(f"{url}/api/healthz").is_success
    except httpx.TransportError:
        return False


def until(condition, failure):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, failure
        time.sleep(0.2)
