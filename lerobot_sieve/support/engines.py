"""Run a job over its items, in this process or on Ray Data. Both call the same two methods."""

import os
import pickle
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol

from lerobot_sieve.support.errors import require
from lerobot_sieve.support.threads import thread_map

ITEMS_PER_SHARD = 4  # Not tuned. A worker that dies loses one shard.
RAY_RESTARTS = 8  # Not tuned. It is finite so that an item which kills every worker ends the run.


class Job(Protocol):
    """Results come in any order, so each must say what it belongs to."""

    @property
    def uses_gpu(self) -> bool:
        """Whether `compute` runs a model, and so should have a GPU where there is one."""

    def load(self, item: Any) -> Any:
        """Read what an item needs. Runs on threads, ahead of `compute`."""

    def compute(self, loaded: Any) -> Any:
        """Turn what was loaded into the item's result."""


def run(job: Job, items: Iterable[Any], engine: str = "local") -> Iterator[Any]:
    """One result for each item. `engine` is local or ray."""
    if engine == "ray":
        return _run_on_ray(job, items)
    loaded = thread_map(job.load, items)
    return map(job.compute, loaded)


@dataclass(frozen=True)
class _Workers:
    """How many workers a cluster holds, and what each one reserves."""

    count: int
    cores_each: int
    gpus_each: int


class _RayWorker:
    """Only this run's own items and results are pickled, to pass them through Ray's tables whole."""

    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self, shard: dict[str, bytes]) -> dict[str, bytes]:
        items = pickle.loads(shard["items"])
        results = list(run(self.job, items))
        return {"results": pickle.dumps(results)}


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
    inputs = ray.data.from_items(shards, override_num_blocks=len(shards))
    outputs = inputs.map(
        _RayWorker,
        fn_constructor_args=(job,),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=pool_size),
        num_cpus=workers.cores_each,
        num_gpus=workers.gpus_each,
        max_restarts=RAY_RESTARTS,
        max_task_retries=RAY_RESTARTS,
    )
    for batch in outputs.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for results in batch["results"].to_pylist():
            yield from pickle.loads(results)


def _shards(items: list[Any]) -> list[dict[str, bytes]]:
    starts = range(0, len(items), ITEMS_PER_SHARD)
    return [{"items": pickle.dumps(items[start : start + ITEMS_PER_SHARD])} for start in starts]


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
