"""The state stops following the command: a motor has tripped, or the sensors' values have gone stale."""

import numpy as np

from lerobot_sieve.selection.faults.screening.moves import CLEAR_MOVE, moves_between, share_with_effect, worst_run
from lerobot_sieve.selection.faults.verdict import Verdict
from lerobot_sieve.selection.joints.sample import Sample
from lerobot_sieve.selection.joints.tolerances import Tolerances

KIND = "not_following"
MIN_STEPS = 2  # Of half a second.
MIN_IGNORED_TOLERANCES = 15  # How far a joint's target goes meanwhile. A push against something goes less far.
MAX_STUCK_MOVE = 0.25  # In tolerances.
MIN_OBEYED_SHARE = 0.6  # Of a rate's clear commands, which move the state.
LIMIT_TOLERANCES = 3  # A joint this near the furthest that it is ever seen to go may be at its limit.
LIMIT_QUANTILES = (0.002, 0.998)


class FollowingCheck:
    def __init__(self, sample: Sample, tolerances: Tolerances, is_hand: np.ndarray) -> None:
        self._channels = sample.motion.channels
        self._tolerances = tolerances
        self._is_state = tolerances.is_position & ~is_hand
        self._joints, self._targets = np.nonzero(sample.follows & self._is_state[:, None] & ~tolerances.is_rate)
        self._limits = np.quantile(sample.frames, LIMIT_QUANTILES, axis=0)

        moves = np.concatenate([self._moves(episode) for episode in sample.episodes])
        has_moved = (moves[:, self._is_state] > MAX_STUCK_MOVE).any(axis=1)
        is_obeyed = share_with_effect(moves, has_moved) >= MIN_OBEYED_SHARE
        self._is_arm_command = tolerances.is_action & ~is_hand & is_obeyed

    def check(self, values: np.ndarray) -> Verdict | None:
        moves = self._moves(values)
        return self._stale_state(values, moves) or self._stuck_joint(values, moves)

    def _rows(self, values: np.ndarray) -> np.ndarray:
        return np.arange(0, len(values), self._tolerances.window)

    def _moves(self, values: np.ndarray) -> np.ndarray:
        return moves_between(values, self._rows(values), self._tolerances)

    def _stale_state(self, values: np.ndarray, moves: np.ndarray) -> Verdict | None:
        """An arm that pushes against something still trembles, so the values must repeat exactly."""
        is_stale = (moves[:, self._is_state] == 0).all(axis=1)
        if not is_stale.any():
            return None
        run, ignored = worst_run(is_stale, moves[:, self._is_arm_command].max(axis=1, initial=0))
        if len(run) < MIN_STEPS or ignored < 2 * CLEAR_MOVE:
            return None
        start, end = self._rows(values)[[run.first, run.end]].tolist()
        return Verdict(kind=KIND, wording="has a state that stops following the command", start=start, end=end)

    def _stuck_joint(self, values: np.ndarray, moves: np.ndarray) -> Verdict | None:
        is_stuck = moves[:, self._joints] <= MAX_STUCK_MOVE
        target_moves = moves[:, self._targets]
        for pair in np.flatnonzero((target_moves * is_stuck).sum(axis=0) >= MIN_IGNORED_TOLERANCES):
            joint = self._joints[pair]
            run, _ = worst_run(is_stuck[:, pair], target_moves[:, pair])
            start, end = self._rows(values)[[run.first, run.end]].tolist()
            target = self._targets[pair]
            ignored = np.ptp(values[start : end + 1, target]) / self._tolerances.sizes[target]
            to_limit = np.abs(self._limits[:, joint] - values[start, joint]).min() / self._tolerances.sizes[joint]
            if len(run) >= MIN_STEPS and ignored >= MIN_IGNORED_TOLERANCES and to_limit > LIMIT_TOLERANCES:
                wording = f"has a joint, {self._channels[joint]}, that stops following its command"
                return Verdict(kind=KIND, wording=wording, start=start, end=end)
        return None
