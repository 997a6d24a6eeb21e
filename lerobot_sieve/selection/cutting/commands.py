"""Turn a hand's relative commands, which say "open", "close" or "stay", into the state that they leave it in."""

from itertools import pairwise

import numpy as np

# These were chosen by hand.
MIN_SHARE_EACH_SIDE = 0.2  # Of the commands' range, on each side of "stay".
STAY_SHARE_OF_LARGEST_COMMAND = 0.1  # A smaller command says "stay".
MIN_SHARE_THAT_STAYS = 0.5  # Of all frames, and of the episodes' first and last frames.
OUTER_QUANTILES = (0.002, 0.998)


def stay_value(episodes: list[np.ndarray]) -> float | None:
    """The value that says "stay", which is 0 for a delta and 1 for lerobot's gamepad. None for an absolute command."""
    frames = np.concatenate(episodes)
    stay = float(np.median(frames))
    lowest, highest = np.quantile(frames, OUTER_QUANTILES)
    if min(stay - lowest, highest - stay) <= MIN_SHARE_EACH_SIDE * (highest - lowest):
        return None
    nearness = STAY_SHARE_OF_LARGEST_COMMAND * max(stay - lowest, highest - stay)
    ends = np.concatenate([episode[[0, -1]] for episode in episodes])
    stays = all(np.mean(np.abs(values - stay) <= nearness) > MIN_SHARE_THAT_STAYS for values in (frames, ends))
    return stay if stays else None


def commanded_states(commands: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """1 or -1 for each frame, from commands in which zero says "stay"."""
    sizes = np.abs(commands)
    largest = np.quantile(sizes, OUTER_QUANTILES[1])
    states = np.sign(commands) * (sizes > 2 * STAY_SHARE_OF_LARGEST_COMMAND * largest)
    for start, end in pairwise(starts):
        if states[start] == 0:
            states[start] = _state_before(states[start:end])
    commanded_frames = np.where(states != 0, np.arange(len(states)), 0)
    last_commanded_frames = np.maximum.accumulate(commanded_frames)
    return states[last_commanded_frames]


def _state_before(episode_states: np.ndarray) -> float:
    """An episode starts in the state that its first command ends."""
    commanded = episode_states[episode_states != 0]
    return -commanded[0] if len(commanded) else 1
