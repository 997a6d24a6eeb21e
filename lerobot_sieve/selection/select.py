"""`select`: rank a dataset's episodes, and keep the best."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.mix_columns import IS_HUMAN
from lerobot_sieve.dataset.reading.opening import Source, open_dataset, refuse_broken
from lerobot_sieve.dataset.splits import held_out_episodes
from lerobot_sieve.encoders.settings import EncoderSettings
from lerobot_sieve.selection.budget import kept_count
from lerobot_sieve.selection.ranking import baselines
from lerobot_sieve.selection.ranking.ranking import Ranking, pinned_first
from lerobot_sieve.selection.result import Selection, whole_episodes
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.cache import Cache, cache_folder, digest
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say
from lerobot_sieve.support.threads import single_threaded_algebra

if TYPE_CHECKING:
    from lerobot_sieve.encoders.segments import Encoder
    from lerobot_sieve.selection.describing import Description, Embeddings


MAX_REMEMBERED_BYTES = 9 * 10**8  # SQLite holds no larger value.


def select(
    source: Source,
    keep: float | None = None,
    *,
    revision: str | None = None,
    encoder: "EncoderSettings | Encoder | None" = None,
    embeddings: "Embeddings | None" = None,
    episode_column: str | None = None,
    fps: float | None = None,
    **settings: Any,
) -> Selection:
    """Choose the episodes that teach most. Nothing is written until `Selection.write`.

    Args:
        source: A folder, a Hub id, a LeRobotDataset, or a datasets.Dataset with an episode column.
        keep: The fraction of the episodes to keep.
        revision: Of a dataset on the Hub.
        encoder: Settings of V-JEPA 2, or your own encoder.
        embeddings: Ready features, in place of an encoder: a column's name, or an array for each episode index.
        episode_column, fps: Of a datasets.Dataset, where they cannot be found.
        settings: Any other field of SelectSettings. These are the flags of `lerobot-sieve select`.
    """
    is_settings = encoder is None or isinstance(encoder, EncoderSettings | Mapping)
    if not is_settings and (isinstance(encoder, str) or not hasattr(encoder, "encode")):
        raise SieveError("encoder must be an EncoderSettings, or have a method encode(clips).")
    own_encoder = None if is_settings else cast("Encoder", encoder)
    if is_settings:
        settings["encoder"] = encoder
    chosen = SelectSettings(keep=keep, **settings)
    return select_from(open_dataset(source, revision, episode_column, fps), chosen, own_encoder, embeddings)


def select_from(
    source: Dataset, settings: SelectSettings, encoder: "Encoder | None" = None, embeddings: "Embeddings | None" = None
) -> Selection:
    if any(cache_folder(settings.cache_dir).resolve().is_relative_to(folder) for folder in source.store.folders):
        raise SieveError("The cache would lie inside the source, which is never written to. Pass another --cache_dir.")
    if IS_HUMAN in source.features:
        raise SieveError(
            "This is a mix, whose weights a subset would falsify. Select from the robot's dataset, then mix."
        )
    eligible = _eligible(source, settings)
    split_of = held_out_episodes(source)
    held_out = eligible.only(split_of)
    dataset = eligible.only({episode.index for episode in eligible.episodes} - split_of.keys())
    if not dataset.episodes:
        raise SieveError(
            "Only test or validation episodes are left, and those are kept whole. Add some to choose from."
        )
    # The Hub's metadata is enough for a baseline to decide on, so only the episodes that are kept get downloaded.
    can_wait = dataset.store.is_remote and not settings.skip_broken and all(e.length for e in eligible.episodes)
    if held_out.episodes and not can_wait:
        held_out = whole_episodes(held_out, settings.cache_dir)
        dataset = dataset.without(held_out.broken)  # So that all that is broken is named at once.
    description = None
    if settings.method in ("random", "shortest"):
        if not can_wait:
            dataset = whole_episodes(dataset, settings.cache_dir)
            refuse_broken(dataset, settings.skip_broken)
        if settings.method == "random":
            ranking = baselines.rank_at_random(len(dataset.episodes), settings.seed)
        else:
            ranking = baselines.rank_shortest(dataset.lengths, _tasks(dataset))
        ranking = replace(ranking, order=pinned_first(ranking.order, _pinned(dataset, settings)))
    else:
        from lerobot_sieve.selection.describing import describe

        description = describe(dataset, settings, encoder, embeddings)
        dataset, ranking = description.dataset, _remembered_ranking(description, settings)
    if (settings.keep_episodes or 0) > len(dataset.episodes):
        say(f"--keep_episodes={settings.keep_episodes} is more than there are: keeping all {len(dataset.episodes)}.")
    count = kept_count(settings, dataset.lengths[ranking.order], len(_pinned(dataset, settings)))
    splits = {episode.index: split_of[episode.index] for episode in held_out.episodes}
    return Selection(source, dataset, ranking, settings, count, description, splits)


def _eligible(dataset: Dataset, settings: SelectSettings) -> Dataset:
    present = {episode.index for episode in dataset.episodes}
    for flag in ("episodes", "exclude_episodes", "include_episodes"):
        if absent := sorted(set(getattr(settings, flag) or ()) - present):
            raise SieveError(
                f"--{flag}: there is no episode {abridged(absent)}. They run from {min(present)} to {max(present)}."
            )
    pinned, excluded = set(settings.include_episodes or ()), set(settings.exclude_episodes or ())
    if both := sorted(pinned & excluded):
        raise SieveError(f"Episode {abridged(both)} is in both --include_episodes and --exclude_episodes. Choose one.")
    eligible = (present if settings.episodes is None else set(settings.episodes) | pinned) - excluded
    if not eligible:
        raise SieveError("--episodes and --exclude_episodes leave nothing to choose from.")
    return dataset.only(eligible)


def _tasks(dataset: Dataset) -> np.ndarray:
    return numbered([" ".join(episode.task.casefold().split()).rstrip(".") for episode in dataset.episodes])


def _pinned(dataset: Dataset, settings: SelectSettings) -> np.ndarray:
    if broken := sorted(dataset.broken.keys() & set(settings.include_episodes or ())):
        raise SieveError(
            f"--include_episodes: episode {abridged(broken)} is broken. Repair it, or take it off the list."
        )
    return np.flatnonzero(
        np.isin([episode.index for episode in dataset.episodes], list(settings.include_episodes or ()))
    )


def _remembered_ranking(description: "Description", settings: SelectSettings) -> Ranking:
    """A ranking serves every budget, so another --keep only looks it up."""
    dataset, movement = description.dataset, description.movement
    pinned = _pinned(dataset, settings)
    method_code = [path.read_bytes() for path in sorted(Path(baselines.__file__).parent.glob("*.py"))]
    key = digest(
        *method_code, description.fingerprint(), settings.method, settings.seed, settings.paper, pinned.tobytes()
    )
    cache = Cache(settings.cache_dir, "rankings")
    if (stored := cache.get(key)) is not None:
        return Ranking.from_bytes(stored)
    from lerobot_sieve.selection.faults.gait import gait_of
    from lerobot_sieve.selection.ranking.deciding import decide
    from lerobot_sieve.selection.ranking.segments import reduce

    say(f"Ranking {len(dataset.episodes)} episodes.")
    with single_threaded_algebra():
        segments = reduce(description.features, np.array([len(starts) + 1 for starts in movement.cuts]))
        gait = gait_of(movement.positions, movement.commands, movement.starts, movement.flips)
        ranking = decide(segments, gait, _tasks(dataset), pinned, settings)
    if len(data := ranking.to_bytes()) < MAX_REMEMBERED_BYTES:
        cache.update([(key, data)])
    return ranking
