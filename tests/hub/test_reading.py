"""What is read from the Hub, and from which revision."""

import pytest
from huggingface_hub import constants

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.encoders.models import find_model
from tests.hub.datasets import subset
from tests.support import painted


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
