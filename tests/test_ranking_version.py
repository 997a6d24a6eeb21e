"""Rankings are cached under RANKING_VERSION, so they must not change while it stays the same.

tests/rankings/ holds what the present version makes of some generated arms. After a change that is meant, raise the
version, run `python -m tests.test_ranking_version` to pin its results, and delete the file of the version before.
"""

import json
import tempfile
from dataclasses import astuple, fields
from pathlib import Path

import numpy as np
import pytest

from lerobot_sieve import PaperSettings
from lerobot_sieve.selection.ranking import cached, evidence
from lerobot_sieve.selection.ranking.cached import RANKING_VERSION
from tests.support.arms import JOINTS, episode, select

PINNED_FILE = Path(__file__).parent / "rankings" / f"version-{RANKING_VERSION}.json"
ADVICE = "changed. If that is meant, raise RANKING_VERSION and run `python -m tests.test_ranking_version`."
SEED = 15  # The first that gave every wording of a fault, and no near tie in 25 draws of noise.
SCORE_TOLERANCE = 1e-3
CASES = {
    "sieve": {},
    "sieve at pauses": {"gripper": "none"},
    "paper": {"method": "paper"},
    "paper ablated": {"method": "paper", "paper": PaperSettings(weights="mean", pick="random"), "seed": 1},
}
FLAWS = ["shaky", "hesitant", "fumbled", "abandoned", "slow", "swerving", "mirrored", "astray"]
# Each episode's task, style and number of grasps. The last tasks are too small to stand alone.
PLAN = [
    *[("fetch", "good", 1)] * 30,
    *[("fetch", style, 1) for style in FLAWS],
    ("fetch", "good", 0),
    *[("stack", "good", 2)] * 10,
    ("stack", "good", 1),
    *[("push", "good", 0)] * 8,
    ("push", "good", 1),
    *[(f"odd job {number}", "good", 1) for number in range(5)],
]
# Some words of each way in which a fault is put.
WORDINGS = ["never moves", "regrasps", "misses a grasp", "never do", "shakes", "hesitates", "travels", "stops early"]
WORDINGS += ["times as long", "takes a path", "ends away"]


def arms():
    rng = np.random.default_rng(SEED)
    return [episode(rng, rng.uniform(0, 1, 2), style, grasps) for _, style, grasps in PLAN]


def ranked(episodes, cache_dir, /, **settings):
    return select(episodes, [task for task, _, _ in PLAN], cache_dir=cache_dir, **settings)


def results_of(selection):
    """The cuts, and every field of the ranking, as JSON holds them."""
    ranking = selection.ranking
    verdicts = [verdict and list(astuple(verdict)) for verdict in ranking.verdicts()]
    results = {"cuts": selection.table["cuts"].to_pylist(), "stored_verdicts": verdicts}
    for spec in fields(ranking):
        values = getattr(ranking, spec.name)
        if values is not None and spec.name not in results:
            results[spec.name] = values.round(5).tolist()
    results["gaps"] = np.clip(results["gaps"], 0, 9).tolist()  # JSON has no infinity.
    results["map_points"] = np.abs(results["map_points"]).tolist()  # An axis's sign depends on the LAPACK.
    # With many clusters, k-means seeds some with either point of a pair, which is a true tie. So of the Ks that
    # lose, only the values are pinned and not the scores.
    ks, scores = ranking.k_curve.T
    results["k_curve"] = [*ks.tolist(), round(scores.max(), 5)]
    return results


def assert_as_pinned(case, results):
    assert PINNED_FILE.exists(), "Pin this version's results with `python -m tests.test_ranking_version`."
    pinned = json.loads(PINNED_FILE.read_bytes())[case]
    assert results.keys() == pinned.keys(), f"The fields {ADVICE}"
    for name, values in results.items():
        if name in ("cuts", "stored_verdicts"):
            assert values == pinned[name], f"The {name} {ADVICE}"
        else:
            np.testing.assert_allclose(values, pinned[name], rtol=0, atol=SCORE_TOLERANCE, err_msg=f"{name} {ADVICE}")


@pytest.mark.parametrize("case", CASES)
def test_results_are_those_of_this_version_and_survive_the_cache(case, tmp_path, monkeypatch):
    computed = ranked(arms(), tmp_path, **CASES[case])
    assert_as_pinned(case, results_of(computed))
    monkeypatch.setattr(evidence, "rank_on_evidence", None)
    looked_up = ranked(arms(), tmp_path, **CASES[case])
    assert looked_up.table == computed.table
    assert results_of(looked_up) == results_of(computed)


@pytest.mark.parametrize("case", CASES)
def test_no_pinned_result_rests_on_a_near_tie(case, tmp_path):
    """Another CPU rounds differently. Noise of several float32 steps stands in for that."""
    rng = np.random.default_rng(1)
    for _ in range(2):
        episodes = arms()
        for rows in episodes:
            rows[:, :JOINTS] *= 1 + rng.normal(0, 3e-7, (len(rows), JOINTS))
        assert_as_pinned(case, results_of(ranked(episodes, tmp_path, **CASES[case])))


def test_every_wording_of_a_fault_is_pinned():
    pinned = PINNED_FILE.read_text(encoding="utf-8")
    assert [wording for wording in WORDINGS if wording not in pinned] == []


def test_only_another_version_or_setting_ranks_again(tmp_path, monkeypatch, capsys):
    def is_ranked_again(**settings):
        ranked(arms(), tmp_path, episodes=range(8), **settings)
        return "Ranking 8 episodes" in capsys.readouterr().err

    assert is_ranked_again()
    assert not is_ranked_again(keep=0.3)
    assert not is_ranked_again(include_episodes=[2], exclude_episodes=[3])
    assert is_ranked_again(gripper="none")
    assert is_ranked_again(method="paper")
    assert is_ranked_again(method="paper", seed=1)
    assert is_ranked_again(method="paper", paper=PaperSettings(transitions=False))
    monkeypatch.setattr(cached, "RANKING_VERSION", RANKING_VERSION + 1)
    assert is_ranked_again()


def pin():
    if PINNED_FILE.exists():
        raise SystemExit(f"Version {RANKING_VERSION} is pinned already. New results need a new RANKING_VERSION.")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache_dir:
        results = {case: results_of(ranked(arms(), cache_dir, **settings)) for case, settings in CASES.items()}
    PINNED_FILE.write_text(json.dumps(results) + "\n", encoding="utf-8")


if __name__ == "__main__":
    pin()
