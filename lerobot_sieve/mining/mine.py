"""`mine`: find the windows of a pool that move like a robot's demonstrations.

A window is one second of hands (windows.py), and a pool holds those of the humans (index.py). A query is a window of
the robot's, and a match pairs it with a human one.

1. The robot's episodes are checked, and cut into queries (robot.py).
2. For each query, human episodes are recalled, and ranked by their best window (stages/cascade.py). The first few are
   its finalists, and each of those matches gets a quality from 0 to 1 (stages/distances.py).
3. With `rerank`, the quality is lowered where optical flow disagrees (stages/rerank.py).
4. Matches that are no better than chance go (stages/chance.py), and `keep` caps the number of distinct windows
   (stages/cuts.py). Each finalist carries its fate, from which the coverage and the counts after each stage are both
   read (findings.py).
5. Each window that is left is weighted by its best quality (tables.py), and written to windows.parquet (result.py).

mixing/mix.py reads that file, and merges the windows into clips.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from lerobot_sieve.dataset.reading.opening import Source
from lerobot_sieve.dataset.recipes import MinedRecipe, PoolRecipe, Provenance, recipe_header
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.funnel import stage_counts
from lerobot_sieve.mining.human_data import HumanData
from lerobot_sieve.mining.pool.checked import CheckedPool
from lerobot_sieve.mining.pool.licence import recorded_licence
from lerobot_sieve.mining.pool.sentences import stored_sentences
from lerobot_sieve.mining.pool.stored import StoredPool, open_pool
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.result import Mined
from lerobot_sieve.mining.robot import QueryingRobot, open_robot, read_queries
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.stages.at_random import with_random_windows
from lerobot_sieve.mining.stages.cascade import Language, Ranked, recall_and_rank
from lerobot_sieve.mining.stages.chance import chance_quality, decoys_of
from lerobot_sieve.mining.stages.cuts import cut_by_quality, cut_to_matches, cut_to_windows
from lerobot_sieve.mining.stages.rerank import rerank_by_flow
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.atomic import check_destination
from lerobot_sieve.support.errors import suggesting_keywords
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.settings import suggesting_groups

# Re-ranking needs more finalists than it keeps, and each costs a read of video. The factor has not been tuned.
FINALISTS_PER_MATCH = 2
DEFAULT_ROBOT = RobotSettings()


@suggesting_groups(MineSettings)
@suggesting_keywords
def mine(
    source: Source,
    pool: str | Path,
    output_dir: str | Path | None = None,
    *,
    revision: str | None = None,
    method: str = "sieve",
    keep: float | None = None,
    min_quality: float | None = None,
    rerank: bool = False,
    seed: int = 0,
    stride: int = 15,
    candidates: int = 100,
    matches: int = 10,
    camera: str | None = None,
    human_root: Path | None = None,
    skip_broken: bool = False,
    robot: RobotSettings = DEFAULT_ROBOT,
    device: str | None = None,
    cache_dir: Path | None = None,
    engine: str = "local",
) -> Mined:
    """Find the human windows that move like a robot's demonstrations.

    Each second of the robot's episodes in which a hand moves is a query. Values are converted as flags are, so a
    path may be given as text, and `robot` as a dict.

    Args:
        source: The robot's episodes: a folder, a Hub id, a LeRobotDataset or a datasets.Dataset. They need tracked
            hands, or the joint angles of a robot with fingers.
        pool: A folder made by `index`.
        output_dir: A new or empty folder for the tables and the report. With None, nothing is written.
        revision: A branch, tag or commit, if `source` is on the Hub.
        method: "sieve"; "paper" for SiMDex as published, with no cuts and equal weights; or "random" for as many
            windows as "paper" would give, drawn at random.
        keep: Mine at most this fraction of the pool's windows. With None, 0.05 for "sieve" and else 1.
        min_quality: Drop matches of lower quality, which runs from 0 to 1. With None, it is what unrelated motion
            reaches in this pool for "sieve", and else 0.
        rerank: Check the finalists by optical flow. This needs the human videos.
        seed: The seed of the "random" method.
        stride: Steps, at 30 a second, from one query to the next.
        candidates: Human episodes recalled for each query.
        matches: Matches kept for each query, each from another episode.
        camera: The robot's head camera. With None, it is found by name.
        human_root: Your copy of the human data. With None, it is sought where it was when indexed.
        skip_broken: Go on without robot episodes whose files are broken.
        robot: The preset and the URDF files that turn joint angles into hands.
        device: The sentence model's device, such as "cpu" or "cuda:1". With None, the fastest present.
        cache_dir: The folder for cached features. With None, $HF_HOME/lerobot-sieve.
        engine: "local", or "ray" to spread optical flow over a cluster.

    Returns:
        The matches, the windows that they name, what was left uncovered, and what was rejected there.

    Raises:
        SieveError: If a setting is not valid, a robot episode is broken, no hand of the robot moves, or the human
            data is not what was indexed.
    """
    settings = MineSettings(
        method=method,
        keep=keep,
        min_quality=min_quality,
        rerank=rerank,
        seed=seed,
        stride=stride,
        candidates=candidates,
        matches=matches,
        camera=camera,
        human_root=human_root,
        skip_broken=skip_broken,
        robot=robot,
        device=device,
        cache_dir=cache_dir,
        engine=engine,
    )
    stored = open_pool(Path(pool).expanduser())
    _check_output(output_dir, stored.folders)
    robot_corpus = open_robot(source, revision, settings.camera, settings.robot)
    _check_output(output_dir, robot_corpus.folders)
    checked = CheckedPool(stored.pool, _open_human_data(stored, settings))

    querying_robot = read_queries(robot_corpus, settings)
    findings = _find_matches(querying_robot, stored, checked, settings)

    mined = Mined(findings, _recipe(findings, stored.recipe, settings))
    if output_dir is not None:
        mined.write(output_dir)
    return mined


def _find_matches(robot: QueryingRobot, stored: StoredPool, checked: CheckedPool, settings: MineSettings) -> Findings:
    """Steps 2 to 4. The pool that is searched is `checked`'s; `stored` gives what is kept on disk for all of it."""
    human = checked.corpus  # It is None only if `rerank` is off.
    can_rerank = _can_rerank(robot, settings)
    finalist_count = settings.matches
    if can_rerank:
        finalist_count *= FINALISTS_PER_MATCH

    search = partial(
        recall_and_rank,
        checked.pool,
        pose_index=stored.pose_index,
        candidates=settings.candidates,
        finalists=finalist_count,
    )
    ranked, min_quality = _ranked_with_cut(robot.queries, _language(robot, stored, settings), search, settings)
    finalists = cut_by_quality(ranked.matches, min_quality, Fate.UNLIKE_MOTION)
    checked.refuse_changed(checked.pool.names_of(finalists.kept().starts))

    if can_rerank and human is not None:
        finalists = rerank_by_flow(finalists, robot, human, checked.pool, settings)
        finalists = cut_by_quality(finalists, min_quality, Fate.UNLIKE_FLOW)
        finalists = cut_to_matches(finalists, settings.matches)

    window_budget = max(1, int(settings.window_share * checked.pool.window_count))
    finalists = cut_to_windows(finalists, window_budget)
    if settings.method == "random":
        finalists = with_random_windows(finalists, robot.queries, checked.pool, settings.seed)
        checked.refuse_changed(checked.pool.names_of(finalists.kept().starts))
    return Findings(
        robot=robot,
        checked=checked,
        settings=settings,
        min_quality=min_quality,
        recalled_count=len(ranked.recalled_for),
        finalists=finalists,
        was_reranked=can_rerank,
    )


