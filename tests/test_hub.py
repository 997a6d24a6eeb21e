"""The real client and the real LeRobotDataset, against a Hub on loopback."""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from pathlib import Path

import huggingface_hub
import pytest
import yaml
from huggingface_hub import constants
from markdown_it import MarkdownIt

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.hub import upload
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.writers.layouts import LAYOUTS
from tests.support import painted
from tests.support.hub import Hub, Refusal, sha256

SCRIPTS = Path(__file__).parents[1] / "hub_scripts"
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
def server():
    hub = Hub()
    yield hub
    hub.server.shutdown()


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    server.reset()
    variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": "writer", "HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}
    for name, value in (variables | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(
        constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + "/{repo_id}/resolve/{revision}/{filename}"
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)
    server.waits = []
    monkeypatch.setattr(time, "sleep", server.waits.append)
    return server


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
    refs_before, flags = (
        (source.branches["main"], dict(source.tags)),
        ["select", "--repo_id=me/towels", "--method=shortest", "--push_to_hub=true"],
    )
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


@pytest.mark.parametrize("name", ["50", "v3.0.1", "1.0rc1", "main", "v3.0", "a/b", "abcdef0"])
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
def test_a_reader_sees_the_old_dataset_or_the_new_whatever_fails(hub, v2, tmp_path, monkeypatch, branch):
    monkeypatch.setattr(upload, "OPERATIONS_PER_COMMIT", 4)
    old, new = subset(v2, tmp_path / "old", 1, "v2.1"), subset(v2, tmp_path / "new", 0.5, "v2.1")
    repo, ref = hub.add("me/new", private=True), branch or "v2.1"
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

    hub.fault, folder = fault, subset(v2, tmp_path / "out")
    commit = lerobot_sieve.push(folder, "me/new").commit
    assert not any(faults.values()) and 77 in hub.waits
    assert dataset_files(hub.repos["me/new"].files("v3.0")) == published(folder)
    writes = hub.count("POST", "")
    assert (lerobot_sieve.push(folder, "me/new").commit, hub.count("POST", "")) == (commit, writes)


def test_twenty_thousand_episodes_fit_the_limits(hub, tmp_path):
    (tmp_path / "file").write_bytes(b"rows")
    names = [LAYOUTS["v2.1"].file(episode, camera) for episode in range(20_000) for camera in (None, "top")]
    files = dict.fromkeys([*names, "meta/info.json", "meta/sieve/checksums.json"], tmp_path / "file")
    hub.add("me/large").large[sha256(b"rows")] = b"rows"
    upload.Upload(Target("me/large", None, False, True), files, "v2.1", lambda commit: commit).run()
    assert hub.repos["me/large"].files("v2.1").keys() >= files.keys()
    assert hub.count("POST", "/commit/") <= 12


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
    shutil.copytree(
        cache, tmp_path / "home/lerobot-sieve"
    )  # It has the instructions' embeddings, and this Hub no model.
    run_script(monkeypatch, "mine_mix_publish.py", hands / "robot", hands / "humans", "me/mix", f"--folder={tmp_path}")
    assert "windows.parquet" in hub.repos["me/mix"].files("main")


def test_the_jobs_script_asks_for_a_gpu_job(hub, monkeypatch):
    asked = []
    monkeypatch.setattr(
        hub,
        "answer",
        lambda method, path, body, token: (
            asked.append(body)
            or {
                "name": "me",
                "id": "1",
                "owner": {"id": "1", "name": "me", "type": "user"},
                "status": {"stage": "RUNNING"},
            }
        ),
    )
    run_script(
        monkeypatch, "curate_on_jobs.py", "--package=git+file:///sieve", "--repo_id=me/towels", "--new_repo_id=me/half"
    )
    job = json.loads(asked[-1])
    assert job["flavor"] == "l4x1"
    assert job["command"][-5:] == [
        "lerobot-sieve",
        "select",
        "--push_to_hub=true",
        "--repo_id=me/towels",
        "--new_repo_id=me/half",
    ]
