"""Simpler ways to pick windows, and recall by itself. Each takes at most one window of an episode for a query."""

from collections import defaultdict

import numpy as np

from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_index import NO_KEY, exact_index
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.recall import Recall
from lerobot_sieve.mining.windows import KEY_STRIDE

from .scoring import Picks


def rival_picks(
    pool: Pool, queries: Queries, instruction: str, count: int, rng: np.random.Generator
) -> dict[str, Picks]:
    """All the queries must move the same fingers."""
    [fingers] = np.unique(queries.fingers, axis=0)
    searchable = pool.searchable(fingers)
    similarities = embed_sentences(pool.instructions, None, None) @ embed_sentences([instruction], None, None)[0]

    keys = defaultdict(list)
    for _ in range(len(queries)):
        shuffled = rng.permutation(np.flatnonzero(searchable))
        _, firsts = np.unique(pool.episode_of_key[shuffled], return_index=True)
        one_of_each = shuffled[np.sort(firsts)]
        by_language = np.argsort(-similarities[pool.episode_of_key[one_of_each]].round(4), kind="stable")
        keys["at random"].append(one_of_each[:count])
        keys["language alone"].append(one_of_each[by_language][:count])

    index = exact_index(pool, fingers)
    for name, language in (("pose alone", np.zeros_like(similarities)), ("recall, which fuses both", similarities)):
        recall = Recall(pool, index, fingers=fingers, searchable=searchable, similarities=language, count=count)
        keys[name] = recall.episodes_for(queries).keys
    return {name: _as_picks(np.array(by_query)) for name, by_query in keys.items()}


def _as_picks(keys: np.ndarray) -> Picks:
    is_pick = keys != NO_KEY
    return Picks(queries=np.nonzero(is_pick)[0], starts=keys[is_pick] * KEY_STRIDE)
