"""How far each episode can be trusted, judged against the episodes most like it.

Every measure is compared with an episode's peers, in units of how much such comparisons usually vary. Nothing is
absolute: two grasps, a slow pace or a rough motion are faults only where the peers do otherwise. With z the
measures on which the episode is worse,

    reliability = 2 ^ -(|z| / limit) ^ 4.

Where plain faults are rare, an odd episode is more likely a rare start than a bad one, so the limit is higher.
"""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.faults.gait import Gait

PEERS, MIN_PEERS, ROUNDS = 12, 4, 3
SOUND = 0.5  # The reliability at the limit. Below it, an episode has a fault.
# In spreads: the limit among clean episodes, and where this share of them is at least twice past it.
CLEAN_LIMIT, FLAWED_LIMIT, FLAWED_SHARE = 4.8, 3.0, 0.2
USUAL_SHARE = 0.3  # A number of grasps that this share of the peers reaches is a way of doing the task.
RIDGE = 0.003
UNEXPLAINED_SHARE = 0.2  # Of its distance from its peers, how much a sound path may leave unexplained per spread.


@dataclass(frozen=True)
class Measure:
    size: np.ndarray  # Zero where an episode is like its peers, and larger where it is worse.
    least_spread: float | np.ndarray  # However alike the others are, a difference this small is ordinary.
    wording: str
    shown: np.ndarray

    def spreads(self, is_sound: np.ndarray) -> np.ndarray:
        """In standard deviations, of a kind that the faulty do not inflate."""
        return self.size.clip(0) / np.maximum(self.least_spread, 1.48 * np.median(np.abs(self.size[is_sound])))


