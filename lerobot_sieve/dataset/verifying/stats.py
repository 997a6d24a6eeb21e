"""Check that the statistics are all there and well shaped, for the dataset and each episode, and then their values."""

from collections.abc import Callable, Iterator

from lerobot_sieve.dataset.episodes import RAGGED
from lerobot_sieve.dataset.features import NUMERIC_DTYPES, camera_keys, is_depth
from lerobot_sieve.dataset.verifying.camera_stats import camera_problems
from lerobot_sieve.dataset.verifying.column_stats import column_problems
from lerobot_sieve.dataset.verifying.listing import Listing
from lerobot_sieve.dataset.verifying.measured import ROBOT_ONLY_PREFIX
from lerobot_sieve.dataset.verifying.stated import (
    DATASET_STATS,
    QUANTILES,
    Reader,
    Stated,
    dataset_reader,
    episodes_reader,
)
from lerobot_sieve.support.errors import SieveError

MOMENTS = ("min", "max", "mean", "std")


def stats_problems(listing: Listing) -> Iterator[str]:
    """Run once the rows are known to be whole."""
    readers = []
    for open_reader in _expected_places(listing):
        try:
            readers.append(open_reader(listing))
        except SieveError as error:
            yield f"{str(error).rstrip('.')}."
    if not listing.episodes:
        return
    for key in listing.info.features:
        if _is_camera(listing, key) or _is_measurable(listing, key):
            statements = [read(key) for read in readers]
            yield from _key_problems(listing, key, statements)


def _expected_places(listing: Listing) -> list[Callable[[Listing], Reader]]:
    """How to open each place where this version of the format states statistics."""
    is_v21 = listing.info.version == "v2.1"
    places: list[Callable[[Listing], Reader]] = []
    if not is_v21 or DATASET_STATS in listing.store.names:  # Readers of v2.1 pool the episodes' instead.
        places.append(dataset_reader)
    if is_v21 or listing.info.is_v3:
        places.append(episodes_reader)
    return places


def _key_problems(listing: Listing, key: str, statements: list[Stated]) -> Iterator[str]:
    well_formed = []
    for stated in statements:
        problems = list(_form_problems(listing, stated, statements))
        yield from problems
        if stated.values and not problems:
            well_formed.append(stated)
    if _is_camera(listing, key):
        for stated in well_formed:
            yield from camera_problems(stated, is_depth(key, listing.info.features[key]))
    else:
        yield from column_problems(listing, well_formed)


def _form_problems(listing: Listing, stated: Stated, statements: list[Stated]) -> Iterator[str]:
    if stated.values:
        yield from _absence_problems(listing, stated, statements)
        yield from _shape_problems(listing, stated)
    elif _is_required(listing, stated):
        yield f"{stated.place} lacks the statistics of {stated.key}."


def _is_camera(listing: Listing, key: str) -> bool:
    return key in camera_keys(listing.info.features)


def _is_measurable(listing: Listing, key: str) -> bool:
    feature = listing.info.features[key]
    is_numeric = feature.dtype.startswith(NUMERIC_DTYPES)
    has_values = feature.shape != RAGGED and 0 not in feature.shape
    # Nothing marks the placeholders of our other columns, and no trainer normalises them.
    is_bookkeeping = key.startswith("sieve.") and not key.startswith(ROBOT_ONLY_PREFIX)
    return is_numeric and has_values and not is_bookkeeping


def _is_required(listing: Listing, stated: Stated) -> bool:
    """Whether a trainer would normalise the column."""
    key = stated.key
    feature = listing.info.features[key]
    if _is_camera(listing, key):
        return not is_depth(key, feature)  # lerobot loads depth without statistics.
    if stated.is_by_episode and "image" in key:
        return False  # When pooling episodes, lerobot would take these for a camera's and refuse their shape.
    return key.startswith(("action", "observation")) and feature.dtype.startswith(("float", "int"))


def _absence_problems(listing: Listing, stated: Stated, statements: list[Stated]) -> Iterator[str]:
    needed = list(MOMENTS)
    if stated.is_by_episode or listing.info.is_v3:
        needed.append("count")  # Pooling weighs by it.
    if listing.info.is_v3 and not stated.is_by_episode:
        # A dataset converted from an older one has no quantiles, so only those that any place states are needed.
        stated_anywhere = set().union(*(other.values for other in statements))
        needed += [name for name in QUANTILES if name in stated_anywhere]
    absent = [name for name in needed if name not in stated.values]
    if absent:
        yield f"{stated.place} lacks the {', '.join(absent)} of {stated.key}."


def _shape_problems(listing: Listing, stated: Stated) -> Iterator[str]:
    common_shape = _common_shape(stated, _allowed_shapes(listing, stated.key))
    for name, values in stated.values.items():
        expected = (1,) if name == "count" else common_shape
        if values.shape[1:] != expected:
            yield f"{stated.place}: the {name} of {stated.key} is not numbers of the shape {list(expected)}."


def _common_shape(stated: Stated, allowed: list[tuple[int, ...]]) -> tuple[int, ...]:
    """The first statistic with an allowed shape sets it for the others."""
    for name, values in stated.values.items():
        if name != "count" and values.shape[1:] in allowed:
            return values.shape[1:]
    return allowed[0]


def _allowed_shapes(listing: Listing, key: str) -> list[tuple[int, ...]]:
    feature = listing.info.features[key]
    shape = tuple(feature.shape) or (1,)
    if not _is_camera(listing, key):
        return [shape[-1:], shape]  # lerobot pools all but the last axis of a matrix. Other writers pool none.
    channels = min(shape[0], shape[-1])
    if is_depth(key, feature) or len(shape) < 3:
        channels = 1
    return [(channels, 1, 1), (3, 1, 1)]
