"""`mix`: one dataset of a robot's episodes and the clips mined for it.

1. The manifest's windows.parquet names the human episodes, and the windows in each (mined_episodes.py).
2. The robot's episodes are checked, and given the values that humans have too (robot.py).
3. Each human episode's windows merge into clips, with those same values (human_clips.py).
4. Episodes and clips are weighted and interleaved (plan.py), and written with one set of columns (writing.py).
5. The mix records how it was made, and keeps a copy of the manifest that can be published (manifest.py).
"""

from dataclasses import dataclass, replace
from pathlib import Path

from lerobot_sieve.dataset.checksums import write_checksums
from lerobot_sieve.dataset.mix_columns import IS_HUMAN
from lerobot_sieve.dataset.reading.opening import Source
from lerobot_sieve.dataset.recipes import (
    DATASET_RECIPE,
    MANIFEST_FOLDER,
    MixChoices,
    MixRecipe,
    StoredJointOrder,
    recipe_header,
    write_recipe,
)
from lerobot_sieve.dataset.settings import FORMATS
from lerobot_sieve.hands.corpora import DatasetCorpus
from lerobot_sieve.hands.joint_order import preset_order
from lerobot_sieve.mining.geometry import kinematics_of, read_robot
from lerobot_sieve.mining.robot import open_robot
from lerobot_sieve.mixing.clips import Draws
from lerobot_sieve.mixing.human_clips import human_clips
from lerobot_sieve.mixing.manifest import Manifest, open_manifest
from lerobot_sieve.mixing.mined_episodes import provenance_of_clips, read_mined_episodes, refuse_changed
from lerobot_sieve.mixing.robot import read_robot_side
from lerobot_sieve.mixing.settings import MixSettings, MixValues, defaults_for
from lerobot_sieve.mixing.writing import Mixture, write_mixture
from lerobot_sieve.support.atomic import staged
from lerobot_sieve.support.errors import SieveError, suggesting_keywords, unknown_name
from lerobot_sieve.support.progress import say


@dataclass(frozen=True, kw_only=True)
class Mixed:
    """What `mix` wrote.

    Attributes:
        folder: The new dataset's folder.
        robot_episodes: The number of the robot's episodes in it.
        robot_frames: The number of their frames.
        human_clips: The number of human clips, each of which is an episode.
        human_frames: The number of their frames, at the robot's rate.
        settings: A dict of the `human_share`, `chunk_size`, `layout` and `max_repeats` that were used.
        draws: Its `human_share` is the share of the draws that human frames really get, and its `repeats` is how many
            times as often one of them is drawn as a robot's frame, at most.
    """

    folder: Path
    robot_episodes: int
    robot_frames: int
    human_clips: int
    human_frames: int
    settings: MixValues
    draws: Draws


