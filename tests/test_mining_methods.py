"""The cut that is found from chance, the paper's own recipe, and its random baseline."""

import json

import numpy as np
import pytest

import lerobot_sieve
from benchmarks.mining_precision.pools import add_unrelated
from benchmarks.mining_precision.recordings import g1_geometry, open_real
from lerobot_sieve.mining.stages.chance import scrambled
from lerobot_sieve.mining.stages.distances import compare
from lerobot_sieve.mining.windows import POSITION, SPEED, TIPS
from tests.support import painted


def mine(hands, *folder, **settings):
    return lerobot_sieve.mine(hands / "robot", hands / "pool", *folder, **settings)


def matched_share(mined):
    return sum(mined.coverage["matched"].to_pylist()) / len(mined.queries)


@pytest.fixture(scope="module")
def queries(hands):
    return mine(hands, min_quality=0).queries


@pytest.mark.parametrize("seed", range(3))
def test_a_decoy_moves_as_much_with_the_same_hand_but_elsewhere(queries, seed):
    decoys = scrambled(queries, np.random.default_rng(seed))
    real, decoy = (some.frames.windows(1, some.starts).astype(float) for some in (queries, decoys))
    assert decoy[:, :-1, SPEED].sum(1) == pytest.approx(real[:, :-1, SPEED].sum(1))
    assert decoy[..., TIPS].mean(1) == pytest.approx(real[..., TIPS].mean(1), abs=1)
    real_move, decoy_move = (windows[:, -1, POSITION] - windows[:, 0, POSITION] for windows in (real, decoy))
    assert np.linalg.norm(decoy_move, axis=1) == pytest.approx(np.linalg.norm(real_move, axis=1), abs=2)
    likeness = compare(queries.frames, queries.starts, decoys.frames, decoys.starts[:, None], queries.fingers[0])
    assert np.median(likeness.quality) < 0.3


def test_the_cut_is_said_and_recorded_and_giving_it_changes_nothing(hands, tmp_path, cli):
    _, said = cli("mine", f"--root={hands}/robot", f"--pool={hands}/pool", f"--output_dir={tmp_path}/mined")
    cut = json.loads((tmp_path / "mined/recipe.json").read_text())["settings"]["min_quality"]
    assert f"reaches a quality of {cut:g} in this pool" in said
    found = mine(hands)
    assert found.min_quality == cut and found.windows == mine(hands, min_quality=cut).windows


def test_a_large_pool_of_unrelated_real_motion_matches_little(real_data, tmp_path):
    def mine_g1(**settings):
        robot = g1_geometry(real_data)
        return lerobot_sieve.mine(real_data / "g1-inspire-v21", tmp_path / "pool", robot=robot, **settings)

    lerobot_sieve.index(real_data / "egodex", tmp_path / "pool")
    small_cut = mine_g1().min_quality
    (tmp_path / "pool/location.json").unlink()
    add_unrelated(open_real(real_data), tmp_path / "pool", 100_000, np.random.default_rng(0))
    found = mine_g1()
    assert matched_share(mine_g1(min_quality=0.5)) > 0.5
    assert matched_share(found) <= 0.05 and found.min_quality > small_cut


def test_the_papers_recipe_cuts_nothing_and_draws_both_kinds_equally(hands, tmp_path):
    paper = mine(hands, tmp_path / "mined", method="paper")
    assert len(paper.matches) == 10 * len(paper.queries) and set(paper.windows["weight"].to_pylist()) == {1}
    few = mine(hands, tmp_path / "few", method="paper", keep=0.002)
    assert len(few.windows) < len(paper.windows)
    mix = lerobot_sieve.mix(hands / "robot", tmp_path / "few", tmp_path / "mix", chunk_size=20).folder
    rows = painted.all_rows(mix)
    human_weights = [row["sieve.weight"] for row in rows if row["sieve.is_human"] and row["sieve.weight"]]
    assert len(set(human_weights)) == 1 and sum(human_weights) == pytest.approx(len(rows) / 2, rel=1e-4)


def test_the_random_baseline_has_as_many_windows_from_all_over_the_pool(hands, tmp_path):
    paper = mine(hands, method="paper", matches=3)
    drawn = mine(hands, tmp_path / "mined", method="random", matches=3)
    assert len(drawn.windows) == len(paper.windows) and set(drawn.windows["weight"].to_pylist()) == {1}
    assert np.median(drawn.matches["quality"]) < np.median(paper.matches["quality"]) / 2
    assert drawn.windows == mine(hands, method="random", matches=3).windows
    assert drawn.windows != mine(hands, method="random", matches=3, seed=1).windows
    mix = lerobot_sieve.mix(hands / "robot", tmp_path / "mined", tmp_path / "mix", chunk_size=10)
    assert "lerobot loads" in lerobot_sieve.verify(mix.folder)
