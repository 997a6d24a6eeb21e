"""Stage 2 of SiMDex: compare whole windows, and say how good each match is.

The paper's four distances are root mean squares over the window's 30 steps and its active hands: of the wrist's
speed, its turning speed, the fingertips, and the wrist's path in its own first frame. A candidate's score is the
sum of its four ranks, and lower is better.

A rank says nothing of how good the best candidate is. So each distance is also divided by how much the query itself
moves in that respect, which makes it a relative error e, and

    quality = exp(-sum of w e^2).
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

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
    rotation_matrices,
)

DISTANCES = ("speed", "turning", "fingertips", "path")
# For those four, and then for the fingertips' motion about their mean: w, and what is added to the query's own
# size, in m/s, rad/s and metres. Two hands never hold quite one pose, so the fingertips have only that allowance.
WEIGHTS = np.array([0.7, 0.4, 0.8, 1.5, 0.5])
ALLOWANCES = np.array([0.05, 0.6, 0.06, 0.02, 0.008])


@dataclass(frozen=True)
class Compared:
    distances: np.ndarray  # (queries, candidates, DISTANCES)
    quality: np.ndarray  # (queries, candidates)


def compare(
    robot: HandFrames, queries: np.ndarray, human: HandFrames, candidates: np.ndarray, fingers: np.ndarray
) -> Compared:
    """`queries` (queries,) and `candidates` (queries, candidates) are windows' first frames."""
    sides = np.flatnonzero(fingers.any(1)).tolist()
    by_hand = [_mean_squares(robot.windows(s, queries), human.windows(s, candidates), fingers[s]) for s in sides]
    errors, sizes = (np.sqrt(np.mean(part, axis=0).clip(0)) for part in zip(*by_hand, strict=True))
    return Compared(errors[..., : len(DISTANCES)], np.exp(-np.square(errors / (sizes[:, None] + ALLOWANCES)) @ WEIGHTS))


def rank_sums(distances: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    """(queries, candidates), with infinity where there is no candidate."""
    ranks = rankdata(np.where(is_real[..., None], distances, np.inf), "min", axis=1)
    return np.where(is_real, ranks.sum(2), np.inf)


def _mean_squares(queries: np.ndarray, candidates: np.ndarray, fingers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of one hand: the errors (queries, candidates, 5), and the queries' own sizes (queries, 5)."""
    tip_weights = np.repeat(fingers, 3) / fingers.sum() * UNITS[TIPS] ** 2
    own = queries.astype(np.float32)
    own_path = (own[..., POSITION] - own[:, :1, POSITION]) @ rotation_matrices(own[:, 0, QUATERNION]).astype(np.float32)
    first = candidates[:, :, 0].astype(np.float32)
    own[..., POSITION] = 0
    gaps = candidates - own[:, None]
    origins = np.zeros_like(first)
    origins[..., POSITION] = first[..., POSITION]
    gaps -= origins[:, :, None]
    last = gaps[:, :, STEPS]
    squares = np.einsum("qctk,qctk->qck", gaps[:, :, :STEPS], gaps[:, :, :STEPS])
    # One product gives the sum over the steps, and the last term of the path's
    # |R^T a - b|^2 = |a|^2 + |b|^2 - 2 tr(R b a^T).
    over_steps = np.broadcast_to(np.arange(SPAN) < STEPS, (len(own), 1, SPAN))
    sums = np.concatenate([own_path.swapaxes(1, 2), over_steps], axis=1)[:, None] @ gaps
    crossed = np.einsum("qcij,qcji->qc", rotation_matrices(first[..., QUATERNION]), sums[:, :, :3, POSITION])
    own_extent = np.square(own_path).sum(axis=(1, 2))
    path = (squares[..., POSITION] + np.square(last[..., POSITION])).sum(2) + own_extent[:, None] - 2 * crossed
    tips = squares[..., TIPS] @ tip_weights / STEPS
    speed_unit, turn_unit, path_unit = UNITS[[SPEED, TURN, POSITION.start]].astype(float) ** 2
    errors = [
        squares[..., SPEED] * speed_unit / STEPS,
        squares[..., TURN] * turn_unit / STEPS,
        tips,
        path * path_unit / SPAN,
        tips - np.square(sums[:, :, 3, TIPS] / STEPS) @ tip_weights,
    ]
    own_squares = np.square(own[:, :STEPS]).mean(1)
    sizes = [
        own_squares[:, SPEED] * speed_unit,
        own_squares[:, TURN] * turn_unit,
        np.zeros(len(own)),
        own_extent * path_unit / SPAN,
    ]
    return np.stack(errors, axis=-1), np.stack([*sizes, own[:, :STEPS, TIPS].var(1) @ tip_weights], axis=-1)
