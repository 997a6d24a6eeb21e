"""The default method, on arms whose state is joint angles and whose action is a target close to it."""

import re

import datasets
import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve.selection.ranking.neighbourhoods import distances, stand_ins
from lerobot_sieve.selection.ranking.novelty import novelty
from lerobot_sieve.selection.ranking.sieve import with_floor

FLAWS = {"shaky": "shakes", "hesitant": "hesitates", "fumbled": "regrasps", "abandoned": "stops early|never moves"}
MIXING = np.random.default_rng(0).normal(size=(2, 5))


def episode(rng, start, style="good", grasps=1):
    goal = np.array([2.0, 0.0 if grasps else 3.0])
    stops = [(start, 0), (goal, 1)] if grasps else [(goal + start, 0)]
    stops += [(start + 3, 0), (goal + 2, 1)] * (grasps - 1)
    if style == "fumbled":
        stops[1:1] = [((start + goal) / 2, 1), (start + np.array([0, 0.5]), 0)]
    at, rows = np.array([0.0, -1]), []
    for stop, closed in [*stops, (np.array([1.0, -1]), 0)]:
        for step, progress in enumerate(np.linspace(0, 1, 16)):
            rows += [[*np.tanh((at + progress * (stop - at)) @ MIXING / 5), closed]] * (
                1 + 12 * (style == "hesitant" and step == 8)
            )
        at = stop
    rows = np.array(rows)[: 14 if style == "abandoned" else None]
    rows[:, :5] += rng.normal(0, 0.02 if style == "shaky" else 0.001, (len(rows), 5))
    return rows


def select(episodes, tasks, **settings):
    rows = np.float32(np.concatenate(episodes))
    numbers = np.repeat(np.arange(len(episodes)), [len(rows) for rows in episodes])
    columns = {"episode_index": numbers, "task": np.array(tasks)[numbers], "observation.state": rows[:, :5]}
    source = datasets.Dataset.from_dict(columns | {"action": rows[:, :5] + 0.001, "action.gripper": rows[:, 5]})
    return lerobot_sieve.select(source, fps=10, **settings)


@pytest.fixture(scope="module")
def flawed():
    rng = np.random.default_rng(0)
    styles = ["good"] * 36 + list(FLAWS) * 4
    return styles, [episode(rng, rng.uniform(0, 1, 2), style) for style in styles]


@pytest.mark.parametrize("free_text", [False, True])
def test_flaws_are_dropped_and_named(flawed, free_text):
    styles, episodes = flawed
    selection = select(episodes, [f"move it, take {n * free_text}" for n in range(len(styles))], keep=0.5)
    assert {styles[at] for at in selection.episodes} == {"good"}
    for style, reason in zip(styles, selection.table["reason"].to_pylist(), strict=True):
        assert re.match(FLAWS.get(style, "redundant|over budget|pick|the only"), reason), (style, reason)


def test_neither_the_seed_nor_the_order_of_recording_matters(flawed):
    styles, episodes = flawed
    first, order = select(episodes, ["a"] * len(styles), keep=0.25), np.random.default_rng(1).permutation(len(styles))
    assert select(episodes, ["a"] * len(styles), keep=0.25, seed=7).episodes == first.episodes
    shuffled = select([episodes[at] for at in order], ["a"] * len(styles), keep=0.25)
    assert len(set(order[shuffled.episodes]) & set(first.episodes)) >= 0.8 * len(first.episodes)


def test_rare_starts_come_before_a_crowd():
    rng = np.random.default_rng(0)
    starts = [rng.normal(0.5, 0.01, 2) for _ in range(32)] + list(rng.uniform(0, 1, (8, 2)))
    kept = select([episode(rng, start) for start in starts], ["a"] * 40, keep=0.25).episodes
    assert sum(at >= 32 for at in kept) >= 6
    assert any(at < 32 for at in kept)


def test_behaviours_under_one_label_all_survive():
    rng, grasps = np.random.default_rng(0), [1] * 50 + [0] * 14 + [2] * 14
    selection = select([episode(rng, rng.uniform(0, 1, 2), grasps=count) for count in grasps], ["a"] * 78, keep=0.25)
    assert min(np.bincount(np.array(grasps)[selection.episodes], minlength=3)) >= 2
    assert not any("grasp" in reason for reason in selection.table["reason"].to_pylist())


def test_reasons_are_true_under_every_budget(flawed):
    styles, episodes = flawed
    ranked = select(episodes, ["a"] * len(styles))
    for count in (3, 13, 30):
        rows = ranked.with_budget(keep_episodes=count).table.to_pylist()
        for row in rows:
            if claim := re.match(r"redundant: (\d+) kept .* is (\d+)", row["reason"]):
                assert int(claim[1]) == sum(other["kept"] and other["pattern"] == row["pattern"] for other in rows)
                assert rows[int(claim[2])]["kept"]


def test_novelty_follows_plain_facility_location():
    rng = np.random.default_rng(0)
    apart, trust = distances(rng.normal(size=(25, 3))), rng.uniform(0.2, 1, 25)
    gaps, expected = np.full(25, 2 * apart.max()), {}
    while len(expected) < 25:
        pick = max(set(range(25)) - expected.keys(), key=lambda at: trust[at] * trust @ (gaps - apart[at]).clip(0))
        expected[pick], gaps = gaps[pick], np.minimum(gaps, apart[pick])
    assert novelty(apart, trust) == pytest.approx([expected[at] for at in range(25)])


def test_stand_ins_give_the_nearest_kept_episode_under_every_budget():
    rng = np.random.default_rng(0)
    points, ranks = rng.normal(size=(40, 4)), rng.permutation(40)
    found, apart = stand_ins([np.arange(40)], points, ranks), distances(points)
    for count in range(1, 40):
        for at in np.flatnonzero(ranks >= count):
            assert (
                next(other for other in found[at] if ranks[other] < count)
                == np.where(ranks < count, apart[at], np.inf).argmin()
            )


def test_a_floor_holds_under_every_budget():
    groups = np.repeat([0, 1], [70, 30])
    order = with_floor(np.arange(100), groups, 0.7)
    assert all(groups[order[:count]].sum() >= int(0.7 * 0.3 * count / 1.3) for count in range(100))
