"""Something that a dataset has too few sound episodes of."""

from dataclasses import dataclass

ENOUGH_EPISODES = 10  # Of one way, start or place. A rule of thumb: no policy was trained to choose it.
SHOWN_EXAMPLES = 3


@dataclass(frozen=True)
class Excerpt:
    episode: int  # Its position.
    frames: range  # Among those that trimming leaves.


@dataclass(frozen=True, kw_only=True)
class Curves:
    """The value that sets a gap's episodes apart, over the course of each."""

    label: str
    rare: list[list[int]]  # For each episode, heights from 0 to 99.
    usual: list[list[int]]


@dataclass(frozen=True, kw_only=True)
class Gap:
    kind: str  # "task", "start", "hand", "grasp", "release" or "way".
    title: str
    difference: str  # What sets its episodes apart.
    advice: str  # What to do about it.
    episodes: list[int]  # By position. There is at least one, though it may not be sound if `sound_count` is 0.
    sound_count: int
    wanted_count: int
    examples: list[Excerpt]
    usual: Excerpt | None = None  # For contrast.
    curves: Curves | None = None
