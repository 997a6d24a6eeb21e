"""An episode's pattern is its primitives in order. Neighbours form transitions, and equal patterns a bucket."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.support.arrays import numbered


def occurrences(labels: np.ndarray, segments: Segments) -> tuple[sparse.csr_array, sparse.csr_array]:
    """How often each episode holds each primitive, and each transition. A lone segment makes c -> end."""
    owners, end = segments.owners, labels.max() + 1
    has_next = np.append(owners[1:] == owners[:-1], False)
    begins = has_next | (segments.counts[owners] == 1)
    pairs = (labels * (end + 1) + np.where(has_next, np.roll(labels, -1), end))[begins]
    transitions = np.unique(pairs, return_inverse=True)[1]
    return _counted(owners, labels), _counted(owners[begins], transitions)


def _counted(rows: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)))


def buckets_of(labels: np.ndarray, segments: Segments) -> np.ndarray:
    listed, starts = labels.tolist(), segments.starts.tolist()
    return numbered([tuple(listed[start:end]) for start, end in pairwise(starts)])
