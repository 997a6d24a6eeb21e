"""Find the starts, places and ways that only a few episodes of a task show, and say what sets them apart."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.lessons.aspects import Aspect, aspects_of
from lerobot_sieve.selection.lessons.closing import Closing
from lerobot_sieve.selection.lessons.comparison import Comparison
from lerobot_sieve.selection.lessons.gap import SHOWN_EXAMPLES, Excerpt, Gap
from lerobot_sieve.selection.lessons.islands import islands_of
from lerobot_sieve.selection.lessons.mistakes import is_trusted

MIN_WATER = 0.5  # In spreads of the joints. Starts that are nearer are all the same home pose. Set by hand.


@dataclass(frozen=True, kw_only=True)
class Robot:
    """What is known of the robot, for the wording."""

    closings: list[Closing]
    hand_names: list[str]
    joint_labels: list[str] | None


@dataclass(frozen=True)
class _Wording:
    title: str
    difference: str
    advice: str


WORDINGS = {
    "start": _Wording(
        "A rare starting pose",
        "The arm starts far from where it does in the task's other episodes",
        "Start the arm as these do.",
    ),
    "grasp": _Wording(
        "A rare place to grasp",
        "The arm grasps in a pose far from that of the task's other episodes",
        "Put the object where it lies in these, and take it as they do.",
    ),
    "release": _Wording(
        "A rare place to release",
        "The arm lets go in a pose far from that of the task's other episodes",
        "Put the goal where it is in these, and bring the object there.",
    ),
    "way": _Wording(
        "A rare way of doing the task",
        "The arm takes a path that the task's other episodes do not",
        "Set the scene up as in these, and take the same path.",
    ),
}


def rare_ways(comparison: Comparison, robot: Robot) -> list[Gap]:
    """A group of episodes is named once, by the first thing that sets it apart."""
    gaps = []
    for aspect in aspects_of(comparison.performances, comparison.paths, robot.closings):
        for island in islands_of(aspect.points, MIN_WATER):
            rows = island[is_trusted(comparison, aspect.members[island])]
            if len(rows):
                gaps.append(_pose_gap(comparison, aspect, rows, robot))
    for hand in range(len(robot.closings)):
        starters = comparison.unusual_starters(hand)
        members = starters[is_trusted(comparison, starters)]
        if len(members):
            gaps.append(_hand_gap(comparison, hand, members, robot))
    return _distinct(gaps)


def _distinct(gaps: list[Gap]) -> list[Gap]:
    """Without those whose episodes are mostly in earlier ones."""
    distinct = []
    named: set[int] = set()
    for gap in gaps:
        if 2 * len(named.intersection(gap.episodes)) < len(gap.episodes):
            distinct.append(gap)
            named.update(gap.episodes)
    return distinct


def _pose_gap(comparison: Comparison, aspect: Aspect, island: np.ndarray, robot: Robot) -> Gap:
    """`island` are rows of the aspect."""
    members = aspect.members[island]
    usual_poses = np.median(np.delete(aspect.poses, island, axis=0), axis=0)  # (moments, width)
    shifts = aspect.poses[island].mean(axis=0) - usual_poses
    moment = int(np.linalg.norm(shifts, axis=1).argmax())
    joint = int(np.abs(shifts[moment]).argmax())
    most_usual = int(np.square(aspect.poses - usual_poses).sum(axis=(1, 2)).argmin())

    def excerpt(row: int) -> Excerpt:
        return comparison.excerpt(aspect.members[row], until=aspect.frames[row, -1])

    wording = WORDINGS[aspect.kind]
    difference = wording.difference
    if aspect.kind == "way":
        difference += f", most of all {_stage(moment / (aspect.frames.shape[1] - 1))}"
    label = "the value that differs most"
    if robot.joint_labels is not None:
        label = robot.joint_labels[joint]
        difference += f": {label} is {'higher' if shifts[moment, joint] > 0 else 'lower'}"
    return Gap(
        kind=aspect.kind,
        title=wording.title,
        difference=f"{difference}.",
        advice=wording.advice,
        episodes=comparison.episodes[members].tolist(),
        sound_count=comparison.scaled(len(members)),
        wanted_count=comparison.wanted_count,
        examples=[excerpt(row) for row in island[:SHOWN_EXAMPLES]],
        usual=excerpt(most_usual),
        curves=comparison.curves(label, [episode.poses[:, joint] for episode in comparison.performances], members),
    )


def _stage(share_of_way: float) -> str:
    if share_of_way < 1 / 3:
        return "early on"
    return "about halfway" if share_of_way <= 2 / 3 else "toward the end"


def _hand_gap(comparison: Comparison, hand: int, members: np.ndarray, robot: Robot) -> Gap:
    name = robot.hand_names[hand]
    starts_high = comparison.performances[members[0]].stretches[hand][0].is_high
    closes_high = robot.closings[hand].closes_high
    state = "in its other state"
    if closes_high is not None:
        state = "closed" if starts_high == closes_high else "open"
    usual = next(member for member in comparison.others(members) if comparison.performances[member].stretches[hand])
    return Gap(
        kind="hand",
        title="A rare way to start",
        difference=f"These start with the {name} {state}, and the task's other episodes do not.",
        advice=f"If the robot may start like that in use, record more that start with the {name} {state}.",
        episodes=comparison.episodes[members].tolist(),
        sound_count=comparison.scaled(len(members)),
        wanted_count=comparison.wanted_count,
        examples=[comparison.excerpt(member, until=0) for member in members[:SHOWN_EXAMPLES]],
        usual=comparison.excerpt(usual, until=0),
        curves=comparison.curves(
            f"the {name}", [episode.traces[:, hand] for episode in comparison.performances], members
        ),
    )
