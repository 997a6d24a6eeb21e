"""`--like` keeps the part of the sources that matches a target."""

import shlex
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.selection.summary import summary_lines
from tests.support import arms, painted, sittings
from tests.support.painted import MeanColours

PLACES = {"left": [-4, 1], "right": [4, 2], "far": [0, 6], "behind": [1, -7]}


def recorded(rng, counts, task="fetch", styles=()):
    """Episodes that fetch from these places, in order."""
    starts = [PLACES[place] + rng.uniform(0, 0.6, 2) for place, count in counts.items() for _ in range(count)]
    episodes = [arms.episode(rng, start, *styles[at : at + 1]) for at, start in enumerate(starts)]
    return arms.as_dataset(episodes, [task] * len(episodes) if isinstance(task, str) else task)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def pool(rng):
    """Episode 0 is abandoned. Then 1 to 19 go left, 20 to 39 right, and 40 to 59 far."""
    return recorded(rng, {"left": 20, "right": 20, "far": 20}, styles=["abandoned"])


def select(source, target, keep=None, **settings):
    return lerobot_sieve.select(source, keep, like=target, fps=10, **settings)


@pytest.mark.parametrize("seed", range(3))
def test_auto_keeps_only_what_matches_and_faults_come_last(pool, seed):
    selection = select(pool, recorded(np.random.default_rng(seed), {"left": 6}))
    assert set(selection.episodes) <= set(range(1, 20)) and len(selection.episodes) >= 16
    rows = selection.table.to_pylist()
    assert rows[0]["rank"] == 59
    assert sorted(row["rank"] for row in rows[1:20]) == list(range(19))
    for row in rows:
        assert f"episode {row['target_episode_index']}" in row["reason"].replace("episode is", "episode")
        assert row["kept"] == (row["target_distance"] <= 2 and row["verdict"] != "fault")


def test_a_small_budget_is_spread_over_the_target_s_behaviours(pool, rng):
    selection = select(pool, recorded(rng, {"left": 12, "right": 3}))
    for count, going_right in ((2, 1), (10, 2)):
        assert sum(20 <= index < 40 for index in selection.with_budget(keep_episodes=count).episodes) == going_right


def test_a_behaviour_that_nothing_matches_is_named(pool, rng):
    selection = select(pool, recorded(rng, {"right": 8, "behind": 3}, task=["fetch"] * 8 + ["reach back"] * 3))
    assert set(selection.episodes) <= set(range(20, 40))
    assert list(summary_lines(selection))[-1] == '  "reach back", as in its episode 8, 9, 10'


def test_if_nothing_matches_nothing_is_kept_or_written(pool, rng, tmp_path):
    selection = select(pool, recorded(rng, {"behind": 5}))
    assert selection.episodes == [] and len(selection.to_dataset()) == 0
    with pytest.raises(SieveError, match="Nothing matches the target"):
        selection.write(tmp_path / "out")
    assert len(selection.with_budget(0.1).episodes) == 6


