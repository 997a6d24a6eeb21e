"""Check that the statistics are all there and well shaped, for the dataset and each episode, and then their values."""

from collections.abc import Iterator

from lerobot_sieve.dataset.episodes import RAGGED
from lerobot_sieve.dataset.features import camera_keys, is_depth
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
    version = listing.info["codebase_version"]
    openers = []
    if version != "v2.1" or DATASET_STATS in listing.store.names:  # Readers of v2.1 pool the episodes' instead.
        openers.append(dataset_reader)
    if listing.is_v3 or version == "v2.1":
        openers.append(episodes_reader)
    readers: list[Reader] = []
    for opener in openers:
        try:
            readers.append(opener(listing))
        except SieveError as error:
            yield f"{str(error).rstrip('.')}."

    for key in listing.features:
        if listing.episodes and (_is_camera(listing, key) or _is_measurable(listing, key)):
            yield from _key_problems(listing, key, [read(key) for read in readers])


def _key_problems(listing: Listing, key: str, statements: list[Stated]) -> Iterator[str]:
    well_formed = []
    for stated in statements:
        if not stated.values:
            if _is_required(listing, stated):
                yield f"{stated.place} lacks the statistics of {key}."
        elif problems := [*_absences(listing, stated, statements), *_shape_problems(listing, stated)]:
            yield from problems
        else:
            well_formed.append(stated)
    if _is_camera(listing, key):
        for stated in well_formed:
            yield from camera_problems(stated, is_depth(key, listing.features[key]))
    else:
        yield from column_problems(listing, well_formed)


def _is_camera(listing: Listing, key: str) -> bool:
    return key in camera_keys(listing.features)


def _is_measurable(listing: Listing, key: str) -> bool:
    feature = listing.features[key]
    is_numeric = feature.dtype.startswith(("float", "int", "uint", "bool"))
    has_values = feature.shape != RAGGED and 0 not in feature.shape
    # Nothing marks the placeholders of our other columns, and no trainer normalises them.
    is_bookkeeping = key.startswith("sieve.") and not key.startswith(ROBOT_ONLY_PREFIX)
    return is_numeric and has_values and not is_bookkeeping


def _is_required(listing: Listing, stated: Stated) -> bool:
    """Whether a trainer would normalise the column."""
    key = stated.key
    feature = listing.features[key]
    if _is_camera(listing, key):
        return not is_depth(key, feature)  # lerobot loads depth without statistics.
    if stated.is_by_episode and "image" in key:
        return False  # When pooling episodes, lerobot would take these for a camera's and refuse their shape.
    return key.startswith(("action", "observation")) and feature.dtype.startswith(("float", "int"))


def _absences(listing: Listing, stated: Stated, statements: list[Stated]) -> Iterator[str]:
    """Datasets older than v3.0, or converted from one, have no quantiles."""
    needed = list(MOMENTS)
    if stated.is_by_episode or listing.is_v3:
        needed.append("count")  # Pooling weighs by it.
    if listing.is_v3 and not stated.is_by_episode:
        needed += [name for name in QUANTILES if any(name in other.values for other in statements)]
    if absent := [name for name in needed if name not in stated.values]:
        yield f"{stated.place} lacks the {', '.join(absent)} of {stated.key}."


def _shape_problems(listing: Listing, stated: Stated) -> Iterator[str]:
    shapes = _allowed_shapes(listing, stated.key)
    found = {name: values.shape[1:] for name, values in stated.values.items()}
    usual = next((shape for name, shape in found.items() if name != "count" and shape in shapes), shapes[0])
    for name, shape in found.items():
        expected = (1,) if name == "count" else usual
        if shape != expected:
            yield f"{stated.place}: the {name} of {stated.key} is not numbers of the shape {list(expected)}."


def _allowed_shapes(listing: Listing, key: str) -> list[tuple[int, ...]]:
    feature = listing.features[key]
    shape = tuple(feature.shape) or (1,)
    if not _is_camera(listing, key):
        return [shape[-1:], shape]  # lerobot pools all but the last axis of a matrix. Other writers pool none.
    channels = min(shape[0], shape[-1])
    if is_depth(key, feature) or len(shape) < 3:
        channels = 1
    return [(channels, 1, 1), (3, 1, 1)]
