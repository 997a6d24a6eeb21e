"""Several sources on the Hub: what is downloaded of each, and on what terms their subset is published."""

import shlex

import pytest

import lerobot_sieve
from tests.hub.datasets import card_header, dataset_files
from tests.support import painted, sittings


@pytest.fixture
def add(hub, v2, tmp_path):
    def add_repo(repo_id, episodes, licence, **options):
        files = painted.snapshot(sittings.piece_of(v2, tmp_path / "pieces" / repo_id, episodes))
        return hub.add(repo_id, files | {"README.md": f"---\nlicense: {licence}\n---\n".encode()}, "v2.1", **options)

    return add_repo


def test_only_the_needed_files_of_each_source_are_downloaded(hub, add, tmp_path):
    add("a/one", [0, 1], "mit")
    add("b/two", [2, 3], "mit")
    add("c/three", [4, 5], "mit")
    selection = lerobot_sieve.select(["a/one", "b/two", "c/three"], 1, method="random", episodes=["one:1", "b/two"])
    assert (hub.count("GET", ".parquet"), hub.count("GET", ".mp4")) == (3, 0)
    out = selection.with_overrides(exclude_episodes=["two:0"]).write(tmp_path / "out")
    assert painted.contents(out) == painted.expected_contents([1, 3])
    assert (hub.count("GET", ".parquet"), hub.count("GET", ".mp4")) == (3, 2)


def test_the_card_credits_all_and_its_command_makes_the_same_subset(hub, add, v2, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # With one instruction, no sentence model is needed, which this Hub lacks.
    painted.write_lines(v2 / "meta/tasks.jsonl", [{"task_index": at, "task": "fold"} for at in (0, 1)])
    add("a/one", [0, 1, 2], "mit")
    add("b/two", [3, 4], "cc-by-nc-sa-4.0")
    add("c/mine", [5], "apache-2.0")
    flags = ["--repo_id=[a/one,b/two]", "--like=c/mine", "--keep=0.6", "--camera=none", "--exclude_episodes=[two:0]"]
    flags.append(f'--rename_map={{"{painted.CAMERA}": "observation.images.head"}}')
    status, printed = cli("select", *flags, "--push_to_hub", "--new_repo_id=me/both")
    assert status == 0 and "(public)" in printed, printed
    files = hub.repos["me/both"].files("main")
    header = card_header(files)
    assert (header["license"], header["source_datasets"]) == ("cc-by-nc-sa-4.0", ["a/one", "b/two"])
    card = files["README.md"].decode()
    assert card.count("- Source: ") == 2 and "Licence: mit." in card and "Chosen to be like: c" in card

    command = next(line for line in card.splitlines() if line.startswith("lerobot-sieve select"))
    assert cli(*shlex.split(command)[1:])[0] == 0
    again = painted.snapshot(tmp_path / "subset")
    assert all(again[name] == content for name, content in dataset_files(files).items())


def test_one_source_that_is_not_public_makes_the_subset_private(hub, add, cli, v2, tmp_path):
    add("a/one", [0, 1], "mit")
    mine = sittings.piece_of(v2, tmp_path / "mine", [2, 3])
    flags = ["--repo_id=a/one", f"--root={mine}", "--method=random", "--push_to_hub", "--new_repo_id=me/both"]
    status, printed = cli("select", *flags)
    assert status == 0 and "(private)" in printed, printed
    assert "license" not in card_header(hub.repos["me/both"].files("main"))


def test_one_source_that_forbids_derived_work_stops_a_push(hub, add, cli, tmp_path):
    add("a/one", [0, 1], "mit")
    add("b/two", [2, 3], "cc-by-nd-4.0")
    status, printed = cli("select", "--repo_id=[a/one,b/two]", "--push_to_hub", "--new_repo_id=me/both")
    assert status == 1 and "b/two: The source's licence" in printed and hub.count("GET", ".parquet") == 0
    out = lerobot_sieve.select(["a/one", "b/two"], method="random").write(tmp_path / "out")
    with pytest.raises(lerobot_sieve.SieveError, match="forbids"):
        lerobot_sieve.push(out, "me/both")
