"""`mix`: one dataset of a robot's episodes and the clips mined for it."""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from lerobot_sieve.errors import SieveError, unknown_name
from lerobot_sieve.hands.kinematics import joint_columns
from lerobot_sieve.hands.shared_values import shared_action, shared_state
from lerobot_sieve.hands.tracks import Tracks, frames_at, tracks_of
from lerobot_sieve.mining.clips import frame_quality, merged_clips
from lerobot_sieve.mix_columns import ACTION, IS_HUMAN, STATE
from lerobot_sieve.progress import say, track
from lerobot_sieve.recipes import DATASET_RECIPE, MANIFEST_FOLDER, make_recipe, read_recipe, write_recipe
from lerobot_sieve.settings import FORMATS, MIX_DEFAULTS, MixSettings
from lerobot_sieve.sources.corpora import DatasetCorpus, open_corpus
from lerobot_sieve.sources.inspect_videos import inspect_videos
from lerobot_sieve.sources.opening import HubId, Source, open_store, refuse_broken
from lerobot_sieve.sources.recordings import Corpus, LeftOut
from lerobot_sieve.sources.store import Store
from lerobot_sieve.verbs.manifests import ROBOT_PRESET, ROBOT_URDF, human_corpus, read_robot
from lerobot_sieve.writers.atomic import staged
from lerobot_sieve.writers.checksums import write_checksums
from lerobot_sieve.writers.mixture import HumanClip, Mixture, Shared, write_mixture

WINDOW_COLUMNS = ["source", "start_frame", "length", "source_length", "weight", "anchor_task"]


@dataclass(frozen=True)
class Mixed:
    folder: Path
    robot_episodes: int
    robot_frames: int
    human_clips: int
    human_frames: int
    settings: dict[str, Any]


def mix(
    source: Source,
    mined: str | Path,
    new_root: str | Path,
    *,
    revision: str | None = None,
    format: str = "v3.0",
    **settings: Any,
) -> Mixed:
    """`mined` is a folder made by `mine`, or a published manifest as OWNER/NAME[@REVISION].

    `settings` are the fields of MixSettings.
    """
    asked, manifest = MixSettings(**settings), _open_manifest(mined)
    if format not in FORMATS:
        raise unknown_name("--format", format, FORMATS)
    manifest.fetch(manifest.names)
    mining = read_recipe(
        manifest.root / "recipe.json", ("mined",), "--mined must be a folder made by `lerobot-sieve mine`."
    )
    given = {name: value for name in MIX_DEFAULTS if (value := getattr(asked, name)) is not None}
    chosen = replace(
        asked, **MIX_DEFAULTS | {name: mining.get("mix", MIX_DEFAULTS)[name] for name in MIX_DEFAULTS} | given
    )
    values = {name: getattr(chosen, name) for name in MIX_DEFAULTS}
    windows = _windows_by_source(manifest)
    human = human_corpus(
        chosen.human_root, None if manifest.is_remote else manifest.root, mining["human"], mining["human"]["camera"]
    )
    robot = open_corpus(
        source, revision, mining["settings"]["camera"], partial(joint_columns, settings=read_robot(manifest, ""))
    )
    if not isinstance(robot, DatasetCorpus) or human is None:
        raise SieveError("A mix needs the robot's episodes as a LeRobot dataset. Point --root at one.")

    if IS_HUMAN in robot.dataset.features:
        raise SieveError("This is a mix already. Point --root at the robot's own dataset.")

    with staged(Path(new_root), [*robot.folders, *human.folders, manifest.root], "--new_root") as folder:
        robot = replace(robot, dataset=inspect_videos(robot.dataset, robot.dataset.video_keys))
        robot_shared, fingers, broken = _robot_values(robot)
        dataset = robot.dataset.without(broken)
        refuse_broken(dataset, chosen.skip_broken)
        tasks = dict.fromkeys(episode.task for episode in dataset.episodes)
        clips = [
            clip if clip.robot_task in tasks else replace(clip, robot_task=next(iter(tasks)))
            for clip in _human_clips(human, windows, dataset.fps, fingers, values["chunk_size"])
        ]
        if not clips:
            raise SieveError(
                f"No mined clip shows all the robot's hands for {chosen.chunk_size} frames. Lower --chunk_size."
            )
        schema = write_mixture(
            folder, Mixture(dataset, robot_shared, human, clips, robot.camera, fingers), values, format
        )
        recipe = make_recipe(
            "mix",
            chosen,
            source=robot.provenance(),
            human=mining["human"],
            format=format,
            shared_widths=schema.shared_widths,
            fingers=fingers,
        )
        write_recipe(folder / DATASET_RECIPE, recipe)
        _keep_manifest(manifest, folder / MANIFEST_FOLDER, mining | {"mix": values | {"format": format}})
        write_checksums(folder)
    robot_frames, human_frames = (
        sum(episode.length for episode in dataset.episodes),
        sum(len(clip.frames) for clip in clips),
    )
    return Mixed(Path(new_root).expanduser(), len(dataset.episodes), robot_frames, len(clips), human_frames, values)


