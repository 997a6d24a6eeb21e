"""Joints are found by name, by position only where the names say nothing, and otherwise refused."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import RobotSettings, SieveError
from lerobot_sieve.dataset.features import Channel, Feature, channels_of
from lerobot_sieve.hands.joint_order import joint_order, preset_order
from lerobot_sieve.hands.robots import load_robot
from lerobot_sieve.training import RobotAdapter
from tests.support import painted
from tests.support.jointed import EXAMPLES, pincher_states, write_pincher

STATE = "observation.state"
DEX3 = load_robot("g1_dex3")
INSPIRE = load_robot("g1_inspire")
GR1 = load_robot("fourier_gr1")
PINCHER = load_robot(str(EXAMPLES / "pincher.toml"))
PINCHER_GEOMETRY = RobotSettings(preset=str(EXAMPLES / "pincher.toml"), urdf=[EXAMPLES / "pincher.urdf"])
DEX3_JOINTS = [joint.name for joint in DEX3.joints]
ARM = ("ShoulderPitch", "ShoulderRoll", "ShoulderYaw", "Elbow", "WristRoll", "WristPitch", "WristYaw")
INSPIRE_HAND = ("HandPinky", "HandRing", "HandMiddle", "HandIndex", "HandThumbBend", "HandThumbRotation")
UNITREE_INSPIRE = [f"k{side}{joint}" for part in (ARM, INSPIRE_HAND) for side in ("Left", "Right") for joint in part]
MOTORS = [f"motor_{number}" for number in range(28)]
HANDS_FIRST = [*range(14, 28), *range(14)]
SPELLINGS = {
    "urdf": lambda name: name,
    "lerobot": lambda name: name.replace("_joint", ".pos"),
    "unitree": lambda name: "k" + name.removesuffix("_joint").title().replace("_", ""),
    "unitree with a suffix": lambda name: "k" + name.removesuffix("_joint").title().replace("_", "") + ".q",
    "run together": lambda name: "k" + name.removesuffix("_joint").replace("_", ""),
    "capitals": str.upper,
    "initials": lambda name: name.replace("left", "L").replace("right", "R").replace("_hand", ""),
    "prefixed": lambda name: f"main_{name}",
    "elbow pitch": lambda name: name.replace("elbow", "elbow_pitch"),
}


def positions(robot, names, groups=None):
    groups = groups or [None] * len(names)
    channels = [Channel(STATE, at, *labels) for at, labels in enumerate(zip(names, groups, strict=True))]
    return list(joint_order(robot, channels).positions.values())


def in_sevens(*groups):
    return [group for group in groups for _ in range(7)]


def assert_found_in_any_order(robot, names):
    order = np.random.default_rng(0).permutation(len(names))
    assert positions(robot, [names[at] for at in order]) == np.argsort(order).tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_any_spelling_is_found_in_any_order(spelling):
    assert_found_in_any_order(DEX3, [SPELLINGS[spelling](name) for name in DEX3_JOINTS])


def test_unitrees_names_for_the_inspire_hand_are_found():
    assert_found_in_any_order(INSPIRE, UNITREE_INSPIRE)
    assert_found_in_any_order(INSPIRE, [name.replace("WristYaw", "Wristyaw") for name in UNITREE_INSPIRE])


def test_a_whole_body_column_gives_its_named_joints():
    assert positions(DEX3, ["left_knee_joint", "waist_yaw_joint", *DEX3_JOINTS]) == list(range(2, 30))


def test_fingers_counted_from_one_are_not_taken_for_their_neighbours():
    names = [re.sub(r"\d", lambda digit: str(int(digit[0]) + 1), name) for name in DEX3_JOINTS]
    assert positions(DEX3, names[14:] + names[:14]) == HANDS_FIRST


@pytest.mark.parametrize("names", [[None] * 28, MOTORS, ["value"] * 28, [f"J{n}" for n in range(1, 29)]])
def test_names_that_say_nothing_leave_the_presets_order(names):
    assert positions(DEX3, names) == list(range(28))


def test_parts_of_the_body_are_placed_by_group_or_by_name():
    parts = in_sevens("left_hand", "right_hand", "left_arm", "right_arm")
    assert positions(DEX3, MOTORS, parts) == HANDS_FIRST
    assert positions(DEX3, [f"{part}_joint_{at % 7 + 1}_rad" for at, part in enumerate(parts)]) == HANDS_FIRST
    sideless = [name.partition("_")[2] for name in DEX3_JOINTS]
    assert positions(DEX3, sideless[14:] + sideless[:14], parts) == HANDS_FIRST


def test_a_custom_robots_joints_are_found_by_its_own_words():
    assert positions(PINCHER, ["main_close", "main_roll", "main_reach", "main_sway"]) == [2, 3, 1, 0]
    assert positions(PINCHER, ["close.pos", "roll.pos", "reach.pos", "sway.pos"], ["gripper", *["arm"] * 3]) == [
        2,
        3,
        1,
        0,
    ]
    assert positions(PINCHER, ["x", "y", "z", "pinch"]) == [0, 1, 2, 3]


def test_a_preset_can_say_what_each_joint_is_recorded_as():
    joints = [replace(joint, recorded_as=name) for joint, name in zip(PINCHER.joints, "abcd", strict=True)]
    assert positions(replace(PINCHER, joints=joints), list("dabc")) == [1, 2, 3, 0]
    with pytest.raises(SieveError, match="no value is named d"):
        positions(replace(PINCHER, joints=joints), list("abce"))


REFUSED = {
    "a joint twice": (DEX3, [DEX3_JOINTS[1], *DEX3_JOINTS[1:]], None, "both name left_shoulder_roll_joint"),
    "another joint": (DEX3, ["left_knee_joint", *DEX3_JOINTS[1:]], None, "left_knee_joint"),
    "another hand": (DEX3, [*UNITREE_INSPIRE, "kWaistYaw", "kWaistRoll"], None, "do not fit"),
    "velocities": (DEX3, [f"{name}.vel" for name in DEX3_JOINTS], None, "would be read from"),
    "poses": (DEX3, [f"eef_{axis}_{n}" for n in range(7) for axis in ("x", "y", "z", "qw")], None, "would be read"),
    "no sides, and another order": (DEX3, [name.partition("_")[2] for name in DEX3_JOINTS[::-1]], None, "do not fit"),
    "one side twice": (DEX3, [f"left_arm_{number}" for number in range(14)] + MOTORS[14:], None, "would be read"),
    "moved, and partly unnamed": (DEX3, MOTORS[:14] + DEX3_JOINTS[:14], None, "in another order"),
    "numbers out of order": (DEX3, sorted(MOTORS), None, "numbered out of order"),
    "groups of other sizes": (DEX3, MOTORS, ["left_arm"] * 8 + ["right_arm"] * 8 + ["hands"] * 12, "do not fit"),
    "groups against names": (
        DEX3,
        DEX3_JOINTS,
        in_sevens("right_arm", "left_arm", "left_hand", "right_hand"),
        "disagree",
    ),
    "unknown thumb words": (
        INSPIRE,
        [n.replace("Bend", "Swing").replace("Rotation", "Curl") for n in UNITREE_INSPIRE],
        None,
        "ThumbSwing",
    ),
    "another width": (DEX3, [*MOTORS, "motor_28"], None, "needs 28 values"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_names_that_contradict_the_preset_or_are_ambiguous_are_refused(case):
    robot, names, groups, message = REFUSED[case]
    with pytest.raises(SieveError, match=message):
        positions(robot, names, groups)


@pytest.mark.parametrize(("folder", "robot"), [("g1-inspire-v21", INSPIRE), ("gr1-picknplace-v20", GR1)])
def test_real_recordings_are_in_their_presets_order(real_data, folder, robot):
    declared = json.loads((real_data / folder / "meta/info.json").read_text())["features"]
    features = {column: Feature.from_json(entry) for column, entry in declared.items()}
    groups = real_data / folder / "meta/modality.json"
    modality = json.loads(groups.read_text()) if groups.exists() else {}
    assert joint_order(robot, channels_of(STATE, features, modality)) == preset_order(robot)


def test_mine_mix_and_the_adapter_read_the_same_hands_from_any_order(hands, tmp_path):
    shuffled = write_pincher(tmp_path / "shuffled", ("close", "reach", "roll", "sway"))
    plain = write_pincher(tmp_path / "plain")
    settings = {"robot": PINCHER_GEOMETRY, "rerank": False, "min_quality": 0, "matches": 1}
    expected = lerobot_sieve.mine(plain, hands / "pool", **settings)
    assert lerobot_sieve.mine(shuffled, hands / "pool", tmp_path / "mined", **settings).windows == expected.windows

    states = {}
    for robot in (plain, shuffled):
        mix = lerobot_sieve.mix(robot, tmp_path / "mined", tmp_path / f"{robot.name}-mix", chunk_size=5).folder
        rows = painted.all_rows(mix)
        states[robot] = [row[STATE] for row in rows]
        live = RobotAdapter(mix).policy_state(rows[-1]["sieve.robot_state"])
        np.testing.assert_allclose(live, rows[-1][STATE] + rows[-1]["sieve.robot_state"], atol=1e-5)
    np.testing.assert_allclose(states[shuffled], states[plain], atol=1e-6)

    # A mix of format 1 records no order, and its rows were computed by position.
    painted.edit_json(mix / "meta/sieve/recipe.json", lambda recipe: recipe.pop("joint_order"))
    by_position = RobotAdapter(mix).policy_state(pincher_states(2)[-1])
    np.testing.assert_allclose(by_position[:-4], states[plain][-1], atol=1e-5)
    with pytest.raises(SieveError, match="has 4 values, not 8"):
        RobotAdapter(mix).policy_state(np.zeros(8))
