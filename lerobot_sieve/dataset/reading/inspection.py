"""The one sequence by which every command checks a dataset before its long work, and refuses what is broken."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from pathlib import Path

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say

# Gives what is wrong with each episode whose values a command cannot use, by episode index.
ValueCheck = Callable[[Dataset], Mapping[int, str]]


def every_camera(dataset: Dataset) -> list[str]:
    return dataset.video_keys


def whole_episodes(
    dataset: Dataset,
    *,
    skip_broken: bool,
    cache_dir: Path | None,
    cameras_of: Callable[[Dataset], Iterable[str]] = every_camera,
    value_check: ValueCheck | None = None,
    unwanted: AbstractSet[int] = frozenset(),
) -> Dataset:
    """Find each episode's rows, then its frames, then check its values, and name all that is broken at once.

    Args:
        dataset: As opened, or as an earlier call left it. Nothing is inspected twice.
        skip_broken: Go on without the broken episodes, where the default is to raise SieveError.
        cache_dir: Where what is learnt of video files is kept.
        cameras_of: The cameras whose video is needed. It is asked once the rows have shown what the columns are.
        value_check: It sees only the episodes whose files are whole.
        unwanted: The episodes that the user has left out. These may be broken, and nothing is said of that.
    """
    dataset = inspect_rows(dataset)
    dataset = inspect_videos(dataset, cameras_of(dataset), Cache(cache_dir, "videos"))
    if value_check is not None:
        dataset = dataset.without(value_check(dataset))
    _refuse_broken(dataset, skip_broken, unwanted)
    return dataset


def _refuse_broken(dataset: Dataset, skip_broken: bool, unwanted: AbstractSet[int]) -> None:
    broken = {index: problems for index, problems in dataset.broken.items() if index not in unwanted}
    episodes_with = defaultdict(list)
    for index, problems in sorted(broken.items()):
        for problem in problems.splitlines():
            episodes_with[problem].append(dataset.label(index))
    listing = "".join(f"\n  {problem} (episode {abridged(labels)})" for problem, labels in episodes_with.items())
    if not dataset.episodes:
        raise SieveError(f"No episode is whole. Repair the dataset, or download it again.{listing}")
    if broken and not skip_broken:
        remedy = "Repair them, or pass --skip_broken=true to go on without them."
        raise SieveError(f"{len(broken)} of the episodes cannot be read. {remedy}{listing}")
    if broken:
        say(f"Skipping {len(broken)} broken episodes:{listing}")
