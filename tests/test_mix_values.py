"""No action or state in a mix is NaN or infinite."""

import shutil

import h5py
import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.mixing import mix as mixing
from tests.support import painted

ROWS_PER_EPISODE = 48
WRITTEN = ("action", "observation.state", "sieve.robot_action", "sieve.robot_state", "sieve.weight")


def spoil(root, column, rows, value, positions=slice(0, 1)):
    def spoilt(stored):
        values = np.float32(stored)
        values[rows, positions] = value
        return list(values)

    painted.set_column(next(root.glob("data/*/*.parquet")), column, spoilt)


def assert_finite(mix):
    rows = painted.all_rows(mix)
    for column in WRITTEN:
        assert np.isfinite([row[column] for row in rows]).all(), column


@pytest.fixture
def robot(hands, tmp_path):
    return shutil.copytree(hands / "robot", tmp_path / "robot")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("column", ["action", "observation.state"])
def test_a_non_finite_value_is_named_before_any_clip_is_read(hands, robot, tmp_path, monkeypatch, column, value):
    spoil(robot, column, [5, 2 * ROWS_PER_EPISODE], value)
    monkeypatch.setattr(mixing, "human_clips", None)
    with pytest.raises(SieveError, match=rf"{column} has NaN or infinity \(episode 0, 2\)"):
        lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix")
    assert not (tmp_path / "mix").exists()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_only_the_spoilt_episodes_are_skipped(hands, robot, tmp_path):
    little_fingertip = slice(60, 63)
    spoil(robot, "observation.hand_right", slice(0, ROWS_PER_EPISODE), np.nan, little_fingertip)
    spoil(robot, "observation.hand_right", ROWS_PER_EPISODE, np.inf)
    spoil(robot, "action", -1, np.nan)
    mixed = lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix", skip_broken=True, layout="joined")
    assert mixed.robot_episodes == 5
    assert_finite(mixed.folder)


def test_a_hand_that_the_robot_lacks_is_no_fault(hands, robot, tmp_path):
    spoil(robot, "observation.hand_left", slice(None), np.nan, slice(None))
    mixed = lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix")
    assert mixed.robot_episodes == 8
    assert_finite(mixed.folder)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("value", [np.nan, np.inf, 3.3e38])
def test_no_human_row_holds_one(hands, tmp_path, value):
    humans = shutil.copytree(hands / "humans/true/pull", tmp_path / "humans")
    for path, joint in zip(sorted(humans.glob("*.hdf5")), ("leftThumbTip", "leftHand", "hip"), strict=True):
        with h5py.File(path, "a") as file:
            file[f"transforms/{joint}"][60, :3, 3] = [value, 0, 0]
    lerobot_sieve.index(humans, tmp_path / "pool")
    lerobot_sieve.mine(hands / "robot", tmp_path / "pool", tmp_path / "mined", rerank=False, keep=1)
    mixed = lerobot_sieve.mix(hands / "robot", tmp_path / "mined", tmp_path / "mix", chunk_size=10)
    assert mixed.human_clips >= 3
    assert_finite(mixed.folder)


def test_a_weight_that_is_not_finite_is_refused(hands, tmp_path):
    mined = shutil.copytree(hands / "mined", tmp_path / "mined")
    painted.set_column(mined / "windows.parquet", "weight", lambda weights: [np.nan, *weights[1:]])
    with pytest.raises(SieveError, match="a weight that is NaN"):
        lerobot_sieve.mix(hands / "robot", mined, tmp_path / "mix")
