"""Where the work of an episode begins and ends, for any kind of robot."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

import lerobot_sieve
from lerobot_sieve.demo.arm import FLAWS, write_arm_dataset
from tests.support.waiting import JOINTS, held, kept_stretches, perform, smooth_way

FPS = 20
EPISODES = 8


def performances(seed, fps=FPS, **settings):
    rng = np.random.default_rng(seed)
    return rng, [perform(rng, fps, **settings) for _ in range(EPISODES)]


def with_channels(performance, state=None, action=None):
    more_state = performance.state if state is None else np.c_[performance.state, state]
    more_action = performance.action if action is None else np.c_[performance.action, action]
    return replace(performance, state=more_state, action=more_action)


def assert_trimmed(episodes, fps=FPS):
    """The work starts and stops gently, so its first and last tenth of a second cannot be told from waiting."""
    for performance, kept in zip(episodes, kept_stretches(episodes, fps), strict=True):
        assert -0.25 <= (performance.first - kept.start) / fps <= 0.5
        assert 0.7 <= (kept.stop - performance.end) / fps <= 1.5
        steps = np.linalg.norm(
            np.diff(performance.state[:, :JOINTS][performance.first : performance.end], axis=0), axis=1
        )
        assert steps[: max(kept.start - performance.first, 0)].sum() < 0.02 * steps.sum()


def as_deltas(rng, performance):
    steps = np.diff(performance.action[:, :JOINTS], axis=0, prepend=performance.action[:1, :JOINTS])
    return replace(performance, action=np.c_[steps, performance.action[:, JOINTS]])


def as_noisy_velocities(rng, performance):
    action = as_deltas(rng, performance).action
    action[:, :JOINTS] = 30 * action[:, :JOINTS] + rng.normal(0, 0.01, (len(action), JOINTS))
    return replace(performance, action=action)


def in_encoder_ticks(rng, performance):
    ticks = np.rint(2048 + 300 * performance.state) + (rng.random(performance.state.shape) < 0.05)
    return replace(performance, state=ticks, action=np.rint(2048 + 300 * performance.action))


def with_a_trembling_hand(rng, performance):
    tremor = rng.normal(0.5, 0.02, (len(performance.state), 6))
    return with_channels(performance, lfilter([0.3], [1, -0.7], tremor - 0.5, axis=0), tremor)


def with_a_wandering_arm(rng, performance):
    noise = rng.normal(0, 0.01, (len(performance.state) + 50, 4))
    wander = lfilter([1], np.poly([0.7, 0.7]), noise, axis=0)[50:]
    return with_channels(performance, wander, wander)


def with_a_stale_first_state(rng, performance):
    performance.state[0] = rng.normal(size=JOINTS + 1)
    return performance


def with_an_angle_that_rests_at_half_a_turn(rng, performance):
    """As the roll of a gripper that points down does."""
    angle = (
        np.pi + 0.3 * (performance.state[:, 0] - performance.state[0, 0]) + rng.normal(0, 1e-4, len(performance.state))
    )
    return with_channels(performance, state=(angle + np.pi) % (2 * np.pi) - np.pi)


def settling(rng, performance):
    performance.state[:, 0] += 0.08 * 0.3 ** np.arange(len(performance.state))
    return performance


VARIANTS = [as_deltas, as_noisy_velocities, in_encoder_ticks, with_a_trembling_hand, with_a_wandering_arm]
VARIANTS += [
    with_an_angle_that_rests_at_half_a_turn,
    with_a_stale_first_state,
    settling,
    lambda rng, performance: performance,
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("variant", VARIANTS)
def test_the_waits_go_and_the_work_stays(variant, seed):
    fps = (10, 30, 50)[seed]
    rng, episodes = performances(seed, fps)
    assert_trimmed([variant(rng, performance) for performance in episodes], fps)


@pytest.mark.parametrize("seed", range(6))
def test_the_unit_and_offset_of_each_joint_change_nothing(seed):
    rng, episodes = performances(seed)
    episodes = [with_a_trembling_hand(rng, performance) for performance in episodes]
    units = 10.0 ** rng.integers(-4, 4, episodes[0].state.shape[1]) * rng.choice([-1, 1], episodes[0].state.shape[1])
    offsets = rng.normal(0, 3, len(units))
    converted = [
        replace(one, state=(one.state + offsets) * units, action=(one.action + offsets) * units) for one in episodes
    ]
    assert kept_stretches(converted, FPS) == kept_stretches(episodes, FPS)


@pytest.mark.parametrize("column", ["state", "action"])
def test_either_the_state_or_the_action_is_enough(column):
    _, episodes = performances(0)
    blanked = [replace(one, **{column: np.zeros_like(one.state)}) for one in episodes]
    for performance, kept in zip(episodes, kept_stretches(blanked, FPS), strict=True):
        assert abs(kept.start - performance.first) <= 0.25 * FPS


def test_a_second_arm_that_moves_alone_is_work():
    rng, episodes = performances(1, before=3)
    both = []
    for performance in episodes:
        first = int(rng.integers(10, 30))
        other = held(smooth_way(rng, 50, JOINTS), first, len(performance.state) - first - 50)
        both.append(replace(with_channels(performance, other, other), first=first))
    assert_trimmed(both)


@pytest.mark.parametrize("state_has_speed", [False, True])
def test_a_base_that_drives_at_a_steady_speed_is_not_idle(state_has_speed):
    """Half of the episodes are driving when recording starts, and the others until it stops."""
    _, episodes = performances(2)
    driving = []
    for number, performance in enumerate(episodes):
        speed = np.zeros(len(performance.state))
        speed[slice(performance.first) if number % 2 else slice(performance.end, None)] = 0.2 + number / 50
        driving.append(with_channels(performance, speed if state_has_speed else None, speed))
    for number, (performance, kept) in enumerate(zip(driving, kept_stretches(driving, FPS), strict=True)):
        assert (kept.start == 0) == bool(number % 2)
        assert (kept.stop == len(performance.state)) != bool(number % 2)


def test_a_robot_whose_home_is_zero_still_loses_its_last_wait():
    _, episodes = performances(3, noise=0)
    assert_trimmed(
        [replace(one, state=one.state - one.state[0], action=one.action - one.action[0]) for one in episodes]
    )


@pytest.mark.parametrize("frames", [1, 400])
def test_a_gripper_that_moves_while_the_arm_waits_is_work(frames):
    _, episodes = performances(4, before=4, after=6)
    episodes[2].action[10 : 10 + min(frames, 20), JOINTS] = 1
    episodes[5].action[-30:][:frames, JOINTS] = 1
    kept = kept_stretches([*episodes, *performances(5)[1], *performances(6)[1]], FPS)
    assert kept[2].start <= 10 and kept[5].stop > len(episodes[5].state) - 30


def test_a_twitch_in_a_long_wait_is_passed_over():
    _, episodes = performances(7)
    long_waits = perform(np.random.default_rng(0), FPS, before=6, after=12)
    for values in (long_waits.state, long_waits.action):
        values[:15, 0] += 0.045
        values[-20:, 1] += 0.045
    assert_trimmed([long_waits, *episodes])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("grasps_often", [False, True])
def test_an_arm_that_never_rests_is_not_cut_down_to_its_grasps(seed, grasps_often):
    rng, episodes = performances(seed, before=0, after=0)
    for performance in episodes:
        seconds = np.arange(len(performance.state))[:, None] / FPS
        wiping = np.sin(2 * np.pi * rng.uniform(0.3, 1.2, JOINTS) * seconds + rng.uniform(0, 7, JOINTS))
        performance.state[:, :JOINTS] = performance.action[:, :JOINTS] = wiping
        if grasps_often:
            is_closed = (seconds[:, 0] > 1) & (seconds[:, 0] % 0.8 < 0.4)
            performance.state[:, JOINTS] = performance.action[:, JOINTS] = is_closed
    assert kept_stretches(episodes, FPS) == [range(len(performance.state)) for performance in episodes]


def test_a_quick_arm_with_a_few_noisy_pauses_is_not_all_noise(tmp_path):
    write_arm_dataset(tmp_path)
    faults = lerobot_sieve.select(tmp_path, camera="none").table["fault"].to_pylist()
    assert {at for at, fault in enumerate(faults) if fault} == FLAWS.keys()


def test_a_pause_within_the_work_stays_and_so_does_an_episode_without_work():
    _, episodes = performances(8)
    paused, still, single = episodes[:3]
    rows = np.insert(np.arange(len(paused.state)), paused.first + 40, [paused.first + 40] * 100)
    episodes[0] = replace(paused, state=paused.state[rows], action=paused.action[rows])
    episodes[1] = replace(still, state=still.state[: still.first], action=still.action[: still.first])
    episodes[2] = replace(single, state=single.state[:1], action=single.action[:1])
    kept = kept_stretches(episodes, FPS)
    assert 0 < kept[0].start < paused.first + 5 and kept[0].stop > paused.end + 100
    assert kept[1:3] == [range(still.first), range(1)]


@pytest.mark.parametrize("place", ["before", "after"])
def test_a_wait_that_a_task_shares_stays_for_that_task_alone(place):
    rng, others = performances(9)
    timed = [perform(rng, FPS, **{place: rng.normal(4, 0.1)}) for _ in range(EPISODES)]
    kept = kept_stretches(timed + others, FPS, ["pour"] * EPISODES + ["fetch"] * EPISODES)
    keeps_start = [stretch.start == 0 for stretch in kept]
    keeps_end = [stretch.stop == len(one.state) for stretch, one in zip(kept, timed + others, strict=True)]
    assert keeps_start == [place == "before"] * EPISODES + [False] * EPISODES
    assert keeps_end == [place == "after"] * EPISODES + [False] * EPISODES


def test_more_episodes_seldom_move_a_cut():
    """A cut that moves costs that episode's cached features."""
    episodes = [performance for seed in range(6) for performance in performances(seed)[1]]
    before = kept_stretches(episodes[:32], FPS)
    after = kept_stretches(episodes, FPS)[:32]
    assert sum(old != new for old, new in zip(before, after, strict=True)) <= 3
