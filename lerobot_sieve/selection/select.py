"""`select`: rank a dataset's episodes, and keep the best.

An episode is dropped at one of three steps of `select_from`:

1. It is not eligible, because of --episodes (eligibility.py), or another source has it too (sources/duplicates.py).
2. It is broken, and --skip_broken lets the run go on without it (inspecting.py).
3. It is excluded, or ranks past the budget (budget.py). By default only faults (faults/) and copies do, which rank
   last. Under a smaller budget (ranking/sieve.py) so does an episode that is odd, is much like another
   (ranking/novelty.py), or does only what better ones do (ranking/exposure.py), unless its task would be left with
   too few (ranking/floors.py). With --like, the order is instead that of likeness to the target (like/).

`Decision.indices` (decision.py) lists what is left, and reasons.py puts each outcome into words.
Before they are ranked, episodes lose the waits at their ends (trimming/trim.py).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from lerobot_sieve.dataset.episodes import Dataset, Label
from lerobot_sieve.dataset.joining.join import joined, settled
from lerobot_sieve.dataset.joining.parts import Joined, has_several_sources
from lerobot_sieve.dataset.joining.renaming import refuse_unused_entries
from lerobot_sieve.dataset.mix_columns import IS_HUMAN
from lerobot_sieve.dataset.reading.opening import Source, open_datasets
from lerobot_sieve.encoders.settings import EncoderSettings
from lerobot_sieve.selection.eligibility import Eligible, eligible_episodes
from lerobot_sieve.selection.inspecting import inspect_with_motion, inspect_without_motion
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.rankers import ranker_for
from lerobot_sieve.selection.result import Selection
from lerobot_sieve.selection.settings import PaperSettings, SelectSettings
from lerobot_sieve.selection.sources.duplicates import without_duplicates
from lerobot_sieve.selection.trimming.trim import Trimming, trimmed_as_asked
from lerobot_sieve.support.cache import Cache, cache_folder
from lerobot_sieve.support.conversion import Auto
from lerobot_sieve.support.errors import SieveError, suggesting_keywords
from lerobot_sieve.support.progress import about, say
from lerobot_sieve.support.settings import suggesting_groups

if TYPE_CHECKING:
    from lerobot_sieve.encoders.job import Encoder
    from lerobot_sieve.selection.embeddings import Embeddings


@suggesting_groups(SelectSettings)
@suggesting_keywords
def select(
    source: Source | Sequence[Source],
    keep: float | Auto | None = None,
    *,
    like: Source | None = None,
    keep_episodes: int | None = None,
    keep_frames: float | None = None,
    method: str = "sieve",
    trim: bool | None = None,
    seed: int = 0,
    episodes: Sequence[Label] | None = None,
    exclude_episodes: Sequence[Label] | None = None,
    include_episodes: Sequence[Label] | None = None,
    rename_map: Mapping[str, str] | None = None,
    same_units: bool = False,
    camera: str | None = None,
    gripper: list[str] | None = None,
    skip_broken: bool = False,
    encoder: "EncoderSettings | Encoder | None" = None,
    embeddings: "Embeddings | None" = None,
    paper: PaperSettings | None = None,
    revision: str | None = None,
    episode_column: str | None = None,
    fps: float | None = None,
    device: str | None = None,
    cache_dir: Path | str | None = None,
    engine: str = "local",
) -> Selection:
    """Choose the episodes that teach most. No dataset is written until `Selection.write`.

    A list may also be any array, tensor or collection, or a single value. Nested settings may also be dicts.

    Args:
        source: A folder, a Hub id, a LeRobotDataset, or a datasets.Dataset with an episode column. Several, in
            a list, are judged together and written as one. A Hub id may end in "@" and a revision.
        keep: The fraction of the episodes to keep, or "auto" to drop only faults and copies. Give at most one of the
            three budgets. With none, this is "auto", or 0.5 for a method other than "sieve".
        like: A target, which is any one source. Episodes are then ranked by how well they match its episodes, and
            "auto" keeps only those that do. It is not written, unless it is among the sources too.
        keep_episodes: The number of episodes to keep.
        keep_frames: The fraction of the frames to keep.
        method: How to rank the episodes: "sieve", "paper", "random" or "shortest". The last two load no model.
        trim: Whether to take the waiting off the ends of episodes. Unset, only "sieve" does.
        seed: The seed of every random choice. "sieve" and "shortest" make none.
        episodes: Choose only among these episodes. Unset, among all. An entry of this list and the next two is a
            number or a range, such as "10-19". With several sources it is such as "monday:3", or a source's name.
        exclude_episodes: Never keep these episodes. They are still ranked, so the next best take their places.
        include_episodes: Always keep these episodes. They count toward the budget.
        rename_map: New keys for cameras or columns, by their old ones. "SOURCE:KEY" renames in one source alone.
        same_units: Take the sources, and the target, to have the same units, even if their values suggest not.
        camera: The camera to describe segments by, or "none". Unset, one that overlooks the scene.
        gripper: One entry for each hand: a name, a column, "action:6" or "action:7-12"; or "none" to cut at pauses.
            Unset, the grippers are found from the data.
        skip_broken: Go on without the episodes whose files are broken.
        encoder: Settings that choose thumbnails or V-JEPA 2, or your own encoder: an object with `encode(clips)`.
        embeddings: Ready features, in place of an encoder: a column's name, or an array for each episode index. An
            array is (frames, width), with every recorded frame, or one vector for the whole episode.
        paper: The paper's ablations, for method="paper".
        revision: The branch, tag or commit of a dataset on the Hub. Unset, the version tag that lerobot loads.
        episode_column: The column of a datasets.Dataset that says which episode a row is of, if it cannot be found.
        fps: The frame rate of a datasets.Dataset, if it cannot be found.
        device: The device for the model, such as "cpu", "cuda:1" or "mps". Unset, the fastest present.
        cache_dir: The folder for cached features and rankings. Unset, $HF_HOME/lerobot-sieve.
        engine: "local", or "ray" to spread the work on video over every GPU or node.

    Returns:
        Which episodes are kept and why. It can be cut to another budget, and written.

    Raises:
        SieveError: A setting is wrong, or the dataset cannot be read. The message names the cause and the remedy.
    """
    own_encoder = _own_encoder(encoder)
    encoder_settings = encoder if own_encoder is None else None
    # SelectSettings converts each value to its field's type, which is what the casts stand for.
    settings = SelectSettings(
        keep=keep,
        keep_episodes=keep_episodes,
        keep_frames=keep_frames,
        method=method,
        trim=trim,
        seed=seed,
        episodes=episodes,
        exclude_episodes=exclude_episodes,
        include_episodes=include_episodes,
        rename_map=rename_map,
        same_units=same_units,
        camera=camera,
        gripper=gripper,
        skip_broken=skip_broken,
        encoder=cast(EncoderSettings, encoder_settings),
        paper=cast(PaperSettings, paper),
        device=device,
        cache_dir=cast(Path | None, cache_dir),
        engine=engine,
    )
    datasets = open_datasets(source, revision, episode_column, fps)
    target = None if like is None else open_target(like, episode_column, fps)
    return select_from(datasets, settings, own_encoder, embeddings, target)


def open_target(like: Source, episode_column: str | None = None, fps: float | None = None) -> Dataset:
    with about("--like"):
        target, *others = open_datasets(like, None, episode_column, fps)
    if others:
        raise SieveError("--like takes one dataset. Join the targets with `select` first.")
    return target


def select_from(
    datasets: list[Dataset],
    settings: SelectSettings,
    encoder: "Encoder | None" = None,
    embeddings: "Embeddings | None" = None,
    target: Dataset | None = None,
) -> Selection:
    """`select`, for datasets that are already open. `encoder` is the user's own, if there is one."""
    for dataset in datasets:
        _check_source(dataset, settings)
    refuse_unused_entries(datasets if target is None else [*datasets, target], settings.rename_map)
    source = joined(datasets, settings.rename_map)
    ranker = ranker_for(settings)
    eligible = eligible_episodes(source, settings)
    search = None
    if target is not None:
        from lerobot_sieve.selection.like.search import Search

        _check_source(target, settings)
        search = Search(target, settings, encoder, embeddings)
        eligible = eligible.without_held_out()
    eligible = _as_one(eligible, settings)

    # Inspect the files. A baseline can go by the list of episodes, and the others need each segment described.
    description = None
    if ranker.needs_description:
        from lerobot_sieve.selection.describing import describe

        inspected = inspect_with_motion(eligible, settings, needs_footage=embeddings is None)
        eligible = inspected.eligible
        description = describe(inspected, settings, encoder, embeddings)
        trimming = description.trimming
    elif settings.trims:
        inspected = inspect_with_motion(eligible, settings, needs_footage=False)
        eligible = inspected.eligible
        trimming = trimmed_as_asked(inspected, settings)
    else:
        eligible = inspect_without_motion(eligible, settings)
        trimming = Trimming(whole=eligible.competing)

    competing = trimming.whole
    ranking = ranker.rank(Candidates(dataset=trimming.dataset, description=description))
    likeness = None
    if search is not None and description is not None:
        ranking, likeness = search.among(description, ranking)

    if settings.keep_episodes and settings.keep_episodes > len(competing.episodes):
        say(f"--keep_episodes={settings.keep_episodes} is more than there are: keeping all {len(competing.episodes)}.")
    return Selection(
        source=source,
        eligible=eligible.dataset,
        ranked=competing,
        splits=eligible.held_out,
        set_aside=eligible.set_aside,
        trimming=trimming,
        description=description,
        ranking=ranking,
        likeness=likeness,
        settings=settings,
    )


