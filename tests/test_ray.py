"""A real cluster of two workers, on loopback."""

import os
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

import lerobot_sieve
from lerobot_sieve.encoders import segments
from lerobot_sieve.support import engines
from lerobot_sieve.video.clip import Clip
from tests.support import painted
from tests.support.painted import MeanColours


@dataclass
class DiesOnce(MeanColours):
    folder: Path

    def encode(self, clips):
        self.clips = 0
        calls = len(list(self.folder.iterdir()))
        tempfile.mkstemp(dir=self.folder)
        if calls >= 3 and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return super().encode(clips)


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Ray then binds to loopback on Linux too.
        patch.setenv("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
        import ray
        from ray.cluster_utils import Cluster

        node = {"node_ip_address": "127.0.0.1", "object_store_memory": 100 * 2**20}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"num_cpus": 0, "include_dashboard": False})
        for _ in range(2):
            nodes.add_node(num_cpus=1, **node)
        ray.init(address=nodes.address, log_to_driver=False)
        yield
        ray.shutdown()
        nodes.shutdown()


def test_a_killed_worker_costs_only_its_shard_and_the_selection_is_the_local_one(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(segments, "SEGMENTS_PER_ITEM", 3)
    monkeypatch.setattr(engines, "ITEMS_PER_SHARD", 1)
    root = painted.write_v2(tmp_path / "towels", tuple(range(20, 32)))
    calls = tmp_path / "calls"
    calls.mkdir()
    on_ray = lerobot_sieve.select(root, encoder=DiesOnce(calls), engine="ray", cache_dir=tmp_path / "ray")
    assert (calls / "killed").exists() and len(list(calls.iterdir())) - 1 <= 12 + 2
    assert on_ray.table == lerobot_sieve.select(root, encoder=MeanColours(), cache_dir=tmp_path / "local").table
    unused = MeanColours()
    lerobot_sieve.select(root, encoder=unused, cache_dir=tmp_path / "ray")
    assert unused.clips == 0


class Dies:
    uses_gpu = False

    def load(self, item):
        os.kill(os.getpid(), signal.SIGKILL)

    def compute(self, loaded):
        return loaded


def test_work_that_kills_every_worker_ends_the_run(cluster):
    with pytest.raises(lerobot_sieve.SieveError, match="kills every Ray worker"):
        list(engines.run(Dies(), [0], "ray"))


@pytest.mark.filterwarnings("error::ray.util.annotations.RayDeprecationWarning")
def test_trimming_and_the_camera_checks_decode_nothing_here(cluster, waits, tmp_path, monkeypatch):
    local = lerobot_sieve.select(waits, cache_dir=tmp_path / "local")
    monkeypatch.delattr(Clip, "frames")
    on_ray = lerobot_sieve.select(waits, engine="ray", cache_dir=tmp_path / "ray")
    assert on_ray.trimming.stretches and on_ray.table == local.table


def test_indexing_and_flow_on_ray_give_the_local_matches(cluster, hands, tmp_path):
    running = {"engine": "ray", "cache_dir": tmp_path / "cache"}
    lerobot_sieve.index(hands / "humans", tmp_path / "pool", **running)
    mined = lerobot_sieve.mine(hands / "robot", tmp_path / "pool", rerank=True, **running)
    assert mined.windows == painted.pq.read_table(hands / "mined/windows.parquet")
