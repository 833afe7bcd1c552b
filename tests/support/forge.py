"""A stand-in for GitHub on loopback: the API calls that the workflows make, over a real bare git repository."""

import contextlib
import json
import re
import shutil
import socket
import subprocess
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import yaml

from tests.support.processes import REPOSITORY

NAME = "example/bench"
BOT = "github-actions[bot]"
RECIPE = "smollm2-135m/cpu/llamacpp"
PAGE = 2  # Items on a page, whatever is asked for, so that every list is paged.
_COPIED = (
    *("Makefile", ".gitignore", ".github", "workflows", "analysis", "recipes/devices.yaml", "recipes/hardware"),
    *("recipes/workloads/fixed.yaml", "recipes/workloads/chat.yaml", "recipes/options/llamacpp/8646.json"),
    *("recipes/model/smollm2-135m.yaml", "recipes/model/smollm2-135m-q8_0.yaml"),
)
ENGINE_FILE = """\
# The build for CPUs.
name: llamacpp
version: "8646" # Moved by bump.
package: {manager: conda, name: llama.cpp, build: cpu*}
"""


def git(folder, *arguments):
    identity = ("-c", "user.name=Contributor", "-c", "user.email=contributor@example.com", "-c", "commit.gpgsign=false")
    done = subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def recipe(engine="llamacpp-cpu", hardware="cpu", model="smollm2-135m-q8_0", keys=None, **more):
    """A tiny one."""
    groups = [{"/model": model}, {"/hardware": hardware}, {"/engine": engine}, {"/workloads": ["fixed"]}, "_self_"]
    fixed = {"input_tokens": 48, "output_tokens": 8, "concurrency": [1], "requests": 2}
    values = {"probe": False, "overload": False, "repeats": 2, "workloads": {"fixed": fixed}}
    values["settings"] = {"context_tokens": 256, "batch_size": 1}
    return "# @package _global_\n" + yaml.safe_dump({"defaults": groups} | values | more | (keys or {}))


def pool(**keys):
    cpu = {"labels": ["ubuntu-24.04"], "devices": ["cpu"], "packages": ["conda:llama.cpp"]}
    return yaml.safe_dump(cpu | {"machine": {"launcher": "native"}} | keys)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).unlink(missing_ok=True) if text is None else (folder / name).write_text(text)


def withdraw(root, run_id):
    entry = {"run": run_id, "action": "withdrawn", "reason": "A loose cable.", "date": "2026-01-02"}
    write(root.path, {"analysis/retractions.yaml": json.dumps({"retractions": [entry]})})


def project(folder, files):
    """A small repository with the real workflows, one CPU pool and no recipe."""
    for name in _COPIED:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (REPOSITORY / name).is_dir() else shutil.copy)(REPOSITORY / name, folder / name)
    shutil.rmtree(folder / "analysis/sources")  # The site's workflow would fetch them.
    empty = dict.fromkeys(("pyproject.toml", "requirements.lock", "recipes/runs/README", "analysis/sources/README"), "")
    own = {"recipes/engine/llamacpp-cpu.yaml": ENGINE_FILE, "runners/cpu.yaml": pool()}
    write(folder, empty | own | {"recipes/releases.yaml": "feeds: {}\n"} | files)
    return folder


