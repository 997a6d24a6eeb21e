"""The tables of what was mined. Stored names call a query's robot episode, frame and task the `anchor`'s."""

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import from_numpy, from_texts, table_of
from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.stages.distances import DISTANCES
from lerobot_sieve.mining.windows import RATE, STEPS, frame_at_step

REJECTED_PER_QUERY = 3  # Enough to tell a near miss from a query that the pool has nothing like.


def matches_table(findings: Findings) -> pa.Table:
    return table_of(_match_columns(findings, findings.matches))


def rejected_table(findings: Findings) -> pa.Table:
    """The best finalists of each query that has no match."""
    finalists = findings.finalists
    of_unmatched = finalists[~findings.is_matched[finalists.queries]]
    best = of_unmatched.best_of_each_query(REJECTED_PER_QUERY)
    columns = _match_columns(findings, best)
    columns["motion_quality"] = best.motion_quality.astype(np.float32)
    columns["reason"] = texts_at([fate.word for fate in Fate], best.fates)
    return table_of(columns)


def windows_table(findings: Findings) -> pa.Table:
    pool = findings.pool
    best = findings.matches.best_of_each_window()
    robot_episodes = findings.robot.queries.episodes[best.queries]
    fingerprints = [pool.identities[episode].fingerprint for episode in pool.episode_of(best.starts)]
    columns = _window_columns(pool, best.starts)
    columns["weight"] = np.ones(len(best)) if findings.settings.is_published else best.quality
    columns["anchor_task"] = texts_at(findings.robot.episodes.tasks, robot_episodes)
    columns["source_fingerprint"] = from_texts(fingerprints)
    return table_of(columns)


def texts_at(texts: list[str], positions: np.ndarray) -> pa.Array:
    return from_texts(texts).take(from_numpy(positions))


def _match_columns(findings: Findings, matches: Matches) -> dict[str, np.ndarray | pa.Array]:
    episodes = findings.robot.episodes
    queries = findings.robot.queries[matches.queries]
    query_columns = {
        "anchor_episode": episodes.indices[queries.episodes],
        "anchor_frame": frame_at_step(queries.steps, episodes.fps[queries.episodes]),
    }
    return {**query_columns, **_window_columns(findings.pool, matches.starts), **_score_columns(matches)}


def _window_columns(pool: Pool, starts: np.ndarray) -> dict[str, np.ndarray | pa.Array]:
    """Where human windows lie, in their episodes' own frames."""
    episodes = pool.episode_of(starts)
    frames_per_step = pool.fps[episodes] / RATE
    return {
        "source": texts_at(pool.names, episodes),
        "start_frame": np.rint(pool.step_in_episode(starts) * frames_per_step).astype(np.int64),
        "length": np.rint(STEPS * frames_per_step).astype(np.int64),
        "source_length": pool.lengths[episodes],
        "instruction": texts_at(pool.instructions, episodes),
    }


def _score_columns(matches: Matches) -> dict[str, np.ndarray]:
    scores = {
        "pose_distance": matches.pose_distance,
        "language_similarity": matches.language_similarity,
        "recall_score": matches.recall_score,
    }
    for position, name in enumerate(DISTANCES):
        scores[f"{name}_distance"] = matches.distances[:, position]
    scores["rank_score"] = matches.rank_score
    scores["flow_similarity"] = matches.flow_similarity
    scores["quality"] = matches.quality
    return {name: values.astype(np.float32) for name, values in scores.items()}
