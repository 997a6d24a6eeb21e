"""The robot's side of a mix: its whole episodes, and the values that they share with humans."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import camera_keys, motion_columns
from lerobot_sieve.dataset.mix_columns import ACTION, STATE
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.recipes import Calibration, StoredHands
from lerobot_sieve.hands.calibration import calibration_from, robot_tracks
from lerobot_sieve.hands.corpora import DatasetCorpus
from lerobot_sieve.hands.recordings import LeftOut
from lerobot_sieve.mining.geometry import kinematics_of
from lerobot_sieve.mixing.settings import MixSettings
from lerobot_sieve.mixing.shared import SharedValues
from lerobot_sieve.support.progress import track

LARGEST_VALUE = float(np.finfo(np.float32).max)  # Trainers read float32, where anything larger is infinite.


@dataclass(frozen=True, kw_only=True)
class RobotSide:
    dataset: Dataset  # With only the episodes that can be mixed.
    shared: dict[int, SharedValues]  # By episode index.
    fingers: np.ndarray  # (2, 5): those that the robot has.
    head_camera: str | None  # Where human video will be shown.
    stored_hands: StoredHands | None  # Unless they come from joint angles.


def read_robot_side(robot: DatasetCorpus, settings: MixSettings, may_calibrate: bool) -> RobotSide:
    """Raises SieveError if an episode is broken, unless that may be skipped."""
    reader = _HandReader(robot, is_calibrated=may_calibrate and kinematics_of(robot) is None)
    dataset = whole_episodes(
        robot.dataset, skip_broken=settings.skip_broken, cache_dir=settings.cache_dir, value_check=reader.check_values
    )
    stored_hands = None
    if reader.calibration is not None:
        features = {column: dataset.features[column].to_json() for column in robot.hands.names}
        stored_hands = StoredHands(features=features, calibration=reader.calibration)
    return RobotSide(
        dataset=dataset,
        shared=reader.shared,
        fingers=reader.usual_fingers(),
        head_camera=robot.camera,
        stored_hands=stored_hands,
    )


class _HandReader:
    """Checking the hands means computing the shared values. So this keeps them, and they are computed once."""

    def __init__(self, robot: DatasetCorpus, is_calibrated: bool) -> None:
        self._robot = robot
        self._is_calibrated = is_calibrated
        self._fingers: dict[int, np.ndarray] = {}  # By episode index, as is `shared`.
        self.shared: dict[int, SharedValues] = {}
        self.calibration: Calibration | None = None  # From the first episode whose stored hands are whole.

    def check_values(self, dataset: Dataset) -> dict[int, str]:
        """What is wrong with each episode that cannot be mixed, by index. This is a ValueCheck."""
        non_finite = _non_finite_episodes(dataset, self._robot.hands.names)
        bad_hands = self._read_hands(dataset.without(non_finite))
        return non_finite | bad_hands | self._with_unusual_fingers()

    def usual_fingers(self) -> np.ndarray:
        """(2, 5): those of most episodes. At least one must have been read."""
        counts = Counter(fingers.tobytes() for fingers in self._fingers.values())
        commonest, _ = counts.most_common(1)[0]
        return np.frombuffer(commonest, bool).reshape(2, 5)

    def _read_hands(self, dataset: Dataset) -> dict[int, str]:
        robot = replace(self._robot, dataset=dataset)
        broken = {}
        for recording in track(robot.read(robot.episodes), "Reading the robot's hands", len(robot.episodes)):
            index = robot.episodes[recording.name].index
            if isinstance(recording, LeftOut):
                broken[index] = f"{recording.name} is {recording.reason}"
                continue
            tracks = robot_tracks(recording, self.calibration)
            has_hand = tracks.fingers.any(1)
            if not has_hand.any() or not tracks.is_valid[:, has_hand].all():
                broken[index] = f"{recording.name} lacks a hand in some frames"
                continue
            shared = SharedValues.of(tracks, tracks.fingers)
            if not shared.is_finite.all():
                broken[index] = f"the hands of {recording.name} give NaN or infinity"
                continue
            if self._is_calibrated and self.calibration is None:
                self.calibration = calibration_from(recording)
            self.shared[index] = shared
            self._fingers[index] = tracks.fingers
        return broken

    def _with_unusual_fingers(self) -> dict[int, str]:
        """All rows of a mix must be equally wide."""
        if not self._fingers:
            return {}
        usual = self.usual_fingers()
        unusual = [index for index, fingers in self._fingers.items() if (fingers != usual).any()]
        return dict.fromkeys(unusual, "the hands or fingers are not those of the other episodes")


def _non_finite_episodes(dataset: Dataset, hand_columns: list[str]) -> dict[int, str]:
    columns = _action_and_state_columns(dataset, hand_columns)
    broken = {}
    for episode, rows in track(dataset.rows(columns), "Checking actions", len(dataset.episodes)):
        problems = []
        for name in columns:
            values = to_numpy(rows[name])  # An empty cell becomes NaN.
            if values is not None and not _fits_float32(values):
                problems.append(f"{name} has NaN or infinity")
        if problems:
            broken[episode.index] = "\n".join(problems)
    return broken


def _fits_float32(values: np.ndarray) -> bool:
    """NaN fails the comparison too."""
    return bool((np.abs(values.astype(float)) <= LARGEST_VALUE).all())


def _action_and_state_columns(dataset: Dataset, hand_columns: list[str]) -> list[str]:
    states, actions = motion_columns(dataset.features, dataset.modality)
    by_prefix = [name for name in dataset.features if name.startswith((ACTION, STATE))]
    columns = {*states, *actions, *by_prefix} - set(camera_keys(dataset.features))
    if STATE in states:
        # Beside the state, a column of tracked hands marks an absent hand or finger with NaN.
        beside_the_state = set(hand_columns) - {STATE, ACTION}
        columns -= beside_the_state
    return sorted(columns)
