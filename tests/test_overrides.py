"""Pins and exclusions are applied to one ranking, and change nothing else."""

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.demo.arm import write_arm_dataset
from tests.support import painted


@pytest.fixture(scope="module")
def arm(tmp_path_factory):
    root = tmp_path_factory.mktemp("arm")
    write_arm_dataset(root)
    return root


@pytest.mark.parametrize("method", ["sieve", "paper", "random", "shortest"])
def test_an_exclusion_gives_its_place_to_the_next_best_and_a_pin_takes_the_last(arm, method):
    settings = {"keep": 0.5, "method": method, "camera": "none"}
    plain = lerobot_sieve.select(arm, **settings)
    best_first = np.argsort(plain.table["rank"].to_numpy()).tolist()
    rng = np.random.default_rng(0)
    for index in rng.choice(best_first[:18], 2).tolist():
        without = lerobot_sieve.select(arm, exclude_episodes=[index], **settings)
        assert set(without.episodes) == set(best_first[:19]) - {index}
        assert without.table["rank"] == plain.table["rank"]
    pinned = lerobot_sieve.select(arm, include_episodes=[best_first[-1]], **settings)
    assert set(pinned.episodes) == {*best_first[:17], best_first[-1]}


def test_under_auto_no_fault_takes_the_place_of_an_excluded_episode(arm):
    plain = lerobot_sieve.select(arm, camera="none")
    assert len(plain.episodes) < 36
    assert plain.with_overrides(exclude_episodes=plain.episodes[:3]).episodes == plain.episodes[3:]


def test_an_overruled_episode_keeps_its_verdict(arm):
    plain = lerobot_sieve.select(arm, camera="none")
    faulty = plain.table["verdict"].to_pylist().index("fault")
    row = plain.with_overrides(include_episodes=[faulty]).table.to_pylist()[faulty]
    assert (row["kept"], row["verdict"]) == (True, "fault")
    assert row["reason"] == f"kept by --include_episodes; it {plain.table['reason'][faulty]}"


@pytest.mark.parametrize("method", ["sieve", "random"])
def test_a_broken_episode_can_be_excluded_and_stays_so(v2, tmp_path, method):
    painted.v2_video(v2, 1).unlink()
    selection = lerobot_sieve.select(v2, 1, method=method, camera="none", exclude_episodes=[1])
    assert selection.table["reason"][1].as_py().startswith("broken: ")
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents([0, 2, 3, 4, 5])
    assert selection.with_overrides(exclude_episodes=[2]).recipe["settings"]["exclude_episodes"] == [1, 2]
    with pytest.raises(SieveError, match="Episode 1 cannot be kept"):
        selection.with_overrides(include_episodes=[1])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"include_episodes": [1], "exclude_episodes": [1]}, "in both"),
        ({"exclude_episodes": [9]}, "no episode 9"),
        ({"exclude_episodes": [0, 1, 2]}, "nothing to choose from"),
        ({"include_episodes": [5]}, "Episode 5 cannot be kept"),
    ],
)
def test_overrides_that_cannot_hold_are_refused(v2, overrides, message):
    selection = lerobot_sieve.select(v2, method="random", episodes=[0, 1, 2])
    with pytest.raises(SieveError, match=message):
        selection.with_overrides(**overrides)
