"""How far a human window is from a query, and how good a match that makes it.

The paper's four distances are root mean squares over the window's 30 steps and its active hands: of the wrist's
speed, its turning speed, the fingertips, and the wrist's path in its own first frame.

Quality is not the paper's. It takes those four and a fifth, the fingertips' motion about their mean. Each is made a
relative error e by how much the query itself moves in that respect, which is the query's size:

    e = distance / (size + allowance)
    quality = exp(-sum of w e^2)
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.mining.windows import (
    POSITION,
    QUATERNION,
    SPAN,
    SPEED,
    STEPS,
    TIPS,
    TURN,
    UNITS,
    HandFrames,
    alike_in_fingers,
    rotation_matrices,
    sides_of,
)

DISTANCES = ("speed", "turning", "fingertips", "path")
# Both are for those four and then the fifth. They were set on generated hands. chance.py finds what a quality is worth.
WEIGHTS = np.array([0.7, 0.4, 0.8, 1.5, 0.5])
ALLOWANCES = np.array([0.05, 0.6, 0.06, 0.02, 0.008])  # In m/s, rad/s, and then metres.
# The same five, as the page and the advice name them.
RESPECTS = (
    "the wrist's speed",
    "the wrist's turning",
    "the hand's shape",
    "the wrist's path",
    "the fingers' motion",
)

# Windows compared at once. As float32 they take 5 MB, so that they stay in a processor's cache. It affects only speed.
WINDOWS_PER_BLOCK = 1600
SQUARED_UNITS = UNITS.astype(float) ** 2
SQUARED_PATH_UNIT = SQUARED_UNITS[POSITION.start]


@dataclass(frozen=True, kw_only=True)
class Compared:
    distances: np.ndarray  # (queries, candidates, DISTANCES)
    quality: np.ndarray  # (queries, candidates)
    largest_errors: np.ndarray  # (queries, candidates): which of RESPECTS costs the most quality.


@dataclass(frozen=True, kw_only=True)
class _QueryHand:
    """One hand of some queries, still in UNITS."""

    frames: np.ndarray  # (queries, SPAN, CHANNELS), with zeros for POSITION.
    path: np.ndarray  # (queries, SPAN, 3): the wrist's, in its own first frame.
    path_squares: np.ndarray  # (queries,): the sum of the squares of that.
    tip_weights: np.ndarray  # (15,): turns squares of TIPS into square metres, averaged over the fingers that count.


def compare(
    robot: HandFrames, queries: np.ndarray, human: HandFrames, candidates: np.ndarray, fingers: np.ndarray
) -> Compared:
    """`queries` (queries,) and `candidates` (queries, candidates) are starts. `fingers` (2, 5) are those that count."""
    squared_distances = []
    squared_sizes = []
    for side in sides_of(fingers):
        hand = _query_hand(robot.windows(side, queries), fingers[side])
        squared_distances.append(_squared_distances(hand, human.windows(side, candidates)))
        squared_sizes.append(_squared_sizes(hand))
    distances = _root_mean(squared_distances)
    sizes = _root_mean(squared_sizes)
    errors = distances / (sizes[:, None] + ALLOWANCES)
    quality = np.exp(-np.square(errors) @ WEIGHTS)
    largest_errors = (np.square(errors) * WEIGHTS).argmax(2).astype(np.int8)
    return Compared(distances=distances[..., : len(DISTANCES)], quality=quality, largest_errors=largest_errors)


def qualities_of_pairs(
    robot: HandFrames, queries: np.ndarray, human: HandFrames, windows: np.ndarray, fingers: np.ndarray
) -> np.ndarray:
    """(pairs,), for one start of each kind and one (2, 5) set of fingers a pair."""
    qualities = np.zeros(len(queries))
    for alike in alike_in_fingers(fingers):
        for block in np.split(alike, range(WINDOWS_PER_BLOCK, len(alike), WINDOWS_PER_BLOCK)):
            compared = compare(robot, queries[block], human, windows[block, None], fingers[alike[0]])
            qualities[block] = compared.quality[:, 0]
    return qualities


def _root_mean(squares_by_hand: list[np.ndarray]) -> np.ndarray:
    return np.sqrt(np.mean(squares_by_hand, axis=0).clip(0))  # Rounding can leave a difference of sums below zero.


def _query_hand(windows: np.ndarray, fingers: np.ndarray) -> _QueryHand:
    frames = windows.astype(np.float32)
    first_rotations = rotation_matrices(frames[:, 0, QUATERNION]).astype(np.float32)
    path = (frames[..., POSITION] - frames[:, :1, POSITION]) @ first_rotations
    frames[..., POSITION] = 0
    return _QueryHand(
        frames=frames,
        path=path,
        path_squares=np.square(path).sum(axis=(1, 2)),
        tip_weights=np.repeat(fingers, 3) / fingers.sum() * SQUARED_UNITS[TIPS],
    )


def _squared_sizes(hand: _QueryHand) -> np.ndarray:
    """(queries, 5): how much each query itself moves, in the order of WEIGHTS."""
    steps = hand.frames[:, :STEPS]
    mean_squares = np.square(steps).mean(1)
    speed = mean_squares[:, SPEED] * SQUARED_UNITS[SPEED]
    turning = mean_squares[:, TURN] * SQUARED_UNITS[TURN]
    fingertips = np.zeros(len(steps))  # A pose is not a motion, so it has only its allowance.
    path = hand.path_squares * SQUARED_PATH_UNIT / SPAN
    fingertip_motion = steps[..., TIPS].var(1) @ hand.tip_weights
    return np.stack([speed, turning, fingertips, path, fingertip_motion], axis=-1)


def _squared_distances(hand: _QueryHand, candidates: np.ndarray) -> np.ndarray:
    """(queries, candidates, 5), in the order of WEIGHTS. `candidates` is (queries, candidates, SPAN, CHANNELS).

    That array is large, so all five come from two passes over it: a sum of squares, and one matrix product.
    """
    first_frames = candidates[:, :, 0].astype(np.float32)
    gaps = _gaps(hand, candidates, first_frames)
    squares = np.einsum("qctk,qctk->qck", gaps[:, :, :STEPS], gaps[:, :, :STEPS])  # Summed over the steps.
    products = _path_and_ones(hand)[:, None] @ gaps  # (queries, candidates, 4, CHANNELS)
    path_products = products[:, :, :3, POSITION]
    mean_tip_gaps = products[:, :, 3, TIPS] / STEPS

    speed = squares[..., SPEED] * SQUARED_UNITS[SPEED] / STEPS
    turning = squares[..., TURN] * SQUARED_UNITS[TURN] / STEPS
    fingertips = squares[..., TIPS] @ hand.tip_weights / STEPS
    fingertip_motion = fingertips - np.square(mean_tip_gaps) @ hand.tip_weights  # The gaps' variance.

    # For a candidate's path a and first rotation R, and the query's path b, with no need to rotate each a:
    # |R^T a - b|^2 = |a|^2 + |b|^2 - 2 tr(R b a^T).
    last_squares = np.square(gaps[:, :, STEPS, POSITION])  # A path has one more frame than there are steps.
    candidate_squares = (squares[..., POSITION] + last_squares).sum(2)
    traces = np.einsum("qcij,qcji->qc", rotation_matrices(first_frames[..., QUATERNION]), path_products)
    path_squares = candidate_squares + hand.path_squares[:, None] - 2 * traces
    path = path_squares * SQUARED_PATH_UNIT / SPAN
    return np.stack([speed, turning, fingertips, path, fingertip_motion], axis=-1)


def _gaps(hand: _QueryHand, candidates: np.ndarray, first_frames: np.ndarray) -> np.ndarray:
    """Each candidate less its query. POSITION holds instead the candidate's own path, from where it starts."""
    origins = np.zeros_like(first_frames)
    origins[..., POSITION] = first_frames[..., POSITION]
    gaps = candidates - hand.frames[:, None]
    gaps -= origins[:, :, None]
    return gaps


def _path_and_ones(hand: _QueryHand) -> np.ndarray:
    """(queries, 4, SPAN): the path's x, y and z, and then a row that sums over the steps."""
    is_step = np.broadcast_to(np.arange(SPAN) < STEPS, (len(hand.path), 1, SPAN))
    return np.concatenate([hand.path.swapaxes(1, 2), is_step], axis=1)
