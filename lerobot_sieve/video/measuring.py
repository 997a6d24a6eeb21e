"""Work something out from each of many footages, on threads, and only once."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.video.footage import Footage

STORED_AT_ONCE = 32  # So that an interrupted run resumes. Not tuned.

Measure = Callable[[Footage], bytes]
Outcome = bytes | SieveError  # The error if the frames do not decode, which is not cached.


def measured(footages: Iterable[Footage], measure: Measure, salt: object, cache: Cache) -> list[Outcome]:
    """For each footage, what `measure` gives. `salt` stands for all that this depends on, other than the frames."""
    keys = []
    outcomes: dict[bytes, Outcome] = {}

    def unmeasured() -> Iterator[tuple[bytes, Footage]]:
        for footage in footages:
            key = digest(salt, footage.address())
            keys.append(key)
            stored = cache.get(key)
            if stored is None:
                yield key, footage
            else:
                outcomes[key] = stored

    new_outcomes = thread_map(partial(_tried, measure), unmeasured())
    while batch := dict(islice(new_outcomes, STORED_AT_ONCE)):
        outcomes |= batch
        cache.update((key, outcome) for key, outcome in batch.items() if isinstance(outcome, bytes))
    return [outcomes[key] for key in keys]


def _tried(measure: Measure, keyed: tuple[bytes, Footage]) -> tuple[bytes, Outcome]:
    key, footage = keyed
    try:
        return key, measure(footage)
    except SieveError as error:
        return key, error
