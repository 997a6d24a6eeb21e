"""A small Hugging Face Hub on loopback, written from the client's source: refs, commits, large files and faults."""

import base64
import hashlib
import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKENS = {"writer": "write", "reader": "read"}
USER = "me"
MAX_LARGE_FILES_PER_COMMIT, MAX_FOLDER_ENTRIES = 25_000, 10_000


class Refusal(Exception):
    def __init__(self, status, code=None, **headers):
        self.status, self.headers = status, headers | ({"X-Error-Code": code} if code else {})


def is_large(name):
    return name.endswith((".mp4", ".parquet"))


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


@dataclass
class Repo:
    private: bool
    commits: dict = field(default_factory=dict)  # id: (parent, files)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)

    def commit(self, branch, files):
        identity = git_id(repr((len(self.commits), id(self))).encode())
        self.commits[identity], self.branches[branch] = (self.branches.get(branch), files), identity
        self.large |= {sha256(content): content for name, content in files.items() if is_large(name)}
        return identity

    def resolve(self, revision):
        identity = self.tags.get(revision) or self.branches.get(revision) or revision
        if identity not in self.commits:
            raise Refusal(404, "RevisionNotFound")
        return identity

    def files(self, revision):
        return self.commits[self.resolve(revision)][1]


class Hub:
    """`fault(method, path)` may raise a Refusal, or return "drop" or "drop after" to cut the connection."""

    def __init__(self):
        self.reset()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"hub": self}))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos, self.requests, self.fault, self.after_request = {}, [], lambda *_: None, lambda: None

    def add(self, repo_id, files=None, tag=None, private=False):
        repo = self.repos[repo_id] = Repo(private)
        repo.commit("main", {".gitattributes": b"*.mp4 filter=lfs\n"})
        if files:
            repo.commit("main", repo.files("main") | files)
        if tag:
            repo.tags[tag] = repo.branches["main"]
        return repo

    def count(self, method, part):
        return sum(asked == method and part in path for asked, path in self.requests)

    def answer(self, method, path, body, token):
        if token and token not in TOKENS:
            raise Refusal(401, **{"X-Error-Message": "Invalid credentials in Authorization header"})
        if path == "/api/whoami-v2":
            return {"name": USER, "orgs": [], "auth": {"accessToken": {"role": TOKENS[token]}}}
        if path == "/api/validate-yaml":
            return {}
        if upload := re.fullmatch(r"/large/(.+)/(\w+)", path):
            assert sha256(body) == upload[2]
            self.repos[upload[1]].large[upload[2]] = body
            return {}
        if (method in ("POST", "DELETE") or path.endswith("/write")) and TOKENS.get(token) != "write":
            raise Refusal(403 if token else 401)
        if path == "/api/repos/create":
            asked = json.loads(body)
            repo_id = f"{asked['organization']}/{asked['name']}"
            if repo_id in self.repos:
                raise Refusal(409)
            self.add(repo_id, private=asked.get("visibility") == "private")
            return {"url": f"{self.url}/datasets/{repo_id}"}
        route = re.fullmatch(r"(?:/api)?/datasets/([^/]+/[^/]+?)(?:\.git)?(?:/([^/]+)(?:/([^/]+))?(?:/(.+))?)?", path)
        if not route or route[1] not in self.repos or (self.repos[route[1]].private and not token):
            raise Refusal(404 if token else 401, "RepoNotFound")
        action = getattr(self, f"{method.replace('HEAD', 'GET').lower()}_{(route[2] or 'revision').replace('-', '_')}")
        return action(route[1], self.repos[route[1]], unquote(route[3] or "main"), body or unquote(route[4] or ""))

    def get_revision(self, repo_id, repo, revision, _):
        siblings = [{"rfilename": name} for name in repo.files(revision)]
        return {"id": repo_id, "sha": repo.resolve(revision), "private": repo.private, "siblings": siblings}

    def get_auth_check(self, *_):
        return {}

    def get_refs(self, _, repo, *__):
        def listed(refs):
            return [{"name": name, "ref": name, "targetCommit": commit} for name, commit in refs.items()]

        return {"branches": listed(repo.branches), "tags": listed(repo.tags), "converts": []}

    def get_commits(self, _, repo, revision, __):
        chain = [repo.resolve(revision)]
        while parent := repo.commits[chain[-1]][0]:
            chain.append(parent)
        return [{"id": c, "authors": [], "date": "2026-01-01T00:00:00.000Z", "title": "", "message": ""} for c in chain]

    def get_tree(self, _, repo, revision, folder):
        entries = []
        for name, content in repo.files(revision).items():
            large = (
                {"lfs": {"oid": sha256(content), "size": len(content), "pointerSize": 130}} if is_large(name) else {}
            )
            if name.startswith(folder):
                entries.append({"type": "file", "path": name, "size": len(content), "oid": git_id(content)} | large)
        return entries

    def get_resolve(self, _, repo, revision, name):
        if name not in repo.files(revision):
            raise Refusal(404, "EntryNotFound", **{"X-Repo-Commit": repo.resolve(revision)})
        content = repo.files(revision)[name]
        etag = sha256(content) if is_large(name) else git_id(content)
        return content, {"X-Repo-Commit": repo.resolve(revision), "ETag": f'"{etag}"'}

    def post_preupload(self, _, repo, revision, body):
        modes = {file["path"]: "lfs" if is_large(file["path"]) else "regular" for file in json.loads(body)["files"]}
        return {"files": [{"path": name, "uploadMode": mode, "shouldIgnore": False} for name, mode in modes.items()]}

    def post_info(self, repo_id, repo, _, body):
        def actions(oid):
            return {} if oid in repo.large else {"actions": {"upload": {"href": f"{self.url}/large/{repo_id}/{oid}"}}}

        return {"objects": [entry | actions(entry["oid"]) for entry in json.loads(body)["objects"]]}

    def post_commit(self, repo_id, repo, branch, body):
        header, *operations = map(json.loads, body.splitlines())
        if header["value"].get("parentCommit", repo.branches[branch]) != repo.branches[branch]:
            raise Refusal(412)
        files = dict(repo.files(branch))
        for operation in operations:
            kind, value = operation["key"], operation["value"]
            if kind == "deletedFile":
                del files[value["path"]]
            else:
                files[value["path"]] = (
                    repo.large[value["oid"]] if kind == "lfsFile" else base64.b64decode(value["content"])
                )
        fullest = max(Counter(name.rpartition("/")[0] for name in files).values())
        if len(operations) > MAX_LARGE_FILES_PER_COMMIT or fullest > MAX_FOLDER_ENTRIES:
            raise Refusal(400)
        commit = repo.commit(branch, files)
        return {"commitOid": commit, "commitUrl": f"{self.url}/datasets/{repo_id}/commit/{commit}"}

    def post_branch(self, _, repo, name, body):
        return self._new_ref(repo.branches, name, repo.resolve(json.loads(body).get("startingPoint", "main")))

    def post_tag(self, _, repo, revision, body):
        return self._new_ref(repo.tags, json.loads(body)["tag"], repo.resolve(revision))

    def delete_branch(self, _, repo, name, __):
        return {"was": repo.branches.pop(name)}

    def delete_tag(self, _, repo, name, __):
        return {"was": repo.tags.pop(name)}

    def _new_ref(self, refs, name, commit):
        if name in refs:
            raise Refusal(409)
        refs[name] = commit
        return {}


class Handler(BaseHTTPRequestHandler):
    hub: Hub

    def handle_any(self):
        path, body = urlsplit(self.path).path, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.hub.requests.append((self.command, path))
        try:
            fault = self.hub.fault(self.command, path)
            status, answer = 200, None if fault == "drop" else self.hub.answer(self.command, path, body, token)
            self.hub.after_request()
            if fault:
                return
        except Refusal as refusal:
            status, answer = refusal.status, (b"{}", refusal.headers)
        content, headers = answer if isinstance(answer, tuple) else (json.dumps(answer).encode(), {})
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_any

    def log_message(self, *_):
        pass
