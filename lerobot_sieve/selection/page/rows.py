"""The page's lists of episodes. The ranked ones come first, so their positions are those of the ranking."""

from collections import Counter

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.takes import Take
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.reasons import why_unranked
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.json_types import JsonObject

# These were chosen by hand. They keep the page of 100,000 episodes within its size, as tests/test_report.py checks.
TASK_CHARACTERS = 6_000_000  # In all. Each task's text is cut to its share.
MIN_TASK_CHARACTERS = 40  # However many tasks there are.

ESCAPED_CHARACTER_LENGTH = 6  # JSON spells a character that is not ASCII as \u0000.

StoredFile = tuple[Store, str]


def listed_takes(decision: Decision) -> list[Take]:
    """One for each episode of the source, in the page's order."""
    ranked = [episode.index for episode in decision.ranked.episodes]
    others = sorted(decision.takes.keys() - set(ranked))
    return [decision.takes[index] for index in ranked + others]


def rows(decision: Decision, takes: list[Take]) -> JsonObject:
    episodes = [take.episode for take in takes]
    tasks = [episode.task for episode in episodes]
    unranked = episodes[len(decision.ranked.episodes) :]
    return {
        "tasks": _shortened(list(dict.fromkeys(tasks))),
        "index": [decision.source.own_index(episode) for episode in episodes],
        **_sources(decision.source, episodes),
        "task": numbered(tasks).tolist(),
        "keptFrom": [take.stretches[0].start for take in takes],
        "length": [take.length for take in takes],
        "recordedLength": [episode.length for episode in episodes],
        "bytes": _bytes_by_episode(decision.source.with_episodes(episodes)),
        "unranked": [[_standing(one.index, decision), why_unranked(one.index, decision)] for one in unranked],
    }


def _sources(source: Dataset, episodes: list[Episode]) -> JsonObject:
    """Nothing, if there is only one."""
    number_of = {part.name: number for number, part in enumerate(every_part(source))}
    if len(number_of) == 1:
        return {}
    return {"sourceNames": list(number_of), "source": [number_of[episode.source] for episode in episodes]}


def _standing(index: int, decision: Decision) -> str:
    if index in decision.splits:
        return "held out"
    if index in decision.set_aside:
        return "set aside"
    return "broken" if index in decision.ranked.broken else "not listed"


def _shortened(tasks: list[str]) -> list[str]:
    share = TASK_CHARACTERS // len(tasks)
    shortened = []
    for task in tasks:
        room = share if task.isascii() else share // ESCAPED_CHARACTER_LENGTH
        shortened.append(task[: max(MIN_TASK_CHARACTERS, room)])
    return shortened


def _bytes_by_episode(dataset: Dataset) -> list[int] | None:
    """Each file's size, shared out by frames. Unknown unless every file is on this machine."""
    frames_in_file = Counter[StoredFile]()
    for episode in dataset.episodes:
        frames_in_file.update(dict.fromkeys(_files_of(episode, dataset), episode.length))
    bytes_per_frame: dict[StoredFile, float] = {}
    for (store, name), frames in frames_in_file.items():
        if not store.folders:
            return None
        try:
            bytes_per_frame[store, name] = (store.root / name).stat().st_size / max(frames, 1)
        except OSError:
            if store.is_remote:
                return None
            bytes_per_frame[store, name] = 0  # Its episodes are broken.
    sizes = []
    for episode in dataset.episodes:
        frame_size = sum(bytes_per_frame[file] for file in _files_of(episode, dataset))
        sizes.append(round(episode.length * frame_size))
    return sizes


def _files_of(episode: Episode, dataset: Dataset) -> list[StoredFile]:
    store = dataset.store_of(episode)
    return [(store, episode.data_file), *((store, video.file) for video in episode.videos.values())]
