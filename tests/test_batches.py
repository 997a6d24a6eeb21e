"""What is worked out for many episodes at once equals the plain rule for each one."""

from itertools import groupby

import numpy as np
import pytest

from lerobot_sieve.dataset.writing.stats import ColumnStats
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.faults.peers import circles_of
from lerobot_sieve.selection.faults.summary import summarise
from lerobot_sieve.selection.paths import PATH_FRACTIONS, paths_of
from lerobot_sieve.support.padding import padded

pytestmark = pytest.mark.parametrize("seed", range(3))


def stop_and_go(seed, count=60):
    """One joint, which moves by one a frame or not at all."""
    rng = np.random.default_rng(seed)
    lengths = rng.integers(4, 900, count)
    is_moving = np.repeat(rng.random(lengths.sum()) < 0.6, rng.integers(1, 9, lengths.sum()))[: lengths.sum()]
    positions = np.cumsum(is_moving, dtype=np.float32)[:, None]
    no_hands = {"traces": positions[:, :0], "openings": positions[:, :0], "grippers": []}
    starts = np.append(0, np.cumsum(lengths))
    cuts = [np.zeros(0, int)] * count
    return Movement(fps=30, starts=starts, positions=positions, commands=positions, cuts=cuts, **no_hands)


def test_each_long_enough_episode_is_in_one_batch(seed):
    lengths = np.random.default_rng(seed).integers(0, 40, 100)
    firsts = np.cumsum(lengths) - lengths
    found = {}
    for batch in padded(firsts, lengths, min_length=4, frames_per_batch=30):
        assert batch.rows.size <= 30 or len(batch.places) == 1
        found |= {
            at: rows[real].tolist() for at, rows, real in zip(batch.places, batch.rows, batch.is_real, strict=True)
        }
    assert found == {at: list(range(firsts[at], firsts[at] + lengths[at])) for at in np.flatnonzero(lengths >= 4)}


def test_paths_stillness_and_shaking(seed):
    movement = stop_and_go(seed)
    everyone = np.arange(len(movement.cuts))
    paths = paths_of(movement, everyone)
    summary = summarise(movement, paths, np.zeros((len(everyone), 2, 0)), everyone)
    for at in everyone:
        way = movement.positions[movement.frames_of(at), 0]
        speeds = (way[2:] - way[:-2]) / 2
        travelled = np.cumsum([0, speeds[0], *speeds])
        moments = np.interp(PATH_FRACTIONS * travelled[-1], travelled, np.arange(len(way)))
        np.testing.assert_allclose(
            np.abs(paths.points[at, :, 0]), np.interp(moments, np.arange(len(way)), way), rtol=1e-6
        )
        assert summary.shaking[at] == pytest.approx(np.abs(np.diff(way, 2)).mean())

        between = np.trim_zeros(speeds) == 0
        longest = max((len(list(run)) for is_still, run in groupby(between) if is_still), default=0)
        assert summary.stillness[at] == pytest.approx(between.mean() if len(between) else 0)
        first, end = summary.longest_stillness[at]
        assert end - first == longest + 2 and not speeds[first : first + longest].any()


def test_circles_are_the_nearest_with_ties_in_order(seed):
    distances = np.random.default_rng(seed).integers(6, size=(300, 300)).astype(float)
    expected = np.argsort(distances + np.diag(np.full(300, np.inf)), axis=1, kind="stable")[:, :30]
    np.testing.assert_array_equal(circles_of(distances), expected)


def test_each_episode_s_statistics(seed, tmp_path):
    rng = np.random.default_rng(seed)
    episodes = [rng.normal(size=(length, 2, 3)) for length in rng.integers(1, 2000, 30)]
    stats = ColumnStats(tmp_path, None)
    for values in episodes:
        stats.add(values, is_human=False)
    found = stats.finish().of_episodes
    for name, rule in {"min": np.min, "mean": np.mean, "std": np.std, "q50": np.median}.items():
        np.testing.assert_allclose(found[name], [rule(values, axis=(0, 1)) for values in episodes], atol=1e-12)
