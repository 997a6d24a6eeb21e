"""What is already on disk is reused, online and offline."""

import pickle
import shutil
import socket
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import constants

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.encoders.models import find_model
from tests.support import painted
from tests.support.hub import Refusal
from tests.support.hub_client import point_client_at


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
