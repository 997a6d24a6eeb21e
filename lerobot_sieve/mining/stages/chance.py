"""Find the quality that this pool gives by chance, which grows with its size.

A decoy is a query that has been scrambled. It moves as fast and as far, with the same shape of hand, but does
something else. Decoys are searched for as queries are, and the cut is the lowest that lets through twenty
times as large a share of the queries as of the decoys. So at most one matched query in twenty is so by chance.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.sketches import summarise
from lerobot_sieve.mining.stages.distances import qualities_of_pairs
from lerobot_sieve.mining.windows import CHANNELS, LARGEST_STORED, POSITION, SPAN, SPEED, STEPS, TIPS, TURN, HandFrames

DECOYS_PER_QUERY = 5  # More copies of one query would add time and little else. It was not tuned.
# These three were set on benchmarks/mining_precision, with other seeds than those that are reported.
MAX_DECOYS = 600
MAX_SHARE_BY_CHANCE = 0.05
MAX_LIKENESS = 0.5  # A query that hardly moves is still itself once scrambled, and makes no decoy.
# Twice what a resting hand scores against a moving query. It was not tuned.
LOWEST_CUT = 0.2

CUTS = np.arange(round(100 * LOWEST_CUT), 101) / 100  # In hundredths, so that the number that is shown is the cut.


@dataclass(frozen=True, kw_only=True)
class Decoys:
    queries: Queries
    origins: np.ndarray  # The position of the query that each was made from.


def decoys_of(queries: Queries) -> Decoys:
    count = min(MAX_DECOYS, DECOYS_PER_QUERY * len(queries))
    origins = np.linspace(0, len(queries), count, endpoint=False).astype(int)
    originals = queries[origins]
    decoys = scrambled(originals, np.random.default_rng(0))
    likeness = qualities_of_pairs(originals.frames, originals.starts, decoys.frames, decoys.starts, decoys.fingers)
    is_unlike = likeness < MAX_LIKENESS
    return Decoys(queries=decoys[is_unlike], origins=origins[is_unlike])


def chance_quality(queries: Queries, matches: Matches, decoys: Decoys, by_chance: Matches) -> float:
    """One search gave the queries their `matches`, and the decoys those `by_chance`."""
    if not len(decoys.queries):
        return MAX_LIKENESS
    decoy_shares = _queries_passing(by_chance) / len(decoys.queries)
    query_shares = _queries_passing(matches) / len(queries)
    is_strict_enough = decoy_shares <= MAX_SHARE_BY_CHANCE * query_shares
    return float(CUTS[is_strict_enough].min(initial=1))


def _queries_passing(matches: Matches) -> np.ndarray:
    """For each of CUTS, how many queries it leaves a match."""
    best = np.sort(matches.best_of_each_query(1).quality)
    return len(best) - np.searchsorted(best, CUTS)


def scrambled(queries: Queries, rng: np.random.Generator) -> Queries:
    """The wrist goes backwards and sideways, at another query's turning speed, and the fingers move sideways."""
    windows = np.stack([queries.frames.windows(side, queries.starts) for side in range(2)]).astype(np.float32)
    windows[:, :, :STEPS, SPEED] = np.flip(windows[:, :, :STEPS, SPEED], axis=2)
    windows[..., TURN] = rng.permutation(windows[..., TURN], axis=1)

    backwards = np.flip(windows[..., POSITION], axis=2)
    windows[..., POSITION] = _turned_aside(backwards - backwards[:, :, :1], rng)

    shapes = windows[..., TIPS].mean(2, keepdims=True)
    finger_motion = windows[..., TIPS] - shapes
    as_vectors = finger_motion.reshape(2, len(queries), -1, 3)
    windows[..., TIPS] = shapes + _turned_aside(as_vectors, rng).reshape(finger_motion.shape)

    frames = np.rint(windows).clip(-LARGEST_STORED, LARGEST_STORED).astype(np.int16).reshape(2, -1, CHANNELS)
    starts = np.arange(len(queries)) * SPAN
    sketches = summarise(frames, starts, np.ones((frames.shape[1], 2), bool)).sketches
    return replace(queries, frames=HandFrames((frames[0], frames[1])), starts=starts, sketches=sketches)


def _turned_aside(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(2, queries, vectors, 3). Each set gets a quarter turn that takes it off its main direction."""
    _, directions = np.linalg.eigh(vectors.swapaxes(2, 3) @ vectors)
    main_directions = directions[..., -1].reshape(-1, 3)
    axes = np.cross(main_directions, rng.normal(size=main_directions.shape))
    turns = Rotation.from_rotvec(np.pi / 2 * axes / np.linalg.norm(axes, axis=1, keepdims=True))
    return vectors @ turns.as_matrix().reshape(2, -1, 3, 3)
