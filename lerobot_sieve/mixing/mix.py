"""`mix`: one dataset of a robot's episodes and the clips mined for it."""

import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from lerobot_sieve.dataset.checksums import write_checksums
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.mix_columns import IS_HUMAN
from lerobot_sieve.dataset.reading.opening import HubId, Source, open_store, refuse_broken
from lerobot_sieve.dataset.recipes import (
    DATASET_RECIPE,
    MANIFEST_FOLDER,
    Recipe,
    make_recipe,
    read_recipe,
    write_recipe,
)
from lerobot_sieve.dataset.settings import FORMATS
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.corpora import DatasetCorpus, open_corpus
from lerobot_sieve.hands.joint_order import preset_order
from lerobot_sieve.hands.kinematics import Kinematics, joint_columns
from lerobot_sieve.mining.manifests import ROBOT_PRESET, ROBOT_URDF, human_corpus, read_robot
from lerobot_sieve.mixing.human_clips import human_clips, licence_of_clips, mined_episodes, refuse_changed
from lerobot_sieve.mixing.robot import robot_side
from lerobot_sieve.mixing.settings import MIX_DEFAULTS, MixSettings
from lerobot_sieve.mixing.writing import HumanClip, Mixture, write_mixture
from lerobot_sieve.support.atomic import staged
from lerobot_sieve.support.errors import SieveError, unknown_name
from lerobot_sieve.support.progress import say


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
    asked = MixSettings(**settings)
    if format not in FORMATS:
        raise unknown_name("--format", format, FORMATS)
    manifest = _open_manifest(mined)
    manifest.fetch(manifest.names)
    mining = read_recipe(
        manifest.root / "recipe.json", ("mined",), "--mined must be a folder made by `lerobot-sieve mine`."
    )
    values = _mixing_values(asked, mining)
    chosen = replace(asked, **values)
    episodes = mined_episodes(manifest)
    manifest_folder = None if manifest.is_remote else manifest.root
    human = human_corpus(chosen.human_root, manifest_folder, mining["human"], mining["human"]["camera"])
    kinematics = partial(joint_columns, settings=read_robot(manifest, ""))
    robot = open_corpus(source, revision, mining["settings"]["camera"], kinematics)
    if not isinstance(robot, DatasetCorpus) or human is None:
        raise SieveError("A mix needs the robot's episodes as a LeRobot dataset. Point --root at one.")
    if IS_HUMAN in robot.dataset.features:
        raise SieveError("This is a mix already. Point --root at the robot's own dataset.")

    with staged(Path(new_root), [*robot.folders, *human.folders, manifest.root], "--new_root") as folder:
        side = robot_side(robot)
        dataset = side.dataset
        refuse_broken(dataset, chosen.skip_broken)
        refuse_changed(human, episodes)
        human_source = mining["human"] | {"licence": licence_of_clips(human, episodes, mining["human"]["licence"])}
        joint_entries = _joint_entries(robot, mining)
        clips = _filed(human_clips(human, episodes, dataset.fps, side.fingers, values["chunk_size"]), dataset)
        if not clips:
            raise SieveError(
                f"No mined clip shows all the robot's hands for {chosen.chunk_size} frames. Lower --chunk_size."
            )
        mixture = Mixture(dataset, side.shared, human, clips, robot.camera, side.fingers)
        schema = write_mixture(folder, mixture, values, format)
        recipe = make_recipe(
            "mix",
            chosen,
            source=robot.provenance(),
            human=human_source,
            format=format,
            shared_widths=schema.shared_widths,
            fingers=side.fingers,
            **joint_entries,
        )
        write_recipe(folder / DATASET_RECIPE, recipe)
        manifest_recipe = mining | {"human": human_source, "mix": values | {"format": format}}
        _keep_manifest(manifest, folder / MANIFEST_FOLDER, manifest_recipe)
        write_checksums(folder)
    robot_frames = sum(episode.length for episode in dataset.episodes)
    human_frames = sum(len(clip.frames) for clip in clips)
    return Mixed(Path(new_root).expanduser(), len(dataset.episodes), robot_frames, len(clips), human_frames, values)


def _open_manifest(mined: str | Path) -> Store:
    repo_id, _, revision = str(mined).partition("@")
    is_pinned = revision and isinstance(mined, str) and not Path(mined).exists()
    return open_store(HubId(repo_id), revision) if is_pinned else open_store(mined)


def _mixing_values(asked: MixSettings, mining: Recipe) -> Recipe:
    """Each as it was asked for, or else as a published manifest has it, or else its default."""
    fallbacks = mining.get("mix", MIX_DEFAULTS)
    values = {}
    for name in MIX_DEFAULTS:
        given = getattr(asked, name)
        values[name] = fallbacks[name] if given is None else given
    return values


def _joint_entries(robot: DatasetCorpus, mining: Recipe) -> Recipe:
    """What RobotAdapter needs in order to read a live state as the mix's rows were read."""
    kinematics = robot.hands.landmarks
    if not isinstance(kinematics, Kinematics):
        return {}
    if mining["format_version"] == 1 and kinematics.order != preset_order(kinematics.robot):
        say("This manifest was mined with the joints read by position, which their names contradict. Mine again.")
    return {"joint_order": asdict(kinematics.order)}


def _filed(clips: Iterable[HumanClip], dataset: Dataset) -> list[HumanClip]:
    """A clip that matched a task which this dataset lacks goes under its first."""
    tasks = {episode.task for episode in dataset.episodes}
    filed = []
    for clip in clips:
        if clip.robot_task not in tasks:
            clip = replace(clip, robot_task=dataset.episodes[0].task)
        filed.append(clip)
    return filed


def _keep_manifest(manifest: Store, folder: Path, recipe: dict[str, Any]) -> None:
    """References, scores and weights, with nothing of the human data itself. This is what can always be published."""
    write_recipe(folder / "recipe.json", recipe)
    for name in {"windows.parquet", "matches.parquet"} & manifest.names:
        pq.write_table(
            manifest.table(name, [c for c in manifest.schema(name).names if c != "instruction"]), folder / name
        )
    for name in {ROBOT_PRESET, ROBOT_URDF} & manifest.names:
        shutil.copyfile(manifest.path(name), folder / name)
