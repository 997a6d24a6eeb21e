"""Read the robot's state and actions into memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.columns import nulls_as_nan
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.features import Channel, channels_of, motion_columns
from lerobot_sieve.support.arrays import evenly, runs
from lerobot_sieve.support.cache import digest


@dataclass(frozen=True)
class Motion:
    values: np.ndarray  # (frames of all episodes, channels)
    starts: np.ndarray  # (episodes + 1,)
    channels: list[Channel]
    is_action: np.ndarray  # (channels,)
    # The names of each column that has several, but not one for each value. The last column comes first.
    miscounted_names: dict[str, list[str]] = field(default_factory=dict)

    def by_episode(self, values: np.ndarray) -> list[np.ndarray]:
        return [values[start:end] for start, end in pairwise(self.starts.tolist())]

    @cached_property
    def first_alike(self) -> np.ndarray:
        """(episodes,): the position of the first episode with the very same values, which may be its own."""
        first_with: dict[bytes, int] = {}
        return np.array([first_with.setdefault(key, at) for at, key in enumerate(self._digests)])

    @cached_property
    def fingerprint(self) -> bytes:
        return digest(self.channels, self.is_action.tobytes(), *self._digests)

    def sampled(self, at_most: int) -> np.ndarray:
        """The positions of some evenly spaced episodes. None repeats another, so copies sway no statistic."""
        distinct = np.unique(self.first_alike) if self.channels else np.arange(len(self.starts) - 1)
        return distinct[evenly(len(distinct), at_most)]

    def of_episodes(self, positions: np.ndarray) -> "Motion":
        lengths = np.diff(self.starts)[positions]
        values = self.values[runs(self.starts[positions], lengths)]
        return replace(self, values=values, starts=np.append(0, np.cumsum(lengths)))

    def of_channels(self, positions: list[int]) -> "Motion":
        channels = [self.channels[position] for position in positions]
        return replace(self, values=self.values[:, positions], channels=channels, is_action=self.is_action[positions])

    def followed_by(self, other: "Motion") -> "Motion":
        """The other has the same channels."""
        starts = np.append(self.starts, self.starts[-1] + other.starts[1:])
        return replace(self, values=np.concatenate([self.values, other.values]), starts=starts)

    @cached_property
    def _digests(self) -> list[bytes]:
        return [digest(values.tobytes()) for values in self.by_episode(self.values)]


def read_motion(dataset: Dataset, also: Iterable[str] = ()) -> tuple[Dataset, Motion]:
    """The dataset less the episodes with NaN in these columns, and the motion of the rest."""
    states, actions = motion_columns(dataset.features, dataset.modality)
    names = list(dict.fromkeys([*states, *actions, *also]))
    channels = [channel for name in names for channel in channels_of(name, dataset.features, dataset.modality)]
    values = np.empty((sum(episode.length for episode in dataset.episodes), len(channels)), np.float32)
    starts = [0]
    broken = {}
    for episode, table in dataset.rows(names):
        block = values[starts[-1] : starts[-1] + episode.length]  # A broken episode's is overwritten by the next.
        _fill(block, dataset, episode, table, names)
        is_finite = np.isfinite(block)
        if is_finite.all():
            starts.append(starts[-1] + episode.length)
        else:
            column = channels[is_finite.all(0).argmin()].column
            label = dataset.label(episode.index)
            broken[episode.index] = f"{episode.data_file}: {column} has NaN or infinity in episode {label}"
    motion = Motion(
        values=values[: starts[-1]],
        starts=np.array(starts),
        channels=channels,
        is_action=np.array([channel.column in actions for channel in channels], bool),
        miscounted_names=_miscounted_names(dataset, names),
    )
    return dataset.without(broken), motion


def non_finite_motion(dataset: Dataset) -> dict[int, str]:
    """The episodes with NaN or infinity in their state or action. This is a ValueCheck."""
    checked, _ = read_motion(dataset)
    return checked.broken


def _fill(block: np.ndarray, dataset: Dataset, episode: Episode, table: pa.Table, names: list[str]) -> None:
    """With these columns side by side."""
    first_channel = 0
    for name in names:
        values = nulls_as_nan(dataset.conformed(episode, name, table[name]))
        width = dataset.features[name].width
        block[:, first_channel : first_channel + width] = np.reshape(values, (episode.length, -1))
        first_channel += width


def _miscounted_names(dataset: Dataset, columns: list[str]) -> dict[str, list[str]]:
    miscounted = {}
    for column in reversed(columns):
        feature = dataset.features[column]
        if feature.value_names is None and len(feature.listed_names) > 1:
            miscounted[column] = feature.listed_names
    return miscounted
