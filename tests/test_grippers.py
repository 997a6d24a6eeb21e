"""Which of a dataset's values are its grippers, and which camera overlooks the scene."""

import json

import numpy as np
import pytest

from lerobot_sieve import SieveError
from lerobot_sieve.dataset.features import Channel, Feature, channels_of, choose_camera, motion_columns
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import named_hands
from lerobot_sieve.selection.cutting.cuts import flips
from lerobot_sieve.selection.cutting.grippers import find_grippers

TIME = np.tile(np.linspace(0, 1, 60), 6)
GRASP = ((TIME > 0.3) & (TIME < 0.7)).astype(float)
NOISE = np.random.default_rng(0).normal(size=len(TIME))


def joint(number):
    return np.sin(2 * TIME + number) * (1 + number)


def found(values, names=None, robot_type=None, asked=None):
    channels = [Channel("action", at, names and names[at]) for at in range(len(values))]
    motion = Motion(np.float32(values).T, np.arange(7) * 60, channels, np.ones(len(values), bool))
    return find_grippers(motion, robot_type, asked).grippers


def positions(*args, **kwargs):
    return [[channel.position for channel in gripper.hand.channels] for gripper in found(*args, **kwargs)]


@pytest.mark.parametrize("names", [["a", "b"], [["a", "b"]], {"motors": ["a", "b"]}, {"b": 1, "a": 0}])
def test_every_form_of_names_is_read(names):
    assert Feature("float32", [2], names).value_names == ["a", "b"]


def test_two_arms_are_found_by_name():
    names = ["left_waist", "left_gripper", "right_waist", "right_gripper"]
    assert positions([joint(0), GRASP, joint(1), 1 - GRASP], names) == [[1], [3]]


def test_a_gripper_pose_is_not_a_gripper():
    assert positions([joint(0), joint(1), GRASP], ["gripper_x", "gripper_yaw", "gripper_width"]) == [[2]]


def test_an_idle_noisy_hand_makes_no_cuts():
    names = [f"k{side}Hand{finger}" for side in ("Left", "Right") for finger in ("Index", "Thumb")]
    drift = 0.5 + 0.02 * np.sin(9 * TIME) + 0.002 * NOISE
    assert positions([drift, drift, GRASP * 0.5, GRASP * 0.4], names) == [[2, 3]]
    assert positions([joint(0), 0.5 + 0.01 * NOISE], ["x", "gripper"]) == []


def test_an_so_arm_ends_in_its_gripper():
    assert positions([joint(n) for n in range(12)], robot_type="bi_so101_follower") == [[5], [11]]


def test_the_shape_decides_when_nothing_is_named():
    assert positions([joint(0), GRASP * 40, joint(1)]) == [[1]]
    assert positions([joint(0), joint(1)]) == []
    assert positions([joint(0), *(GRASP * size for size in (1, 2, 3, 4)), joint(1)]) == [[1, 2, 3, 4]]


def test_names_that_do_not_line_up_are_not_guessed_at():
    channels = [Channel("action", at) for at in range(3)]
    motion = Motion(
        np.float32([joint(0)] * 3).T, np.arange(7) * 60, channels, np.ones(3, bool), {"action": ["arm", "hand"]}
    )
    with pytest.raises(SieveError, match="3 values but 2 names"):
        find_grippers(motion, None, None)


def test_a_true_ambiguity_lists_the_candidates():
    values = [GRASP, joint(0), np.roll(GRASP, 5), np.roll(GRASP, 9)]
    with pytest.raises(SieveError, match=r"action:0, action:2, action:3.*--gripper"):
        found(values)
    assert positions(values, asked=["action:2-3", "0"]) == [[2, 3], [0]]
    assert positions(values, asked=["none"]) == []


def test_a_command_to_open_or_close_is_held():
    [gripper] = found([joint(0), np.diff(GRASP, prepend=0)], ["x", "gripper"])
    assert flips(gripper.trace[:60], gripper.swing) == [18, 42]


# For each real dataset: its hands as (first position, count), and its camera. With none, the shape decides.
METADATA = {
    "aloha-sim-transfer-cube": ([(6, 1), (13, 1)], "top"),
    "bridge-gr00t": ([(6, 1)], "image_0"),
    "cr5-handrolled-v3": ([(6, 1)], "camera_color"),
    "droid-gr00t": ([(9, 1)], "exterior_1_left"),
    "follower-wrist": ([(5, 1)], "follower_wrist"),
    "fractal-gr00t": ([(6, 1)], "image"),
    "gr00t-so100": ([(5, 1)], "webcam"),
    "gr00t-unitree_g1_blocks": ([(14, 7), (21, 7)], "cam_right_high"),
    "grid-position": ([], "image"),
    "human-hand-pose-cosmos": ([(12, 15), (12, 15)], "main"),
    "libero-gr00t": ([(6, 1)], "image"),
    "qianhuixun-new-test": ([], "ego_view"),
    "reachy2-apple-storage": ([], "image"),
    "so100-strawberry-grape": ([(5, 1)], "webcam"),
    "so101-aws-sample": ([(5, 1)], "front"),
    "starvla-domino": ([(6, 1), (13, 1)], "cam_high"),
    "starvla-franka": ([(0, 1)], "external_upper_camera"),
    "starvla-libero": ([(6, 1)], "image"),
    "starvla-simplerenv": ([(6, 1)], "image_0"),
    "starvla-simplerenv-fractal": ([(6, 1)], "image"),
    "starvla-unitreeg1_wholebody": (None, "ego_view"),
    "starvla-vla-arena": ([(6, 1)], "image"),
}


@pytest.mark.parametrize("name", METADATA)
def test_real_metadata_gives_the_right_hands_and_camera(real_data, name):
    info = json_or_nothing(real_data / "metadata" / name / "info.json")
    modality = json_or_nothing(real_data / "metadata" / name / "modality.json")
    declared = {key: Feature.from_json(feature) for key, feature in info.get("features", {}).items()}
    features = declared or features_implied_by(modality)
    state_columns, action_columns = motion_columns(features, modality)
    states = channels_in(state_columns, features, modality)
    actions = channels_in(action_columns, features, modality)
    hands = named_hands(actions, info.get("robot_type")) or named_hands(states, info.get("robot_type"))
    expected, camera = METADATA[name]
    if expected is None:
        assert sorted((len(hand.channels), hand.channels[0].group.split("_")[:2]) for hand in hands) == [
            (7, ["left", "hand"]),
            (7, ["right", "hand"]),
        ]
    else:
        assert [(hand.channels[0].position, len(hand.channels)) for hand in hands] == expected
    assert choose_camera(features, None).rpartition(".")[2] == camera


def json_or_nothing(path):
    return json.loads(path.read_bytes()) if path.exists() else {}


def channels_in(columns, features, modality):
    channels = []
    for column in columns:
        channels += channels_of(column, features, modality)
    return channels


def features_implied_by(modality):
    features = {entry["original_key"]: Feature("video") for entry in modality["video"].values()}
    for kind, usual in (("state", "observation.state"), ("action", "action")):
        entries = list(modality[kind].values())
        for column in {entry.get("original_key", usual) for entry in entries}:
            own = [entry for entry in entries if entry.get("original_key", usual) == column]
            features[column] = Feature("float32", [sum(entry["end"] - entry["start"] for entry in own)])
    return features
