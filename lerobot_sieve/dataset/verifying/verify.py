"""`verify`: check a dataset against all that lerobot's reader assumes, decode it, then load it with that reader."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from lerobot_sieve.dataset.features import camera_keys
from lerobot_sieve.dataset.reading.opening import open_store
from lerobot_sieve.dataset.settings import VerifySettings
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.dataset.verifying.frames import frame_problems
from lerobot_sieve.dataset.verifying.listing import Listing, read_listing, trusting_metadata
from lerobot_sieve.dataset.verifying.loading import columns_of_bytes, loading_problems
from lerobot_sieve.dataset.verifying.metadata import metadata_problems
from lerobot_sieve.dataset.verifying.own_files import own_file_problems
from lerobot_sieve.dataset.verifying.rows import motion_problems, row_problems
from lerobot_sieve.dataset.verifying.stats import stats_problems
from lerobot_sieve.dataset.verifying.videos import video_problems
from lerobot_sieve.support.errors import SieveError, suggesting_keywords
from lerobot_sieve.support.text import counted

SHOWN_PROBLEMS = 30  # About one screen.


@suggesting_keywords
def verify(source: str | Path, *, revision: str | None = None, sample: bool = False) -> str:
    """Check that a LeRobot dataset is what lerobot takes it to be. Nothing in it is changed.

    Args:
        source: A folder, or a Hub id such as "me/towels". A dataset on the Hub is downloaded whole.
        revision: A branch, tag or commit on the Hub. Unset, the version tag that lerobot loads.
        sample: Decode only a sample of the frames. That is quicker, but damage elsewhere goes unseen.

    Returns:
        A sentence that says what was checked.

    Raises:
        SieveError: The dataset cannot be opened, or is not sound. The message lists the problems found.
    """
    settings = VerifySettings(sample=sample)
    store = open_store(source, revision)
    store.fetch(store.names)

    problems = static_problems(store)
    with _errors_added_to(problems):
        listing = read_listing(store)
        problems.extend(frame_problems(listing, settings.sample))
    _refuse_if_any(store, problems)

    checked = [f"{counted(len(listing.episodes), 'episode')}, {listing.info.total_frames:,} frames"]
    if camera_keys(listing.info.features):
        checked.append("a sample of the frames decodes" if settings.sample else "every frame decodes")
    checked.append(_try_lerobot(listing))
    return f"{store.origin.name} is sound: {'; '.join(checked)}."


def static_problems(store: Store) -> list[str]:
    """All that can be found without decoding a frame."""
    problems: list[str] = []
    with _errors_added_to(problems):
        listing = read_listing(store)
        problems.extend(metadata_problems(listing))
        problems.extend(row_problems(listing))
        if not problems:  # These two need the rows to be whole.
            problems.extend(motion_problems(listing))
            problems.extend(stats_problems(listing))
        problems.extend(video_problems(listing))
        problems.extend(own_file_problems(listing))
    return problems


def _try_lerobot(listing: Listing) -> str:
    """Returns what came of it, unless lerobot fails, which is raised."""
    if not listing.info.is_v3:
        return "lerobot was not tried, as it reads only v3.0"
    if find_spec("lerobot") is None:
        return "lerobot was not tried, as it needs Python 3.12"
    _refuse_if_any(listing.store, list(loading_problems(listing)))
    left_out = ", ".join(columns_of_bytes(listing))
    if left_out:
        return f"lerobot loads its frames once {left_out} is taken out, since it makes no tensor of bytes"
    return "lerobot loads its frames"


@contextmanager
def _errors_added_to(problems: list[str]) -> Iterator[None]:
    """Whatever stops the checks, such as malformed metadata, is one more problem."""
    try:
        with trusting_metadata():
            yield
    except SieveError as error:
        problems.append(str(error))


def _refuse_if_any(store: Store, problems: list[str]) -> None:
    if not problems:
        return
    distinct = list(dict.fromkeys(problems))
    lines = [f"{store.origin.name} is not sound. If it is only untidy, `select --keep=1 --method=random` rewrites it."]
    lines += distinct[:SHOWN_PROBLEMS]
    if len(distinct) > SHOWN_PROBLEMS:
        lines.append(f"and {len(distinct) - SHOWN_PROBLEMS} more")
    raise SieveError("\n  ".join(lines))
