"""Where an episode is cut into segments."""

import numpy as np
import pytest

from lerobot_sieve.selection.cutting.cuts import flips, merged, pauses


def held(*runs):
    return np.concatenate([np.full(length, value, float) for value, length in runs])


def flips_by_the_paper(states):
    found = []
    current = states[0]
    for frame in range(len(states) - 4):
        if (states[frame : frame + 5] != current).all():
            found.append(frame)
            current = states[frame]
    return found


def test_a_flip_counts_once_it_has_held_five_frames():
    assert flips(held((0, 8), (1, 5), (0, 8)), 1) == [8, 13]
    assert flips(held((0, 8), (1, 4), (0, 8)), 1) == []
    assert flips(held((0, 8), (1, 6), (0, 1), (1, 6), (0, 4)), 1) == [8]


@pytest.mark.parametrize("seed", range(30))
def test_binary_traces_are_cut_as_the_paper_says_in_any_unit(seed):
    rng = np.random.default_rng(seed)
    states = held(*((number % 2, rng.integers(1, 10)) for number in range(12)))
    scale = rng.choice([-100, -1, 0.004, 80])
    assert flips(states * scale + rng.normal(), abs(scale)) == flips_by_the_paper(states)


def test_a_continuous_gripper_is_cut_midway_however_wide_it_opens():
    for width in (25, 80):
        trace = np.interp(np.arange(60), [0, 10, 19, 30, 39, 60], [0, 0, width, width, 3, 3])
        assert flips(trace + np.random.default_rng(0).normal(0, 0.2, 60), swing=55) == [15, 35]


def test_hands_that_flip_together_make_one_cut():
    assert merged([[10, 40], [12, 60]]).tolist() == [10, 40, 60]


def test_only_pauses_between_motions_are_cut():
    speeds = held((0, 8), (1, 10), (0, 9), (1, 10), (0, 2), (1, 10), (0, 8))
    assert pauses(speeds.cumsum()[:, None]).tolist() == [22]
    assert pauses(np.zeros((30, 2))).tolist() == pauses(np.zeros((1, 2))).tolist() == []
