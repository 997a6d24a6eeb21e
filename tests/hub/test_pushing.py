"""What a push leaves on the Hub, whatever fails on the way."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import huggingface_hub
import numpy as np
import pytest
from huggingface_hub import constants
from markdown_it import MarkdownIt

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.stores.hub_files import LocalFile
from lerobot_sieve.dataset.writing.layouts import LAYOUTS
from lerobot_sieve.hub.contents import Contents
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.hub.upload import Upload
from tests.hub.datasets import card_header, dataset_files, published, subset
from tests.support import painted
from tests.support.hub import Refusal
from tests.support.training import TINY_ACT_OF_ANY_CHUNK

IS_OLD_CLIENT = huggingface_hub.__version__.startswith("1.")
OLD_CLIENT = "huggingface-hub 1 cannot write to a Xet V2 or SHA-256 repo."
needs_lerobot_07 = pytest.mark.skipif(version("lerobot").startswith("0.6."), reason="It needs lerobot 0.7.")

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


@pytest.fixture(params=["lfs", "xet"])
def either_transport(request, hub):
    if request.param == "xet":
        request.getfixturevalue("xet")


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
        cwd=Path(__file__).parents[2],
    )
    assert json.loads(run.stdout) == [[2, 3], list(range(6)), *[[0, 2, 3, 5]] * 3]
    assert f"--repo_id=me/towels --revision={refs_before[0]} --keep_episodes=4 --method=shortest" in card
    assert card_header(source.files("sieve-4"))["license"] == "mit"
    assert not hub.repos["me/towels-2"].private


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
    if IS_OLD_CLIENT and (is_xet_only or algorithm == "sha256"):
        pytest.skip(OLD_CLIENT)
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


@pytest.mark.skipif(IS_OLD_CLIENT, reason=OLD_CLIENT)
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


@needs_lerobot_07
def test_human_data_whose_licence_allows_it_is_pushed_whole_and_trains(hands, hub, cli, tmp_path, monkeypatch):
    mined = shutil.copytree(hands / "mined", tmp_path / "mined")
    painted.edit_json(mined / "recipe.json", lambda recipe: recipe["human"].update(licence="cc-by-4.0"))
    folder = lerobot_sieve.mix(hands / "robot", mined, tmp_path / "mix").folder
    status, printed = cli("push", f"--root={folder}", "--new_repo_id=me/mix")
    assert status == 0 and dataset_files(hub.repos["me/mix"].files("v3.0")) == published(folder)

    card = hub.repos["me/mix"].files("main")["README.md"].decode()
    commands = re.findall(r"^ *lerobot-sieve (train .*)", printed + card, re.MULTILINE)
    assert len(commands) == 2
    shutil.rmtree(folder)
    monkeypatch.chdir(tmp_path)
    for number, command in enumerate(commands):
        status, printed = cli(*shlex.split(command), *TINY_ACT_OF_ANY_CHUNK, f"--output_dir=run-{number}")
        assert status == 0 and "Human frames get" in printed and "shorter than" not in printed


@needs_lerobot_07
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
