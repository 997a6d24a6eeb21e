from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yourdfpy
from scipy.spatial.transform import Rotation

from lerobot_sieve import SieveError
from lerobot_sieve.dataset.features import Feature
from lerobot_sieve.demo.hands import Performance, perform
from lerobot_sieve.demo.skills import SKILLS
from lerobot_sieve.hands.egodex import HAND_JOINTS
from lerobot_sieve.hands.hand_columns import KEYPOINTS, find_hand_columns
from lerobot_sieve.hands.kinematics import Kinematics
from lerobot_sieve.hands.recordings import FINGERS, SIDES, Landmarks, Recording
from lerobot_sieve.hands.robots import load_robot, robot_for
from lerobot_sieve.hands.shared_values import action_groups, shared_action, shared_state
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.hands.urdf import assembled_urdf

ALL = np.ones((2, 5), bool)
EXAMPLES = Path(__file__).parents[1] / "examples"
PRESET_FILES = {
    "g1_inspire": ["g1_body29_hand14.urdf", "inspire_hand_left.urdf", "inspire_hand_right.urdf"],
    "g1_dex3": ["g1_body29_hand14.urdf"],
    "fourier_gr1": ["GR1T2_fourier_hand_6dof.urdf"],
}


def points_of(seed, fps=30):
    return perform(Performance("", list(SKILLS)[seed % len(SKILLS)]), fps, np.random.default_rng(seed))


def tracks(points, fps=30, **options):
    landmarks = points if isinstance(points, Landmarks) else Landmarks(points, np.eye(4)[None])
    return tracks_of(Recording("", "", fps, landmarks), 30, **options)


@pytest.mark.parametrize("seed", range(10))
def test_the_shared_values_ignore_place_direction_and_size(seed):
    rng = np.random.default_rng(seed)
    points = points_of(seed)
    moved = rng.uniform(0.6, 1.5) * points @ Rotation.random(rng=rng).as_matrix() + rng.normal(size=3)
    assert shared_action(tracks(points), ALL).shape[1] == 42
    np.testing.assert_allclose(shared_action(tracks(moved), ALL), shared_action(tracks(points), ALL), atol=1e-4)


@pytest.mark.parametrize("fps", [10, 20, 50])
def test_any_rate_gives_the_same_motion(fps):
    slow = tracks(points_of(1, fps), fps)
    usual = tracks(points_of(1))
    np.testing.assert_allclose(slow.positions[:60], usual.positions[:60], atol=0.002)
    np.testing.assert_allclose(slow.tips[:60], usual.tips[:60], atol=0.004)


def test_steps_add_up_to_the_path_and_a_state_knows_nothing_of_the_next_frame():
    points = points_of(1)
    found = tracks(points, smooth=False)
    place = found.positions[0, 1]
    turn = Rotation.from_matrix(found.rotations[0, 1])
    for step in found.steps()[:, 1]:
        place = place + found.sizes[1] * turn.apply(step[:3])
        turn = turn * Rotation.from_rotvec(step[3:])
    np.testing.assert_allclose(place, found.positions[-1, 1], atol=1e-4)
    np.testing.assert_allclose(turn.as_matrix(), found.rotations[-1, 1], atol=1e-4)
    points[21:] += 0.01
    np.testing.assert_allclose(
        shared_state(tracks(points, smooth=False), ALL)[:21], shared_state(found, ALL)[:21], atol=1e-4
    )


def test_fingers_curl_toward_z_on_both_hands():
    tips = tracks(points_of(2)).tips[0]
    assert (tips[:, 1:, 2] > 0.02).all()
    assert tips[0, 4, 1] < tips[0, 1, 1] and tips[1, 4, 1] > tips[1, 1, 1]


def test_each_filter_says_what_it_removed_and_spoils_no_neighbour():
    points = points_of(0)
    clean = tracks(points)
    is_seen = np.ones((len(points), 2), bool)
    points[:2] = points[2]
    points[20, 1] += 1
    is_seen[40:43, 0] = False
    points[50, 1, 4] = np.nan
    found = tracks(Landmarks(points, np.eye(4)[None], is_seen))
    assert found.removed == {"not visible": 4, "too fast": 3, "first frame repeated": 4}
    assert np.abs(found.positions - clean.positions)[found.is_valid].max() < 0.01


def test_what_is_absent_is_left_out():
    points = points_of(0)
    points[:, 0] = np.nan
    points[:, 1, 6:] = np.nan
    found = tracks(points)
    assert found.fingers.tolist() == [[False] * 5, [True] * 3 + [False] * 2]
    assert list(action_groups(found.fingers)) == ["right_wrist_step", "right_fingertips"]
    assert (
        shared_action(found, found.fingers).shape[1] == 6 + 9 and np.isfinite(shared_state(found, found.fingers)).all()
    )


def as_transforms(points):
    columns = {}
    for joint, positions in zip(HAND_JOINTS, points.reshape(len(points), -1, 3).swapaxes(0, 1), strict=True):
        transforms = np.tile(np.eye(4), (len(points), 1, 1))
        transforms[:, :3, 3] = positions
        columns[f"observation.state.{joint}"] = transforms
    return columns


