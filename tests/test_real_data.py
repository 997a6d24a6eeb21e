"""Other people's recordings, where they are at hand."""

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve.training import RobotAdapter
from tests.support import painted
from tests.support.painted import MeanColours

GRIPPERS = {
    "cr5-banana-v21": "action:6 (gripper)",
    "g1-inspire-v21": "action:20-25 (kRightHandPinky to kRightHandThumbRotation)",
    "gr1-picknplace-v20": "action:29-34 (right_hand)",
    "piper-grape-v30-novideo": "action:5 (gripper.pos)",
    "droid-1ep-v30": "action.gripper_position:0",
}


@pytest.mark.parametrize("name", GRIPPERS)
def test_each_dataset_goes_through_with_no_flags(real_data, tmp_path, name):
    selection = lerobot_sieve.select(real_data / name, 0.25, encoder=MeanColours())
    assert selection.recipe["grippers"] == [GRIPPERS[name]]
    assert min(map(len, selection.table["cuts"].to_pylist())) >= 2
    assert "lerobot loads" in lerobot_sieve.verify(selection.write(tmp_path / "out"))
    if name.startswith("cr5"):
        regrasps = [row for row in selection.table.to_pylist() if len(row["cuts"]) == 4]
        assert [(row["kept"], row["reason"].partition(":")[0]) for row in regrasps] == [(False, "regrasps")] * 3


def test_the_g1_mines_egodex_and_mixes_with_it(real_data, tmp_path):
    files = [
        real_data / "urdf" / name
        for name in ("g1_body29_hand14.urdf", "inspire_hand_left.urdf", "inspire_hand_right.urdf")
    ]
    assert lerobot_sieve.index(real_data / "egodex", tmp_path / "pool").episodes == 4
    lerobot_sieve.mine(
        real_data / "g1-inspire-v21",
        tmp_path / "pool",
        tmp_path / "mined",
        min_quality=0,
        robot=lerobot_sieve.RobotSettings(urdf=files),
    )
    mix = lerobot_sieve.mix(real_data / "g1-inspire-v21", tmp_path / "mined", tmp_path / "mix").folder
    assert "lerobot loads" in lerobot_sieve.verify(mix)
    row = painted.all_rows(mix)[-9]
    state = RobotAdapter(mix).policy_state(row["sieve.robot_state"])
    np.testing.assert_allclose(state, row["observation.state"] + row["sieve.robot_state"], atol=1e-4)
