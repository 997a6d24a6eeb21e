"""The default method, on generated arms."""

import re

import numpy as np
import pytest

from lerobot_sieve.selection.faults.path_gaps import RIDGE, path_gaps
from lerobot_sieve.selection.geometry import pairwise_distances
from lerobot_sieve.selection.paths import Paths
from lerobot_sieve.selection.ranking.floors import with_floor, with_floors
from lerobot_sieve.selection.ranking.groups import NO_GROUP, sizeable
from lerobot_sieve.selection.ranking.nearest_lists import nearest_better
from lerobot_sieve.selection.ranking.neighbourhoods import MAX_SIZE, neighbourhoods_of
from lerobot_sieve.selection.ranking.novelty import gaps_when_picked
from lerobot_sieve.selection.ranking.points import LOOK_WIDTH, Points
from lerobot_sieve.selection.ranking.segments import Segments
from tests.support.arms import episode, select

FLAWS = {"shaky": "shakes", "hesitant": "hesitates", "fumbled": "regrasps", "abandoned": "stops early|never moves"}
ODD = "over budget, and worth a look: it "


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
        if free_text and style not in ("good", "shaky"):  # Its own instruction may ask for that.
            assert reason.startswith(ODD)
            reason = reason.removeprefix(ODD)
        assert re.match(FLAWS.get(style, "(redundant, though |over budget, though )?sound"), reason), (style, reason)


def test_neither_the_seed_nor_the_order_of_recording_matters(flawed):
    styles, episodes = flawed
    first = select(episodes, ["a"] * len(styles), keep=0.25)
    order = np.random.default_rng(1).permutation(len(styles))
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
    rng = np.random.default_rng(0)
    grasps = [1] * 50 + [0] * 14 + [2] * 14
    selection = select([episode(rng, rng.uniform(0, 1, 2), grasps=count) for count in grasps], ["a"] * 78, keep=0.25)
    assert min(np.bincount(np.array(grasps)[selection.episodes], minlength=3)) >= 2
    assert not any("grasp" in reason for reason in selection.table["reason"].to_pylist())


def test_reasons_are_true_under_every_budget(flawed):
    styles, episodes = flawed
    ranked = select(episodes, ["a"] * len(styles))
    for count in (3, 13, 30):
        rows = ranked.with_budget(keep_episodes=count).table.to_pylist()
        for row in rows:
            if row["verdict"] is None and row["rank"] > 0:
                named = rows[int(re.search(r"(?:is|episode|even) (\d+)", row["reason"])[1])]
                assert named["kept"] and named["rank"] < row["rank"]


def test_the_papers_reasons_count_the_kept_episodes_of_each_pattern(flawed):
    styles, episodes = flawed
    rows = select(episodes, ["a"] * len(styles), method="paper").table.to_pylist()
    claims = [(row, re.match(r"redundant: (\d+) kept .* is (\d+)", row["reason"])) for row in rows]
    assert any(claim for _, claim in claims)
    for row, claim in claims:
        if claim:
            assert int(claim[1]) == sum(other["kept"] and other["pattern"] == row["pattern"] for other in rows)
            assert rows[int(claim[2])]["kept"]


def test_novelty_follows_plain_facility_location():
    rng = np.random.default_rng(0)
    distances = pairwise_distances(rng.normal(size=(25, 3)))
    reliability = rng.uniform(0.2, 1, 25)
    gaps = np.full(25, 2 * distances.max())
    expected = {}
    while len(expected) < 25:
        gains = reliability * ((gaps - distances).clip(0) @ reliability)
        pick = max(set(range(25)) - expected.keys(), key=gains.__getitem__)
        expected[pick] = gaps[pick]
        gaps = np.minimum(gaps, distances[pick])
    assert gaps_when_picked(distances, reliability) == pytest.approx([expected[at] for at in range(25)])


def paths_through(points):
    return Paths(points=points.astype(np.float32), frames=np.zeros(points.shape[:2], int), travel=np.ones(len(points)))


@pytest.mark.parametrize("copies", [0, 3, 9])
def test_the_gap_to_a_blend_follows_its_equation(copies):
    rng = np.random.default_rng(copies)
    points = 50 + rng.normal(size=(13, 16, 3))
    points[:copies] = points[0]
    paths = paths_through(points)
    peers = np.array([np.delete(np.arange(13), at) for at in range(13)])
    found = path_gaps(paths, peers).on_the_way.to_blend
    for at in range(13):
        offsets = (paths.points[peers[at]] - paths.points[at]).astype(float).reshape(12, -1)
        products = offsets @ offsets.T
        weights = np.linalg.solve(products + (RIDGE * np.median(products.diagonal()) + 1e-12) * np.eye(12), np.ones(12))
        blend = (weights / weights.sum() @ offsets).reshape(16, 3)
        assert found[at] == pytest.approx(np.linalg.norm(blend, axis=1).mean(), abs=1e-5)


