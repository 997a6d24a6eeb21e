"""The real client and the real LeRobotDataset, against a Hub on loopback."""

import json
import os
import pickle
import re
import runpy
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
import yaml
from huggingface_hub import constants
from markdown_it import MarkdownIt

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.select import Flags
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.stores.hub_files import LocalFile
from lerobot_sieve.dataset.writing.layouts import LAYOUTS
from lerobot_sieve.encoders.models import find_model
from lerobot_sieve.hub import filling
from lerobot_sieve.hub.contents import Contents
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.hub.upload import Upload
from tests.support import painted
from tests.support.hub import Hub, Refusal

SCRIPTS = Path(__file__).parents[1] / "hub_scripts"
CLIENT_TRIES = 6
LOAD = """
import json, sys, datasets
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from tests.support.painted import CAMERA, numbers_in

def episodes(repo_id, **options):
    dataset = LeRobotDataset(repo_id, **options)
    firsts = dataset.meta.episodes["dataset_from_index"]
    pictures = (dataset[row][CAMERA].permute(1, 2, 0).numpy() * 255 for row in firsts)
    return [numbers_in(picture)[0] for picture in pictures]

print(json.dumps([episodes(**options) for options in json.loads(sys.argv[1])]))
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    hub = Hub()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_XET_CACHE", str(tmp_path_factory.mktemp("xet")))
        yield hub
    hub.server.shutdown()


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    server.reset()
    variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": "writer", "HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}
    for name, value in (variables | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("HF_LEROBOT_HOME", raising=False)
    point_client_at(monkeypatch, server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    server.waits = []
    monkeypatch.setattr(time, "sleep", server.waits.append)
    return server


def point_client_at(monkeypatch, url):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)


@pytest.fixture
def xet(hub, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)


@pytest.fixture(params=["lfs", "xet"])
def either_transport(request, hub):
    if request.param == "xet":
        request.getfixturevalue("xet")


@pytest.fixture
def in_steps(monkeypatch):
    """A small dataset goes the way of a large one."""
    monkeypatch.setattr(filling, "SMALL_COMMIT", 2)
    monkeypatch.setattr(filling, "LARGEST_COMMIT", 4)


@pytest.fixture(params=["offline mode", "no connection", "server errors"])
def lose_hub(request, hub, monkeypatch):
    def fail(method, path):
        raise Refusal(503)

    def lose():
        if request.param == "offline mode":
            monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        elif request.param == "no connection":
            point_client_at(monkeypatch, f"http://127.0.0.1:{deaf.getsockname()[1]}")
        else:
            hub.fault = fail

    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # It never listens, so connections are refused.
        yield lose


@pytest.fixture
def source(hub, recorded):
    return hub.add("me/towels", painted.snapshot(recorded) | {"README.md": b"---\nlicense: mit\n---\nTowels."}, "v3.0")


def subset(source, folder, keep=0.5, format="v3.0"):
    return lerobot_sieve.select(source, keep, method="shortest").write(folder, format)


def published(folder):
    return {name: content for name, content in painted.snapshot(folder).items() if name != "report.html"}


def dataset_files(files):
    return {
        name: content for name, content in files.items() if name not in (".gitattributes", "README.md", "sieve.svg")
    }


def card_header(files):
    return yaml.safe_load(files["README.md"].decode().split("---")[1])


def test_hub_to_hub_in_both_forms(hub, source, cli, tmp_path):
    refs_before = (source.branches["main"], dict(source.tags))
    flags = ["select", "--repo_id=me/towels", "--method=shortest", "--push_to_hub=true"]
    assert cli(*flags, "--keep_episodes=2", "--new_repo_id=me/towels-2")[0] == 0
    status, said = cli(*flags, "--keep_episodes=4", "--new_repo_id=me/towels", "--new_revision=sieve-4")
    assert status == 0 and (source.branches["main"], source.tags) == refs_before
    assert set(source.branches) == {"main", "sieve-4"}
    assert not (tmp_path / "home/lerobot").exists()

    card = source.files("sieve-4")["README.md"].decode()
    printed, in_card = (dict(re.findall(r"--dataset\.(\w+)=(\S+)", text)) for text in (said, card))
    pinned = [flags | {"root": str(tmp_path / flags["root"])} for flags in (printed, in_card)]
    loads = [
        {"repo_id": "me/towels-2"},
        {"repo_id": "me/towels"},
        {"repo_id": "me/towels", "revision": "sieve-4"},
        *pinned,
    ]
    clean = os.environ | {"HF_HOME": str(tmp_path / "clean"), "HF_HUB_CACHE": str(tmp_path / "clean/hub")}
    run = subprocess.run(
        [sys.executable, "-c", LOAD, json.dumps(loads)],
        env=clean,
        stdout=subprocess.PIPE,
        check=True,
        cwd=SCRIPTS.parent,
    )
    assert json.loads(run.stdout) == [[2, 3], list(range(6)), *[[0, 2, 3, 5]] * 3]
    assert f"--repo_id=me/towels --revision={refs_before[0]} --keep_episodes=4 --method=shortest" in card
    assert card_header(source.files("sieve-4"))["license"] == "mit"
    assert not hub.repos["me/towels-2"].private


def test_only_what_a_step_needs_is_downloaded(hub, v2, tmp_path):
    hub.add("me/old", painted.snapshot(v2), "v2.1")
    selection = lerobot_sieve.select("me/old", keep_episodes=2, method="shortest")
    assert hub.count("GET", "/episode_") == 0
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents([2, 3])
    assert hub.count("GET", "/episode_") == 4
    lerobot_sieve.select("me/old", camera="none")
    assert (hub.count("GET", ".parquet"), hub.count("GET", ".mp4")) == (6, 2)


def test_the_version_tag_is_read_rather_than_main(hub, source):
    source.commit("main", {})
    assert lerobot_sieve.select("me/towels", method="random").recipe["source"]["commit"] == source.tags["v3.0"]
    for repo_id, revision, message in (("me/towels", "0123", "no such revision"), ("me/absent", None, "Cannot find")):
        with pytest.raises(SieveError, match=message):
            lerobot_sieve.select(repo_id, revision=revision)


@pytest.mark.parametrize("name", ["50", "v3.0.1", "1.0rc1", "main", "v3.0", "a/b", "abcdef0", "ab" * 32])
def test_a_revision_that_could_be_mistaken_is_refused(hub, source, cli, name):
    status, said = cli(
        "select", "--repo_id=me/towels", "--push_to_hub", "--new_repo_id=me/towels", f"--new_revision={name}"
    )
    assert status == 1 and f"--new_revision={name}" in said


@pytest.mark.parametrize(
    ("token", "target", "message"),
    [
        ("", "me/new", "needs a token"),
        ("wrong", "me/new", "HTTP 401"),
        ("reader", "me/new", "cannot create"),
        ("reader", "me/towels", "HTTP 403"),
        ("writer", "you/new", "cannot create"),
        ("writer", "me/towels", "--overwrite=true"),
    ],
)
def test_permissions_are_checked_before_any_work(hub, source, v2, cli, monkeypatch, token, target, message):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(v2 / "no token"))
    status, said = cli("select", f"--root={v2}", "--push_to_hub=true", "--private=false", f"--new_repo_id={target}")
    assert status == 1 and said.count("\n") == 1 and message in said, said


def test_privacy_and_licence_are_inherited_and_never_invented(hub, source, v2, tmp_path):
    local = subset(v2, tmp_path / "local")
    lerobot_sieve.push(local, "me/local")
    assert hub.repos["me/local"].private and "license" not in card_header(hub.repos["me/local"].files("main"))
    with pytest.raises(SieveError, match="is public, and this data is not"):
        lerobot_sieve.push(local, "me/towels", new_revision="half")
    source.private = True
    lerobot_sieve.push(subset("me/towels", tmp_path / "private"), "me/private")
    assert hub.repos["me/private"].private
    (v2 / "README.md").write_text("---\nlicense: cc-by-nc-nd-4.0\n---")
    with pytest.raises(SieveError, match="forbids publishing"):
        lerobot_sieve.push(subset(v2, tmp_path / "restricted"), "me/restricted")


def test_nothing_local_is_published_and_task_text_stays_text(hub, v2, tmp_path):
    text = "<img src=x> | [a](b) `c` **d** https://e.example\n# f"
    painted.write_lines(v2 / "meta/tasks.jsonl", [{"task_index": 0, "task": text}, {"task_index": 1, "task": "plain"}])
    folder = subset(v2, tmp_path / "out")
    (folder / "notes.txt").write_text("added later")
    lerobot_sieve.push(folder, "me/new")
    files = hub.repos["me/new"].files("v3.0")
    assert not {"report.html", "notes.txt"} & files.keys()
    assert not any(str(tmp_path).encode() in content or b"writer" in content for content in files.values())
    page = MarkdownIt().enable("table").render(files["README.md"].decode())
    assert "<td>&lt;img src=x&gt; | [a](b) `c` **d** https://e.example # f</td>" in page
    assert b"<img" not in files["sieve.svg"]


@pytest.mark.parametrize("branch", [None, "half"])
def test_a_reader_sees_the_old_dataset_or_the_new_whatever_fails(hub, either_transport, in_steps, v2, tmp_path, branch):
    old = subset(v2, tmp_path / "old", 1, "v2.1")
    new = subset(v2, tmp_path / "new", 0.5, "v2.1")
    repo = hub.add("me/new", private=True)
    ref = branch or "v2.1"
    lerobot_sieve.push(old, "me/new", new_revision=branch)
    with pytest.raises(SieveError, match="--overwrite=true"):
        lerobot_sieve.push(new, "me/new", new_revision=branch)

    seen = []
    hub.after_request = lambda: seen.extend(
        repo.files(name) for name in (ref, "main") if name in repo.tags | repo.branches
    )
    for writes_allowed in range(1, 40):
        start = len(hub.requests)

        def fail_later(method, path, start=start, allowed=writes_allowed % 3 + 1):
            if sum(bool(re.search("/(commit|tag|branch)/", asked)) for _, asked in hub.requests[start:]) > allowed:
                raise Refusal(400)

        hub.fault = fail_later
        try:
            lerobot_sieve.push(new, "me/new", new_revision=branch, overwrite=True)
            break
        except SieveError:
            continue
    assert writes_allowed > 1 and dataset_files(repo.files(ref)) == published(new)
    assert all(dataset_files(files) in (published(old), published(new)) for files in seen if "meta/info.json" in files)
    uploads = [path for method, path in hub.requests if method == "PUT"]
    assert len(uploads) == len(set(uploads))
    assert set(repo.branches) == {"main", branch or "main"}


def test_rate_limits_and_dropped_connections_are_waited_out(hub, v2, tmp_path):
    faults = {
        "/commit/": [Refusal(429, **{"Retry-After": 77}), "drop after", Refusal(503)],
        "/large/": ["drop"],
        "/tag/": ["drop after"],
    }

    def fault(method, path):
        happening = next((queue.pop(0) for part, queue in faults.items() if part in path and queue), None)
        if isinstance(happening, Refusal):
            raise happening
        return happening

    hub.fault = fault
    folder = subset(v2, tmp_path / "out")
    commit = lerobot_sieve.push(folder, "me/new").commit
    assert not any(faults.values()) and 77 in hub.waits
    assert dataset_files(hub.repos["me/new"].files("v3.0")) == published(folder)
    writes = hub.count("POST", "")
    assert (lerobot_sieve.push(folder, "me/new").commit, hub.count("POST", "")) == (commit, writes)


def upload_episodes(hub, folder, count):
    """Returns the names of the files."""
    names = [LAYOUTS["v2.1"].file(episode, camera) for episode in range(count) for camera in (None, "top")]
    names += ["meta/info.json", "meta/sieve/checksums.json"]
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"rows")
    contents = Contents(folder, {name: LocalFile(folder / name) for name in names})
    hub.add("me/large", {"one.mp4": b"rows"}).commit("main", {})
    Upload(Target("me/large", None, False, True), contents, "v2.1", Mock(text=str)).run()
    return names


def test_twenty_thousand_episodes_fit_the_limits_without_xet(hub, tmp_path):
    names = upload_episodes(hub, tmp_path / "large", 20_000)
    assert hub.repos["me/large"].files("v2.1").keys() == {*names, "README.md"}
    assert hub.commit_sizes == [1, *[1000] * 40, 1, 1]  # The Hub takes about 128 commits an hour.


def test_the_client_sizes_commits_and_shrinks_those_that_fail(hub, xet, tmp_path, monkeypatch):
    accept = hub.post_commit

    def refuse_large(repo_id, repo, branch, body):
        if len(body.splitlines()) > 150:
            raise Refusal(413)
        return accept(repo_id, repo, branch, body)

    monkeypatch.setattr(hub, "post_commit", refuse_large)
    names = upload_episodes(hub, tmp_path / "large", 150)
    assert hub.repos["me/large"].files("v2.1").keys() == {*names, "README.md"}
    assert max(hub.commit_sizes) == 125


def test_the_clients_uploader_sends_only_what_was_written(hub, xet, in_steps, v2, tmp_path):
    (v2 / "arm[1].urdf").write_text("Carried from the source.")
    folder = subset(v2, tmp_path / "out", format="v2.1")
    written = published(folder)
    assert "arm[1].urdf" in written
    for name in ("arm1.urdf", "data/chunk-000/mine.txt", "videos/.token", "videos/.hidden/key"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("added later")
    lerobot_sieve.push(folder, "me/new")
    assert dataset_files(hub.repos["me/new"].files("v2.1")) == written


@pytest.mark.parametrize("branch", [None, "half"])
@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
@pytest.mark.parametrize("is_xet_only", [False, True])
def test_files_already_sent_are_recognised(hub, xet, in_steps, v2, tmp_path, branch, algorithm, is_xet_only):
    repo = hub.add("me/new", private=True, algorithm=algorithm, is_xet_only=is_xet_only)
    folder = subset(v2, tmp_path / "out", format="v2.1")

    def fail_after_the_bulk(method, path):
        if "/commit/" in path and len(hub.commit_sizes) == 2:
            raise Refusal(400)

    hub.fault = fail_after_the_bulk
    with pytest.raises(SieveError, match="HTTP 400"):
        lerobot_sieve.push(folder, "me/new", new_revision=branch)
    hub.fault = lambda *_: None
    commit = lerobot_sieve.push(folder, "me/new", new_revision=branch).commit
    assert hub.commit_sizes[2:] == [2, 1]  # meta/info.json with the figure, then the card.
    assert dataset_files(repo.files(branch or "v2.1")) == published(folder)

    writes = hub.count("POST", "")
    assert lerobot_sieve.push(folder, "me/new", new_revision=branch).commit == commit
    assert hub.count("POST", "") == writes
    assert "is sound" in lerobot_sieve.verify("me/new", revision=commit)


def test_a_xet_file_of_equal_size_is_not_taken_for_ours(hub, xet, v2, tmp_path):
    repo = hub.add("me/new", private=True, is_xet_only=True)
    folder = subset(v2, tmp_path / "out")
    lerobot_sieve.push(folder, "me/new")
    name = "data/chunk-000/file-000.parquet"
    other = (folder / name).read_bytes()[::-1]
    huggingface_hub.upload_file(path_or_fileobj=other, path_in_repo=name, repo_id="me/new", repo_type="dataset")
    lerobot_sieve.push(folder, "me/new")
    assert dataset_files(repo.files("main")) == published(folder)


def test_a_xet_only_repo_is_refused_early_without_xet(hub, v2, cli):
    hub.add("me/new", private=True, is_xet_only=True)
    status, said = cli("select", f"--root={v2}", "--push_to_hub=true", "--new_repo_id=me/new")
    assert status == 1 and said.count("\n") == 1 and "HF_HUB_DISABLE_XET" in said


def test_another_writer_keeps_the_dataset_from_being_completed(hub, xet, in_steps, v2, tmp_path):
    repo = hub.add("me/new", private=True)

    def write_in_between(method, path):
        if "/commit/" in path and len(hub.commit_sizes) == 1:
            repo.commit("main", repo.files("main") | {"theirs.txt": b"theirs"})

    hub.fault = write_in_between
    with pytest.raises(SieveError, match=r"theirs\.txt.*nobody else is writing"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    assert "meta/info.json" not in repo.files("main") and not repo.tags


@pytest.mark.parametrize(
    ("licence", "expected"),
    [
        ("MIT", {"license": "mit"}),
        ("other", {"license": "other"}),
        ("acme-research-1.0", {"license": "other", "license_name": "acme-research-1.0"}),
        ("Acme Research", {"license": "other", "license_name": "acme-research"}),
        ("MIT (research only)", {"license": "other"}),
        ("mit, acme-1.0", {"license": ["mit", "other"]}),
    ],
)
def test_a_licence_that_the_hub_does_not_know_is_stated_truthfully(hub, v2, tmp_path, licence, expected):
    (v2 / "README.md").write_text(f"---\nlicense: {licence}\n---")
    lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    files = hub.repos["me/new"].files("v3.0")
    assert {key: value for key, value in card_header(files).items() if key.startswith("license")} == expected
    assert f"Licence: {licence}." in MarkdownIt().render(files["README.md"].decode())


@pytest.mark.parametrize(("repo_id", "branch"), [("me/new", None), ("me/old", None), ("me/old", "half")])
def test_a_refused_card_comes_before_any_change(hub, v2, tmp_path, repo_id, branch):
    def refuse_cards(method, path):
        if "validate-yaml" in path:
            raise Refusal(400, errors=["no robots here"])

    hub.add("me/old", private=True)
    hub.fault = refuse_cards
    with pytest.raises(SieveError, match=r"nothing was sent.*no robots here"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), repo_id, new_revision=branch)
    assert {path for method, path in hub.requests if method != "GET"} == {"/api/validate-yaml"}


@pytest.mark.parametrize("part", ["/tree/", "/preupload/", "/large/", "/commit/", "/refs"])
def test_a_request_is_repeated_by_the_client_or_by_us_but_not_by_both(hub, v2, tmp_path, part):
    def fail(method, path):
        if part in path:
            raise Refusal(503)

    hub.fault = fail
    with pytest.raises(SieveError, match="HTTP 503"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    tries = Counter(path for _, path in hub.requests if part in path)
    assert max(tries.values()) in (5, 6)


def test_the_cards_preupload_is_repeated_only_by_the_client(hub, v2, tmp_path):
    refused = []

    def fail_once_the_data_is_there(method, path):
        if "/preupload/" in path and hub.commit_sizes:
            refused.append(path)
            raise Refusal(503)

    hub.fault = fail_once_the_data_is_there
    with pytest.raises(SieveError, match="HTTP 503"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")
    assert len(refused) == CLIENT_TRIES


def test_a_xet_read_token_is_asked_for_again_only_by_the_client(hub, xet, source, monkeypatch):
    resolve = hub.get_resolve

    def resolve_to_xet(repo_id, repo, revision, name):
        content, headers = resolve(repo_id, repo, revision, name)
        route = f"{hub.url}/api/datasets/{repo_id}/xet-read-token/{revision}"
        return content, headers | {"X-Xet-Hash": "0" * 64, "X-Xet-Refresh-Route": route}

    def refuse_tokens(method, path):
        if "xet-read-token" in path:
            raise Refusal(503)

    monkeypatch.setattr(hub, "get_resolve", resolve_to_xet)
    hub.fault = refuse_tokens
    with pytest.raises(SieveError, match="HTTP 503"):
        open_store("me/towels").path("README.md")
    assert hub.count("GET", "xet-read-token") == CLIENT_TRIES


def test_a_rate_limit_that_outlasts_the_client_is_waited_out(hub, xet, in_steps, v2, tmp_path):
    def limit_commits(method, path):
        if "/commit/" in path and hub.commit_sizes and sum(hub.waits) < 600:
            raise Refusal(429)

    hub.fault = limit_commits
    folder = subset(v2, tmp_path / "out")
    lerobot_sieve.push(folder, "me/new")
    assert dataset_files(hub.repos["me/new"].files("v3.0")) == published(folder)


def test_a_refused_xet_transfer_is_explained(hub, xet, in_steps, v2, tmp_path):
    def refuse(method, path):
        if "xet-write-token" in path:
            raise Refusal(403)

    hub.fault = refuse
    with pytest.raises(SieveError, match=r"me/new.*403"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")


def test_a_download_that_starts_with_a_server_error_is_repeated(hub, source):
    refusals = [Refusal(502)]

    def fail_once(method, path):
        if method == "GET" and "/resolve/" in path and refusals:
            raise refusals.pop()

    hub.fault = fail_once
    assert lerobot_sieve.select("me/towels", keep_episodes=2, method="shortest").episodes == [2, 3]
    assert not refusals


@pytest.mark.parametrize("token", ["", "reader"])
def test_a_gated_repo_is_told_from_a_missing_one(hub, source, monkeypatch, tmp_path, token):
    monkeypatch.setenv("HF_TOKEN", token)
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no token"))
    source.gated = True
    source.admitted = ("writer",)
    hub.add("me/model", {"config.json": b"{}"}, gated=True)
    with pytest.raises(SieveError, match="me/towels is gated"):
        lerobot_sieve.select("me/towels", method="random")
    with pytest.raises(SieveError, match="me/model is gated"):
        find_model("me/model")
    with pytest.raises(SieveError, match="Cannot find me/absent"):
        lerobot_sieve.select("me/absent", method="random")
    monkeypatch.setenv("HF_TOKEN", "writer")
    assert not lerobot_sieve.select("me/towels", method="random").recipe["source"]["is_public"]


@pytest.fixture
def lerobot_home(hub, monkeypatch, tmp_path):
    from lerobot.datasets import dataset_metadata, lerobot_dataset

    home = tmp_path / "home/lerobot"
    monkeypatch.setattr(dataset_metadata, "HF_LEROBOT_HOME", home)
    monkeypatch.setattr(dataset_metadata, "HF_LEROBOT_HUB_CACHE", home / "hub")
    monkeypatch.setattr(lerobot_dataset, "HF_LEROBOT_HUB_CACHE", home / "hub")
    monkeypatch.delenv("HF_HUB_CACHE")
    return home


def download_with_lerobot(hub, **options):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    root = LeRobotDataset("me/towels", **options).root
    hub.requests.clear()
    return root


def downloads(hub):
    return {path.split("/", 6)[6] for method, path in hub.requests if method == "GET" and "/resolve/" in path}


def assert_right_subset(folder, **options):
    """Returns what the recipe says of the source."""
    selection = lerobot_sieve.select("me/towels", keep_episodes=2, method="shortest", **options)
    assert painted.contents(selection.write(folder)) == painted.expected_contents([2, 3])
    return selection.recipe["source"]


def test_what_lerobot_downloaded_is_read_in_place(hub, source, lerobot_home, tmp_path):
    download_with_lerobot(hub)
    origin = assert_right_subset(tmp_path / "out")
    assert origin["commit"] == source.tags["v3.0"] and origin["is_public"]
    assert "is sound" in lerobot_sieve.verify("me/towels")
    assert not downloads(hub) and not list((tmp_path / "hub").rglob("*.mp4"))


def test_a_chosen_hub_cache_gets_copies(hub, source, lerobot_home, tmp_path, monkeypatch):
    download_with_lerobot(hub)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub"))
    assert_right_subset(tmp_path / "out")
    assert not downloads(hub) and list((tmp_path / "hub").rglob("*.mp4"))


def test_a_partial_download_of_lerobots_is_completed(hub, source, lerobot_home, tmp_path):
    download_with_lerobot(hub, download_videos=False)
    assert_right_subset(tmp_path / "out")
    assert {Path(name).suffix for name in downloads(hub)} == {".mp4"}


def test_lerobots_copy_of_another_revision_is_not_used(hub, source, lerobot_home, tmp_path):
    download_with_lerobot(hub)
    source.tags["v3.0"] = source.commit(
        "main", source.files("main") | {"README.md": b"---\nlicense: MIT\n---\nTowels."}
    )
    assert assert_right_subset(tmp_path / "out")["licence"] == "MIT"


def test_a_file_edited_in_lerobots_cache_is_not_used(hub, source, lerobot_home, tmp_path):
    (download_with_lerobot(hub) / "README.md").write_text("---\nlicense: cc0-1.0\n---")
    assert assert_right_subset(tmp_path / "out")["licence"] == "mit"
    assert downloads(hub) == {"README.md"}


def test_a_mirror_gives_only_the_files_that_are_the_same(hub, source, lerobot_home, tmp_path):
    mirror = download_with_lerobot(hub, root=lerobot_home / "me/towels", download_videos=False)
    (mirror / "README.md").write_bytes(source.files("main")["README.md"].replace(b"mit", b"bsd"))
    assert assert_right_subset(tmp_path / "out")["licence"] == "mit"
    assert {Path(name).suffix for name in downloads(hub)} == {".mp4", ".md"}


def test_a_recording_under_lerobots_home_is_read(hub, recorded, tmp_path):
    shutil.copytree(recorded, tmp_path / "home/lerobot/me/towels")
    assert assert_right_subset(tmp_path / "out")["commit"] is None and not hub.requests


@pytest.mark.parametrize("algorithm", ["sha1", "sha256"])
def test_offline_a_cached_dataset_is_read_as_private(hub, recorded, lose_hub, tmp_path, algorithm):
    commit = hub.add("me/towels", painted.snapshot(recorded), "v3.0", algorithm=algorithm).tags["v3.0"]
    online = assert_right_subset(tmp_path / "online")
    assert online["is_public"] and not huggingface_hub.scan_cache_dir(tmp_path / "hub").warnings
    lose_hub()
    for revision in (None, "v3.0", commit):
        assert assert_right_subset(tmp_path / str(revision), revision=revision) == online | {"is_public": False}
    with pytest.raises(SieveError, match=f"cache lacks the revision other of me/towels.*{commit}"):
        lerobot_sieve.select("me/towels", revision="other")
    with pytest.raises(SieveError, match="Cannot reach the Hub"):
        lerobot_sieve.push(tmp_path / "online", "me/new")


def test_offline_lerobots_download_is_read(hub, source, lerobot_home, lose_hub, tmp_path):
    download_with_lerobot(hub)
    lose_hub()
    assert assert_right_subset(tmp_path / "out")["commit"] == source.tags["v3.0"]


def test_offline_a_store_can_go_to_workers(hub, source, monkeypatch):
    open_store("me/towels")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    store = pickle.loads(pickle.dumps(open_store("me/towels")))
    with pytest.raises(SieveError, match=r"cache lacks README\.md"):
        store.path("README.md")


def test_offline_a_partial_copy_is_not_taken_for_the_whole(hub, source, lerobot_home, lose_hub, tmp_path):
    download_with_lerobot(hub, download_videos=False)
    lose_hub()
    for skip_broken in (False, True):
        with pytest.raises(SieveError, match=r"cache lacks videos/\S+\.mp4 of me/towels"):
            assert_right_subset(tmp_path / "out", skip_broken=skip_broken)


def test_offline_the_default_is_never_another_revision(hub, source, monkeypatch, tmp_path):
    huggingface_hub.snapshot_download("me/towels", repo_type="dataset", revision="main")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(SieveError, match=r"cache lacks the default revision.*HF_HUB_OFFLINE is set"):
        lerobot_sieve.select("me/towels")
    assert_right_subset(tmp_path / "out", revision="main")


def test_offline_a_moved_tag_means_what_it_last_meant(hub, source, lerobot_home, monkeypatch, tmp_path):
    assert_right_subset(tmp_path / "before")
    source.tags["v3.0"] = source.commit("main", source.files("main") | {"README.md": b"New."})
    download_with_lerobot(hub)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert assert_right_subset(tmp_path / "after")["commit"] == source.tags["v3.0"]


def test_the_cache_does_not_stand_in_for_a_repo_that_the_hub_denies(hub, source, tmp_path):
    assert_right_subset(tmp_path / "out")
    del hub.repos["me/towels"]
    with pytest.raises(SieveError, match="Cannot find"):
        lerobot_sieve.select("me/towels")


def test_offline_a_cached_model_is_found(hub, lose_hub):
    hub.add("me/model", {"config.json": b"{}", "model.safetensors": b"weights", "tokenizer.json": b"{}"})
    model = find_model("me/model")
    folder = model.folder()
    with pytest.raises(SieveError, match=r"me/model has no vocab\.txt"):
        model.folder(also=("vocab.txt",))
    lose_hub()
    assert find_model("me/model") == model and model.folder() == folder
    with pytest.raises(SieveError, match=r"cache lacks tokenizer\.json of me/model"):
        model.folder(also=("tokenizer.json",))
    with pytest.raises(SieveError, match=r"cache lacks config\.json of me/other"):
        find_model("me/other")


def test_a_dry_run_lists_the_files_and_asks_the_hub_nothing(hub, v2, tmp_path, cli):
    folder = subset(v2, tmp_path / "out")
    status, said = cli("push", f"--root={folder}", "--new_repo_id=me/new", "--dry_run=true")
    assert status == 0 and all(name in said for name in published(folder)) and not hub.requests
    painted.set_column(folder / "data/chunk-000/file-000.parquet", "index", lambda values: values[::-1])
    assert "not as it was written" in cli("push", f"--root={folder}", "--new_repo_id=me/new", "--dry_run=true")[1]


def test_egodex_clips_stay_home_and_the_manifest_rebuilds_the_mix(hands, hub, cli, tmp_path):
    assert cli("push", f"--root={hands}/mix", "--new_repo_id=me/mix")[0] == 0
    files = hub.repos["me/mix"].files("main")
    assert dataset_files(files).keys() == {"recipe.json", "windows.parquet", "matches.parquet"}
    script = "import datasets; print(*datasets.load_dataset('me/mix')['train'].column_names)"
    columns = subprocess.run(
        [sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True
    ).stdout.split()
    assert {"source", "start_frame", "length", "weight"} <= set(columns) and "instruction" not in columns

    flags = ["mix", f"--root={hands}/robot", "--mined=me/mix", f"--new_root={tmp_path}/again"]
    assert "--human_root" in cli(*flags)[1]
    assert cli(*flags, f"--human_root={shutil.copytree(hands / 'humans', tmp_path / 'copy')}")[0] == 0
    assert painted.snapshot(tmp_path / "again") == painted.snapshot(hands / "mix")


def test_a_manifest_replaces_a_dataset_and_neither_is_seen_in_part(hands, hub, xet, in_steps, v2, tmp_path):
    old = subset(v2, tmp_path / "old")
    repo = hub.add("me/mix", painted.snapshot(old), private=True)
    lerobot_sieve.push(hands / "mix", "me/mix", overwrite=True)
    manifest = painted.snapshot(hands / "mix/meta/sieve/mined")
    assert dataset_files(repo.files("main")) == manifest
    for _, files in repo.commits.values():
        if files.keys() & {"meta/info.json", "windows.parquet"}:
            assert dataset_files(files) in (painted.snapshot(old), manifest)


def test_human_data_whose_licence_allows_it_is_pushed_whole(hands, hub, tmp_path):
    mined = shutil.copytree(hands / "mined", tmp_path / "mined")
    painted.edit_json(mined / "recipe.json", lambda recipe: recipe["human"].update(licence="cc-by-4.0"))
    folder = lerobot_sieve.mix(hands / "robot", mined, tmp_path / "mix").folder
    lerobot_sieve.push(folder, "me/mix")
    assert dataset_files(hub.repos["me/mix"].files("v3.0")) == published(folder)


def run_script(monkeypatch, name, *arguments):
    monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
    runpy.run_path(str(SCRIPTS / name), run_name="__main__")


def test_the_scripts_publish_budgets_and_audit_them(hub, source, monkeypatch, capsys):
    run_script(monkeypatch, "publish_budgets.py", "me/towels", 0.25, 0.5, "--method=random")
    assert set(source.branches) == {"main", "sieve-25", "sieve-50"}
    run_script(monkeypatch, "audit_revision.py", "me/towels", "sieve-50")
    assert "The recipe gives these episodes" in capsys.readouterr().out


def test_the_mining_script_publishes(hands, monkeypatch, tmp_path, request):
    shutil.copytree(hands / "pool", tmp_path / "pool")
    cache = Path(os.environ["HF_HOME"], "lerobot-sieve")
    hub = request.getfixturevalue("hub")
    # It has the instructions' embeddings, and this Hub no model.
    shutil.copytree(cache, tmp_path / "home/lerobot-sieve")
    run_script(monkeypatch, "mine_mix_publish.py", hands / "robot", hands / "humans", "me/mix", f"--folder={tmp_path}")
    assert "windows.parquet" in hub.repos["me/mix"].files("main")


@pytest.fixture
def start_job(hub, monkeypatch):
    """Runs the script, and gives the job that it asked for."""
    bodies = []

    def answer(method, path, body, token):
        bodies.append(body)
        owner = {"id": "1", "name": "me", "type": "user"}
        return {"name": "me", "id": "1", "owner": owner, "status": {"stage": "RUNNING"}}

    def start(*flags):
        run_script(monkeypatch, "curate_on_jobs.py", "--package=git+file:///sieve", *flags)
        return json.loads(bodies[-1])

    monkeypatch.setattr(hub, "answer", answer)
    return start


def test_the_jobs_script_asks_for_a_gpu_job(start_job):
    job = start_job("--repo_id=me/towels", "--new_repo_id=me/half")
    assert job["flavor"] == "l4x1"
    assert job["command"][-5:] == [
        "lerobot-sieve",
        "select",
        "--push_to_hub=true",
        "--repo_id=me/towels",
        "--new_repo_id=me/half",
    ]


@pytest.mark.parametrize("separator", ["=", " "])
def test_the_job_gets_the_settings_of_a_config_file(start_job, tmp_path, monkeypatch, separator):
    monkeypatch.chdir(tmp_path)
    Path("x.yaml").write_text(
        "repo_id: me/towels\nrevision: 0123456\nnew_repo_id: me/half\nkeep: 0.3\nprivate: false\n"
        "episodes: [1, 2]\nencoder:\n  model: me/my model\n"
    )
    given = [*f"--config_path{separator}x.yaml".split(), "--keep=0.2"]
    command = start_job(*given)["command"]
    expected = parse(Flags, "select", ["--push_to_hub=true", *given])
    Path("x.yaml").unlink()
    assert parse(Flags, "select", command[command.index("select") + 1 :]) == expected
    assert (expected.revision, expected.keep, expected.encoder.model) == ("0123456", 0.2, "me/my model")


@pytest.mark.parametrize(
    ("flag", "message"), [("--config_path=absent.yaml", "cannot read"), ("--kep=1", "--keep"), ("--root=.", "--root")]
)
def test_no_job_is_started_with_flags_that_would_fail(hub, start_job, flag, message):
    with pytest.raises(SystemExit, match=message):
        start_job("--repo_id=me/towels", "--new_repo_id=me/half", flag)
    assert not hub.requests


def test_scores_name_the_repo_that_they_are_published_in(hub, v3, tmp_path):
    from lerobot.datasets import scores
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    source = LeRobotDataset("me/towels", root=v3)
    scores.add_scores(source, "progress", lambda episode: (np.arange(1), {"progress": [episode]}), info={})
    subset = lerobot_sieve.select(v3, 1, method="random", episodes=[2, 5]).write(tmp_path / "subset")
    lerobot_sieve.push(subset, "me/scored")
    assert "is sound" in lerobot_sieve.verify("me/scored")
    published = LeRobotDataset("me/scored", root=open_store("me/scored").root)
    assert list(scores.load_scores(published, "progress")["progress"]) == [2, 5]


def test_a_licence_that_the_card_names_beside_other_is_the_one_that_counts(hub, v2, tmp_path):
    (v2 / "README.md").write_text("---\nlicense: other\nlicense_name: cc-by-nd-2.0\n---\n")
    with pytest.raises(SieveError, match="forbids publishing derived work"):
        lerobot_sieve.push(subset(v2, tmp_path / "out"), "me/new")


@pytest.mark.parametrize(
    "settings", [{"method": "shortest"}, {"camera": "none"}, {"skip_broken": True, "camera": "none"}]
)
def test_a_test_split_stays_on_the_hub_until_it_is_needed(hub, v2, tmp_path, settings):
    painted.edit_json(v2 / "meta/info.json", lambda info: info.update(splits={"train": "0:4", "test": "4:6"}))
    hub.add("me/old", painted.snapshot(v2), "v2.1")
    selection = lerobot_sieve.select("me/old", keep_episodes=2, **settings)
    assert hub.count("GET", "/episode_000005") == (2 if "skip_broken" in settings else 0)
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents(selection.episodes)
    assert selection.episodes[2:] == [4, 5] and hub.count("GET", "/episode_000005") == 2
