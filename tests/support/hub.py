"""A small Hugging Face Hub on loopback, written from the client's source: refs, commits, large files and faults.

Uploads go through Git LFS or Xet. Downloads are always plain HTTP.
"""

import base64
import hashlib
import json
import re
import threading
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import yaml

from tests.support import xet

TOKENS = {"writer": "write", "reader": "read"}
USER = "me"
# Such as /api/datasets/me/towels/tree/main/meta. The method and the action name the Hub's method that answers.
REPO_ROUTE = re.compile(
    r"(?:/api)?(?:/datasets)?/(?P<repo_id>[^/]+/[^/]+?)(?:\.git)?"
    r"(?:/(?P<action>[^/]+)(?:/(?P<revision>[^/]+))?(?:/(?P<rest>.+))?)?"
)
LICENCES = {"mit", "apache-2.0", "cc-by-4.0", "cc-by-nc-sa-4.0", "cc0-1.0", "other"}
MAX_LARGE_FILES_PER_COMMIT = 25_000
MAX_FOLDER_ENTRIES = 10_000


class Refusal(Exception):
    def __init__(self, status, code=None, errors=(), **headers):
        self.body = json.dumps({"errors": [{"message": error} for error in errors]}).encode()
        self.status = status
        self.headers = headers
        if code:
            self.headers["X-Error-Code"] = code


def is_large(name):
    return name.endswith((".mp4", ".parquet"))


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def check_card(card):
    if not card.startswith("---"):
        return
    header = yaml.safe_load(card.split("---\n")[1])
    licences = header.get("license", [])
    if isinstance(licences, str):
        licences = [licences]
    errors = [f'"license" must not be {name}' for name in licences if name not in LICENCES]
    if not re.fullmatch(r"[a-z0-9.-]+", header.get("license_name", "none")):
        errors.append('"license_name" fails to match the required pattern')
    if errors:
        raise Refusal(400, errors=errors)