def _as_one(eligible: Eligible, settings: SelectSettings) -> Eligible:
    """Refuse sources that cannot be joined, and set aside what appears in two. A lone source stays as it is."""
    if isinstance(eligible.dataset, Joined):
        eligible = replace(eligible, dataset=settled(eligible.dataset, settings.same_units))
    if not has_several_sources(eligible.dataset):
        return eligible
    return without_duplicates(eligible, Cache(settings.cache_dir, "videos"))


def _own_encoder(encoder: object) -> "Encoder | None":
    """The argument `encoder` is either the settings of the usual encoder or the user's own."""
    if encoder is None or isinstance(encoder, EncoderSettings | Mapping):
        return None
    if isinstance(encoder, str) or not hasattr(encoder, "encode"):  # A str has an `encode` of another kind.
        raise SieveError("encoder must be an EncoderSettings, or have a method encode(clips).")
    return cast("Encoder", encoder)


def _check_source(source: Dataset, settings: SelectSettings) -> None:
    cache = cache_folder(settings.cache_dir).resolve()
    if any(cache.is_relative_to(folder) for folder in source.store.folders):
        raise SieveError("The cache would lie inside the source, which is never written to. Pass another --cache_dir.")
    if IS_HUMAN in source.features:
        raise SieveError(
            "This is a mix, whose weights a subset would falsify. Select from the robot's dataset, then mix."
        )