def as_keypoints(points):
    """In the frame of a head camera that turns."""
    count = len(points)
    head = Rotation.from_rotvec(np.outer(np.arange(count), [0, 0.01, 0]))
    keypoints = np.zeros((count, 2, 21, 3))
    keypoints[:, :, KEYPOINTS] = np.einsum("tji,thpj->thpi", head.as_matrix(), points - 1)
    return {
        "observation.state.camera_position": np.ones((count, 3)),
        "observation.state.camera_rotation": head.as_quat(),
        "observation.state.hand_left_cam": keypoints[:, 0].reshape(count, 63),
        "observation.state.hand_right_cam": keypoints[:, 1].reshape(count, 63),
    }


def as_wrists_and_tips(points, rotation_layout):
    count = len(points)
    rotations = tracks(points, smooth=False).rotations
    signs = np.array([1, -1])[:, None]  # EgoDex: on the left hand x runs to the fingers and y out of the palm.
    x = rotations[..., 0] * signs
    y = rotations[..., 2] * signs
    matrices = np.stack([x, y, np.cross(x, y)], axis=-1)
    sixes = {"columns": matrices.swapaxes(2, 3)[:, :, :2], "interleaved": matrices[..., :2], "rows": matrices[:, :, :2]}
    parts = [points[:, :, 0], sixes[rotation_layout].reshape(count, 2, 6), points[:, :, 3:].reshape(count, 2, 15)]
    return {"observation.state": np.concatenate(parts, axis=2).reshape(count, 48)}


def stored_as(layout, points):
    if layout == "transforms":
        return as_transforms(points)
    if layout == "keypoints":
        return as_keypoints(points)
    return as_wrists_and_tips(points, layout)


@pytest.mark.parametrize("layout", ["transforms", "keypoints", "columns", "interleaved", "rows"])
def test_every_layout_of_stored_hands_gives_the_same_values(layout):
    points = points_of(3)
    arrays = stored_as(layout, points)
    columns = find_hand_columns({key: Feature("float64", list(values.shape[1:])) for key, values in arrays.items()})
    found = tracks(columns.landmarks(arrays))
    expected = tracks(points)
    # Forty-eight values hold no knuckles, so the hand's size is an estimate there.
    np.testing.assert_allclose(
        found.sizes, expected.sizes, rtol=0.001 if layout in ("transforms", "keypoints") else 0.1
    )
    found = replace(found, tips=found.tips * (found.sizes / expected.sizes)[:, None, None], sizes=expected.sizes)
    np.testing.assert_allclose(shared_action(found, ALL), shared_action(expected, ALL), atol=1e-3)


def check_against_yourdfpy(robot, files):
    kinematics = Kinematics(robot, assembled_urdf(robot, files))
    rng = np.random.default_rng(0)
    models = [yourdfpy.URDF.load(file, load_meshes=False) for file in files]
    for values in rng.uniform(0, 1, (4, len(robot.joints))):
        angles = {
            joint.name: joint.offset + joint.scale * value for joint, value in zip(robot.joints, values, strict=True)
        }
        points = kinematics({robot.column: values}).points[0]
        for model in models:
            model.update_cfg({name: np.float64(angles.get(name, 0)) for name in model.actuated_joint_names})
        for side, hand in robot.hands.items():
            base = np.eye(4)
            model = models[0]
            if hand.mount:
                base[:3, :3] = Rotation.from_euler("xyz", hand.mount.rpy).as_matrix()
                base[:3, 3] = hand.mount.xyz
                base = model.get_transform(hand.mount.on) @ base
                model = next(other for other in models if hand.mount.link in other.link_map)
            for finger, tip in hand.tips.items():
                expected = (base @ model.get_transform(tip.link) @ [*tip.xyz, 1])[:3]
                np.testing.assert_allclose(points[SIDES.index(side), 3 + FINGERS.index(finger)], expected, atol=1e-5)


def test_kinematics_with_mimic_joints_match_yourdfpy():
    check_against_yourdfpy(load_robot(str(EXAMPLES / "pincher.toml")), [EXAMPLES / "pincher.urdf"])


@pytest.mark.parametrize("preset", PRESET_FILES)
def test_each_preset_matches_yourdfpy_on_its_real_urdf(real_data, preset):
    check_against_yourdfpy(load_robot(preset), [real_data / "urdf" / name for name in PRESET_FILES[preset]])


def test_a_preset_is_picked_only_where_the_type_is_enough():
    found = [
        robot_for(*asked)
        for asked in (("Unitree_G1_Inspire", 26), ("Unitree_G1", 28), ("GR1ArmsOnly", 44), ("Unitree_G1", 26))
    ]
    assert [robot and robot.name for robot in found] == ["g1_inspire", "g1_dex3", "fourier_gr1", None]
    with pytest.raises(SieveError, match="Did you mean g1_inspire"):
        load_robot("g1_inspir")
    with pytest.raises(SieveError, match="needs torso_link"):
        assembled_urdf(load_robot("g1_dex3"), [EXAMPLES / "pincher.urdf"])