def test_a_path_among_its_equals_has_no_gap_however_far_the_other_peers_are():
    points = np.zeros((13, 16, 3))
    points[9:] = 1000
    peers = np.array([np.delete(np.arange(13), at) for at in range(13)])
    assert path_gaps(paths_through(points), peers).on_the_way.to_blend[:9] == pytest.approx(0, abs=1e-5)


def test_a_large_task_is_halved_between_its_kinds_of_episode():
    rng = np.random.default_rng(0)
    count = 8 * MAX_SIZE
    is_far = rng.permutation(count) < count // 2
    segments = Segments(vectors=rng.normal(size=(count, LOOK_WIDTH)), starts=np.arange(count + 1))
    paths = paths_through(rng.normal(size=(count, 16, 3)) + 10 * is_far[:, None, None])
    everyone = np.arange(count)
    neighbourhoods = neighbourhoods_of(everyone, np.zeros(count, int), Points.of(segments, paths, everyone))
    assert sorted(np.concatenate(neighbourhoods)) == list(everyone)
    assert [len(members) for members in neighbourhoods] == [MAX_SIZE] * 8
    assert all(len(set(is_far[members])) == 1 for members in neighbourhoods)


def test_the_nearest_kept_episode_is_listed_under_every_budget():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 4))
    ranks = rng.permutation(40)
    listed = nearest_better([np.arange(40)], points, ranks)
    distances = pairwise_distances(points)
    for count in range(1, 40):
        is_kept = ranks < count
        for at in np.flatnonzero(~is_kept):
            first_kept = next(other for other in listed[at] if is_kept[other])
            assert first_kept == np.where(is_kept, distances[at], np.inf).argmin()


def random_groups(rng, count):
    """Up to 12 of uneven sizes, and some episodes in none."""
    labels = np.arange(NO_GROUP, rng.integers(1, 13))
    return rng.choice(labels, count, p=rng.dirichlet(np.ones(len(labels))))


def unfair_order(rng, groups):
    """Anything from one group after another, which is the hardest on a floor, to a shuffle."""
    standing = rng.permutation(groups.max() + 2)[groups + 1]
    return np.argsort(standing + rng.choice([0, 0.5, 10]) * rng.normal(size=len(groups)), kind="stable")


def labels_of(groups):
    return set(groups.tolist()) - {NO_GROUP}


def assert_each_group_gets(order, groups, floor, budgets):
    """The bound that with_floor states, where `budgets` stands for k under each budget from 1 up."""
    labels = labels_of(groups)
    for label in labels:
        is_member = groups == label
        least = floor / (1 + floor) * is_member.mean() * (budgets - len(labels)) - floor / 4
        assert (is_member[order].cumsum() >= least).all()


@pytest.mark.parametrize("floor", [0.4, 0.7, 1.0])
def test_a_floor_holds_under_every_budget(floor):
    rng = np.random.default_rng(0)
    for _ in range(200):
        groups = random_groups(rng, rng.integers(1, 1500))
        before = unfair_order(rng, groups)
        order = with_floor(before, groups, floor)
        budgets = np.arange(1, len(order) + 1)
        assert sorted(order) == sorted(before)
        assert_each_group_gets(order, groups, floor, budgets)

        budget_that_keeps_best = np.maximum.accumulate(np.argsort(order)[before]) + 1  # The best 1, 2, ... of `before`.
        best_kept = np.searchsorted(budget_that_keeps_best, budgets, side="right")
        assert (best_kept >= (budgets - len(labels_of(groups))) / (1 + floor)).all()


def test_tasks_and_behaviours_get_their_floors_together():
    rng = np.random.default_rng(0)
    for _ in range(200):
        count = rng.integers(1, 1500)
        tasks = random_groups(rng, count) + 1
        behaviours = random_groups(rng, count)
        order = with_floors(unfair_order(rng, tasks * 20 + behaviours), behaviours=behaviours, tasks=tasks)
        budgets = np.arange(1, count + 1)
        assert_each_group_gets(order, sizeable(tasks), 0.7, budgets)
        left_by_task_floor = (budgets - len(labels_of(sizeable(tasks)))) / 1.7
        assert_each_group_gets(order, sizeable(behaviours), 0.4, left_by_task_floor)


@pytest.mark.parametrize(
    ("sizes", "keep", "share"), [([7000, 3000], 0.5, 0.58), ([5000, 5000], 0.5, 0.52), ([10_000] * 100, 0.01, 0.41)]
)
def test_the_last_task_gets_no_more_than_the_floor_promises(sizes, keep, share):
    tasks = np.repeat(np.arange(len(sizes)), sizes)
    kept = with_floor(np.arange(len(tasks)), tasks, 0.7)[: round(keep * len(tasks))]
    kept_of_last = np.count_nonzero(tasks[kept] == tasks[-1])
    assert kept_of_last / (keep * sizes[-1]) == pytest.approx(share, abs=0.015)


def test_the_floor_of_a_lone_task_moves_nothing():
    order = np.random.default_rng(0).permutation(100)
    assert with_floor(order, np.zeros(100, int), 0.7).tolist() == order.tolist()
