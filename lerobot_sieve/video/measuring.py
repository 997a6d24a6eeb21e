"""Work something out from each of many footages, on threads or on Ray, and only once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from lerobot_sieve.support import engines
from lerobot_sieve.support.cache import Cache, digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.footage import Footage

STORED_AT_ONCE = 32  # So that an interrupted run resumes. Not tuned.

Measure = Callable[[Footage], bytes]
Outcome = bytes | SieveError  # The error if the frames do not decode, which is not cached.


@dataclass(frozen=True, kw_only=True)
class Stored:
    keys: list[bytes]  # For each footage, where the cache has its outcome, unless that is an error.
    errors: dict[bytes, SieveError]  # By key.


@dataclass(frozen=True)
class _MeasuringJob:
    """An engines.Job. All its work is in `load`, since that runs on threads."""

    measure: Measure
    uses_gpu: bool = False

    def load(self, item: tuple[bytes, Footage]) -> tuple[bytes, Outcome]:
        key, footage = item
        try:
            return key, self.measure(footage)
        except SieveError as error:
            return key, error

    def compute(self, loaded: Iterator[tuple[bytes, Outcome]]) -> Iterator[tuple[bytes, Outcome]]:
        return loaded


def measured(
    footages: Iterable[Footage], measure: Measure, salt: object, cache: Cache, engine: str = "local"
) -> Iterator[Outcome]:
    """For each footage, what `measure` gives. `salt` stands for all that this depends on, other than the frames."""
    stored = measure_into(cache, footages, measure, salt, engine)
    return (stored.errors.get(key) or cache[key] for key in stored.keys)


def measure_into(cache: Cache, footages: Iterable[Footage], measure: Measure, salt: object, engine: str) -> Stored:
    """The same, but the outcomes are left in the cache."""
    stored = Stored(keys=[], errors={})

    def unmeasured() -> Iterator[tuple[bytes, Footage]]:
        for footage in footages:
            key = digest(salt, footage.address())
            stored.keys.append(key)
            if key not in cache:
                yield key, footage

    outcomes = engines.run(_MeasuringJob(measure), unmeasured(), engine)
    while batch := dict(islice(outcomes, STORED_AT_ONCE)):
        stored.errors.update((key, outcome) for key, outcome in batch.items() if isinstance(outcome, SieveError))
        cache.update((key, outcome) for key, outcome in batch.items() if isinstance(outcome, bytes))
    return stored
