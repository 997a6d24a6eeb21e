"""Load a v3.0 dataset with lerobot's own reader."""

from collections.abc import Iterator

from lerobot_sieve.dataset.verifying.episode_list import ListedEpisode
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.support.arrays import evenly
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.text import one_line

LOADED_EPISODES = 50  # Not tuned. The other checks cover every episode.
SHOWN_ERROR_LENGTH = 300


def loading_problems(listing: Listing) -> Iterator[str]:
    """Reads the first and last frame of some episodes. Run once nothing else is wrong."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    episodes = [listing.episodes[at] for at in evenly(len(listing.episodes), LOADED_EPISODES)]
    try:
        dataset = LeRobotDataset("local/dataset", root=listing.store.root)
        unloadable = columns_of_bytes(listing)
        if unloadable:
            dataset.reader.hf_dataset = dataset.hf_dataset.remove_columns(unloadable)
        for episode in track(episodes, "Loading with lerobot", len(episodes)):
            for row in _first_and_last_row(episode):
                frame = dataset[row]
                if frame["episode_index"] != episode.index or frame["task"] not in episode.tasks:
                    yield f"lerobot reads row {row} as another episode or task."
    except Exception as error:  # Whatever lerobot raises is the finding.
        reason = one_line(error)[:SHOWN_ERROR_LENGTH]
        yield f"lerobot cannot load it: {type(error).__name__}: {reason}"


def columns_of_bytes(listing: Listing) -> list[str]:
    """lerobot stores these, but cannot load a frame that has one."""
    return [name for name, feature in listing.info.features.items() if feature.dtype == "binary"]


def _first_and_last_row(episode: ListedEpisode) -> list[int]:
    assert episode.from_row is not None and episode.to_row is not None, "v3.0 states them"
    return [episode.from_row, episode.to_row - 1]