def _open_manifest(mined: str | Path) -> Store:
    repo_id, _, revision = str(mined).partition("@")
    is_pinned = revision and isinstance(mined, str) and not Path(mined).exists()
    return open_store(HubId(repo_id), revision) if is_pinned else open_store(mined)


def _windows_by_source(manifest: Store) -> dict[str, dict[str, np.ndarray]]:
    table = manifest.table("windows.parquet", WINDOW_COLUMNS)
    if table.column_names != WINDOW_COLUMNS or any(column.null_count for column in table.columns):
        raise SieveError(
            f"windows.parquet of {manifest.origin.name} needs values in {', '.join(WINDOW_COLUMNS)}. Mine again."
        )
    if not len(table):
        raise SieveError(
            f"Nothing was mined in {manifest.origin.name}, so there is nothing to mix. Train on the robot's data alone."
        )
    rows = defaultdict(list)
    for row in table.to_pylist():
        rows[row["source"]].append(row)
    return {
        source: {name: np.array([row[name] for row in rows[source]]) for name in WINDOW_COLUMNS[1:]}
        for source in sorted(rows)
    }


def _shared(tracks: Tracks, fingers: np.ndarray) -> Shared:
    return {ACTION: shared_action(tracks, fingers), STATE: shared_state(tracks, fingers)}


def _robot_values(robot: DatasetCorpus) -> tuple[dict[int, Shared], np.ndarray, dict[int, str]]:
    """Nothing is smoothed, here or for humans, since that would let a state see the frames after it."""
    shared, broken, fingers = {}, {}, np.zeros((2, 5), bool)
    for recording in track(robot.read(robot.episodes), "Reading the robot's hands", len(robot.episodes)):
        index = robot.episodes[recording.name].index
        if isinstance(recording, LeftOut):
            broken[index] = f"{recording.name} is {recording.reason}"
            continue
        tracks = tracks_of(recording, recording.fps, smooth=False, is_filtered=False)
        fingers = fingers if fingers.any() else tracks.fingers
        if fingers.any() and (tracks.fingers == fingers).all() and tracks.is_valid[:, fingers.any(1)].all():
            shared[index] = _shared(tracks, fingers)
        else:
            broken[index] = f"{recording.name} lacks a hand in some frames"
    return shared, fingers, broken


def _human_clips(
    human: Corpus, windows: dict[str, dict[str, np.ndarray]], fps: float, fingers: np.ndarray, chunk_size: int
) -> Iterator[HumanClip]:
    unused = 0
    for recording in track(human.read(windows), "Reading the human clips", len(windows)):
        mined = windows[recording.name]
        if isinstance(recording, LeftOut) or len(recording.landmarks.points) != mined["source_length"][0]:
            problem = recording.reason if isinstance(recording, LeftOut) else "not the episode that was mined"
            raise SieveError(
                f"The human episode {recording.name} is {problem}. Pass --human_root=FOLDER with the same corpus."
            )
        tracks = tracks_of(recording, fps, smooth=False)
        is_valid = tracks.is_valid[:, fingers.any(1)].all(1) & tracks.fingers[fingers].all()
        is_usable = is_valid & np.append(is_valid[1:], False)  # An action needs the next frame too.
        scale = fps / recording.fps
        starts = np.rint(mined["start_frame"] * scale).astype(int)
        ends = starts + np.rint(mined["length"] * scale).astype(int).clip(1)
        shared, frames = (
            _shared(tracks, fingers),
            np.rint(frames_at(len(recording.landmarks.points), recording.fps, fps)).astype(int),
        )
        clips = merged_clips(starts, ends, is_usable, chunk_size)
        unused += not len(clips)
        for clip in clips:
            rows, inside = slice(*clip), (starts < clip[1]) & (ends > clip[0])
            task = str(mined["anchor_task"][inside][mined["weight"][inside].argmax()])
            quality = frame_quality(starts[inside], ends[inside], mined["weight"][inside], clip)
            values = {key: column[rows].copy() for key, column in shared.items()}
            yield HumanClip(recording.name, frames[rows], recording.instruction, task, values, quality)
    if unused:
        say(
            f"Leaving out {unused} human episodes that do not show all the robot's hands for a chunk of "
            f"{chunk_size} frames."
        )


def _keep_manifest(manifest: Store, folder: Path, recipe: dict[str, Any]) -> None:
    """References, scores and weights, with nothing of the human data itself. This is what can always be published."""
    write_recipe(folder / "recipe.json", recipe)
    for name in {"windows.parquet", "matches.parquet"} & manifest.names:
        pq.write_table(
            manifest.table(name, [c for c in manifest.schema(name).names if c != "instruction"]), folder / name
        )
    for name in {ROBOT_PRESET, ROBOT_URDF} & manifest.names:
        shutil.copyfile(manifest.path(name), folder / name)
