"""How far each episode's path lies from its peers' paths.

A rare start moves the whole path in a way that a blend of the peers' paths can follow. A miss or a detour does not.
With d_j the offset from the episode's path to that of peer j, the best blend has the weights w that

    minimise |sum of w_j d_j|^2 + ridge |w|^2, with sum of w_j = 1.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.geometry import ROUNDING_ERROR, sizes_of
from lerobot_sieve.selection.paths import Paths

# Both were set by hand.
RIDGE = 0.003  # Of the median squared offset.
UNEXPLAINED_SHARE = 0.2  # Of its gap to the nearest peer, how much a sound path may leave unexplained per spread.


@dataclass(frozen=True, kw_only=True)
class Gaps:
    """Each is (episodes,), as a share of how far the peers travel."""

    to_blend: np.ndarray
    to_nearest_peer: np.ndarray

    @property
    def explained(self) -> np.ndarray:
        """The part of the gap to the nearest peer that a blend closes, which is large for a rare start."""
        return (self.to_nearest_peer - self.to_blend).clip(0)

    @property
    def allowance(self) -> np.ndarray:
        """A blend follows a remote path less well, however sound that path is."""
        return UNEXPLAINED_SHARE * self.to_nearest_peer


@dataclass(frozen=True, kw_only=True)
class PathGaps:
    on_the_way: Gaps  # The mean over the path's points.
    at_the_end: Gaps
    widest_frames: np.ndarray  # (episodes,): where the gap to the blend is widest.


def path_gaps(paths: Paths, peers: np.ndarray) -> PathGaps:
    offsets = paths.points.take(peers, axis=0)  # (episodes, peers, points, width)
    offsets -= paths.points[:, None]
    weights = _blend_weights(paths.squared_distances, peers).astype(offsets.dtype)
    blended = weights[:, None] @ offsets.reshape(*peers.shape, -1)
    to_blend = sizes_of(blended.reshape(paths.points.shape))  # (episodes, points)
    to_each_peer = sizes_of(offsets)  # (episodes, peers, points)
    usual_travel = np.median(paths.travel[peers], axis=1) + 1e-9
    on_the_way = Gaps(
        to_blend=to_blend.mean(1) / usual_travel,
        to_nearest_peer=to_each_peer.mean(2).min(1) / usual_travel,
    )
    at_the_end = Gaps(
        to_blend=to_blend[:, -1] / usual_travel,
        to_nearest_peer=to_each_peer[..., -1].min(1) / usual_travel,
    )
    widest_frames = paths.frames[np.arange(len(peers)), to_blend.argmax(axis=1)]
    return PathGaps(on_the_way=on_the_way, at_the_end=at_the_end, widest_frames=widest_frames)


def _blend_weights(squares: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """(episodes, peers), from the squared distances between whole paths.

    By the law of cosines, 2 d_j . d_k = |d_j|^2 + |d_k|^2 - |d_j - d_k|^2. That is far cheaper than multiplying out.
    """
    count, peer_count = peers.shape
    to_peers = np.take_along_axis(squares, peers, axis=1)
    twice_products = to_peers[:, :, None] + to_peers[:, None]  # (episodes, peers, peers)
    twice_products -= squares.take(peers[:, :, None] * count + peers[:, None])
    least_ridge = ROUNDING_ERROR * (1 + squares.max())  # Less would be lost, leaving equal peers with no solution.
    ridge = RIDGE * np.median(to_peers, axis=1, keepdims=True) + least_ridge
    diagonal = np.arange(peer_count)
    twice_products[:, diagonal, diagonal] += 2 * ridge
    weights = np.linalg.solve(twice_products, np.ones(peer_count))
    return weights / weights.sum(axis=1, keepdims=True)
