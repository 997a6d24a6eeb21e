"""Find the episodes that repeat an earlier one: the same task and motion, and pictures that look the same."""

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import colour_cameras
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.encoders.thumbnails import thumbnails
from lerobot_sieve.selection.tasks import task_numbers
from lerobot_sieve.selection.trimming.trim import Trimming
from lerobot_sieve.support.arrays import evenly, members_of
from lerobot_sieve.support.cache import Cache

COMPARED_FRAMES = 3
MAX_DIFFERENCE = 8  # Of 255, in any pixel. Encoding a video again changes so small a picture by less.
MAX_COMPARED_ORIGINALS = 50  # Bounds the time, where one scripted motion is replayed in many scenes.


def originals_of(trimming: Trimming, motion: Motion, cache: Cache) -> np.ndarray:
    """(episodes,): the position of the episode that each is a copy of, or else its own. `motion` is trimmed."""
    dataset = trimming.dataset
    originals = np.arange(len(dataset.episodes))
    if not motion.channels:
        return originals
    alike = motion.first_alike * len(originals) + task_numbers(dataset)
    groups = [members.tolist() for members in members_of(alike) if len(members) > 1]
    if not groups:
        return originals
    takes = [trimming.takes[at] for group in groups for at in group]
    rows_of = {take.episode.index: take.positions[evenly(take.length, COMPARED_FRAMES)] for take in takes}
    looks = looks_of(trimming.whole, rows_of, cache)
    for group in groups:
        distinct: list[int] = []
        for at in group:
            look = looks[dataset.episodes[at].index]
            earlier = distinct[-MAX_COMPARED_ORIGINALS:]
            same = (other for other in earlier if look_the_same(look, looks[dataset.episodes[other].index]))
            originals[at] = next(same, at)
            if originals[at] == at:
                distinct.append(at)
    return originals


def looks_of(whole: Dataset, rows_of: dict[int, np.ndarray], cache: Cache) -> dict[int, list[np.ndarray]]:
    """By index, the thumbnails of these rows for each camera. They are empty where the video is damaged."""
    dataset = whole.only(rows_of)
    looks: dict[int, list[np.ndarray]] = {index: [] for index in rows_of}
    for camera in colour_cameras(dataset.features):
        filmed = inspect_videos(dataset, [camera], cache)
        indices = [episode.index for episode in filmed.episodes]
        found = dict(zip(indices, thumbnails(filmed, camera, rows_of, cache), strict=True))
        for index, of_cameras in looks.items():
            of_cameras.append(found.get(index, np.zeros(0)))
    return looks


def look_the_same(one: list[np.ndarray], other: list[np.ndarray], max_difference: int = MAX_DIFFERENCE) -> bool:
    for ours, theirs in zip(one, other, strict=True):
        if not ours.size or ours.shape != theirs.shape or np.abs(ours.astype(int) - theirs).max() > max_difference:
            return False
    return True
