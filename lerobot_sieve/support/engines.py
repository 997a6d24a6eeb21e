"""Run a job over its items, in this process or on Ray Data. Both call the same two methods."""

import os
import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from lerobot_sieve.support.errors import SieveError, require
from lerobot_sieve.support.threads import thread_map

ITEMS_PER_SHARD = 4  # Not tuned. A worker that dies loses one shard.
MAX_ATTEMPTS = 3  # At a shard. Not tuned. It is finite so that an item which kills every worker ends the run.


class Job(Protocol):
    """Results come in any order, so each must say what it belongs to."""

    @property
    def uses_gpu(self) -> bool:
        """Whether `compute` runs a model, and so should have a GPU where there is one."""

    def load(self, item: Any) -> Any:
        """Read what an item needs. Runs on threads, ahead of `compute`."""

    def compute(self, loaded: Iterator[Any]) -> Iterator[Any]:
        """Turn what was loaded for some items into results. It may give one result for several of them."""


def run(job: Job, items: Iterable[Any], engine: str = "local") -> Iterator[Any]:
    """The results for these items. `engine` is local or ray."""
    if engine == "ray":
        return _run_on_ray(job, items)
    return job.compute(thread_map(job.load, items))


@dataclass(frozen=True)
class _Workers:
    """How many workers a cluster holds, and what each one reserves."""

    count: int
    cores_each: int
    gpus_each: int


class _Attempts:
    """Ray would try a shard for ever, so one actor counts the tries for all workers."""

    def __init__(self) -> None:
        self.counts = Counter[int]()

    def begin(self, shard: int) -> int:
        self.counts[shard] += 1
        return self.counts[shard]


class _RayWorker:
    """Only this run's own items and results are pickled, to pass them through Ray's tables whole."""

    def __init__(self, job: Job, attempts: Any) -> None:
        self.job = job
        self.attempts = attempts

    def __call__(self, shard: dict[str, Any]) -> dict[str, bytes]:
        import ray

        outcome: list[Any] | SieveError
        try:
            if ray.get(self.attempts.begin.remote(shard["number"])) > MAX_ATTEMPTS:
                raise SieveError("The same work kills every Ray worker that takes it. Give the workers more memory.")
            outcome = list(run(self.job, pickle.loads(shard["items"])))
        except SieveError as error:
            outcome = error
        return {"outcome": pickle.dumps(outcome)}


def _run_on_ray(job: Job, items: Iterable[Any]) -> Iterator[Any]:
    require("ray", "--engine=ray", "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    shards = _shards(list(items))
    if not shards:
        return
    if not ray.is_initialized():
        ray.init(include_dashboard=False, log_to_driver=False)
    ray.data.DataContext.get_current().enable_progress_bars = False

    workers = _workers_for(job)
    pool_size = max(1, min(workers.count, len(shards)))
    attempts = ray.remote(num_cpus=0)(_Attempts).remote()
    inputs = ray.data.from_items(shards, override_num_blocks=len(shards))
    outputs = inputs.map(
        _RayWorker,
        fn_constructor_args=(job, attempts),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=pool_size),
        num_cpus=workers.cores_each,
        num_gpus=workers.gpus_each,
    )
    try:
        yield from _results_in(outputs)
    finally:
        ray.kill(attempts)


def _results_in(outputs: Any) -> Iterator[Any]:
    for batch in outputs.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for outcome in map(pickle.loads, batch["outcome"].to_pylist()):
            if isinstance(outcome, SieveError):
                raise outcome
            yield from outcome


def _shards(items: list[Any]) -> list[dict[str, Any]]:
    starts = range(0, len(items), ITEMS_PER_SHARD)
    return [{"number": start, "items": pickle.dumps(items[start : start + ITEMS_PER_SHARD])} for start in starts]


def _workers_for(job: Job) -> _Workers:
    """A model fills a GPU, or else a node: a copy for each core would not fit in memory."""
    import ray

    cores_by_node = []
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("CPU"):
            cores_by_node.append(int(node["Resources"]["CPU"]))
    if not job.uses_gpu:
        return _Workers(count=sum(cores_by_node), cores_each=1, gpus_each=0)
    gpus = int(ray.cluster_resources().get("GPU", 0))
    if gpus:
        return _Workers(count=gpus, cores_each=1, gpus_each=1)
    return _Workers(count=len(cores_by_node), cores_each=min(cores_by_node, default=1), gpus_each=0)
