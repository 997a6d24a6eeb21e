"""What version 0.1.0 stored still opens, and gives the same results."""

import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve.demo.hands import CAMERA, Performance, write_humans
from tests.support import painted

RELEASED = Path(__file__).parent / "released/format-1"
TOWEL_LENGTHS = (8, 12, 9, 10)


@pytest.fixture
def released(tmp_path):
    """A copy, in which the pool and the manifest know where the human data is."""
    folder = shutil.copytree(RELEASED, tmp_path / "released")
    for name in ("pool", "mined"):
        (folder / name / "location.json").write_text(json.dumps({"root": str(folder / "humans")}))
    return folder


def assert_same_rows(found, stored, tolerance):
    """`found` may have more columns."""
    assert len(found) == len(stored) > 0
    for found_row, stored_row in zip(found, stored, strict=True):
        for name, value in stored_row.items():
            assert found_row[name] == pytest.approx(value, abs=tolerance, nan_ok=True), name


def assert_mines_as_released(released):
    mined = lerobot_sieve.mine(released / "robot", released / "pool", keep=1, min_quality=0.5)
    for name in ("matches", "windows", "coverage"):
        stored = pq.read_table(RELEASED / f"mined/{name}.parquet")
        assert_same_rows(getattr(mined, name).to_pylist(), stored.to_pylist(), 1e-3)
    assert mined.recipe["human"]["licence"] == "cc0-1.0"


@pytest.mark.parametrize("name", ["subset", "mix"])
def test_a_dataset_verifies_and_can_be_pushed_whole(released, name):
    assert "is sound" in lerobot_sieve.verify(released / name)
    pushed = lerobot_sieve.push(released / name, "me/released", dry_run=True)
    assert pushed.version == "v3.0"
    assert pushed.sizes.keys() == {*painted.snapshot(RELEASED / name), "README.md", "sieve.svg"}


def test_a_subset_can_be_selected_from(released, tmp_path):
    assert "sieve.source_timestamp" in painted.all_rows(released / "subset")[0]
    again = lerobot_sieve.select(released / "subset", keep_episodes=2, method="shortest").write(tmp_path / "again")
    assert painted.contents(again) == painted.expected_contents((0, 3), TOWEL_LENGTHS)
    assert "is sound" in lerobot_sieve.verify(again)


def test_the_source_gives_the_same_subset(released, tmp_path):
    again = lerobot_sieve.select(released / "towels", keep_episodes=3, method="shortest").write(tmp_path / "again")
    assert painted.contents(again) == painted.contents(RELEASED / "subset")


def test_a_pool_gives_the_same_matches_and_is_left_alone(released):
    before = painted.snapshot(released / "pool")
    assert_mines_as_released(released)
    assert painted.snapshot(released / "pool") == before


def test_a_pool_is_not_indexed_twice_and_takes_more(released):
    assert lerobot_sieve.index(released / "humans", released / "pool").added == 0
    assert_mines_as_released(released)
    write_humans(released / "humans", {"drill/0": Performance("drill a hole", "drill")})
    indexed = lerobot_sieve.index(released / "humans", released / "pool", licence="cc0-1.0")
    assert (indexed.added, indexed.episodes) == (1, 3)
    assert_mines_as_released(released)


def test_a_manifest_gives_the_same_mix(released, tmp_path):
    again = lerobot_sieve.mix(released / "robot", released / "mined", tmp_path / "again", chunk_size=10).folder
    assert_same_rows(painted.all_rows(again), painted.all_rows(RELEASED / "mix"), 1e-4)
    found = np.array(painted.all_pictures(again, CAMERA), float)
    stored = np.array(painted.all_pictures(RELEASED / "mix", CAMERA), float)
    # Human clips are encoded with loss, by whichever encoder is installed.
    assert np.abs(found - stored).mean((1, 2, 3)).max() < 5


def test_a_mix_is_read_for_training(released):
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    from lerobot_sieve.training import MixDataset

    mix = MixDataset(LeRobotDataset("local/mix", root=released / "mix"))
    rows = painted.all_rows(RELEASED / "mix")
    assert mix.weights() == pytest.approx([row["sieve.weight"] for row in rows], abs=1e-5)
    for at, row in enumerate(rows):
        real = row["action"] + ([] if row["sieve.is_human"] else row["sieve.robot_action"])
        item = mix[at]
        assert item["action"][item["sieve.action_mask"]].tolist() == real