@suggesting_keywords
def mix(
    source: Source,
    mined: str | Path,
    new_root: str | Path,
    *,
    revision: str | None = None,
    format: str = "v3.0",
    human_share: float | None = None,
    chunk_size: int | None = None,
    layout: str | None = None,
    max_repeats: float | None = None,
    human_root: Path | None = None,
    skip_broken: bool = False,
    cache_dir: Path | None = None,
) -> Mixed:
    """Write a robot's episodes and the human clips mined for it as one weighted LeRobot dataset.

    If `mined` is a published manifest, then `human_share`, `chunk_size`, `layout` and `max_repeats` default to what it
    was mixed with. Values are converted as flags are, so a path may be given as text.

    Args:
        source: The robot's episodes: a folder, a Hub id, a LeRobotDataset or a datasets.Dataset.
        mined: A folder made by `mine`, or a published manifest as OWNER/NAME[@REVISION].
        new_root: A new or empty folder for the mix.
        revision: A branch, tag or commit, if `source` is on the Hub.
        format: "v3.0", or "v2.1" for openpi and Isaac-GR00T.
        human_share: The share of training's draws that go to human frames. With None, 0.5.
        chunk_size: Each human clip holds an action chunk of this many frames. With None, 30.
        layout: "shared" has only the values that humans have too, and is the default. "joined" appends the robot's
            own, and needs a trainer that applies masks.
        max_repeats: No human frame is drawn more than this many times as often as a robot's. If there are too few for
            that, they get less than `human_share`. With None, 4.
        human_root: Your copy of the human data. With None, it is sought where it was when indexed.
        skip_broken: Go on without robot episodes whose files are broken, or whose values are not finite.
        cache_dir: The folder for what is learnt of video files. With None, $HF_HOME/lerobot-sieve.

    Returns:
        Where the mix is, how much of each kind it holds, and the settings that were used.

    Raises:
        SieveError: If a setting is not valid, a robot episode is broken, nothing was mined, or the human data is not
            what was mined. Nothing is written then.
    """
    asked = MixSettings(
        human_share=human_share,
        chunk_size=chunk_size,
        layout=layout,
        max_repeats=max_repeats,
        human_root=human_root,
        skip_broken=skip_broken,
        cache_dir=cache_dir,
    )
    if format not in FORMATS:
        raise unknown_name("--format", format, FORMATS)
    manifest = open_manifest(mined)
    values = asked.values_or(defaults_for(manifest.recipe))
    settings = replace(asked, **values)  # This checks a published manifest's values too.
    mined_episodes = read_mined_episodes(manifest.store)
    human = manifest.human_data(settings.human_root).open()
    robot_corpus = _open_robot_as_mined(source, revision, manifest)

    sources = [*robot_corpus.folders, *human.folders, manifest.store.root]
    with staged(Path(new_root), sources, "--new_root") as folder:
        # A manifest of format 1 must give the rows that it always gave.
        robot = read_robot_side(robot_corpus, settings, may_calibrate=manifest.recipe["format_version"] > 1)
        refuse_changed(human, mined_episodes)
        human_provenance = provenance_of_clips(human, mined_episodes, manifest.recipe["human"])
        joint_order = _joint_order(robot_corpus, manifest)
        clips = human_clips(human, mined_episodes, robot, values["chunk_size"])
        mixture = Mixture(robot=robot, human=human, clips=clips)
        schema, draws = write_mixture(folder, mixture, values, format, settings.cache_dir)

        recipe = MixRecipe(
            **recipe_header("mix", settings, robot_corpus.provenance()),
            human=human_provenance,
            format=format,
            shared_widths=schema.shared_widths,
            fingers=robot.fingers.tolist(),
            own_widths={column.key: len(column.own_names) for column in (schema.action, schema.state)},
            state_columns=list(schema.state.own),
        )
        if robot.stored_hands is not None:
            recipe["stored_hands"] = robot.stored_hands
        if joint_order is not None:
            recipe["joint_order"] = joint_order
        write_recipe(folder / DATASET_RECIPE, recipe)
        manifest.write_copy(folder / MANIFEST_FOLDER, human_provenance, MixChoices(**values, format=format))
        write_checksums(folder)

    return Mixed(
        folder=Path(new_root).expanduser(),
        robot_episodes=len(robot.dataset.episodes),
        robot_frames=sum(episode.length for episode in robot.dataset.episodes),
        human_clips=len(clips),
        human_frames=sum(len(clip.frames) for clip in clips),
        settings=values,
        draws=draws,
    )


def _open_robot_as_mined(source: Source, revision: str | None, manifest: Manifest) -> DatasetCorpus:
    """With the head camera and the geometry that `mine` was given."""
    geometry = read_robot(manifest.store, prefix="")
    robot = open_robot(source, revision, manifest.recipe["settings"]["camera"], geometry)
    if not isinstance(robot, DatasetCorpus):
        raise SieveError("A mix needs the robot's episodes as a LeRobot dataset. Point --root at one.")
    if IS_HUMAN in robot.dataset.features:
        raise SieveError("This is a mix already. Point --root at the robot's own dataset.")
    return robot


def _joint_order(robot: DatasetCorpus, manifest: Manifest) -> StoredJointOrder | None:
    """What a checkpoint needs in order to read a live state as the mix's rows were read."""
    kinematics = kinematics_of(robot)
    if kinematics is None:
        return None
    order = kinematics.order
    if manifest.recipe["format_version"] == 1 and order != preset_order(kinematics.robot):
        say("This manifest was mined with the joints read by position, which their names contradict. Mine again.")
    return StoredJointOrder(width=order.width, positions=order.positions)
