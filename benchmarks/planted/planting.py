"""Write a copy of a real dataset in which some episodes are spoilt."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.dataset.writing.blueprint import Blueprint, OutgoingEpisode
from lerobot_sieve.dataset.writing.source_episodes import SourceEpisodes
from lerobot_sieve.dataset.writing.writer import write_dataset
from lerobot_sieve.video.encode import encode_pictures
from lerobot_sieve.video.pictures import to_arrays

from .faults import FAULTS, Specimen

STATE = "observation.state"
PLANTED_SHARE = 0.2


def plant(clean: lerobot_sieve.Selection, folder: Path, seed: int) -> dict[int, str]:
    """Spoil episodes that have no verdict, and give each one's fault by its new index."""
    rng = np.random.default_rng(seed)
    dataset = clean.ranked
    unaccused = [at for at, assessment in enumerate(clean.assessments) if assessment.verdict is None]
    chosen = set(rng.choice(unaccused, round(PLANTED_SHARE * len(dataset.episodes)), replace=False).tolist())
    names = cycle(rng.permutation(list(FAULTS)).tolist())
    source = SourceEpisodes(dataset, [Take.whole(episode) for episode in dataset.episodes], "v2.1", None)
    planted = {}

    def episodes() -> Iterator[OutgoingEpisode]:
        for at, episode in enumerate(source):
            spoilt = None
            while at in chosen and spoilt is None:
                planted[at] = next(names)
                spoilt = FAULTS[planted[at]](_specimen(clean, at, episode), rng)
            yield episode if spoilt is None else _as_episode(spoilt, episode, rng)

    info = {"robot_type": dataset.robot_type}
    write_dataset(
        folder,
        Blueprint(dataset.fps, source.features, source.task_list.texts, len(dataset.episodes), info),
        episodes(),
        "v2.1",
    )
    return planted


def _specimen(clean: lerobot_sieve.Selection, at: int, episode: OutgoingEpisode) -> Specimen:
    [work] = clean.trimming.takes[at].stretches
    movement = clean.description.movement
    return Specimen(
        fps=movement.fps,
        work=work,
        flips=(work.start + movement.cuts[at]).tolist() if movement.grippers else [],
        state=episode.columns[STATE],
        rows=np.arange(len(episode.task_indices)),
        has_camera=bool(episode.clips),
    )


def _as_episode(specimen: Specimen, recorded: OutgoingEpisode, rng: np.random.Generator) -> OutgoingEpisode:
    spoilt_camera = rng.choice(list(recorded.clips)) if specimen.spoil_pictures else None
    clips = {}
    for camera, clip in recorded.clips.items():
        all_pictures = list(to_arrays(clip.frames(range(len(clip.rows)))))
        pictures = [all_pictures[row] for row in specimen.rows]
        if camera == spoilt_camera:
            pictures = specimen.spoil_pictures(pictures)
        clips[camera] = encode_pictures(pictures, specimen.fps)
    columns = {name: values[specimen.rows] for name, values in recorded.columns.items()} | {STATE: specimen.state}
    task_indices = recorded.task_indices[specimen.rows]
    return replace(recorded, task_indices=task_indices, columns=columns, clips=clips, source_timestamps=None)