def judge(gait: Gait, apart: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The reliability and main fault, if any, of one neighbourhood's episodes. `apart` is how unlike each pair is."""
    count = len(apart)
    doubt, faults = np.zeros(count), [""] * count
    if count <= MIN_PEERS:
        return np.ones(count), faults
    # Whatever fills half of an episode's circle is a behaviour: 13 episodes, or 5% of a large neighbourhood.
    circle = min(max(count // 2, 2 * MIN_PEERS), max(2 * PEERS, count // 10), count - 1)
    alike, limit = np.argsort(apart + np.diag(np.full(count, np.inf)), axis=1, kind="stable")[:, :circle], CLEAN_LIMIT
    for turn in range(ROUNDS):
        # After the first round, each episode is compared with the sound ones among those like it.
        best = np.argsort(np.where(doubt > limit, doubt, 0)[alike], axis=1, kind="stable")
        peers = np.take_along_axis(alike, best[:, : min(PEERS, max(MIN_PEERS, circle // 2))], axis=1) if turn else alike
        measures, is_sound = _measures(gait, peers), doubt <= max(limit, np.median(doubt))
        spreads = np.array(
            [_grasp_spreads(gait.flips, alike, peers), *(measure.spreads(is_sound) for measure in measures)]
        )
        doubt = np.linalg.norm(spreads, axis=0)
        limit = float(np.interp(np.mean(doubt > 2 * FLAWED_LIMIT), [0, FLAWED_SHARE], [CLEAN_LIMIT, FLAWED_LIMIT]))
    usual_flips = _usual(gait.flips[peers])
    for episode in np.flatnonzero(doubt > limit):
        if spreads[0, episode] >= min(CLEAN_LIMIT, spreads[:, episode].max()):
            faults[episode] = _grasp_fault(int(gait.flips[episode]), int(usual_flips[episode]))
        else:
            measure = measures[spreads[1:, episode].argmax()]
            faults[episode] = measure.wording.format(measure.shown[episode])
    return np.exp2(-((doubt / limit) ** 4).clip(max=30) - np.log1p((doubt - 2 * limit).clip(0))), faults


def _measures(gait: Gait, peers: np.ndarray) -> list[Measure]:
    def ratio(values: np.ndarray) -> np.ndarray:
        padded = values + 0.02 * values.mean() + 1e-9
        return padded / np.median(padded[peers], axis=1)

    jitter, travel, duration = ratio(gait.jitter), ratio(gait.travel), ratio(gait.lengths)
    stillness = gait.stillness - np.median(gait.stillness[peers], axis=1)
    usual_travel = np.median(gait.travel[peers], axis=1) + 1e-9
    unexplained, remoteness = _path_gaps(gait.paths, peers) / usual_travel
    straying, odd_end = unexplained - np.median(unexplained[:, peers], axis=2)
    # A start that few others share takes a longer or shorter way, and that is no fault.
    leeway = (remoteness[0] - unexplained[0]).clip(0)
    return [
        Measure(np.log(jitter), 0.25, "shakes {:.1f} times as much as similar episodes", jitter),
        Measure(stillness, 0.07, "hesitates for {:.0%} of its time, more than similar episodes", gait.stillness),
        Measure(np.log(travel), 0.1 + leeway, "travels {:.1f} times as far as similar episodes", travel),
        Measure(
            -np.log(np.maximum(travel, duration)),
            0.1,
            "stops early, after {:.0%} of the way that similar episodes go",
            travel,
        ),
        Measure(np.log(duration), 0.2 + leeway, "takes {:.1f} times as long as similar episodes", duration),
        Measure(
            straying,
            0.008 + UNEXPLAINED_SHARE * remoteness[0],
            "takes a path unlike that of similar episodes",
            straying,
        ),
        Measure(odd_end, 0.01 + UNEXPLAINED_SHARE * remoteness[1], "ends away from where similar episodes do", odd_end),
    ]


def _path_gaps(paths: np.ndarray, peers: np.ndarray) -> np.ndarray:
    """(2, 2, episodes): from the best blend of the peers' paths and from the nearest; on the way and at the end.

    A rare start moves the whole path in a way that a blend can follow. A miss or a detour does not.
    """
    offsets = (paths[peers] - paths[:, None]).astype(float)
    flat = offsets.reshape(*peers.shape, -1)
    gram = flat @ flat.transpose(0, 2, 1)
    ridge = RIDGE * np.median(np.diagonal(gram, axis1=1, axis2=2), axis=1) + 1e-12
    blend = np.linalg.solve(gram + ridge[:, None, None] * np.eye(peers.shape[1]), np.ones((*peers.shape, 1)))
    blended = np.linalg.norm(((blend / blend.sum(1, keepdims=True)) * flat).sum(1).reshape(paths.shape), axis=2)
    each = np.linalg.norm(offsets, axis=3)
    return np.array([[blended.mean(1), blended[:, -1]], [each.mean(2).min(1), each[..., -1].min(1)]])


def _usual(counts: np.ndarray) -> np.ndarray:
    return np.sort(counts, axis=1)[:, (counts.shape[1] - 1) // 2]


def _grasp_spreads(flips: np.ndarray, alike: np.ndarray, peers: np.ndarray) -> np.ndarray:
    usual = _usual(flips[peers])
    extra = flips - usual
    is_common = np.mean(flips[alike[:, :PEERS]] == flips[:, None], axis=1) > 0.5
    as_extreme = np.mean((flips[peers] - flips[:, None]) * np.sign(extra)[:, None] >= 0, axis=1)
    # One flip more or less can be just the gripper's last move, falling on either side of the recording's end.
    is_slight = (np.abs(extra) == 1) & (flips > 0)
    spreads = np.where(
        is_slight, FLAWED_LIMIT * np.mean(flips[peers] == usual[:, None], axis=1), CLEAN_LIMIT + np.abs(extra)
    )
    return np.where(is_common | (as_extreme >= USUAL_SHARE), 0, spreads)


def _grasp_fault(flips: int, usual: int) -> str:
    def times(count: int) -> str:
        return {1: "once", 2: "twice"}.get(count, f"{count} times")

    if flips == 0:
        return "never moves its gripper, where similar episodes do"
    what = "" if abs(flips - usual) == 1 else "regrasps: " if flips > usual else "misses a grasp: "
    return f"{what}flips its gripper {times(flips)}, where similar episodes " + (
        f"flip it {times(usual)}" if usual else "never do"
    )
