"""Run a job over its items, in this process or on Ray Data. Both call the same two methods."""

import os
import pickle
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from lerobot_sieve.support.errors import require
from lerobot_sieve.support.threads import thread_map

ITEMS_PER_SHARD = 4
RAY_RESTARTS = 8


class Job(Protocol):
    """Results come in any order, so each must say what it belongs to."""

    @property
    def uses_gpu(self) -> bool: ...

    def load(self, item: Any) -> Any:
        """Runs on threads, ahead of `compute`."""

    def compute(self, loaded: Any) -> Any: ...


def run(job: Job, items: Iterable[Any], engine: str = "local") -> Iterator[Any]:
    return _run_on_ray(job, items) if engine == "ray" else map(job.compute, thread_map(job.load, items))


class _RayWorker:
    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        # Only this run's own items and results are pickled, to pass them through Ray's tables whole.
        return {"results": pickle.dumps(list(run(self.job, pickle.loads(row["items"]))))}


def _run_on_ray(job: Job, items: Iterable[Any]) -> Iterator[Any]:
    require("ray", "--engine=ray", "ray")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    import ray

    listed = list(items)
    shards = [
        {"items": pickle.dumps(listed[at : at + ITEMS_PER_SHARD])} for at in range(0, len(listed), ITEMS_PER_SHARD)
    ]
    if not shards:
        return
    if not ray.is_initialized():
        ray.init(include_dashboard=False, log_to_driver=False)
    ray.data.DataContext.get_current().enable_progress_bars = False
    resources = ray.cluster_resources()
    gpus = int(resources.get("GPU", 0)) if job.uses_gpu else 0
    # A model fills a GPU, or else a node: a copy for each core would not fit in memory.
    nodes = [int(node["Resources"]["CPU"]) for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    workers, cores = (gpus or len(nodes), min(nodes, default=1)) if job.uses_gpu else (sum(nodes), 1)
    results = ray.data.from_items(shards, override_num_blocks=len(shards)).map(
        _RayWorker,
        fn_constructor_args=(job,),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=max(1, min(workers, len(shards)))),
        num_cpus=1 if gpus else cores,
        num_gpus=1 if gpus else 0,
        max_restarts=RAY_RESTARTS,
        max_task_retries=RAY_RESTARTS,
    )
    for batch in results.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for shard in batch["results"].to_pylist():
            yield from pickle.loads(shard)