class Forge:
    def __init__(self, folder):
        self.folder, self.remote, self.work = folder, folder / "server" / NAME, folder / "contributor"
        self.pulls, self.comments, self.statuses, self.dispatches, self.reactions = [], [], [], [], []
        self.releases, self.images, self.requests = {}, {}, []
        self.faults = []  # Each answers one request: a status and headers.
        self.roles = {"maintainer": "write", "visitor": "read"}
        self.user = "visitor"  # Whose token `submit` has.
        self.clones = self.site_builds = 0

    def begin(self, files=None):
        self.remote.mkdir(parents=True)
        git(self.remote, "init", "--template=", "--bare", "-b", "main")
        git(project(self.work, files or {}), "init", "--template=", "-b", "main")
        git(self.work, "remote", "add", "origin", self.remote)
        return self.push("main", {})

    @property
    def env(self):
        return {
            "GITHUB_API_URL": f"http://{self.address}",
            "GITHUB_SERVER_URL": (self.folder / "server").as_uri(),
            "GITHUB_REPOSITORY": NAME,
        }

    def push(self, branch, files):
        """As a contributor. A new branch begins at main."""
        git(self.work, "fetch", "origin")
        if start := next((name for name in (branch, "main") if name in self.branches()), None):
            git(self.work, "checkout", "-B", branch, f"origin/{start}")
        files(self.work) if callable(files) else write(self.work, files)
        git(self.work, "add", "--all")
        git(self.work, "commit", "--allow-empty", "-m", "Change")
        git(self.work, "push", "origin", f"HEAD:refs/heads/{branch}")
        self._follow_heads()
        return self.tip(branch)

    def fork(self, user):
        fork = self.folder / "server" / user / self.remote.name
        if not fork.exists():
            git(self.folder, "clone", "--template=", "--bare", "--quiet", self.remote, fork)
        return fork

    def open_pull(self, branch, title="A change", body="", user="maintainer"):
        """A branch of a fork is written `OWNER:BRANCH`."""
        owner, _, branch = branch.rpartition(":")
        head = {"ref": branch, "repo": {"full_name": f"{owner}/{self.remote.name}" if owner else NAME}}
        number = len(self.pulls) + 1
        pull = {"number": number, "title": title, "body": body, "state": "open", "merged": False, "merged_at": None}
        pull |= {"user": {"login": user}, "html_url": f"http://{self.address}/{NAME}/pull/{number}"}
        self.pulls.append(pull | {"head": head, "base": {"ref": "main"}})
        self._follow_heads()
        return self.pulls[-1]

    def _merged(self, number):
        git(self.work, "fetch", "origin")
        git(self.work, "checkout", "-B", "main", "origin/main")
        self._follow_heads()
        git(self.work, "fetch", "origin", f"refs/pull/{number}/head")
        git(self.work, "merge", "--no-ff", "-m", "Merge", "FETCH_HEAD")
        return git(self.work, "rev-parse", "HEAD")

    def try_merge(self, number):
        """The commit that a `pull_request` event checks out."""
        git(self.work, "push", "--force", "origin", f"{self._merged(number)}:refs/pull/{number}/merge")

    def merge(self, number):
        commit = self._merged(number)
        git(self.work, "push", "origin", "main")
        self.pulls[number - 1] |= {"state": "closed", "merged": True, "merged_at": "now", "merge_commit_sha": commit}

    def _follow_heads(self):
        for pull in self.pulls:
            if pull["state"] == "open":
                head, ref = pull["head"], f"refs/pull/{pull['number']}/head"
                if (source := self.folder / "server" / head["repo"]["full_name"]) == self.remote:
                    git(self.remote, "update-ref", ref, self.tip(head["ref"]))
                else:
                    git(self.remote, "fetch", "--quiet", source, f"+refs/heads/{head['ref']}:{ref}")

    def pull_event(self, number):
        self._follow_heads()
        pull = self.pulls[number - 1]
        head = pull["head"] | {"sha": git(self.remote, "rev-parse", f"refs/pull/{number}/head")}
        return {"number": number, "pull_request": pull | {"head": head}}

    def protect_main(self):
        (hook := self.remote / "hooks/update").parent.mkdir()
        hook.write_text('#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo "GH006: Protected branch" >&2; exit 1; }\n')
        hook.chmod(0o755)

    def clone(self):
        self.clones += 1
        git(self.folder, "clone", "--template=", "--quiet", self.remote.as_uri(), f"clone{self.clones}")
        return self.folder / f"clone{self.clones}"

    def tip(self, branch):
        return git(self.remote, "rev-parse", f"refs/heads/{branch}")

    def branches(self):
        return git(self.remote, "for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def read(self, branch, path):
        return git(self.remote, "show", f"{branch}:{path}")

    def runs(self, branch="main"):
        paths = git(self.remote, "ls-tree", "-r", "--name-only", branch, "--", "results").split()
        assert all(path.endswith("/run.json") for path in paths)
        return sorted((json.loads(self.read(branch, path)) for path in paths), key=lambda run: run["started_at"])

    def state(self, commit):
        return next((status["state"] for status in self.statuses if status["commit"] == commit), None)

    def answer(self, method, path, query, body):
        """A status and its data."""
        if found := re.fullmatch(r"/repos/(.+)/releases", path):
            return (200, self.releases[found[1]]) if found[1] in self.releases else (404, {})
        if path == "/user":
            return 200, {"login": self.user}
        if path == f"/repos/{self.user}/{self.remote.name}":
            return 200, {"owner": {"login": self.user}, "parent": {"full_name": NAME}}
        match method, path.removeprefix(f"/repos/{NAME}").split("/")[1:]:
            case "GET", []:
                permissions = {"push": self.roles.get(self.user) == "write"}
                return 200, {"default_branch": "main", "full_name": NAME, "permissions": permissions}
            case "POST", ["forks"]:
                return 202, {"full_name": f"{self.user}/{self.fork(self.user).name}"}
            case "GET", ["collaborators", user, "permission"] if user in self.roles:
                return 200, {"permission": self.roles[user]}
            case "GET", ["pulls"]:
                return 200, [pull for pull in self.pulls if f"example:{pull['head']['ref']}" == query["head"]]
            case "POST", ["pulls"]:
                if any(pull["head"]["ref"] == body["head"] and pull["state"] == "open" for pull in self.pulls):
                    return 422, {"message": "A pull request already exists"}
                return 201, self.open_pull(body["head"], body["title"], body["body"], self.user)
            case "GET" | "PATCH", ["pulls", number] if int(number) <= len(self.pulls):
                self._follow_heads()
                self.pulls[int(number) - 1] |= body
                return 200, self.pulls[int(number) - 1]
            case "GET", ["issues", number, "comments"]:
                return 200, [comment for comment in self.comments if comment["pull"] == int(number)]
            case "POST", ["issues", number, "comments"] if len(body["body"]) <= 65_536:
                self.comments.append(
                    {"id": len(self.requests) + 100, "pull": int(number), "user": {"login": BOT}} | body
                )
                return 201, self.comments[-1]
            case "PATCH", ["issues", "comments", number] if len(body["body"]) <= 65_536:
                next(comment for comment in self.comments if comment["id"] == int(number)).update(body)
                return 200, {}
            case "DELETE", ["issues", "comments", number]:
                self.comments = [comment for comment in self.comments if comment["id"] != int(number)]
                return 204, None
            case "POST", ["issues", "comments", _, "reactions"]:
                self.reactions.append(body["content"])
                return 201, {}
            case "POST", ["statuses", commit]:
                self.statuses.insert(0, {"commit": commit, "created_at": datetime.now(UTC).isoformat()} | body)
                return 201, {}
            case "GET", ["commits", commit, "statuses"]:
                return 200, [status for status in self.statuses if status["commit"] == commit]
            case "POST", ["actions", "workflows", "benchmark.yml", "dispatches"] if body["ref"] == "main":
                self.dispatches.append(body["inputs"])
                return 204, None
            case "POST", ["actions", "workflows", "site.yml", "dispatches"] if body["ref"] == "main":
                self.site_builds += 1
                return 204, None
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":  # A registry's client tries TLS first.
            self.connection.recv(65536)
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def reply(self, status, data=None, headers=()):
        text = b"" if data is None else json.dumps(data).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(text), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def do_HEAD(self):
        """As an image registry. `images` maps `repository:tag` to a digest, or to a status."""
        images = self.server.forge.images
        name, _, tag = self.path.removeprefix("/v2/").partition("/manifests/")
        found = tag if tag in images.values() else images.get(f"{name}:{tag}", 404)
        self.reply(found) if isinstance(found, int) else self.reply(200, None, {"Docker-Content-Digest": found})

    def do_GET(self):
        forge, url = self.server.forge, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        with self.server.lock:
            forge.requests.append((self.command, url.path))
            if forge.faults:
                status, headers = forge.faults.pop(0)
                return self.reply(status, {"message": "fault"}, headers)
            if self.command != "GET" and self.headers.get("Authorization") != "Bearer dummy":
                return self.reply(401, {"message": "Bad credentials"})
            status, data = forge.answer(self.command, url.path, query, body)
        if isinstance(data, dict) and self.headers.get("X-GitHub-Api-Version") != "2022-11-28":
            data = {key: value for key, value in data.items() if key != "merge_commit_sha"}  # As in 2026-03-10.
        if not isinstance(data, list):
            return self.reply(status, data)
        end = int(query.get("page", 1)) * PAGE
        link = {"Link": f'<http://{forge.address}{url.path}?page={end // PAGE + 1}>; rel="next"'}
        return self.reply(status, data[end - PAGE : end], link if end < len(data) else {})

    do_POST = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def running_forge(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.forge, server.lock = Forge(folder), threading.Lock()
        server.forge.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.forge
        finally:
            server.shutdown()
