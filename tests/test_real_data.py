"""Other people's recordings, where they are at hand."""

import numpy as np
import pytest

import lerobot_sieve
from benchmarks import real_cuts
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.reading.opening import open_dataset
from lerobot_sieve.training import RobotAdapter
from lerobot_sieve.video.footage import pictures_of
from tests.support import painted, waiting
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


@pytest.mark.parametrize(
    ("name", "faulty"),
    [("cr5-banana-v21", [24, 50, 79]), ("cloth-two-arms-v21", [0]), ("g1-inspire-v21", []), ("pusht-v21", [])],
)
def test_the_default_drops_just_the_episodes_that_are_known_to_be_faulty(real_data, name, faulty):
    verdicts = lerobot_sieve.select(real_data / name).table["verdict"].to_pylist()
    assert [index for index, verdict in enumerate(verdicts) if verdict == "fault"] == faulty


# The least share of the frames that goes.
TRIMMED = {
    "cr5-banana-v21": 0.05,
    "piper-grape-v30-novideo": 0.05,
    "so-arm-v30-novideo": 0.1,
    "cloth-two-arms-v21": 0.05,
}
TRIMMED |= {"g1-inspire-v21": 0.01, "pusht-v21": 0, "gr1-picknplace-v20": 0, "droid-1ep-v30": 0}


@pytest.mark.parametrize("name", TRIMMED)
def test_trimming_takes_the_waits_and_leaves_the_work(real_data, name):
    cuts = real_cuts.measure(real_data / name)
    assert 1 - sum(map(len, cuts.kept)) / len(cuts.motion.values) >= TRIMMED[name]
    assert np.mean(np.minimum(cuts.seconds_to_motion, cuts.seconds_to_path) <= 0.7) >= 0.9
    assert cuts.lost_path.max() < 0.02 and cuts.lost_gripper_moves == 0


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
@pytest.mark.parametrize("name", ["cloth-two-arms-v21", "g1-inspire-v21"])
def test_trimmed_video_with_long_groups_has_the_same_pixels_in_fewer_bytes(real_data, tmp_path, name, format):
    def written(folder, trim):
        selection = lerobot_sieve.select(real_data / name, 1, method="random", trim=trim, episodes=range(10, 22))
        out = selection.write(tmp_path / folder, format)
        dataset = whole_episodes(open_dataset(out), skip_broken=False, cache_dir=None)
        return dataset, sum(path.stat().st_size for path in out.glob("videos/**/*.mp4"))

    trimmed, trimmed_bytes = written("trimmed", True)
    whole, whole_bytes = written("whole", False)
    assert trimmed_bytes <= whole_bytes
    kept = [stretch for stretch in waiting.written_stretches(tmp_path / "trimmed") if stretch]
    ours = {index: np.array([0, 1, len(rows) // 2, len(rows) - 1]) for index, rows in enumerate(kept)}
    theirs = {index: rows + kept[index].start for index, rows in ours.items()}
    for camera in whole.video_keys:
        for one, other in zip(trimmed.footage(camera, ours), whole.footage(camera, theirs), strict=True):
            np.testing.assert_array_equal(pictures_of(one), pictures_of(other))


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


def test_a_few_real_episodes_are_seldom_called_faulty(real_data):
    """In a short sitting some joint is never used, and its twitches then span all of its range."""
    known_faults = {"cr5-banana-v21": {24, 50, 79}, "piper-grape-v30-novideo": {17}}
    wrongly_dropped = []
    judged = 0
    for (name, faulty), count, size in zip(known_faults.items(), (81, 55), (5, 12), strict=True):
        for first in range(0, count - size + 1, size):
            sitting = range(first, first + size)
            rows = lerobot_sieve.select(real_data / name, episodes=sitting, camera="none").table.to_pylist()
            sound = [rows[index] for index in sitting if index not in faulty]
            wrongly_dropped += [row["fault"] for row in sound if row["verdict"] == "fault"]
            judged += len(sound)
    assert len(wrongly_dropped) <= 0.03 * judged
    assert not {"spike", "hesitation"} & set(wrongly_dropped)
