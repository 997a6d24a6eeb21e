"""Read the robot's state and actions into memory."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lerobot_sieve.dataset.columns import nulls_as_nan
from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Channel, channels_of, motion_columns


@dataclass(frozen=True)
class Motion:
    values: np.ndarray  # (frames of all episodes, channels)
    starts: np.ndarray  # (episodes + 1,)
    channels: list[Channel]
    is_action: np.ndarray  # (channels,)
    miscounted_names: dict[str, list[str]] = field(default_factory=dict)

    def by_episode(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self.starts[1:-1])


def read_motion(dataset: Dataset, also: Iterable[str] = ()) -> tuple[Dataset, Motion]:
    """The dataset less the episodes with NaN in these columns, and the motion of the rest."""
    states, actions = motion_columns(dataset.features, dataset.modality)
    names = list(dict.fromkeys([*states, *actions, *also]))
    channels = [channel for name in names for channel in channels_of(name, dataset.features, dataset.modality)]
    edges = np.cumsum([0, *(dataset.features[name].width for name in names)])
    values = np.empty((sum(episode.length for episode in dataset.episodes), len(channels)), np.float32)
    starts, broken = [0], {}
    for episode, table in dataset.rows(names):
        block = values[starts[-1] : starts[-1] + episode.length]
        for name, start, end in zip(names, edges, edges[1:], strict=False):
            column_values = nulls_as_nan(dataset.conformed(episode, name, table[name]))
            block[:, start:end] = np.reshape(column_values, (episode.length, -1))
        if np.isfinite(block).all():
            starts.append(starts[-1] + episode.length)
        else:
            column = channels[np.flatnonzero(~np.isfinite(block).all(0))[0]].column
            broken[episode.index] = f"{episode.data_file}: {column} has NaN or infinity in episode {episode.index}"
    is_action = np.array([channel.column in actions for channel in channels], bool)
    unplaced = {
        name: dataset.features[name].listed_names for name in reversed(names) if not dataset.features[name].value_names
    }
    miscounted = {name: listed for name, listed in unplaced.items() if len(listed) > 1}
    return dataset.without(broken), Motion(values[: starts[-1]], np.array(starts), channels, is_action, miscounted)


def non_finite_motion(dataset: Dataset) -> dict[int, str]:
    """The episodes with NaN or infinity in their state or action. This is a ValueCheck."""
    checked, _ = read_motion(dataset)
    return checked.broken
