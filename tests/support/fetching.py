"""Generated arms that fetch a thing, with grippers of any unit, polarity, encoding and habit. They have no camera."""

from dataclasses import dataclass

import datasets
import numpy as np

import lerobot_sieve

FPS = 10
FRAMES_PER_MOVE = 25
OPEN = 1.0
SHUT = 0.0
HOME = np.array([0.0, 0.0, 2.0])
THING = np.array([-1.5, 2.0, 0.0])
GOAL = np.array([1.5, 2.0, 0.0])
FAR_THING = np.array([-1.5, -1.0, 0.0])


@dataclass(frozen=True)
class Episode:
    poses: np.ndarray  # (frames, 3)
    commands: np.ndarray  # (frames,): OPEN or SHUT.
    openings: np.ndarray  # (frames,): a hand that holds something does not shut all the way.
    task: str


def episode(rng, style="plain", task="fetch it", thing=THING):
    thing = thing + rng.uniform(-0.3, 0.3, 3) * [1, 1, 0]
    goal = GOAL + rng.uniform(-0.3, 0.3, 3) * [1, 1, 0]
    width = rng.uniform(0.2, 0.5)
    poses = []
    commands = []
    openings = []
    pose = HOME
    for stop, command, is_holding in _moves(style, thing, goal):
        progress = (
            1 - np.cos(np.pi * np.linspace(-0.2, 1.2, FRAMES_PER_MOVE).clip(0, 1))
        ) / 2  # It rests at each stop.
        poses.append(pose + progress[:, None] * (stop - pose))
        commands += [command] * FRAMES_PER_MOVE
        openings += [width if is_holding else command] * FRAMES_PER_MOVE
        pose = stop
    noise = rng.normal(0, 0.25 if style == "shaky" else 0.001, (len(commands), 3))
    return Episode(np.concatenate(poses) + noise, np.array(commands), np.array(openings), task)


def _moves(style, thing, goal):
    """Where the arm goes, with the hand's command on the way there and whether it holds the thing."""
    reach = (thing, OPEN, False)
    carry = (goal, SHUT, True)
    withdraw = (HOME, OPEN, False)
    shut_approach = [((HOME + thing) / 2, SHUT, False), reach]
    dropped_at = np.array([0.0, 5.0, 0.0])
    return {
        "plain": [reach, carry, withdraw],
        "shaky": [reach, carry, withdraw],
        "rests shut": [*shut_approach, carry, ((goal + HOME) / 2, OPEN, False), (HOME, SHUT, False)],
        "starts shut and lifts": [*shut_approach, (HOME, SHUT, True)],
        "fetches two": [reach, carry, (thing + [0, 1, 0], OPEN, False), carry, withdraw],
        "lifts": [reach, (HOME, SHUT, True)],
        "goes around": [reach, (np.array([0.0, 6.0, 0.0]), SHUT, True), carry, withdraw],
        "fumbles": [reach, (dropped_at, SHUT, True), (dropped_at + [0, 1, 1], OPEN, False), carry, withdraw],
        "gives up": [reach, (thing + [0.5, 0, 0], SHUT, True)],
    }[style]


def episodes(seed, *groups):
    """Each group is a count and the settings of `episode`."""
    rng = np.random.default_rng(seed)
    return [episode(rng, **settings) for count, settings in groups for _ in range(count)]


def select(episodes, scale=1.0, offset=0.0, hand="measured", **settings):
    """`hand` is "measured", "commanded" if there is no measured opening, "deltas", "two" or "none"."""
    poses = np.float32(np.concatenate([episode.poses for episode in episodes]))
    commands = np.concatenate([episode.commands for episode in episodes])
    openings = np.concatenate([episode.openings for episode in episodes])
    deltas = np.concatenate([np.diff(episode.commands, prepend=episode.commands[0]) for episode in episodes])
    indices = np.repeat(np.arange(len(episodes)), [len(episode.poses) for episode in episodes])
    is_left = indices % 2 == 0
    hand_columns = {
        "measured": {"action.gripper": commands, "observation.state.gripper": openings},
        "commanded": {"action.gripper": commands},
        "deltas": {"action.gripper": deltas},
        "two": {
            "action.left_gripper": np.where(is_left, commands, OPEN),
            "action.right_gripper": np.where(is_left, OPEN, commands),
        },
        "none": {},
    }[hand]
    columns = {
        "episode_index": indices,
        "task": np.array([episode.task for episode in episodes])[indices],
        "observation.state": poses,
        "action": poses + 0.001,
        **{name: np.float32(scale * values + offset) for name, values in hand_columns.items()},
    }
    return lerobot_sieve.select(datasets.Dataset.from_dict(columns), fps=FPS, **settings)
