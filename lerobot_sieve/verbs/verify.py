"""`verify`: check a dataset against all that lerobot's reader assumes, then load it with that reader."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from lerobot_sieve.checks.listing import Listing, listing_problems, read_listing
from lerobot_sieve.checks.records import record_problems
from lerobot_sieve.checks.rows import row_problems, stats_problems
from lerobot_sieve.checks.videos import video_problems
from lerobot_sieve.errors import SieveError
from lerobot_sieve.progress import track
from lerobot_sieve.sources.opening import open_store
from lerobot_sieve.sources.store import Store

LOADED_EPISODES, SHOWN_PROBLEMS = 50, 30


def verify(source: str | Path, *, revision: str | None = None) -> str:
    """Check a folder or a Hub dataset. Returns what was checked, or raises SieveError with every problem found."""
    store = open_store(source, revision)
    store.fetch(store.names)
    problems = static_problems(store)
    if not problems:
        listing = read_listing(store)
        can_load = listing.is_v3 and find_spec("lerobot") is not None
        problems = list(_loading_problems(listing)) if can_load else []
    if problems:
        more = [f"and {len(problems) - SHOWN_PROBLEMS} more"] if len(problems) > SHOWN_PROBLEMS else []
        lead = f"{store.origin.name} is not sound. If it is only untidy, `select --keep=1 --method=random` rewrites it."
        raise SieveError("\n  ".join([lead, *problems[:SHOWN_PROBLEMS], *more]))
    why_not = "it needs Python 3.12" if listing.is_v3 else "it reads only v3.0"
    loaded = "lerobot loads its frames" if can_load else f"lerobot was not tried, as {why_not}"
    size = f"{len(listing.episodes)} episodes, {listing.info['total_frames']:,} frames"
    return f"{store.origin.name} is sound: {size}; {loaded}."


def static_problems(store: Store) -> list[str]:
    problems: list[str] = []
    try:
        listing = read_listing(store)
        for check in (listing_problems, row_problems, video_problems):
            problems.extend(check(listing))
        problems.extend(() if problems else stats_problems(listing))
        problems.extend(record_problems(listing))
    except SieveError as error:
        problems.append(str(error))
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        problems.append(
            f"The metadata lacks {error}." if isinstance(error, KeyError) else f"The metadata is malformed: {error}."
        )
    return problems


def _loading_problems(listing: Listing) -> Iterator[str]:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    try:
        dataset = LeRobotDataset("local/dataset", root=listing.store.root)
        chosen = np.unique(np.linspace(0, len(listing.episodes) - 1, LOADED_EPISODES).astype(int))
        for episode in track((listing.episodes[at] for at in chosen), "Loading with lerobot", len(chosen)):
            for row in (episode["dataset_from_index"], episode["dataset_to_index"] - 1):
                frame = dataset[row]
                if frame["episode_index"] != episode["episode_index"] or frame["task"] not in episode["tasks"]:
                    yield f"lerobot reads row {row} as another episode or task."
    except Exception as error:  # Whatever lerobot raises is the finding.
        yield f"lerobot cannot load it: {type(error).__name__}: {' '.join(str(error).split())[:300]}"
