"""Find the columns in which a LeRobot dataset stores tracked hands, and how to read them.

There are three layouts: a 4x4 column for each of EgoDex's joints, 21 keypoints a hand, or 48 values of wrists and tips.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lerobot_sieve.dataset.features import Features, words
from lerobot_sieve.hands import egodex
from lerobot_sieve.hands.recordings import SIDES, Landmarks, absent_points
from lerobot_sieve.hands.usual_body import body_behind_hands, body_below_head
from lerobot_sieve.hands.wrists_and_tips import VALUES_PER_HAND, landmarks_from_wrists_and_tips

Arrays = Mapping[str, np.ndarray]  # One episode's rows, by column.
KEYPOINT_COUNT = 21
KEYPOINTS = [0, 5, 17, 4, 8, 12, 16, 20]  # Our points among those, which run wrist, thumb, index and on.
CAMERA_POSITION = "observation.state.camera_position"
CAMERA_ROTATION = "observation.state.camera_rotation"
NO_ROTATION = [0, 0, 0, 1]  # As a quaternion.


@dataclass(frozen=True)
class HandColumns:
    names: list[str]
    landmarks: Callable[[Arrays], Landmarks]  # Raises ValueError if the values are not hands.


def find_hand_columns(features: Features) -> HandColumns | None:
    return _transform_columns(features) or _keypoint_columns(features) or _wrist_and_tip_column(features)


def _transform_columns(features: Features) -> HandColumns | None:
    matrices = {column.rpartition(".")[2]: column for column, feature in features.items() if feature.width == 4 * 4}
    if not all(joint in matrices for joint in egodex.HAND_JOINTS):
        return None
    transforms = {joint: matrices[joint] for joint in egodex.JOINTS if joint in matrices}
    confidences = {}
    for wrist in egodex.WRIST_JOINTS:
        for column in features:
            if "confidence" in column and wrist in column:
                confidences[wrist] = column
    return HandColumns(
        names=[*transforms.values(), *confidences.values()],
        landmarks=partial(_from_transforms, transforms, confidences),
    )


def _keypoint_columns(features: Features) -> HandColumns | None:
    keypoints: dict[str, str] = {}
    for side in SIDES:
        for column, feature in features.items():
            if feature.width == KEYPOINT_COUNT * 3 and side in words(column) and not column.startswith("action"):
                keypoints.setdefault(side, column)
    if not keypoints:
        return None
    camera_pose = [column for column in (CAMERA_POSITION, CAMERA_ROTATION) if column in features]
    return HandColumns(names=[*keypoints.values(), *camera_pose], landmarks=partial(_from_keypoints, keypoints))


def _wrist_and_tip_column(features: Features) -> HandColumns | None:
    for column in ("observation.state", "state", "action", "actions"):
        feature = features.get(column)
        if feature is None or feature.width != len(SIDES) * VALUES_PER_HAND:
            continue
        if "joint" not in str(feature.value_names).lower():
            return HandColumns(names=[column], landmarks=partial(landmarks_from_wrists_and_tips, column))
    return None


def _from_transforms(transforms: dict[str, str], confidences: dict[str, str], arrays: Arrays) -> Landmarks:
    """`transforms` and `confidences` give the column of each joint that has one."""
    stored = {joint: arrays[column].reshape(-1, 4, 4)[:, :3, 3] for joint, column in transforms.items()}
    unknown = np.nan * stored["leftHand"]
    positions = np.stack([stored.get(joint, unknown) for joint in egodex.JOINTS], axis=1)
    landmarks = egodex.landmarks_of(positions, {joint: arrays[column] for joint, column in confidences.items()})
    if all(joint in stored for joint in egodex.BODY_JOINTS):
        return landmarks
    return replace(landmarks, body=body_behind_hands(landmarks.points))


def _from_keypoints(keypoints: dict[str, str], arrays: Arrays) -> Landmarks:
    """`keypoints` gives the column of each side that has one."""
    frame_count = len(next(iter(arrays.values())))
    points = absent_points(frame_count)
    for side, column in keypoints.items():
        points[:, SIDES.index(side)] = arrays[column].reshape(frame_count, KEYPOINT_COUNT, 3)[:, KEYPOINTS]
    is_seen = points.any(axis=(2, 3))  # Trackers write zeros for a hand that they have lost.

    is_in_camera_frame = all(words(column) & {"cam", "camera"} for column in keypoints.values())
    if not is_in_camera_frame:
        return Landmarks(points=points, body=body_behind_hands(points, is_seen), is_seen=is_seen)
    if CAMERA_POSITION in arrays and CAMERA_ROTATION in arrays:
        return _without_head_motion(points, is_seen, arrays)
    body = body_below_head(positions=np.zeros((1, 3)), rotations=np.eye(3)[None])
    return Landmarks(points=points, body=body, is_seen=is_seen)


def _without_head_motion(points: np.ndarray, is_seen: np.ndarray, arrays: Arrays) -> Landmarks:
    """Move points from a head camera's frame to the world's."""
    from scipy.spatial.transform import Rotation

    positions = arrays[CAMERA_POSITION]
    quaternions = arrays[CAMERA_ROTATION]
    has_pose = np.linalg.norm(quaternions, axis=1) > 0.5  # A true one has length 1, and a lost one 0 or NaN.
    rotations = Rotation.from_quat(np.where(has_pose[:, None], quaternions, NO_ROTATION)).as_matrix()
    return Landmarks(
        points=np.einsum("tij,thpj->thpi", rotations, points) + positions[:, None, None],
        body=body_below_head(positions, rotations),
        is_seen=is_seen & has_pose[:, None],
    )
