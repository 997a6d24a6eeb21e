import errno
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.support.atomic import staged
from tests.support import painted

KILLED_AT = """
import os, sys, importlib
from lerobot_sieve.cli.main import main
module, name = sys.argv[1].rsplit(".", 1)
setattr(importlib.import_module(module), name, lambda *_, **__: os.kill(os.getpid(), 9))
main(sys.argv[2:])
"""
KILLED_AFTER_MOVES = """
import os, sys
from pathlib import Path
from lerobot_sieve.support.atomic import staged
rename = Path.rename
left = int(sys.argv[2])
def counted(source, target):
    global left
    rename(source, target)
    left -= 1
    if not left:
        os.kill(os.getpid(), 9)
Path.rename = counted
with staged(Path(sys.argv[1]), [], "--new_root") as folder:
    for name in ("data/rows", "meta/info.json", "videos/clip"):
        (folder / name).parent.mkdir()
        (folder / name).write_text("first")
    if not left:
        os.kill(os.getpid(), 9)
"""


def kill_after_moves(folder, count):
    assert subprocess.run([sys.executable, "-c", KILLED_AFTER_MOVES, folder, str(count)]).returncode == -9


def names_in(folder):
    return sorted(os.listdir(folder))


def dataset_files(root):
    return {name: content for name, content in painted.snapshot(root).items() if name != "report.html"}


@pytest.mark.parametrize(
    "step",
    [
        "dataset.writing.writer.declared_facts",
        "dataset.writing.writer.pooled_camera_stats",
        "selection.page.page.render",
    ],
)
def test_a_killed_run_leaves_nothing_that_looks_whole_and_a_rerun_finishes(v2, tmp_path, cli, step):
    before = painted.snapshot(v2)
    flags = ["select", f"--root={v2}", "--method=random"]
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
    selection = lerobot_sieve.select(v2, method="random")
    before = painted.snapshot(tmp_path)
    for folder in (tmp_path / "used", tmp_path / "used/notes/x", v2, v2 / "subset", tmp_path, tmp_path / "link/subset"):
        with pytest.raises(SieveError, match="--new_root"):
            selection.write(folder)
    assert painted.snapshot(tmp_path) == before


def test_the_working_directory_can_be_the_destination(v2, tmp_path, cli, monkeypatch):
    (tmp_path / "volume/lost+found").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "volume")
    beside = tmp_path.stat().st_mtime_ns
    status, said = cli("select", f"--root={v2}", "--method=random", "--new_root=.")
    assert status == 0, said
    assert names_in(".") == ["data", "lost+found", "meta", "report.html", "videos"]
    assert tmp_path.stat().st_mtime_ns == beside  # A mount point's parent may be unwritable.
    assert "is sound" in lerobot_sieve.verify(".")


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="It lists open files as Linux does.")
@pytest.mark.parametrize("exists", [False, True])
def test_nothing_is_renamed_that_windows_would_refuse(v2, tmp_path, monkeypatch, exists):
    rename = Path.rename
    moved = []

    def as_on_windows(source, target):
        assert not target.exists()
        assert not any(path.resolve().is_relative_to(source) for path in Path("/proc/self/fd").iterdir())
        moved.append(target.name)
        return rename(source, target)

    if exists:
        (tmp_path / "out").mkdir()
    monkeypatch.setattr(Path, "rename", as_on_windows)
    lerobot_sieve.select(v2, method="random").write(tmp_path / "out")
    assert moved[-1] == ("meta" if exists else "out")


@pytest.mark.parametrize("moves", [0, 1, 2])
def test_a_run_killed_while_filling_an_empty_folder_is_undone_by_the_next(tmp_path, moves):
    kill_after_moves(tmp_path, moves)
    assert not (tmp_path / "meta").exists()
    with staged(tmp_path, [], "--new_root") as folder:
        (folder / "second").touch()
    assert names_in(tmp_path) == ["second"]


@pytest.mark.parametrize(("moves", "own_file"), [(3, None), (1, "notes"), (1, "data/notes"), (1, "videos/clip")])
def test_recovery_deletes_neither_a_finished_result_nor_anyone_elses_file(tmp_path, moves, own_file):
    kill_after_moves(tmp_path, moves)
    if own_file:
        (tmp_path / own_file).parent.mkdir(exist_ok=True)
        (tmp_path / own_file).touch()
    before = painted.snapshot(tmp_path)
    with pytest.raises(SieveError, match="already exists"), staged(tmp_path, [], "--new_root"):
        pass
    assert painted.snapshot(tmp_path) == before


def test_a_failure_while_moving_leaves_an_empty_folder_empty(tmp_path, monkeypatch):
    rename = Path.rename

    def failing(source, target):
        if target == tmp_path / "meta":
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path, [], "--new_root") as folder:
        (folder / "data").mkdir()
        (folder / "meta").mkdir()
    assert names_in(tmp_path) == []


def test_two_runs_cannot_share_one_empty_folder(tmp_path):
    with staged(tmp_path, [], "--new_root") as first:
        (first / "mine").touch()
        with pytest.raises(SieveError, match="Another run"), staged(tmp_path, [], "--new_root"):
            pass
    assert names_in(tmp_path) == ["mine"]


@pytest.mark.parametrize("destination", ["locked", "locked/new/subset"])
def test_an_unwritable_destination_is_refused_before_the_work(v2, tmp_path, cli, monkeypatch, destination):
    (tmp_path / "locked").mkdir()
    mkdir = os.mkdir

    def read_only(path, *arguments):  # Permissions would not stop root, as whom CI may run.
        if Path(path).parent == tmp_path / "locked":
            raise OSError(errno.EROFS, "Read-only file system")
        mkdir(path, *arguments)

    monkeypatch.setattr(os, "mkdir", read_only)
    status, said = cli("select", f"--root={v2}", "--method=random", f"--new_root={tmp_path / destination}")
    assert status == 1 and said.startswith("error: --new_root: cannot write") and said.count("\n") == 1, said