def test_the_instruction_tells_apart_what_moves_alike(rng):
    tasks = ["put the banana on the plate"] * 10 + ["wipe the window"] * 10 + [""] * 10
    selection = select(recorded(rng, {"left": 30}, tasks), recorded(rng, {"left": 8}, "Place a banana onto the plate."))
    assert {index // 10 for index in selection.episodes} == {0, 2}


def test_a_target_is_written_only_if_it_is_a_source_too(pool, rng):
    target = recorded(rng, {"far": 4, "behind": 2})
    selection = select([pool, target], target)
    assert selection.episodes_by_source["dataset-2"] == list(range(6))
    assert set(selection.episodes_by_source["dataset"]) <= set(range(40, 60))
    assert selection.table["reason"][-1].as_py().endswith(", and is the target's own episode 5")
    assert list(summary_lines(selection))[-1] == '  "fetch", as in its episode 4, 5'


def test_one_episode_can_be_a_target(pool, rng):
    assert set(select(pool, recorded(rng, {"right": 1}), keep_episodes=15).episodes) <= set(range(20, 40))


def test_a_target_in_other_units_or_with_another_method_is_not_matched_blindly(pool, rng):
    target = recorded(rng, {"left": 5})
    in_degrees = target.map(lambda row: {key: np.degrees(row[key]) for key in ("observation.state", "action")})
    with pytest.raises(SieveError, match="nothing can be matched"):
        select(pool, in_degrees)
    with pytest.raises(SieveError, match="cannot go with --method=random"):
        select(pool, target, method="random")


def test_a_second_target_encodes_only_itself(v2, tmp_path):
    source = sittings.piece_of(v2, tmp_path / "source", range(4))
    encoder = MeanColours()
    clips = []
    for episode in (4, 5):
        target = sittings.piece_of(v2, tmp_path / f"target-{episode}", [episode])
        lerobot_sieve.select(source, 0.5, like=target, encoder=encoder, cache_dir=tmp_path / "cache")
        clips.append(encoder.clips)
    assert clips == [5 * 3, 6 * 3]  # Each episode has three segments.


def test_the_target_may_have_other_keys_orders_sizes_and_rates(v2, tmp_path):
    target = sittings.piece_of(v2, tmp_path / "target", [4, 2])
    sittings.reorder(target, "observation.state", [2, 0, 1])
    sittings.rename_camera(target, painted.CAMERA, "observation.images.phone")
    sittings.edit_info(target, fps=12)
    sittings.film_again(target, lambda picture: np.kron(picture, np.ones((2, 2, 1), np.uint8)))
    for path in target.glob("data/*/*.parquet"):
        painted.set_column(path, "timestamp", lambda times: np.float32(np.arange(len(times)) / 12))
    selection = lerobot_sieve.select(v2, keep_episodes=2, like=target, encoder=MeanColours())
    assert selection.episodes == [2, 4]
    assert selection.likeness.respects == ["look", "motion", "instruction"]


def test_a_source_s_test_split_is_left_out(v2, tmp_path):
    target = sittings.piece_of(v2, tmp_path / "target", [4, 5])
    sittings.edit_info(v2, splits={"train": "0:5", "test": "5:6"})
    selection = lerobot_sieve.select(v2, 1, like=target, camera="none")
    assert selection.episodes == [0, 1, 2, 3, 4]
    assert selection.table["reason"][5].as_py() == "in the test split, which --like leaves out"


def test_a_real_target_finds_its_task_in_another_light_and_none_in_another_robot_s(real_data, tmp_path):
    whole = real_data / "cr5-banana-v21"
    source = sittings.piece_of(whole, tmp_path / "source", range(15, 25))
    target = sittings.film_again(sittings.piece_of(whole, tmp_path / "target", range(60, 65)), sittings.evening)
    kept = lerobot_sieve.select(source, like=target).episodes
    assert len(kept) >= 8 and 9 not in kept  # That one grasps twice.
    cloth = sittings.piece_of(real_data / "cloth-two-arms-v21", tmp_path / "cloth", range(5, 8))
    assert lerobot_sieve.select(source, like=cloth).episodes == []


SHOWN = "() => everyRow.map((at) => [indexOf(at), reasonOf(at), Boolean(cut.isKept[at])])"
PLAYING = """() => [...document.querySelectorAll(".pane video")].map((video) => video.readyState >= 2)"""


@pytest.mark.parametrize("has_target", [False, True])
def test_the_page_of_several_sources_writes_what_it_shows(
    opened, v2, tmp_path, cli, monkeypatch, tiny_vjepa, has_target
):
    monkeypatch.chdir(tmp_path)
    names = ["it's <b>monday", "tues:day, $(late)"]
    sources = [
        sittings.piece_of(v2, tmp_path / name, own) for name, own in zip(names, ([0, 1, 2], [2, 3, 4]), strict=True)
    ]
    target = sittings.piece_of(v2, tmp_path / "mine", [5, 3]) if has_target else None
    selection = lerobot_sieve.select(sources, like=target, encoder={"model": tiny_vjepa, "image_size": 32})
    page = opened(selection.write_report(tmp_path / "report.html"))
    assert page.locator("#gains tbody td:first-child").all_inner_texts() == names
    if has_target:
        assert page.inner_text("#why").endswith("resembles the target's episode 1")
        assert page.inner_text(".pane.target .pane-title") == "Episode 1 of the target, mine"
        page.wait_for_function(f"() => ({PLAYING})().filter(Boolean).length === 2")
    page.focus("#viewer")
    page.keyboard.type("dnk")
    page.fill("#budget", "3")

    before = set(Path().iterdir())
    status, printed = cli(*shlex.split(page.inner_text("#command"))[1:])
    assert status == 0, printed
    [out] = set(Path().iterdir()) - before
    rows = pq.read_table(out / "meta/sieve/selection.parquet").to_pylist()
    written = [[f"{row['source']}:{row['source_episode_index']}", row["reason"], row["kept"]] for row in rows]
    assert sorted(written) == sorted(page.evaluate(SHOWN))
    kept = [str(sum(row["kept"] and row["source"] == name for row in rows)) for name in names]
    assert page.locator("#gains tbody td:nth-child(3)").all_inner_texts() == kept
