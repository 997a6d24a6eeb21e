"""Generated arms, whose state is joint angles and whose action is a target close to it. They have no camera."""

import datasets
import numpy as np

import lerobot_sieve

FRAMES_PER_MOVE = 16
HOME = np.array([0.0, -1.0])
REST = np.array([1.0, -1.0])
JOINTS = 5
TO_JOINTS = np.random.default_rng(0).normal(size=(2, JOINTS))  # The hand moves in a plane.
OPEN = 0
CLOSED = 1


def episode(rng, start, style="good", grasps=1):
    """(frames, 6): the joints and the gripper of an arm that fetches something from `start`."""
    frames_per_move = 3 * FRAMES_PER_MOVE if style == "slow" else FRAMES_PER_MOVE
    rows = []
    hand = HOME
    for stop, gripper in stops_of(start, style, grasps):
        for step, progress in enumerate(np.linspace(0, 1, frames_per_move)):
            joints = np.tanh((hand + progress * (stop - hand)) @ TO_JOINTS / 5)
            repeats = 13 if style == "hesitant" and step == 8 else 1
            rows += [[*joints, gripper]] * repeats
        hand = stop
    rows = np.array(rows[:14] if style == "abandoned" else rows)
    noise = 0.02 if style == "shaky" else 0.001
    rows[:, :JOINTS] += rng.normal(0, noise, (len(rows), JOINTS))
    return rows


def stops_of(start, style, grasps):
    """Where the hand goes, each with the gripper's state on the way there."""
    if not grasps:
        return [(start + [2, 3], OPEN), (REST, OPEN)]
    goal = np.array([2.0, 0.0])
    stops = [(start, OPEN)]
    if style == "fumbled":
        stops += [((start + goal) / 2, CLOSED), (start + [0, 0.5], OPEN)]
    if style == "swerving":
        stops.append(((start + goal) / 2 + [0, -1.5], CLOSED))
    stops.append((goal, CLOSED))
    stops += [(start + 3, OPEN), (goal + 2, CLOSED)] * (grasps - 1)
    if style == "mirrored":  # About the line from HOME to REST, so the way is as long and ends in the same place.
        stops = [(np.array([x, -2 - y]), gripper) for (x, y), gripper in stops]
    end = REST + [1.1, -0.4] if style == "astray" else REST
    return [*stops, (end, OPEN)]


def as_dataset(episodes, tasks):
    rows = np.float32(np.concatenate(episodes))
    indices = np.repeat(np.arange(len(episodes)), [len(frames) for frames in episodes])
    columns = {
        "episode_index": indices,
        "task": np.array(tasks)[indices],
        "observation.state": rows[:, :JOINTS],
        "action": rows[:, :JOINTS] + 0.001,
        "action.gripper": rows[:, JOINTS],
    }
    return datasets.Dataset.from_dict(columns)


def select(episodes, tasks, /, **settings):
    return lerobot_sieve.select(as_dataset(episodes, tasks), fps=10, **settings)
