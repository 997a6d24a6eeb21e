import resource
import subprocess
import sys

import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.writers.atomic import staged
from tests.support import painted

KILLED_AT = """
import os, sys, importlib
from lerobot_sieve.commands.main import main
module, name = sys.argv[1].rsplit(".", 1)
setattr(importlib.import_module(module), name, lambda *_, **__: os.kill(os.getpid(), 9))
main(sys.argv[2:])
"""


def dataset_files(root):
    return {name: content for name, content in painted.snapshot(root).items() if name != "report.html"}


@pytest.mark.parametrize(
    "step", ["writers.dataset.declared_facts", "writers.dataset.pooled_camera_stats", "report.selection.render"]
)
def test_a_killed_run_leaves_nothing_that_looks_whole_and_a_rerun_finishes(v2, tmp_path, cli, step):
    before, flags = painted.snapshot(v2), ["select", f"--root={v2}", "--method=random"]
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT, f"lerobot_sieve.{step}", *flags, f"--new_root={tmp_path}/out"]
    )
    assert killed.returncode == -9
    assert not (tmp_path / "out").exists()
    assert cli(*flags, f"--new_root={tmp_path}/out")[0] == cli(*flags, f"--new_root={tmp_path}/calm")[0] == 0
    assert dataset_files(tmp_path / "out") == dataset_files(tmp_path / "calm")
    assert painted.snapshot(v2) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calm", "out", "towels"]


@pytest.mark.parametrize("room", [500, 6000, 12000])
def test_running_out_of_room_is_one_line_and_leaves_nothing(v2, tmp_path, room):
    command = [
        sys.executable,
        "-B",
        "-m",
        "lerobot_sieve",
        "select",
        f"--root={v2}",
        "--method=random",
        "--keep=1",
        f"--new_root={tmp_path}/out",
    ]
    run = subprocess.run(
        command,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert run.returncode == 1
    assert run.stderr.startswith("error: ") and run.stderr.count("\n") == 1, run.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["towels"]


def test_two_runs_can_share_one_cache(v2, tmp_path, tiny_vjepa):
    command = [
        sys.executable,
        "-m",
        "lerobot_sieve",
        "select",
        f"--root={v2}",
        f"--encoder.model={tiny_vjepa}",
        f"--cache_dir={tmp_path}/cache",
    ]
    runs = [subprocess.Popen([*command, f"--new_root={tmp_path / name}"]) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert dataset_files(tmp_path / "a") == dataset_files(tmp_path / "b")


def test_two_runs_cannot_share_one_destination(v2, tmp_path):
    with staged(tmp_path / "out", [], "--new_root") as first:
        (first / "mine").touch()
        with pytest.raises(SieveError, match="Another run"):
            lerobot_sieve.select(v2, method="random").write(tmp_path / "out")
    assert (tmp_path / "out/mine").exists()


def test_an_existing_or_overlapping_destination_is_refused(v2, tmp_path):
    (tmp_path / "used").mkdir()
    (tmp_path / "used/notes").touch()
    (tmp_path / "link").symlink_to(v2)
    selection, before = lerobot_sieve.select(v2, method="random"), painted.snapshot(tmp_path)
    for folder in (tmp_path / "used", tmp_path / "used/notes/x", v2, v2 / "subset", tmp_path, tmp_path / "link/subset"):
        with pytest.raises(SieveError, match="--new_root"):
            selection.write(folder)
    assert painted.snapshot(tmp_path) == before
