"""How far each episode can be trusted, judged against the episodes most like it.

Every measure is compared with the median of an episode's peers, in units of how much such comparisons usually
vary. Nothing is absolute: two grasps, a slow pace or a rough motion are faults only where the peers do otherwise.

    reliability = exp(-(sum over measures of its excess over TOLERATED spreads)^2 / 2)
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.gait import Gait

PEERS, MIN_PEERS, ROUNDS = 12, 4, 3
TOLERATED = 2.0
SOUND = 0.5  # Below this, an episode has a fault.
USUAL_SHARE = 0.3  # A number of grasps that this share of the peers reaches is a way of doing the task.
RIDGE = 0.01


@dataclass(frozen=True)
class Measure:
    size: np.ndarray  # Zero where an episode is like its peers, and larger where it is worse.
    least_spread: float  # However alike the others are, a difference this small is no fault.
    wording: str
    shown: np.ndarray


def judge(gait: Gait, apart: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The reliability and main fault, if any, of one neighbourhood's episodes. `apart` is how unlike each pair is."""
    count, flips = len(apart), gait.flips
    reliability, faults = np.ones(count), [""] * count
    if count <= MIN_PEERS:
        return reliability, faults
    by_likeness = np.argsort(apart + np.diag(np.full(count, np.inf)), axis=1, kind="stable")[:, : min(count - 1, 2 * PEERS)]
    peers = by_likeness
    for _ in range(ROUNDS):
        is_sound = reliability >= min(SOUND, np.median(reliability))
        measures = _measures(gait, peers)
        excess = np.array([np.maximum(m.size / _spread(m, is_sound) - TOLERATED, 0) for m in measures])
        excess = np.vstack([_grasp_excess(flips, by_likeness, peers), excess])
        reliability = np.exp(-np.square(excess.sum(0)).clip(max=1000) / 2)
        # The next round compares each episode with the sound ones among those like it.
        doubt = np.where(reliability >= SOUND, 0, excess.sum(0))[by_likeness]
        best = np.argsort(doubt, axis=1, kind="stable")[:, : min(PEERS, max(MIN_PEERS, count // 2))]
        judged_by, peers = peers, np.take_along_axis(by_likeness, best, axis=1)
    usual_flips = np.quantile(flips[judged_by], 0.5, axis=1, method="lower")
    for episode in np.flatnonzero(reliability < SOUND):
        if excess[0, episode] >= 1:
            faults[episode] = _grasp_fault(int(flips[episode]), int(usual_flips[episode]))
        else:
            measure = measures[excess[1:, episode].argmax()]
            faults[episode] = measure.wording.format(measure.shown[episode])
    return reliability, faults


def _measures(gait: Gait, peers: np.ndarray) -> list[Measure]:
    def ratio(values: np.ndarray) -> np.ndarray:
        padded = values + 0.02 * values.mean() + 1e-9
        return padded / np.median(padded[peers], axis=1)

    jitter, travel, duration = ratio(gait.jitter), ratio(gait.travel), ratio(gait.lengths)
    stillness = gait.stillness - np.median(gait.stillness[peers], axis=1)
    usual_travel = np.median(gait.travel[peers], axis=1) + 1e-9
    straying, missing_end = _unexplained(gait.paths, peers) / usual_travel
    return [
        Measure(np.log(jitter), 0.25, "shakes {:.1f} times as much as similar episodes", jitter),
        Measure(stillness, 0.06, "hesitates for {:.0%} of its time, more than similar episodes", gait.stillness),
        Measure(np.log(travel), 0.15, "travels {:.1f} times as far as similar episodes", travel),
        Measure(-np.log(travel), 0.15, "stops early, after {:.0%} of the way that similar episodes go", travel),
        Measure(np.log(duration), 0.2, "takes {:.1f} times as long as similar episodes", duration),
        Measure(straying - np.median(straying[peers], axis=1), 0.015, "takes a path unlike any similar episode's", straying),
        Measure(missing_end - np.median(missing_end[peers], axis=1), 0.02, "ends where no similar episode does", missing_end),
    ]


def _unexplained(paths: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """How far a path, and its end, lie from the best blend of its peers' paths.

    A rare start moves the whole path in a way that a blend can follow. A miss or a detour does not.
    """
    offsets = (paths[peers] - paths[:, None]).reshape(*peers.shape, -1).astype(float)
    gram = offsets @ offsets.transpose(0, 2, 1)
    ridge = RIDGE * np.median(np.diagonal(gram, axis1=1, axis2=2), axis=1) + 1e-12
    blend = np.linalg.solve(gram + ridge[:, None, None] * np.eye(peers.shape[1]), np.ones((*peers.shape, 1)))
    left = ((blend / blend.sum(1, keepdims=True)) * offsets).sum(1).reshape(paths.shape)
    gaps = np.linalg.norm(left, axis=2)
    return np.array([gaps.mean(1), gaps[:, -1]])


def _spread(measure: Measure, is_sound: np.ndarray) -> float:
    """A standard deviation that the faulty do not inflate."""
    return max(measure.least_spread, 1.48 * float(np.median(np.abs(measure.size[is_sound]))))


def _grasp_excess(flips: np.ndarray, alike: np.ndarray, peers: np.ndarray) -> np.ndarray:
    extra = flips - np.quantile(flips[peers], 0.5, axis=1, method="lower")
    is_usual = np.mean(flips[alike[:, :PEERS]] == flips[:, None], axis=1) > 0.5
    as_extreme = np.mean((flips[peers] - flips[:, None]) * np.sign(extra)[:, None] >= 0, axis=1)
    # One flip more or less is often just the gripper's last move falling on either side of the recording's end.
    whole_grasps = np.where((flips == 0) & (extra < 0), np.maximum(-extra, 2), np.abs(extra))
    return np.where(is_usual | (as_extreme >= USUAL_SHARE), 0, np.where(whole_grasps < 2, 0.5, 1 + whole_grasps / 2))


def _grasp_fault(flips: int, usual: int) -> str:
    def times(count: int) -> str:
        return {1: "once", 2: "twice"}.get(count, f"{count} times")

    if flips == 0:
        return "never moves its gripper, where similar episodes do"
    what = "regrasps: its gripper flips" if flips > usual else "misses a grasp: its gripper flips"
    return f"{what} {times(flips)}, where in similar episodes it " + (f"flips {times(usual)}" if usual else "stays put")