def _ranked_with_cut(
    queries: Queries, language: Language, search: Callable[[Queries, Language], Ranked], settings: MineSettings
) -> tuple[Ranked, float]:
    """The finalists, and the least quality that one needs. Decoys go along with the queries, to share their search."""
    if settings.min_quality is not None or settings.is_published:
        return search(queries, language), settings.min_quality or 0.0
    decoys = decoys_of(queries)
    everyone = Queries.joined([queries, decoys.queries])
    found = search(everyone, language.with_copies_of(decoys.origins))
    ranked = found.of_queries(0, len(queries))
    by_chance = found.of_queries(len(queries), len(everyone))
    return ranked, chance_quality(queries, ranked.matches, decoys, by_chance.matches)


def _check_output(output_dir: str | Path | None, sources: list[Path]) -> None:
    if output_dir is not None:
        check_destination(Path(output_dir), sources, "--output_dir")


def _open_human_data(stored: StoredPool, settings: MineSettings) -> Corpus | None:
    """The pool holds the hands, so only re-ranking cannot do without the data itself."""
    human_data = HumanData(
        provenance=stored.recipe["source"],
        camera=stored.recipe["settings"]["camera"],
        human_root=settings.human_root,
        indexed_at=stored.human_folder,
    )
    if settings.rerank:
        return human_data.open()
    return human_data.open_if_present()


def _can_rerank(robot: QueryingRobot, settings: MineSettings) -> bool:
    if not settings.rerank:
        return False
    has_video = any(robot.corpus.has_video(name) for name in robot.episodes.names)
    if not has_video:
        say("The robot's dataset has no video, so optical flow cannot check the matches.")
    return has_video


def _language(robot: QueryingRobot, stored: StoredPool, settings: MineSettings) -> Language:
    tasks = robot.episodes.tasks
    return Language(
        robot=embed_sentences(list(dict.fromkeys(tasks)), settings.cache_dir, settings.device),
        of_queries=numbered(tasks)[robot.queries.episodes],
        human=stored_sentences(stored.folder, stored.pool, settings),
        of_episodes=numbered(stored.pool.instructions),
    )


def _recipe(findings: Findings, pool_recipe: PoolRecipe, settings: MineSettings) -> MinedRecipe:
    in_force = replace(settings, keep=settings.window_share, min_quality=findings.min_quality)
    header = recipe_header("mined", _without_local_paths(in_force), findings.robot.corpus.provenance())
    return MinedRecipe(
        **header,
        human=_human_provenance(pool_recipe, findings.human),
        sentence_model=pool_recipe["sentence_model"],
        stage_counts=stage_counts(findings),
    )


def _without_local_paths(settings: MineSettings) -> MineSettings:
    """A recipe keeps only the name of each Path. But a preset is text, even if it names a file."""
    if settings.robot.preset is None:
        return settings
    preset_name = Path(settings.robot.preset).stem
    return replace(settings, robot=replace(settings.robot, preset=preset_name))


def _human_provenance(pool_recipe: PoolRecipe, human: Corpus | None) -> Provenance:
    provenance = pool_recipe["source"].copy()
    provenance["camera"] = pool_recipe["settings"]["camera"]
    if human is not None:
        provenance["licence"] = recorded_licence(pool_recipe, human.provenance()["licence"]).name
    return provenance
