"""The sound episodes of one task, made ready to be compared."""

from dataclasses import dataclass, replace

import numpy as np

from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.lessons.gap import ENOUGH_EPISODES, Curves, Excerpt
from lerobot_sieve.selection.lessons.islands import is_rare
from lerobot_sieve.selection.lessons.stretches import Performance, performance_of
from lerobot_sieve.selection.paths import Paths, paths_of
from lerobot_sieve.support.arrays import evenly, runs
from lerobot_sieve.support.cache import digest

COMPARED_PER_TASK = 500  # Bounds the time, which grows with the square of this. Not tuned.

# These were chosen by hand, for the page.
SECONDS_AFTER = 2.0
USUAL_CURVES = 12
CURVE_POINTS = 40
CURVE_TOP = 99


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A `member` is an episode's place in these lists."""

    episodes: np.ndarray  # By position.
    performances: list[Performance]
    paths: Paths
    weight: float  # How many of the task's episodes each stands for. It is 1 unless they were sampled.

    def scaled(self, count: int) -> int:
        return round(count * self.weight)

    @property
    def wanted_count(self) -> int:
        return self.scaled(ENOUGH_EPISODES)

    def others(self, members: np.ndarray) -> np.ndarray:
        return np.delete(np.arange(len(self.episodes)), members)

    def unusual_starters(self, hand: int) -> np.ndarray:
        """The members in which this hand starts at the other level than usual, if that is rare."""
        by_level: dict[bool, list[int]] = {False: [], True: []}
        for member, performance in enumerate(self.performances):
            if stretches := performance.stretches[hand]:
                by_level[stretches[0].is_high].append(member)
        fewer, more = sorted(by_level.values(), key=len)
        return np.array(fewer if is_rare(len(fewer), len(fewer) + len(more)) else [], int)

    def excerpt(self, member: int, until: int) -> Excerpt:
        """From the start, where even a camera on the wrist shows how the scene is laid out, to just after a frame."""
        performance = self.performances[member]
        end = min(until + 1 + round(SECONDS_AFTER * performance.fps), len(performance.poses))
        return Excerpt(int(self.episodes[member]), range(end))

    def curves(self, label: str, values: list[np.ndarray], rare: np.ndarray) -> Curves:
        """`values` has a trace for each member, and `rare` are the members to set off against some of the others."""
        others = self.others(rare)
        drawn = [*rare, *others[evenly(len(others), USUAL_CURVES)]]
        points = np.array([_resampled(values[member]) for member in drawn])
        heights = np.rint(CURVE_TOP * (points - points.min()) / (np.ptp(points) or 1)).astype(int).tolist()
        return Curves(label=label, rare=heights[: len(rare)], usual=heights[len(rare) :])


def comparison_of(movement: Movement, sound: np.ndarray) -> Comparison:
    """`sound` are the positions of one task's sound episodes."""
    # A draw at random, since an even one could fall into step with the order of recording.
    sampled = np.sort(np.random.default_rng(0).permutation(sound)[:COMPARED_PER_TASK])
    first_with: dict[bytes, int] = {}  # Copies must not pass for a way, even if the method has not looked for them.
    for at in sampled.tolist():
        first_with.setdefault(digest(performance_of(movement, at).poses.tobytes()), at)
    episodes = np.array(list(first_with.values()))
    return Comparison(
        episodes=episodes,
        performances=[performance_of(movement, at) for at in episodes],
        paths=_paths(movement, episodes),
        weight=len(sound) / len(sampled),
    )


def _paths(movement: Movement, episodes: np.ndarray) -> Paths:
    """Of these episodes alone, since `paths_of` goes through all that it is given."""
    lengths = movement.starts[episodes + 1] - movement.starts[episodes]
    positions = movement.positions[runs(movement.starts[episodes], lengths)]
    cuts = [movement.cuts[at] for at in episodes]
    alone = replace(movement, starts=np.append(0, np.cumsum(lengths)), positions=positions, cuts=cuts)
    return paths_of(alone, np.arange(len(episodes)))


def _resampled(trace: np.ndarray) -> np.ndarray:
    return trace[np.linspace(0, len(trace) - 1, CURVE_POINTS).round().astype(int)]
