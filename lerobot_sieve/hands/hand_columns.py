"""The three ways in which LeRobot datasets store tracked hands."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from lerobot_sieve.dataset.features import Features, words
from lerobot_sieve.hands import egodex
from lerobot_sieve.hands.recordings import (
    INDEX_KNUCKLE,
    OUTER_KNUCKLE,
    POINT_COUNT,
    SIDES,
    STANDARD_PALM,
    TIPS,
    WRIST,
    Landmarks,
    body_frame,
    cross,
    unit,
)

Arrays = Mapping[str, np.ndarray]
KEYPOINTS = [0, 5, 17, 4, 8, 12, 16, 20]  # Our points among the usual 21, which run wrist, thumb, index and on.
CAMERA_POSE = ("observation.state.camera_position", "observation.state.camera_rotation")
# In a head camera's axes (x right, y down, z ahead), for a head that looks 30 degrees down.
HEAD_UP, SHOULDERS_FROM_HEAD = np.array([0, -0.87, -0.5]), np.array([0, 0.25, -0.05])
STANDARD_REACH = 0.175  # From the wrist to the tip of a straight middle finger.


@dataclass(frozen=True)
class HandColumns:
    names: list[str]
    landmarks: Callable[[Arrays], Landmarks]


def find_hand_columns(features: Features) -> HandColumns | None:
    by_joint = {key.rpartition(".")[2]: key for key, feature in features.items() if feature.width == 16}
    if all(joint in by_joint for joint in egodex.JOINTS[: -len(egodex.BODY_JOINTS)]):
        joints = {joint: by_joint[joint] for joint in egodex.JOINTS if joint in by_joint}
        confidences = {
            f"{side}Hand": key for side in SIDES for key in features if "confidence" in key and f"{side}Hand" in key
        }
        return HandColumns([*joints.values(), *confidences.values()], partial(_from_transforms, joints, confidences))
    keypoints = {
        side: key
        for side in SIDES
        for key, feature in reversed(features.items())
        if feature.width == 63 and side in words(key) and not key.startswith("action")
    }
    if keypoints:
        camera = [key for key in CAMERA_POSE if key in features]
        return HandColumns([*keypoints.values(), *camera], partial(_from_keypoints, keypoints))
    for key in ("observation.state", "state", "action", "actions"):
        if key in features and features[key].width == 48 and "joint" not in str(features[key].value_names).lower():
            return HandColumns([key], partial(_from_wrists_and_tips, key))
    return None


def _from_transforms(joints: dict[str, str], confidences: dict[str, str], arrays: Arrays) -> Landmarks:
    known = {joint: arrays[key].reshape(-1, 4, 4)[:, :3, 3] for joint, key in joints.items()}
    positions = np.stack([known.get(joint, np.nan * known["leftHand"]) for joint in egodex.JOINTS], axis=1)
    found = egodex.landmarks_of(positions, lambda joint: arrays[confidences[joint]] if joint in confidences else None)
    return (
        found
        if len(known) == len(egodex.JOINTS)
        else Landmarks(found.points, _body_behind(found.points), found.is_seen)
    )


def _from_keypoints(keypoints: dict[str, str], arrays: Arrays) -> Landmarks:
    from scipy.spatial.transform import Rotation

    count = len(next(iter(arrays.values())))
    points = np.full((count, 2, POINT_COUNT, 3), np.nan)
    for side, key in keypoints.items():
        points[:, SIDES.index(side)] = arrays[key].reshape(count, 21, 3)[:, KEYPOINTS]
    is_seen = points.any(axis=(2, 3))  # Trackers write zeros for a hand that they have lost.
    if not all(words(key) & {"cam", "camera"} for key in keypoints.values()):
        return Landmarks(points, _body_behind(np.where(is_seen[..., None, None], points, np.nan)), is_seen)
    turn, place = np.eye(3)[None], np.zeros((1, 3))
    if all(key in arrays for key in CAMERA_POSE):  # Take the head's own motion out of the hands'.
        place, quaternions = (arrays[key] for key in CAMERA_POSE)
        is_posed = np.linalg.norm(quaternions, axis=1) > 0.5
        turn = Rotation.from_quat(np.where(is_posed[:, None], quaternions, [0, 0, 0, 1])).as_matrix()
        points, is_seen = np.einsum("tij,thpj->thpi", turn, points) + place[:, None, None], is_seen & is_posed[:, None]
    mean_turn = turn.mean(0, keepdims=True)
    origin = np.nanmean(place, axis=0) + mean_turn @ SHOULDERS_FROM_HEAD
    return Landmarks(points, body_frame(origin, -mean_turn[..., 0], mean_turn @ HEAD_UP), is_seen)


def _from_wrists_and_tips(key: str, arrays: Arrays) -> Landmarks:
    """For each hand: the wrist, six values of its rotation in EgoDex's axes, and five tips. Knuckles are inferred."""
    values = arrays[key].reshape(-1, 2, 24).astype(float)
    wrists, six, tips = values[..., :3], values[..., 3:9], values[..., 9:].reshape(-1, 2, 5, 3)
    is_seen = values.any(axis=2) & np.isfinite(values).all(axis=2)
    if not is_seen.any():
        return Landmarks(np.full((len(values), 2, POINT_COUNT, 3), np.nan), np.eye(4)[None], is_seen)
    reaches, signs = tips - wrists[:, :, None], np.array([1, -1])[:, None]  # The right hand's axes are all reversed.

    def misfit(rotation: np.ndarray) -> float:
        fingers = np.einsum("thj,thfj->thf", rotation[..., 0] * signs, unit(reaches[:, :, 1:]))
        spread = np.einsum("thj,thj->th", rotation[..., 2] * signs, unit(reaches[:, :, 4] - reaches[:, :, 1]))
        return float(np.nan_to_num(2 - np.mean((fingers.mean(2) + spread)[is_seen]), nan=9))

    # Converters disagree on whether the six are two columns, those interleaved, or two rows. The fingers tell.
    readings = [(six[..., :3], six[..., 3:], -1), (six[..., ::2], six[..., 1::2], -1), (six[..., :3], six[..., 3:], -2)]
    rotations = [
        np.stack([a, b, cross(a, b)], axis) for a, b, axis in readings if _are_orthonormal(a[is_seen], b[is_seen])
    ]
    if not rotations:
        raise ValueError(f"{key} has 48 values, but they are not wrist poses and fingertips")
    rotation = min(rotations, key=misfit)
    longest = np.quantile(np.linalg.norm(reaches, axis=3).max(2)[is_seen], 0.98)
    palm = STANDARD_PALM * np.clip(longest / STANDARD_REACH, 0.9, 1.3)  # A hand that never opens looks too small.
    points = np.empty((len(values), 2, POINT_COUNT, 3))
    points[:, :, WRIST], points[:, :, TIPS] = wrists, tips
    for knuckle, across in ((INDEX_KNUCKLE, -0.35), (OUTER_KNUCKLE, 0.35)):
        points[:, :, knuckle] = wrists + palm * signs * (rotation[..., 0] + across * rotation[..., 2])
    return Landmarks(points, _body_behind(np.where(is_seen[..., None, None], points, np.nan)), is_seen)


def _are_orthonormal(a: np.ndarray, b: np.ndarray) -> bool:
    return np.median(np.abs((a * a).sum(-1) - 1) + np.abs((b * b).sum(-1) - 1) + np.abs((a * b).sum(-1))) < 0.05


def _body_behind(points: np.ndarray) -> np.ndarray:
    """Where the shoulders usually are, in a world with y up. Matching does not depend on this, only a mix's state."""
    hands = points[np.isfinite(points).all(axis=(2, 3))]
    if not len(hands):
        return np.eye(4)[None]
    up = np.array([[0.0, 1, 0]])
    forward = unit((hands[:, INDEX_KNUCKLE] - hands[:, WRIST]).mean(0) * [1, 0, 1] + [0, 0, 1e-9])
    return body_frame(hands[:, WRIST].mean(0) - 0.35 * forward + 0.15 * up, cross(up, forward[None]), up)
