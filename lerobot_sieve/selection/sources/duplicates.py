"""Find the episodes that appear in two sources: the very same motion, and pictures that look the same.

One of the two may have been trimmed, encoded again or given another instruction. So each episode's motion is looked
up by one step from its middle, and the two are compared where they overlap.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.motion import Motion, read_motion
from lerobot_sieve.selection.eligibility import Eligible, SetAside
from lerobot_sieve.selection.faults.screening.copies import (
    COMPARED_FRAMES,
    MAX_COMPARED_ORIGINALS,
    look_the_same,
    looks_of,
)
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.cache import Cache

MIN_SHARED = 0.8  # Of the shorter episode's frames. Set by hand.
MAX_DIFFERENCE = 24  # Of 255, in any pixel of a thumbnail. Real video that was encoded again poorly differed by 14.
HASH_FACTOR = np.uint64(0x9E3779B97F4A7C15)  # Odd, with its bits well mixed.


@dataclass(frozen=True, kw_only=True)
class Overlap:
    """Two episodes of different sources that move alike, by their positions, and some rows of each to compare."""

    original: int
    duplicate: int
    original_rows: np.ndarray
    duplicate_rows: np.ndarray


def without_duplicates(eligible: Eligible, cache: Cache) -> Eligible:
    """Of two, the one that stays is in a held-out split, or else the longer, or else that of the earlier source."""
    dataset, motion = read_motion(eligible.dataset)
    episodes = dataset.episodes
    if not motion.values.size:
        return eligible
    precedence = [(one.index not in eligible.held_out, -one.length, one.index) for one in episodes]
    overlaps = _overlaps(dataset, motion, precedence)
    overlaps.sort(key=lambda overlap: (precedence[overlap.duplicate], precedence[overlap.original]))

    originals: dict[int, int] = {}
    for overlap in _that_look_the_same(overlaps, dataset, cache):
        originals.setdefault(overlap.duplicate, originals.get(overlap.original, overlap.original))
    set_aside = {}
    for duplicate, original in originals.items():
        index = episodes[original].index
        reason = f"the same recording as {dataset.label(index)}"
        set_aside[episodes[duplicate].index] = SetAside(reason=reason, original=index)
    return eligible.without(set_aside)


def _overlaps(dataset: Dataset, motion: Motion, precedence: list[tuple[bool, int, int]]) -> list[Overlap]:
    steps = _step_hashes(motion)
    anchors = _anchors(motion)
    places_of = defaultdict(list)  # By a step's hash: the episodes that have it, and the row.
    hits = np.flatnonzero(np.isin(steps, steps[list(anchors.values())]))
    for frame, at in zip(hits.tolist(), (np.searchsorted(motion.starts, hits, side="right") - 1).tolist(), strict=True):
        places_of[steps[frame]].append((at, frame - motion.starts[at]))

    overlaps = {}
    for at, anchor in anchors.items():
        for other, row in places_of[steps[anchor]][:MAX_COMPARED_ORIGINALS]:
            if dataset.episodes[other].source == dataset.episodes[at].source:
                continue
            shift = row - (anchor - motion.starts[at])
            rows = _shared_rows(motion, at, other, shift)
            if rows is None:
                continue
            rows_of = {at: rows, other: rows + shift}
            first, second = sorted(rows_of, key=precedence.__getitem__)
            overlaps[first, second] = Overlap(
                original=first, duplicate=second, original_rows=rows_of[first], duplicate_rows=rows_of[second]
            )
    return list(overlaps.values())


def _step_hashes(motion: Motion) -> np.ndarray:
    """(frames - 1,): of each frame together with the next."""
    hashes = np.zeros(len(motion.values), np.uint64)
    for channel in motion.values.T:
        hashes = (hashes + channel.view(np.uint32)) * HASH_FACTOR
        hashes ^= hashes >> np.uint64(32)
    return hashes[:-1] * HASH_FACTOR + hashes[1:]


def _anchors(motion: Motion) -> dict[int, int]:
    """By position, the frame of the step nearest the middle of the way. An episode in which nothing moves has none."""
    anchors = {}
    for at, values in enumerate(motion.by_episode(motion.values)):
        way = np.abs(values[1:] - values[:-1]).sum(axis=1).cumsum()
        if len(way) and way[-1]:
            anchors[at] = int(motion.starts[at] + way.searchsorted(way[-1] / 2))
    return anchors


def _shared_rows(motion: Motion, at: int, other: int, shift: int) -> np.ndarray | None:
    """A few rows of one episode, if the other has the same values `shift` rows later throughout."""
    ours = motion.values[motion.starts[at] : motion.starts[at + 1]]
    theirs = motion.values[motion.starts[other] : motion.starts[other + 1]]
    start = max(0, -shift)
    end = min(len(ours), len(theirs) - shift)
    if end - start < MIN_SHARED * min(len(ours), len(theirs)):
        return None
    if not np.array_equal(ours[start:end], theirs[start + shift : end + shift]):
        return None
    return start + evenly(max(1, end - start - 1), COMPARED_FRAMES)  # The last row may turn out to have no frame.


def _that_look_the_same(overlaps: list[Overlap], dataset: Dataset, cache: Cache) -> list[Overlap]:
    """A script can replay one motion in many scenes. From the Hub, this downloads the video of these episodes alone."""
    if not overlaps:
        return []
    indices = [episode.index for episode in dataset.episodes]
    wanted = defaultdict[int, set[int]](set)
    for overlap in overlaps:
        wanted[indices[overlap.original]].update(overlap.original_rows.tolist())
        wanted[indices[overlap.duplicate]].update(overlap.duplicate_rows.tolist())
    rows_of = {index: np.array(sorted(wanted[index])) for index in sorted(wanted)}
    looks = looks_of(dataset, rows_of, cache)

    def look_at(at: int, rows: np.ndarray) -> list[np.ndarray]:
        places = rows_of[indices[at]].searchsorted(rows)
        return [pictures[places] if len(pictures) else pictures for pictures in looks[indices[at]]]

    confirmed = []
    for overlap in overlaps:
        original = look_at(overlap.original, overlap.original_rows)
        if look_the_same(original, look_at(overlap.duplicate, overlap.duplicate_rows), MAX_DIFFERENCE):
            confirmed.append(overlap)
    return confirmed
