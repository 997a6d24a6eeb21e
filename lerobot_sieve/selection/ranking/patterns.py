"""An episode's pattern is its primitives in order. Neighbours form transitions, and equal patterns a bucket.

Throughout, `labels` is (segments,) and gives each segment's primitive.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import numbered


@dataclass(frozen=True, kw_only=True)
class Occurrences:
    """How often each episode holds each primitive, and each transition."""

    primitives: sparse.csr_array  # (episodes, primitives)
    transitions: sparse.csr_array  # (episodes, transitions)


def occurrences_of(labels: np.ndarray, segments: Segments) -> Occurrences:
    """An episode of one segment has the one transition from its primitive to the end."""
    owners = segments.owners
    end_label = labels.max() + 1
    has_next = np.append(owners[1:] == owners[:-1], False)
    next_labels = np.where(has_next, np.roll(labels, -1), end_label)
    is_alone = segments.counts[owners] == 1
    begins_transition = has_next | is_alone
    pair_codes = labels * (end_label + 1) + next_labels
    _, transitions = np.unique(pair_codes[begins_transition], return_inverse=True)
    return Occurrences(
        primitives=_counted(owners, labels), transitions=_counted(owners[begins_transition], transitions)
    )


def buckets_of(labels: np.ndarray, segments: Segments) -> np.ndarray:
    """(episodes,): a number for each pattern, counting up as they first appear."""
    listed = labels.tolist()
    patterns = (tuple(listed[start:end]) for start, end in pairwise(segments.starts.tolist()))
    return numbered(patterns)


def _counted(rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)))
