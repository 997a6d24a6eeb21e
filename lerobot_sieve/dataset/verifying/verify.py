"""`verify`: check a dataset against all that lerobot's reader assumes, decode it, then load it with that reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.settings import VerifySettings
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.frames import evenly_spaced, frame_problems
from lerobot_sieve.dataset.verifying.listing import Listing, listing_problems, read_listing
from lerobot_sieve.dataset.verifying.records import record_problems
from lerobot_sieve.dataset.verifying.rows import motion_problems, row_problems
from lerobot_sieve.dataset.verifying.stats import stats_problems
from lerobot_sieve.dataset.verifying.videos import video_problems
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track

LOADED_EPISODES = 50
SHOWN_PROBLEMS = 30


def verify(source: str | Path, *, revision: str | None = None, **settings: Any) -> str:
    """Check a dataset. Returns what was checked, or raises SieveError with every problem found.

    Args:
        source: A folder or a Hub id.
        revision: Of a dataset on the Hub.
        settings: The fields of VerifySettings: `sample=True` decodes only some of the frames.
    """
    chosen = VerifySettings(**settings)
    store = open_store(source, revision)
    store.fetch(store.names)
    problems = static_problems(store)
    with _malformed_metadata(problems):
        problems.extend(frame_problems(read_listing(store), chosen.sample))
    _refuse(store, problems)

    listing = read_listing(store)
    checked = [f"{len(listing.episodes)} episodes, {listing.info['total_frames']:,} frames"]
    if camera_keys(listing.features):
        checked.append("a sample of the frames decodes" if chosen.sample else "every frame decodes")
    if not listing.is_v3:
        checked.append("lerobot was not tried, as it reads only v3.0")
    elif find_spec("lerobot") is None:
        checked.append("lerobot was not tried, as it needs Python 3.12")
    else:
        _refuse(store, list(_loading_problems(listing)))
        checked.append("lerobot loads its frames")
        if raw_columns := _columns_of_bytes(listing):
            checked[-1] += f" once {', '.join(raw_columns)} is taken out, since it makes no tensor of bytes"
    return f"{store.origin.name} is sound: {'; '.join(checked)}."


def static_problems(store: Store) -> list[str]:
    """All that can be found without decoding a frame."""
    problems: list[str] = []
    with _malformed_metadata(problems):
        listing = read_listing(store)
        problems.extend(listing_problems(listing))
        problems.extend(row_problems(listing))
        if not problems:
            problems.extend(motion_problems(listing))
            problems.extend(stats_problems(listing))
        problems.extend(video_problems(listing))
        problems.extend(record_problems(listing))
    return problems


@contextmanager
def _malformed_metadata(problems: list[str]) -> Iterator[None]:
    """The checks trust the metadata's form. Where they trip on it, that is one more problem."""
    try:
        yield
    except SieveError as error:
        problems.append(str(error))
    except KeyError as error:
        problems.append(f"The metadata lacks {error}.")
    except (TypeError, ValueError, AttributeError, IndexError, ZeroDivisionError) as error:
        problems.append(f"The metadata is malformed: {error}.")


def _refuse(store: Store, problems: list[str]) -> None:
    if not problems:
        return
    distinct = list(dict.fromkeys(problems))
    lines = [f"{store.origin.name} is not sound. If it is only untidy, `select --keep=1 --method=random` rewrites it."]
    lines += distinct[:SHOWN_PROBLEMS]
    if len(distinct) > SHOWN_PROBLEMS:
        lines.append(f"and {len(distinct) - SHOWN_PROBLEMS} more")
    raise SieveError("\n  ".join(lines))


def _loading_problems(listing: Listing) -> Iterator[str]:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    episodes = evenly_spaced(listing.episodes, LOADED_EPISODES)
    try:
        dataset = LeRobotDataset("local/dataset", root=listing.store.root)
        if raw_columns := _columns_of_bytes(listing):
            dataset.reader.hf_dataset = dataset.hf_dataset.remove_columns(raw_columns)
        for episode in track(episodes, "Loading with lerobot", len(episodes)):
            for row in (episode["dataset_from_index"], episode["dataset_to_index"] - 1):
                frame = dataset[row]
                if frame["episode_index"] != episode["episode_index"] or frame["task"] not in episode["tasks"]:
                    yield f"lerobot reads row {row} as another episode or task."
    except Exception as error:  # Whatever lerobot raises is the finding.
        yield f"lerobot cannot load it: {type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _columns_of_bytes(listing: Listing) -> list[str]:
    return [name for name, feature in listing.features.items() if feature.dtype == "binary"]
