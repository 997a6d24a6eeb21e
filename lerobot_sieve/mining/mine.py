"""`mine`: find the windows of a pool that move like a robot's demonstrations."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.opening import Source, refuse_broken
from lerobot_sieve.dataset.recipes import Recipe, make_recipe, read_recipe
from lerobot_sieve.encoders.flow import DIRECTIONS, measure_flow
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.hands.corpora import DatasetCorpus, open_corpus
from lerobot_sieve.hands.kinematics import joint_columns
from lerobot_sieve.hands.recordings import Corpus, LeftOut
from lerobot_sieve.hands.tracks import Tracks, tracks_of
from lerobot_sieve.mining.index import stored_sentences
from lerobot_sieve.mining.manifests import human_corpus
from lerobot_sieve.mining.pool.checked import CheckedPool
from lerobot_sieve.mining.pool.files import read_location, read_pool
from lerobot_sieve.mining.pool.licence import recorded_licence
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_indexes import stored_pose_index
from lerobot_sieve.mining.queries import Queries, queries_of
from lerobot_sieve.mining.result import Anchors, Mined
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.stages import rerank
from lerobot_sieve.mining.stages.cascade import Language, recall_and_rank
from lerobot_sieve.mining.windows import RATE
from lerobot_sieve.support.arrays import members_of, numbered
from lerobot_sieve.support.atomic import check_destination
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say, track

FINALISTS_PER_MATCH = 2


def mine(
    source: Source,
    pool: str | Path,
    output_dir: str | Path | None = None,
    *,
    revision: str | None = None,
    **settings: Any,
) -> Mined:
    """Mine a pool made by `index`, with the robot's episodes as queries. `settings` are the fields of MineSettings."""
    chosen = MineSettings(**settings)
    folder = Path(pool).expanduser()
    pool_recipe = read_recipe(
        folder / "recipe.json", ("pool",), "--pool must be a folder made by `lerobot-sieve index`."
    )
    if output_dir is not None:
        check_destination(Path(output_dir), [folder, *filter(None, [read_location(folder)])], "--output_dir")
    indexed = read_pool(folder)
    if not indexed.positions:
        raise SieveError(f"Every episode of {folder} has been removed. Run `lerobot-sieve index` again.")
    robot = open_corpus(source, revision, chosen.camera, partial(joint_columns, settings=chosen.robot))
    robot = _checked_robot(robot, chosen)
    if output_dir is not None:
        check_destination(Path(output_dir), robot.folders, "--output_dir")
    human_camera = pool_recipe["settings"]["camera"]
    human = human_corpus(chosen.human_root, folder, pool_recipe["source"], human_camera, chosen.rerank)
    checked = CheckedPool(indexed, human)
    anchors, queries = _read_queries(robot, chosen)

    language = Language(
        numbered(anchors.tasks)[queries.episodes],
        embed_sentences(list(dict.fromkeys(anchors.tasks)), chosen.cache_dir, chosen.device),
        numbered(indexed.instructions),
        stored_sentences(folder, indexed, chosen),
    )
    can_rerank = chosen.rerank and any(map(robot.has_video, anchors.names))
    if chosen.rerank and not can_rerank:
        say("The robot's dataset has no video, so optical flow cannot check the matches.")
    count = chosen.matches * (FINALISTS_PER_MATCH if can_rerank else 1)
    pose_index = partial(stored_pose_index, folder, indexed)
    found, recalled = recall_and_rank(checked.pool, queries, language, pose_index, chosen.candidates, count)
    counts = {"queries": len(queries), "recalled": recalled, "ranked": len(found)}

    found = found[found.quality >= chosen.min_quality]  # Flow only lowers quality, so the rest need no reading.
    checked.check(indexed.names[at] for at in np.unique(indexed.episode_of(found.starts)))
    if can_rerank and human is not None:
        describe = partial(_flow_descriptors, cache=Cache(chosen.cache_dir, "flow"), engine=chosen.engine)
        human_episodes = indexed.episode_of(found.starts)
        seen_by_robot = describe(robot, anchors, queries.episodes[found.queries], queries.steps[found.queries])
        seen_by_human = describe(human, indexed, human_episodes, indexed.step_in_episode(found.starts))
        unreadable = sorted({indexed.names[at] for at in human_episodes[np.isnan(seen_by_human).any(1)]})
        if unreadable:
            say(f"Leaving out human episodes whose video cannot be read: {abridged(unreadable)}.")
        found = rerank.reranked(found, seen_by_robot, seen_by_human, chosen.matches)
        counts["re-ranked"] = len(found)
        found = found[found.quality >= chosen.min_quality]
    counts["good enough"] = len(found)
    is_matched = np.bincount(found.queries, minlength=len(queries)) > 0
    found = found.within(max(1, int(chosen.keep * checked.pool.window_count)))
    counts["within --keep"] = len(found)

    recipe = make_recipe(
        "mined",
        _without_local_paths(chosen),
        source=robot.provenance(),
        human=pool_recipe["source"] | {"licence": _human_licence(pool_recipe, human), "camera": human_camera},
        sentence_model=pool_recipe["sentence_model"],
        stage_counts=counts,
    )
    mined = Mined(robot, human, anchors, queries, checked.pool, found, is_matched, counts, recipe, chosen.cache_dir)
    if output_dir is not None:
        mined.write(output_dir)
    return mined


