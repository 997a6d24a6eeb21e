"""Name each primitive after what the robot does in most of its segments."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import numpy as np

from lerobot_sieve.dataset.features import words
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.lessons.closing import Closing
from lerobot_sieve.selection.lessons.labels import MIN_NAMING_SHARE, label_of
from lerobot_sieve.selection.lessons.steps import Step, steps_of
from lerobot_sieve.selection.lessons.stretches import performance_of
from lerobot_sieve.support.arrays import evenly, members_of

# Together these bound the time. They were not tuned.
SAMPLED_SEGMENTS = 3000
MIN_SAMPLED_PER_PRIMITIVE = 12

SIDES = ("left", "right")


@dataclass(frozen=True, kw_only=True)
class Segment:
    episode: int  # Its position.
    frames: range
    step: Step


@dataclass(frozen=True, kw_only=True)
class NamedPrimitive:
    primitive: int
    name: str  # No other primitive has it.
    meaning: str
    examples: list[Segment]  # Sampled segments that the name is true of, with the best to show first.


def named_primitives(
    primitives: np.ndarray, movement: Movement, closings: list[Closing], is_sound: np.ndarray
) -> list[NamedPrimitive]:
    """Commonest first.

    Args:
        primitives: (segments,): each one's primitive.
        movement: Of the same episodes.
        closings: For each hand.
        is_sound: (episodes,): those that make good examples.
    """
    members = sorted(members_of(primitives), key=len, reverse=True)
    samples = _samples(members, movement, closings)
    labels = [label_of([segment.step.verb for segment in sample]) for sample in samples]
    texts = _told_apart([label.text for label in labels])

    named = []
    for segments, sample, label, text in zip(members, samples, labels, texts, strict=True):
        examples = [segment for segment in sample if segment.step.verb in label.verbs]
        hand = _lone_hand(examples)
        name = text if hand is None else f"{text} ({hand_names(movement)[hand]})"
        best_first = _best_first(examples, is_sound)
        primitive = int(primitives[segments[0]])
        named.append(NamedPrimitive(primitive=primitive, name=name, meaning=label.meaning, examples=best_first))
    return named


def hand_names(movement: Movement) -> list[str]:
    """By their sides if the dataset gives them, and otherwise by their order."""
    if len(movement.grippers) == 1:
        return ["hand"]
    sides = [" ".join(side for side in SIDES if side in words(gripper)) for gripper in movement.grippers]
    if sorted(sides) == list(SIDES):
        return [f"{side} hand" for side in sides]
    return [f"hand {number + 1}" for number in range(len(sides))]


def _samples(members: list[np.ndarray], movement: Movement, closings: list[Closing]) -> list[list[Segment]]:
    """Some of each primitive's segments. `members` gives the numbers of them all."""

    @cache
    def steps_in(episode: int) -> list[Step]:
        return steps_of(performance_of(movement, episode), movement.cuts[episode], closings)

    def segment_numbered(number: int) -> Segment:
        episode = int(np.searchsorted(movement.segment_starts, number, side="right")) - 1
        place = number - movement.segment_starts[episode]
        bounds = [0, *movement.cuts[episode], movement.starts[episode + 1] - movement.starts[episode]]
        return Segment(episode=episode, frames=range(bounds[place], bounds[place + 1]), step=steps_in(episode)[place])

    size = max(MIN_SAMPLED_PER_PRIMITIVE, SAMPLED_SEGMENTS // len(members))
    return [[segment_numbered(number) for number in numbers[evenly(len(numbers), size)]] for numbers in members]


def _told_apart(labels: list[str]) -> list[str]:
    """["carry", "reach", "carry"] gives ["carry 1", "reach", "carry 2"]."""
    totals = Counter(labels)
    seen = Counter[str]()
    distinct = []
    for label in labels:
        seen[label] += 1
        distinct.append(label if totals[label] == 1 else f"{label} {seen[label]}")
    return distinct


def _lone_hand(segments: list[Segment]) -> int | None:
    [(hand, count)] = Counter(segment.step.hand for segment in segments).most_common(1)
    return hand if count >= MIN_NAMING_SHARE * len(segments) else None


def _best_first(segments: list[Segment], is_sound: np.ndarray) -> list[Segment]:
    """Those of sound episodes, and among them those of a usual length."""
    usual_length = np.median([len(segment.frames) for segment in segments])
    return sorted(
        segments, key=lambda segment: (not is_sound[segment.episode], abs(len(segment.frames) - usual_length))
    )
