"""The respects in which the episodes of one task are compared: where the arm starts, grasps, releases and goes."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.selection.lessons.closing import Closing
from lerobot_sieve.selection.lessons.steps import first_hold
from lerobot_sieve.selection.lessons.stretches import Performance
from lerobot_sieve.selection.paths import Paths


@dataclass(frozen=True, kw_only=True)
class Aspect:
    """The arm's pose at some moments that mean the same in each episode."""

    kind: str  # As in Gap.
    members: np.ndarray  # The episodes that have those moments, by their place among the compared.
    frames: np.ndarray  # (members, moments)
    poses: np.ndarray  # (members, moments, width)

    @property
    def points(self) -> np.ndarray:
        """(members, moments * width). Their distance is the root mean square over the moments."""
        return self.poses.reshape(len(self.poses), -1) / np.sqrt(self.frames.shape[1])


def aspects_of(performances: list[Performance], paths: Paths, closings: list[Closing]) -> list[Aspect]:
    """Causes come before their effects: an episode that starts elsewhere also takes another way."""
    aspects = [_aspect("start", performances, {member: [0] for member in range(len(performances))})]
    for hand, closing in enumerate(closings):
        grasps = {}
        releases = {}
        for member, performance in enumerate(performances):
            hold = first_hold(performance.stretches[hand], closing)
            if hold is not None:
                grasps[member] = [hold.start]
            if hold is not None and hold.end < len(performance.poses):
                releases[member] = [hold.end]
        aspects += [_aspect("grasp", performances, grasps), _aspect("release", performances, releases)]
    aspects.append(_aspect("way", performances, dict(enumerate(paths.frames.tolist()))))
    return [aspect for aspect in aspects if len(aspect.members) > 1]


def _aspect(kind: str, performances: list[Performance], frames_of: dict[int, list[int]]) -> Aspect:
    return Aspect(
        kind=kind,
        members=np.array(list(frames_of)),
        frames=np.array(list(frames_of.values())),
        poses=np.array([performances[member].poses[frames] for member, frames in frames_of.items()]),
    )
