"""The robot's side of a mix: its whole episodes, and the values that they share with humans."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.dataset.columns import to_numpy
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import camera_keys, motion_columns
from lerobot_sieve.dataset.mix_columns import ACTION, STATE
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.hands.corpora import DatasetCorpus
from lerobot_sieve.hands.recordings import LeftOut
from lerobot_sieve.hands.shared_values import shared_action, shared_state
from lerobot_sieve.hands.tracks import Tracks, tracks_of
from lerobot_sieve.mixing.writing import Shared
from lerobot_sieve.support.progress import track

LARGEST_VALUE = float(np.finfo(np.float32).max)  # Trainers read float32, where anything larger is infinite.


@dataclass(frozen=True)
class RobotSide:
    dataset: Dataset  # Whatever cannot be mixed is among its broken episodes.
    shared: dict[int, Shared]  # By episode index.
    fingers: np.ndarray  # (2, 5): those that the robot has.


def robot_side(robot: DatasetCorpus) -> RobotSide:
    robot = replace(robot, dataset=inspect_videos(robot.dataset, robot.dataset.video_keys))
    robot = replace(robot, dataset=robot.dataset.without(_non_finite_episodes(robot)))
    shared = {}
    broken = {}
    fingers_of = {}
    for recording in track(robot.read(robot.episodes), "Reading the robot's hands", len(robot.episodes)):
        index = robot.episodes[recording.name].index
        if isinstance(recording, LeftOut):
            broken[index] = f"{recording.name} is {recording.reason}"
            continue
        tracks = tracks_of(recording, recording.fps, smooth=False, is_filtered=False)
        if not tracks.fingers.any() or not tracks.is_valid[:, tracks.fingers.any(1)].all():
            broken[index] = f"{recording.name} lacks a hand in some frames"
            continue
        shared[index] = shared_values(tracks, tracks.fingers)
        if not is_finite_row(shared[index]).all():
            broken[index] = f"the hands of {recording.name} give NaN or infinity"
            continue
        fingers_of[index] = tracks.fingers

    fingers = _usual_fingers(list(fingers_of.values()))
    for index, own_fingers in fingers_of.items():
        if (own_fingers != fingers).any():
            broken[index] = "the hands or fingers are not those of the other episodes"
    return RobotSide(robot.dataset.without(broken), shared, fingers)


def shared_values(tracks: Tracks, fingers: np.ndarray) -> Shared:
    """`tracks` must not be smoothed, since that would let a state see the frames after it."""
    return {ACTION: shared_action(tracks, fingers), STATE: shared_state(tracks, fingers)}


def is_finite_row(shared: Shared) -> np.ndarray:
    return np.isfinite(shared[ACTION]).all(1) & np.isfinite(shared[STATE]).all(1)


def _usual_fingers(each: list[np.ndarray]) -> np.ndarray:
    if not each:
        return np.zeros((2, 5), bool)
    commonest, _ = Counter(fingers.tobytes() for fingers in each).most_common(1)[0]
    return np.frombuffer(commonest, bool).reshape(2, 5)


def _non_finite_episodes(robot: DatasetCorpus) -> dict[int, str]:
    columns = _action_and_state_columns(robot)
    broken = {}
    for episode, rows in track(robot.dataset.rows(columns), "Checking actions", len(robot.episodes)):
        problems = []
        for name in columns:
            values = to_numpy(rows[name])  # An empty cell becomes NaN.
            if values is not None and not (np.abs(values.astype(float)) <= LARGEST_VALUE).all():
                problems.append(f"{name} has NaN or infinity")
        if problems:
            broken[episode.index] = "\n".join(problems)
    return broken


def _action_and_state_columns(robot: DatasetCorpus) -> list[str]:
    features = robot.dataset.features
    states, actions = motion_columns(features, robot.dataset.modality)
    by_prefix = [name for name in features if name.startswith((ACTION, STATE))]
    columns = {*states, *actions, *by_prefix} - set(camera_keys(features))
    if STATE in states:
        # Beside the state, a column of tracked hands marks an absent hand or finger with NaN.
        columns -= set(robot.hands.names) - {STATE, ACTION}
    return sorted(columns)