@dataclass
class Repo:
    private: bool
    algorithm: str = "sha1"
    is_xet_only: bool = False  # A Xet V2 repo, which knows no SHA-256 of its large files.
    gated: bool = False
    admitted: tuple = ()  # The tokens that pass the gate.
    commits: dict = field(default_factory=dict)  # id: (parent, files)
    branches: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)
    large: dict = field(default_factory=dict)

    def git_id(self, content):
        return hashlib.new(self.algorithm, b"blob %d\0" % len(content) + content).hexdigest()

    def commit(self, branch, files):
        identity = self.git_id(repr((len(self.commits), id(self))).encode())
        parent = self.branches.get(branch)
        self.commits[identity] = (parent, files)
        self.branches[branch] = identity
        large_contents = {content for name, content in files.items() if is_large(name)}
        self.large |= {sha256(content): content for content in large_contents}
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
        # These outlive a reset, as does the client's memory of what it has sent.
        self.xorbs = {}
        self.xet_hashes = {}
        self.xet_files = {}
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), type("Bound", (Handler,), {"hub": self}))
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def reset(self):
        self.repos = {}
        self.requests = []
        self.fault = lambda *_: None
        self.after_request = lambda: None
        self.commit_sizes = []

    def add(self, repo_id, files=None, tag=None, private=False, **kind):
        repo = self.repos[repo_id] = Repo(private, **kind)
        repo.commit("main", {".gitattributes": b"*.mp4 filter=lfs\n"})
        if files:
            repo.commit("main", repo.files("main") | files)
        if tag:
            repo.tags[tag] = repo.branches["main"]
        return repo

    def count(self, method, part):
        return sum(asked == method and part in path for asked, path in self.requests)

    def answer(self, method, path, body, token):
        """Returns JSON, or bytes with their headers."""
        if path.startswith("/xet/"):
            return self.answer_xet(path, body)
        if token and token not in TOKENS:
            raise Refusal(401, **{"X-Error-Message": "Invalid credentials in Authorization header"})
        if path == "/api/whoami-v2":
            return {"name": USER, "orgs": [], "auth": {"accessToken": {"role": TOKENS[token]}}}
        if path == "/api/validate-yaml":
            check_card(json.loads(body)["content"])
            return {}
        if path.startswith("/large/"):
            return self.store_large_file(path, body)
        is_write = method in ("POST", "DELETE") or path.endswith("/write")
        if is_write and TOKENS.get(token) != "write":
            raise Refusal(403 if token else 401)
        if path == "/api/repos/create":
            return self.create_repo(json.loads(body))
        return self.answer_for_repo(method, path, body, token)

    def store_large_file(self, path, content):
        repo_id, _, digest = path.removeprefix("/large/").rpartition("/")
        assert sha256(content) == digest
        self.repos[repo_id].large[digest] = content
        return {}

    def create_repo(self, asked):
        repo_id = f"{asked['organization']}/{asked['name']}"
        if repo_id in self.repos:
            raise Refusal(409)
        self.add(repo_id, private=asked.get("visibility") == "private")
        return {"url": f"{self.url}/datasets/{repo_id}"}

    def answer_for_repo(self, method, path, body, token):
        route = REPO_ROUTE.fullmatch(path)
        repo = route and self.repos.get(route["repo_id"])
        if repo is None or (repo.private and not token):
            raise Refusal(404 if token else 401, "RepoNotFound")
        action = route["action"] or "revision"
        if action == "resolve" and repo.gated and token not in repo.admitted:
            raise Refusal(403 if token else 401, "GatedRepo")
        verb = method.replace("HEAD", "GET").lower()
        answer_action = getattr(self, f"{verb}_{action.replace('-', '_')}")
        revision = unquote(route["revision"] or "main")
        return answer_action(route["repo_id"], repo, revision, body or unquote(route["rest"] or ""))

    def answer_xet(self, path, body):
        if path.startswith("/xet/v1/xorbs/"):
            self.xorbs[path.rpartition("/")[2]] = xet.chunks_of(body)
            return {"was_inserted": True}
        if path not in ("/xet/v1/shards", "/xet/shards"):
            raise Refusal(404)
        for xet_hash, content in xet.files_of(body, self.xorbs).items():
            self.xet_hashes[content] = xet_hash
            self.xet_files[xet_hash] = self.xet_files[sha256(content)] = content
        return {"result": 1}

    def get_xet_write_token(self, *_):
        access = {"casUrl": f"{self.url}/xet", "accessToken": "xet", "exp": 2**33}
        return json.dumps(access).encode(), {}

    def get_revision(self, repo_id, repo, revision, _):
        siblings = [{"rfilename": name} for name in repo.files(revision)]
        return {
            "id": repo_id,
            "sha": repo.resolve(revision),
            "private": repo.private,
            "gated": repo.gated and "manual",
            "storageVersion": 2 if repo.is_xet_only else 1,
            "siblings": siblings,
        }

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
        files = repo.files(revision)
        return [self._entry(repo, name, content) for name, content in files.items() if name.startswith(folder)]

    def _entry(self, repo, name, content):
        entry = {"type": "file", "path": name, "size": len(content)}
        if not is_large(name):
            return entry | {"oid": repo.git_id(content)}
        entry["oid"] = repo.git_id(b"a pointer to " + content)
        if repo.is_xet_only:
            return entry | {"xetHash": self.xet_hashes[content]}
        return entry | {"lfs": {"oid": sha256(content), "size": len(content), "pointerSize": 130}}

    def get_resolve(self, _, repo, revision, name):
        if name not in repo.files(revision):
            raise Refusal(404, "EntryNotFound", **{"X-Repo-Commit": repo.resolve(revision)})
        content = repo.files(revision)[name]
        etag = sha256(content) if is_large(name) else repo.git_id(content)
        return content, {"X-Repo-Commit": repo.resolve(revision), "ETag": f'"{etag}"'}

    def post_preupload(self, _, repo, revision, body):
        large_mode = "xet" if repo.is_xet_only else "lfs"
        modes = {
            file["path"]: large_mode if is_large(file["path"]) else "regular" for file in json.loads(body)["files"]
        }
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
            kind = operation["key"]
            value = operation["value"]
            if kind == "deletedFile":
                del files[value["path"]]
            elif kind == "lfsFile":
                files[value["path"]] = repo.large.get(value["oid"]) or self.xet_files[value["oid"]]
            else:
                files[value["path"]] = base64.b64decode(value["content"])
        check_card(files.get("README.md", b"").decode())
        fullest = max(Counter(name.rpartition("/")[0] for name in files).values())
        if len(operations) > MAX_LARGE_FILES_PER_COMMIT or fullest > MAX_FOLDER_ENTRIES:
            raise Refusal(400)
        self.commit_sizes.append(len(operations))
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
        path = urlsplit(self.path).path
        body = self.read_body()
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        self.hub.requests.append((self.command, path))
        try:
            fault = self.hub.fault(self.command, path)
            if fault != "drop":
                answer = self.hub.answer(self.command, path, body, token)
            self.hub.after_request()
        except Refusal as refusal:
            self.send(refusal.status, refusal.body, refusal.headers)
            return
        if fault:
            return
        if isinstance(answer, tuple):
            self.send(200, *answer)
        else:
            self.send(200, json.dumps(answer).encode(), {})

    def send(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()
        return body

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = handle_any

    def log_message(self, *_):
        pass
