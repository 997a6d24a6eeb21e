"""Some of a dataset's episodes, from which the habits of each of the robot's values are learnt."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.support.arrays import evenly

SAMPLED_EPISODES = 200  # Bounds the time that this takes. Not tuned.
CORRELATED = 31  # Episodes, of those. Not tuned.
USUAL_RANGE_QUANTILE = 0.75  # Of the ranges that a value covers in each episode.
MIN_FOLLOWING_CORRELATION = 0.8
TAME_QUANTILES = (0.005, 0.995)  # One wild value would otherwise decide a correlation.


@dataclass(frozen=True)
class Sample:
    motion: Motion

    @cached_property
    def positions(self) -> np.ndarray:
        return self.motion.sampled(SAMPLED_EPISODES)

    @cached_property
    def episodes(self) -> list[np.ndarray]:
        """Each is (frames, channels)."""
        starts = self.motion.starts
        return [self.motion.values[starts[at] : starts[at + 1]] for at in self.positions]

    @cached_property
    def frames(self) -> np.ndarray:
        return np.concatenate(self.episodes)

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The distinct values of each channel, ascending."""
        return [np.unique(channel) for channel in self.frames.T]

    @cached_property
    def usual_ranges(self) -> np.ndarray:
        """(channels,)"""
        return np.quantile([np.ptp(episode, axis=0) for episode in self.episodes], USUAL_RANGE_QUANTILE, axis=0)

    @cached_property
    def follows(self) -> np.ndarray:
        """(channels, channels): true in each state's row at the action that it follows, if there is one."""
        is_action = self.motion.is_action
        # The first suits a joint that few episodes use, and the second is not swayed by a few faulty episodes.
        pooled = correlations_of(tamed(self.frames))
        typical = np.median(
            [correlations_of(self.episodes[at]) for at in evenly(len(self.episodes), CORRELATED)], axis=0
        )
        correlations = np.maximum(np.abs(pooled), np.abs(typical)) * np.outer(~is_action, is_action)
        is_closest = correlations == correlations.max(axis=1, keepdims=True, initial=0)
        return is_closest & (correlations >= MIN_FOLLOWING_CORRELATION)


def tamed(frames: np.ndarray) -> np.ndarray:
    """(frames, channels), with the wildest values of each channel clipped."""
    return frames.clip(*np.quantile(frames, TAME_QUANTILES, axis=0))


def correlations_of(frames: np.ndarray) -> np.ndarray:
    """(channels, channels). It is zero for a channel that never changes."""
    centred = frames - frames.mean(axis=0, dtype=float)
    directions = centred / np.linalg.norm(centred, axis=0).clip(min=np.finfo(float).tiny)
    return directions.T @ directions


def windows_of(episode: np.ndarray, window: int) -> np.ndarray:
    """(windows, window, channels), without overlap. Frames that fill no window are left out."""
    count = len(episode) // window
    return episode[: count * window].reshape(count, window, episode.shape[1])
