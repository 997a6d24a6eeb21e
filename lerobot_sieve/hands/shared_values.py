"""The action and state that a human and a robot both have, and the names of their values.

    action = (d_left, d_right, p_left, p_right)             each wrist's step, and the next frame's fingertips
    state  = (p_left, p_right, pose_left, pose_right)       this frame's fingertips, and each wrist in the body's frame

tracks.py defines d and p. Throughout, `fingers` is (2 sides, 5) and says which exist. The others are left out, and so
is a hand that has none.
"""

import numpy as np

from lerobot_sieve.hands.recordings import FINGERS, SIDES
from lerobot_sieve.hands.tracks import Tracks, one_frame_later

STEP_PARTS = ("x", "y", "z", "rx", "ry", "rz")
POSE_PARTS = ("x", "y", "z", "x_axis_x", "x_axis_y", "x_axis_z", "y_axis_x", "y_axis_y", "y_axis_z")


def shared_action(tracks: Tracks, fingers: np.ndarray) -> np.ndarray:
    """(frames, values): 42 values for two hands of five fingers."""
    hands = fingers.any(1)
    next_tips = one_frame_later(tracks.tips)
    return _side_by_side(tracks.steps()[:, hands], next_tips[:, fingers])


def shared_state(tracks: Tracks, fingers: np.ndarray) -> np.ndarray:
    """(frames, values): 48 values for two hands of five fingers."""
    hands = fingers.any(1)
    x_axes = tracks.rotations[..., 0]
    y_axes = tracks.rotations[..., 1]
    poses = np.concatenate([tracks.positions, x_axes, y_axes], axis=2)
    return _side_by_side(tracks.tips[:, fingers], poses[:, hands])


def action_groups(fingers: np.ndarray) -> dict[str, list[str]]:
    """The names of the action's values, in order, by group."""
    return _wrist_groups(fingers, "wrist_step", STEP_PARTS) | _tip_groups(fingers)


def state_groups(fingers: np.ndarray) -> dict[str, list[str]]:
    """The names of the state's values, in order, by group."""
    return _tip_groups(fingers) | _wrist_groups(fingers, "wrist_pose", POSE_PARTS)


def _wrist_groups(fingers: np.ndarray, what: str, parts: tuple[str, ...]) -> dict[str, list[str]]:
    groups = {}
    for side, has_finger in zip(SIDES, fingers, strict=True):
        if has_finger.any():
            groups[f"{side}_{what}"] = [f"{side}_{what}_{part}" for part in parts]
    return groups


def _tip_groups(fingers: np.ndarray) -> dict[str, list[str]]:
    groups = {}
    for side, has_finger in zip(SIDES, fingers, strict=True):
        names = []
        for finger in np.flatnonzero(has_finger):
            names += [f"{side}_{FINGERS[finger]}_tip_{axis}" for axis in "xyz"]
        if names:
            groups[f"{side}_fingertips"] = names
    return groups


def _side_by_side(*parts: np.ndarray) -> np.ndarray:
    rows = [part.reshape(len(part), -1) for part in parts]
    return np.concatenate(rows, axis=1, dtype=np.float32)
