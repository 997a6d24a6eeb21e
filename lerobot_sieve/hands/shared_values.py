"""The action and state that a human and a robot both have. Absent hands and fingers are left out."""

import numpy as np

from lerobot_sieve.hands.recordings import FINGERS, SIDES
from lerobot_sieve.hands.tracks import Tracks

STEP_NAMES = ("x", "y", "z", "rx", "ry", "rz")
POSE_NAMES = ("x", "y", "z", *(f"{axis}_axis_{part}" for axis in "xy" for part in "xyz"))


def shared_action(tracks: Tracks, fingers: np.ndarray) -> np.ndarray:
    """(d_left, d_right, p_left, p_right): each wrist's step to the next frame, and that frame's fingertips."""
    next_tips = np.concatenate([tracks.tips[1:], tracks.tips[-1:]])
    return _joined(tracks.steps()[:, fingers.any(1)], next_tips[:, fingers])


def shared_state(tracks: Tracks, fingers: np.ndarray) -> np.ndarray:
    """This frame's fingertips, then each wrist's position and first two axes in the body's frame."""
    poses = np.concatenate([tracks.positions, tracks.rotations[..., 0], tracks.rotations[..., 1]], axis=2)
    return _joined(tracks.tips[:, fingers], poses[:, fingers.any(1)])


def action_groups(fingers: np.ndarray) -> dict[str, list[str]]:
    return _wrist_names(fingers, "wrist_step", STEP_NAMES) | _tip_names(fingers)


def state_groups(fingers: np.ndarray) -> dict[str, list[str]]:
    return _tip_names(fingers) | _wrist_names(fingers, "wrist_pose", POSE_NAMES)


def _wrist_names(fingers: np.ndarray, what: str, parts: tuple[str, ...]) -> dict[str, list[str]]:
    return {
        f"{side}_{what}": [f"{side}_{what}_{part}" for part in parts]
        for side, used in zip(SIDES, fingers, strict=True)
        if used.any()
    }


def _tip_names(fingers: np.ndarray) -> dict[str, list[str]]:
    return {
        f"{side}_fingertips": [
            f"{side}_{FINGERS[finger]}_tip_{axis}" for finger in np.flatnonzero(used) for axis in "xyz"
        ]
        for side, used in zip(SIDES, fingers, strict=True)
        if used.any()
    }


def _joined(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.float32)