def _without_local_paths(settings: MineSettings) -> MineSettings:
    """A recipe keeps only the name of a Path."""
    preset = settings.robot.preset and Path(settings.robot.preset).stem
    files = [settings.robot.urdf] if isinstance(settings.robot.urdf, str | Path) else settings.robot.urdf
    robot = replace(settings.robot, preset=preset, urdf=files and [Path(file) for file in files])
    return replace(settings, robot=robot)


def _human_licence(pool_recipe: Recipe, human: Corpus | None) -> str | None:
    if human is None:
        return pool_recipe["source"]["licence"]
    return recorded_licence(pool_recipe, human.provenance()["licence"]).name


def _checked_robot(robot: Corpus, settings: MineSettings) -> Corpus:
    if not isinstance(robot, DatasetCorpus):
        return robot
    dataset = inspect_videos(robot.dataset, [robot.camera] if robot.camera and settings.rerank else [])
    refuse_broken(dataset, settings.skip_broken)
    return replace(robot, dataset=replace(dataset, broken={}))


def _read_queries(robot: Corpus, settings: MineSettings) -> tuple[Anchors, Queries]:
    names = robot.names()
    read = []
    broken = []

    def episodes() -> Iterator[Tracks]:
        for position, recording in enumerate(track(robot.read(names), "Reading the robot's hands", len(names))):
            if isinstance(recording, LeftOut):
                broken.append(f"{recording.name} is {recording.reason}")
                continue
            index = robot.episodes[recording.name].index if isinstance(robot, DatasetCorpus) else position
            read.append((recording.name, index, recording.instruction, recording.fps, len(recording.landmarks.points)))
            yield tracks_of(recording, RATE)
        if broken and not (settings.skip_broken and read):
            raise SieveError(
                "\n  ".join(["Some robot episodes cannot be read. Repair them, or pass --skip_broken=true.", *broken])
            )

    queries = queries_of(episodes(), settings.stride)
    if not len(queries):
        raise SieveError(
            "No hand of the robot moves for a whole second, so there is nothing to match. Check --robot.preset."
        )
    found_names, indices, tasks, fps, lengths = zip(*read, strict=True)
    return Anchors(list(found_names), np.array(indices), list(tasks), np.array(fps), np.array(lengths)), queries


def _flow_descriptors(
    corpus: Corpus, listing: Anchors | Pool, episodes: np.ndarray, steps: np.ndarray, cache: Cache, engine: str
) -> np.ndarray:
    numbers = rerank.pair_numbers(steps)
    groups = {int(episodes[members[0]]): members for members in members_of(episodes) if len(members)}
    needed = {episode: np.unique(numbers[members]) for episode, members in groups.items()}
    pairs = {
        listing.names[e]: rerank.pair_frames(wanted, listing.fps[e], listing.lengths[e]) for e, wanted in needed.items()
    }
    flows, histograms = measure_flow(corpus, pairs, cache, engine), np.zeros((*numbers.shape, DIRECTIONS), np.float32)
    for episode, members in groups.items():
        histograms[members] = flows[listing.names[episode]][np.searchsorted(needed[episode], numbers[members])]
    return rerank.descriptors(histograms)
