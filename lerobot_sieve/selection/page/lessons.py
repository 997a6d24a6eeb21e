"""What the report teaches about a dataset: its primitives, and what to record next. selection/lessons/ finds both."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.lessons.clips import clips_of
from lerobot_sieve.selection.lessons.closing import closings_of
from lerobot_sieve.selection.lessons.gap import Excerpt, Gap
from lerobot_sieve.selection.lessons.gaps import Gaps, gaps_of
from lerobot_sieve.selection.lessons.joint_labels import joint_labels
from lerobot_sieve.selection.lessons.names import NamedPrimitive, hand_names, named_primitives
from lerobot_sieve.selection.lessons.rare_ways import Robot
from lerobot_sieve.selection.lessons.soundness import soundness
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand, for the page's layout and size. Heights are in pixels.
PICTURED_PRIMITIVES = 24
CLIPS_PER_PRIMITIVE = 3
PRIMITIVE_CLIP_HEIGHT = 84
SHOWN_GAPS = 6
LISTED_EPISODES = 7  # Of each gap.
GAP_CLIP_HEIGHT = 150
# With the little text that there is, these keep all that is added to the page under 3 MB.
PRIMITIVE_CLIP_BYTES = 1_500_000
GAP_CLIP_BYTES = 1_300_000


def lessons(decision: Decision, description: Description) -> JsonObject:
    movement = description.movement
    cache_dir = decision.settings.cache_dir
    is_sound = soundness(decision.ranking)
    models = np.flatnonzero(is_sound if is_sound.any() else ~is_sound)
    robot = Robot(
        closings=closings_of(movement, models),
        hand_names=hand_names(movement),
        joint_labels=joint_labels(decision.ranked, movement),
    )
    named = named_primitives(decision.ranking.primitives, movement, robot.closings, is_sound)
    gaps = gaps_of(task_numbers(decision.ranked), is_sound, movement, robot)
    return {
        **_primitives(named, description, cache_dir),
        "unreadHands": sum(closing.closes_high is None for closing in robot.closings),
        "toRecord": _to_record(gaps, description, cache_dir),
    }


def _primitives(named: list[NamedPrimitive], description: Description, cache_dir: Path | None) -> JsonObject:
    examples_of = {primitive.primitive: _examples(primitive) for primitive in named[:PICTURED_PRIMITIVES]}
    # Each primitive's first clip comes before any second one, in case not all fit.
    in_turns = [
        examples[turn] for turn in range(CLIPS_PER_PRIMITIVE) for examples in examples_of.values() if examples[turn:]
    ]
    clips = clips_of(in_turns, description, PRIMITIVE_CLIP_HEIGHT, PRIMITIVE_CLIP_BYTES, cache_dir)

    pictured = []
    clip_rows = []
    for primitive in named[:PICTURED_PRIMITIVES]:
        examples = examples_of[primitive.primitive]
        shown = [_excerpt(example, description) for example in examples]
        pictured.append({"primitive": primitive.primitive, "meaning": primitive.meaning, "examples": shown})
        for example in examples:
            if example in clips:
                clip_rows.append([primitive.primitive, example.episode, clips[example]])
    return {
        "primitiveNames": {primitive.primitive: primitive.name for primitive in named},
        "picturedPrimitives": pictured,
        "clips": clip_rows,
    }


def _examples(primitive: NamedPrimitive) -> list[Excerpt]:
    """Each is from another episode."""
    by_episode: dict[int, Excerpt] = {}
    for segment in primitive.examples:
        by_episode.setdefault(segment.episode, Excerpt(segment.episode, segment.frames))
    return list(by_episode.values())[:CLIPS_PER_PRIMITIVE]


def _to_record(gaps: Gaps, description: Description, cache_dir: Path | None) -> JsonObject:
    # Many thin tasks leave half of the room to rare ways.
    task_room = SHOWN_GAPS - min(len(gaps.of_ways), SHOWN_GAPS // 2)
    shown = [*gaps.of_tasks[:task_room], *gaps.of_ways][:SHOWN_GAPS]
    excerpts = [excerpt for gap in shown for excerpt in (*gap.examples, gap.usual) if excerpt is not None]
    clips = clips_of(excerpts, description, GAP_CLIP_HEIGHT, GAP_CLIP_BYTES, cache_dir)
    return {
        "gaps": [_gap(gap, clips, description) for gap in shown],
        "gapCount": len(gaps.of_tasks) + len(gaps.of_ways),
        "hasOwnInstructions": gaps.has_own_instructions,
        "taskCount": gaps.task_count,
        "comparedTaskCount": gaps.compared_task_count,
    }


def _gap(gap: Gap, clips: dict[Excerpt, str], description: Description) -> JsonObject:
    def with_clip(excerpt: Excerpt) -> JsonObject:
        return _excerpt(excerpt, description) | {"clip": clips.get(excerpt)}

    return {
        "kind": gap.kind,
        "title": gap.title,
        "difference": gap.difference,
        "advice": gap.advice,
        "episodes": gap.episodes[:LISTED_EPISODES],
        "sound": gap.sound_count,
        "wanted": gap.wanted_count,
        "examples": [with_clip(example) for example in gap.examples],
        "usual": None if gap.usual is None else with_clip(gap.usual),
        "curves": None if gap.curves is None else asdict(gap.curves),
    }


def _excerpt(excerpt: Excerpt, description: Description) -> JsonObject:
    """Its seconds are those of the source, like those of a verdict."""
    [kept] = description.trimming.takes[excerpt.episode].stretches
    frames = (kept.start + excerpt.frames.start, kept.start + excerpt.frames.stop)
    return {"at": excerpt.episode, "seconds": [round(frame / description.movement.fps, 1) for frame in frames]}
