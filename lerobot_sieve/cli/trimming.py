"""Say how much of the kept episodes `select` trimmed, and what it left."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from lerobot_sieve.cli.output import show
from lerobot_sieve.support.text import one_line

if TYPE_CHECKING:
    from lerobot_sieve.selection.result import Selection

NAMED_TASKS = 3  # A matter of looks.
NOTICEABLE_SECONDS = 0.5


def show_trimming(selection: "Selection", is_written: bool) -> None:
    if not selection.settings.trims:
        return
    takes = [take for take in selection.kept_takes if not take.is_whole]
    from_starts = sum(take.stretches[0].start for take in takes)
    from_ends = sum(take.episode.length - take.stretches[-1].stop for take in takes)
    fps = selection.source.fps
    if takes:
        show(
            f"Trimmed {from_starts + from_ends:,} frames of waiting from {len(takes):,} of those episodes: "
            f"{from_starts / fps:,.1f} s at their starts, and {from_ends / fps:,.1f} s at their ends."
        )
    else:
        show("Nothing was trimmed.")
    _show_spared_waits(selection)
    _show_cost_of_format(selection)
    if takes and not is_written:
        show("--dataset.episodes cannot trim, so the list below trains on whole episodes. Write a dataset to trim.")


def _show_spared_waits(selection: "Selection") -> None:
    tasks_of = defaultdict(list)
    for spared in selection.trimming.spared:
        tasks_of[spared.place, spared.reason].append(f'"{one_line(spared.task)}"')
    for (place, reason), tasks in tasks_of.items():
        named = ", ".join(tasks[:NAMED_TASKS])
        if len(tasks) > NAMED_TASKS:
            named += f" and {len(tasks) - NAMED_TASKS:,} more tasks"
        show(f"Kept the wait at the {place} of {named}, because {reason}.")


def _show_cost_of_format(selection: "Selection") -> None:
    if selection.format == "v3.0":
        return
    closest = replace(selection, format="v3.0")
    extra_frames = [
        take.length - best.length for take, best in zip(selection.kept_takes, closest.kept_takes, strict=True)
    ]
    longer = sum(frames > NOTICEABLE_SECONDS * selection.source.fps for frames in extra_frames)
    if longer:
        show(
            f"{longer:,} episodes keep part of a wait, because {selection.format} can be cut only at a keyframe, and "
            "theirs are far apart. --format=v3.0 can be cut anywhere."
        )
