"""Both kinds of pose index, and that faiss and torch never share a process, which crashes on macOS."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.mining.pool import pose_index
from lerobot_sieve.mining.pool.faiss_index import FaissIndex
from lerobot_sieve.mining.pool.pose_index import ExactIndex
from lerobot_sieve.support.threads import thread_map
from tests.support.jointed import EXAMPLES, write_pincher

PROJECT = Path(__file__).parents[1]
# Python runs this at the start of every process, workers included.
NOTE_IMPORTS = """
import os, sys

def note(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] in ("faiss", "torch"):
        open(os.path.join(os.environ["IMPORT_NOTES"], f"{os.getpid()} {arguments[0].partition('.')[0]}"), "w").close()

sys.addaudithook(note)
"""
UNGUARDED_SCRIPT = """
import json, sys
import torch
import lerobot_sieve
from lerobot_sieve.mining.pool import pose_index

pose_index.MAX_EXACT_KEYS = 0
pose_index.FEWEST_LISTS = 2
print("started")
humans, robot, preset, urdf = sys.argv[1:]
lerobot_sieve.index(humans, "pool", cache_dir="cache")
settings = lerobot_sieve.RobotSettings(preset=preset, urdf=[urdf])
mined = lerobot_sieve.mine(robot, "pool", robot=settings, cache_dir="cache", min_quality=0, rerank=False)
print(json.dumps(len(mined.windows) > 0))
"""


def random_poses(count, seed):
    return np.random.default_rng(seed).normal(size=(count, 15)).astype(np.float32)


def flat_index(poses, keys):
    index = FaissIndex()
    index.create(poses.shape[1], "IDMap,Flat")
    index.add(poses, keys)
    return index


@pytest.mark.parametrize("make_index", [ExactIndex, flat_index])
def test_searches_from_many_threads_each_find_their_own_nearest(make_index):
    poses = random_poses(500, 0)
    keys = 3 * np.arange(500)
    index = make_index(poses, keys)
    batches = [random_poses(1 + 7 * seed, seed) for seed in range(1, 12)]
    results = thread_map(lambda batch: index.search(batch, 9), batches, workers=6)
    for batch, (squared, found) in zip(batches, results, strict=True):
        true = np.square(batch[:, None] - poses).sum(2)
        assert (np.sort(found) == np.sort(keys[np.argsort(true)[:, :9]])).all()
        np.testing.assert_allclose(squared, np.take_along_axis(true, found // 3, 1), atol=1e-4)


@pytest.mark.parametrize("size", [0, 3])
def test_a_small_exact_index_gives_all_that_it_has(size):
    _, keys = ExactIndex(random_poses(size, 0), np.arange(size)).search(random_poses(2, 1), 9)
    assert keys.tolist() == [list(range(size))] * 2


def test_the_worker_passes_on_errors_and_its_death_is_an_error(tmp_path):
    index = flat_index(random_poses(5, 0), np.arange(5))
    with pytest.raises(FileNotFoundError):
        index.save(tmp_path / "absent/index.faiss")
    index._worker.stop()
    for _ in range(2):
        with pytest.raises(SieveError, match="has stopped"):
            index.search(random_poses(1, 0), 1)


def test_the_worker_ends_with_its_index():
    index = flat_index(random_poses(5, 0), np.arange(5))
    process = index._worker._process
    del index
    assert process.poll() is not None


def test_a_stored_index_is_reused_and_built_again_once_many_episodes_are_gone(hands, tmp_path, monkeypatch, capsys):
    exact = lerobot_sieve.mine(hands / "robot", hands / "pool", rerank=False)
    monkeypatch.setattr(pose_index, "MAX_EXACT_KEYS", 0)
    monkeypatch.setattr(pose_index, "FEWEST_LISTS", 2)
    humans = shutil.copytree(hands / "humans", tmp_path / "humans")
    pool = tmp_path / "pool"
    lerobot_sieve.index(humans, pool)
    assert "Building the pose index" in capsys.readouterr().err
    approximate = lerobot_sieve.mine(hands / "robot", pool, rerank=False)
    assert "Building the pose index" not in capsys.readouterr().err
    assert approximate.windows["source"] == exact.windows["source"]

    shutil.rmtree(humans / "same_words")
    lerobot_sieve.index(humans, pool)
    assert "Building the pose index" in capsys.readouterr().err
    for path in pool.glob("poses/*.faiss"):
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(SieveError, match="is damaged"):
        lerobot_sieve.mine(hands / "robot", pool, rerank=False)


class Watched:
    """Runs Python, and notes which of its processes load faiss or torch."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "site").mkdir()
        (folder / "notes").mkdir()
        (folder / "site/sitecustomize.py").write_text(NOTE_IMPORTS)

    def run(self, *arguments):
        path = os.pathsep.join([str(self.folder / "site"), str(PROJECT)])
        environment = os.environ | {"PYTHONPATH": path, "IMPORT_NOTES": str(self.folder / "notes")}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, cwd=self.folder, env=environment, check=True, stdout=subprocess.PIPE, text=True)

    def processes_with(self, module):
        return {note.name.split()[0] for note in self.folder.glob(f"notes/* {module}")}


def test_the_command_line_loads_no_faiss_for_a_small_pool(hands, tmp_path):
    watched = Watched(tmp_path)
    robot = write_pincher(tmp_path / "robot")
    command = ["-m", "lerobot_sieve"]
    watched.run(*command, "index", f"--root={hands}/humans/true/pull", "--output_dir=pool", "--cache_dir=cache")
    places = [f"--root={robot}", "--pool=pool", "--output_dir=mined", "--cache_dir=cache"]
    geometry = [f"--robot.preset={EXAMPLES}/pincher.toml", f"--robot.urdf={EXAMPLES}/pincher.urdf"]
    watched.run(*command, "mine", *places, *geometry)
    assert len(watched.processes_with("torch")) == 2
    assert not watched.processes_with("faiss")


def test_a_script_that_has_torch_and_no_main_guard_searches_a_large_pool_in_other_processes(hands, tmp_path):
    watched = Watched(tmp_path)
    robot = write_pincher(tmp_path / "robot")
    (tmp_path / "script.py").write_text(UNGUARDED_SCRIPT)
    geometry = [EXAMPLES / "pincher.toml", EXAMPLES / "pincher.urdf"]
    printed = watched.run("script.py", hands / "humans/true", robot, *geometry).stdout
    assert printed.split() == ["started", json.dumps(True)]
    assert watched.processes_with("torch") and watched.processes_with("faiss")
    assert not watched.processes_with("torch") & watched.processes_with("faiss")


def test_only_the_worker_imports_faiss():
    package = PROJECT / "lerobot_sieve"
    sources = {path.name: path.read_text(encoding="utf-8") for path in package.rglob("*.py")}
    imports = ("import faiss", "from faiss", "pool.faiss_worker")
    assert [name for name, code in sources.items() if any(text in code for text in imports)] == ["faiss_worker.py"]
