"""Take every query through recall and ranking, in batches, on threads.

`_match_batch` is the method. The rest groups the queries, so that those with the same fingers share a pose index,
and those with the same instruction too share the language half of recall.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import NO_KEY, PoseIndex
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.offers import offered_windows
from lerobot_sieve.mining.stages.rank import align, choose_finalists
from lerobot_sieve.mining.stages.recall import Recall
from lerobot_sieve.mining.windows import alike_in_fingers
from lerobot_sieve.support.arrays import members_of
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import single_threaded_algebra, thread_map

QUERIES_PER_BATCH = 128  # For speed alone. benchmarks/speed/large_pool.py was timed with this many.


@dataclass(frozen=True, kw_only=True)
class Language:
    """The instructions of both sides, as unit vectors."""

    robot: np.ndarray  # (distinct robot instructions, width)
    of_queries: np.ndarray  # (queries,): each one's row of `robot`.
    human: np.ndarray  # (distinct human instructions, width)
    of_episodes: np.ndarray  # (the pool's episodes,): each one's row of `human`.

    def with_copies_of(self, queries: np.ndarray) -> "Language":
        """For further queries, which have the instructions of these."""
        return replace(self, of_queries=np.append(self.of_queries, self.of_queries[queries]))

    def similarities(self, query: int) -> np.ndarray:
        """(the pool's episodes,): the cosine between each one's instruction and this query's."""
        instruction = self.robot[self.of_queries[query]]
        return (self.human @ instruction)[self.of_episodes]


@dataclass(frozen=True, kw_only=True)
class Ranked:
    matches: Matches  # By query, and then by rank.
    recalled_for: np.ndarray  # For each episode that was recalled, the query's position.

    def of_queries(self, first: int, end: int) -> "Ranked":
        is_own_match = (first <= self.matches.queries) & (self.matches.queries < end)
        is_own_episode = (first <= self.recalled_for) & (self.recalled_for < end)
        return Ranked(matches=self.matches[is_own_match], recalled_for=self.recalled_for[is_own_episode])


@dataclass(frozen=True, kw_only=True)
class _Group:
    """The queries that move one set of fingers."""

    fingers: np.ndarray  # (2, 5)
    by_instruction: list[np.ndarray]  # Their positions among all queries.


@dataclass(frozen=True, kw_only=True)
class _Batch:
    """Some queries with the same fingers and the same instruction."""

    positions: np.ndarray  # Among all queries.
    queries: Queries
    recall: Recall
    finalists: int


def recall_and_rank(
    pool: Pool,
    queries: Queries,
    language: Language,
    *,
    pose_index: Callable[[np.ndarray], PoseIndex],
    candidates: int,
    finalists: int,
) -> Ranked:
    """Recall `candidates` human episodes for each query, and match it with a window in the best `finalists` of them.

    `pose_index` gives the pool's index for a (2, 5) set of fingers.
    """
    groups = _groups(queries, language)

    def batches() -> Iterator[_Batch]:
        """A generator, so that a pose index is loaded only when its turn comes."""
        for group in groups:
            index = pose_index(group.fingers)
            searchable = pool.searchable(group.fingers)
            for alike in group.by_instruction:
                recall = Recall(
                    pool,
                    index,
                    fingers=group.fingers,
                    searchable=searchable,
                    similarities=language.similarities(alike[0]),
                    count=candidates,
                )
                for first in range(0, len(alike), QUERIES_PER_BATCH):
                    positions = alike[first : first + QUERIES_PER_BATCH]
                    yield _Batch(positions=positions, queries=queries[positions], recall=recall, finalists=finalists)

    with single_threaded_algebra():
        results = thread_map(_match_batch, batches())
        parts = list(track(results, "Matching batches of queries", _batch_count(groups)))
    matches = Matches.joined([part.matches for part in parts])
    by_query = np.argsort(matches.queries, kind="stable")
    return Ranked(matches=matches[by_query], recalled_for=np.concatenate([part.recalled_for for part in parts]))


def _match_batch(batch: _Batch) -> Ranked:
    queries = batch.queries
    recall = batch.recall
    pool = recall.pool

    recalled = recall.episodes_for(queries)
    offered = offered_windows(pool, recall.searchable, queries, recalled.keys)
    finalists = choose_finalists(pool, queries, offered, batch.finalists)
    aligned = align(pool, queries, finalists.starts)

    # From a row for each query to a row for each match.
    is_match = np.isfinite(finalists.scores)
    rows, _ = np.nonzero(is_match)
    candidates = finalists.candidates[is_match]
    starts = aligned.starts[is_match]
    matches = Matches(
        queries=batch.positions[rows],
        starts=starts,
        pose_distance=recalled.pose_distances[rows, candidates],
        language_similarity=recall.similarities[pool.episode_of(starts)],
        recall_score=recalled.scores[rows, candidates],
        distances=aligned.distances[is_match],
        rank_score=finalists.scores[is_match],
        largest_errors=aligned.largest_errors[is_match],
        motion_quality=aligned.quality[is_match],
        quality=aligned.quality[is_match],
        flow_similarity=np.full(len(starts), np.nan),
        fates=np.full(len(starts), Fate.KEPT, np.int8),
    )
    recalled_counts = (recalled.keys != NO_KEY).sum(axis=1)
    return Ranked(matches=matches, recalled_for=np.repeat(batch.positions, recalled_counts))


def _groups(queries: Queries, language: Language) -> list[_Group]:
    groups = []
    for members in alike_in_fingers(queries.fingers):
        by_instruction = [members[alike] for alike in members_of(language.of_queries[members])]
        groups.append(_Group(fingers=queries.fingers[members[0]], by_instruction=by_instruction))
    return groups


def _batch_count(groups: list[_Group]) -> int:
    count = 0
    for group in groups:
        count += sum(ceil(len(alike) / QUERIES_PER_BATCH) for alike in group.by_instruction)
    return count
