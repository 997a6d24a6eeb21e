"""Join datasets in two steps: `joined` goes by their metadata alone, and `settled` then reads their rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Features, camera_keys
from lerobot_sieve.dataset.joining import agreement, units
from lerobot_sieve.dataset.joining.columns import SharedColumn, features_of, shared_column, shared_keys
from lerobot_sieve.dataset.joining.parts import Joined, JoinedStore, Part, parts_of
from lerobot_sieve.dataset.joining.renaming import by_distinct_names, new_keys_of
from lerobot_sieve.dataset.modality import modality_of_columns
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.motion import read_motion
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import about, quietly, say

SAMPLED_EPISODES = 10  # Of each source, to compare it with the others. Not tuned.
UNITS_REMEDY = "Convert the values to one unit. If the joints only move differently, pass --same_units=true."


def joined(datasets: list[Dataset], rename_map: Mapping[str, str] | None = None) -> Dataset:
    """These datasets as one, as they were opened. A lone one with nothing to rename stays itself."""
    parts = []
    first_index = 0
    for name, dataset in by_distinct_names(datasets).items():
        new_keys = new_keys_of(name, dataset, rename_map) if rename_map else {}
        parts.append(Part(name=name, dataset=dataset, first_index=first_index, new_keys=new_keys))
        first_index += max(episode.index for episode in dataset.listed) + 1
    if len(parts) == 1 and not parts[0].new_keys:
        return datasets[0]

    first = parts[0]
    listed = [part.in_the_whole(episode) for part in parts for episode in part.dataset.listed]
    whole = Joined(
        store=JoinedStore(parts),
        fps=first.dataset.fps,
        features={key: first.features[key] for key in shared_keys(parts)},
        tasks={},
        episodes=listed,
        listed=listed,
        parts={part.name: part for part in parts},
    )
    return whole.only(part.first_index + episode.index for part in parts for episode in part.dataset.episodes)


def settled(whole: Joined, same_units: bool) -> Joined:
    """With its rows inspected and its columns matched. Raises SieveError if the sources cannot be joined.

    Only the sources that it still has episodes of count. `same_units` is the user's word that their units agree.
    """
    parts = parts_of(whole)
    _check_samples(whole, parts, same_units)
    inspected = []
    for part in parts:
        with about(part.name):
            inspected.append(part.holding(inspect_rows(part.dataset)))
    whole = _of_parts(whole, inspected)
    _name_what_is_left_out(inspected, whole.features)
    return whole


def _check_samples(whole: Joined, parts: list[Part], same_units: bool) -> None:
    """A few episodes of each will do, so that a refusal is quick and downloads little."""
    with quietly():  # All is said again when every episode is inspected.
        samples = [part.holding(inspect_rows(_some_of(part.dataset, SAMPLED_EPISODES))) for part in parts]
        samples = [sample for sample in samples if sample.dataset.episodes]
        if len(samples) < 2:
            return
        if any(agreement.of_pictures(samples)):  # The metadata may be wrong about them.
            samples = [_with_true_pictures(sample) for sample in samples]
    found = agreement.differences(samples)
    if not same_units:
        found += _of_units(_of_parts(whole, samples))
    agreement.refuse(found, samples)


def _some_of(dataset: Dataset, at_most: int) -> Dataset:
    return dataset.with_episodes([dataset.episodes[at] for at in evenly(len(dataset.episodes), at_most)])


def _with_true_pictures(sample: Part) -> Part:
    filmed = inspect_videos(_some_of(sample.dataset, 1), sample.dataset.video_keys)
    return sample.holding(replace(sample.dataset, features=filmed.features)) if filmed.episodes else sample


def _of_units(samples: Joined) -> Iterator[agreement.Difference]:
    """The first source is the model. It may leave a joint unused, so one that agrees and uses more is a model too."""
    models: dict[str, units.Scale] = {}
    cells = {}
    for name in dict.fromkeys(episode.source for episode in samples.episodes):
        _, motion = read_motion(samples.with_episodes([one for one in samples.episodes if one.source == name]))
        if not motion.values.size:
            continue
        scale = units.scale_of(motion)
        difference = next(filter(None, (units.difference(scale, model, motion) for model in models.values())), None)
        if difference is None and not any(map(scale.shows_no_more_than, models.values())):
            models[name] = scale
        cells[name] = difference or f"those of {next(iter(models))}"
    if len(set(cells.values())) > 1:
        yield agreement.Difference(heading="units", cells=cells, remedy=UNITS_REMEDY)


def _of_parts(whole: Joined, inspected: list[Part]) -> Joined:
    """Parts that have no whole episode left have no say in the columns."""
    # The values take the order of a source that has a modality.json, so that this stays true.
    voters = sorted((part for part in inspected if part.dataset.episodes), key=lambda part: not part.dataset.modality)
    if not voters:
        return whole.with_findings_of(inspected)
    found = {key: shared_column(key, voters) for key in shared_keys(voters)}
    columns = {key: column for key, column in found.items() if column is not None}
    features = features_of(columns)
    parts = [_fitted(part, columns) for part in inspected]
    whole = replace(
        whole,
        fps=voters[0].dataset.fps,
        features=features,
        standard_features=voters[0].dataset.standard_features,
        info={"robot_type": next(filter(None, (part.dataset.robot_type for part in voters)), None)},
        modality=_modality(voters[0], features),
        parts={**whole.parts, **{part.name: part for part in parts}},
    )
    return whole.with_findings_of(parts)


def _fitted(part: Part, columns: dict[str, SharedColumn]) -> Part:
    """It loses the cameras that are left out, which then are never read. Other columns may still label outcomes."""
    dataset = part.dataset
    unused = {key for key in camera_keys(dataset.features) if part.new_key(key) not in columns}
    if unused:
        episodes = []
        for episode in dataset.episodes:
            videos = {key: video for key, video in episode.videos.items() if key not in unused}
            episodes.append(replace(episode, videos=videos))
        features = {key: feature for key, feature in dataset.features.items() if key not in unused}
        dataset = replace(dataset, features=features, episodes=episodes)
    orders = {key: column.orders[part.name] for key, column in columns.items() if part.name in column.orders}
    return replace(part, dataset=dataset, orders=orders)


def _modality(model: Part, features: Features) -> JsonObject:
    new_keys = {key: model.new_key(key) for key in model.dataset.features if model.new_key(key) in features}
    return modality_of_columns(model.dataset.modality, new_keys)


def _name_what_is_left_out(parts: list[Part], features: Features) -> None:
    parts = [part for part in parts if part.dataset.episodes]
    holders = defaultdict(list)
    for part in parts:
        for key in part.features.keys() - features.keys():
            holders[key].append(part)
    for key, having in sorted(holders.items()):
        if len(having) == len(parts):
            say(f"Leaving out {key}: the sources do not store the same things in it.")
            continue
        is_camera = key in camera_keys(having[0].features)
        hint = " If another source has it under another key, pass --rename_map." if is_camera else ""
        say(f"Leaving out {key}: it is only in {abridged(part.name for part in having)}.{hint}")
