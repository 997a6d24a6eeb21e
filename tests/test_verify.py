import shutil

import pandas as pd
import pytest

import lerobot_sieve
from tests.support import painted
from tests.support.painted import CAMERA, LENGTHS, edit_json, edit_table, episode_table, set_column

DATA, VIDEO = "data/chunk-000/file-000.parquet", f"videos/{CAMERA}/chunk-000/file-000.mp4"
FRAMES = sum(LENGTHS)


def in_column(name, change):
    return lambda root: set_column(root / DATA, name, change)


def in_episodes(name, change):
    return lambda root: set_column(episode_table(root), name, change)


def in_info(change):
    return lambda root: edit_json(root / "meta/info.json", change)


def refilmed(count, fps=10):
    return lambda root: painted.write_video(root / VIDEO, [painted.paint(0, 0)] * count, fps=fps)


def with_tasks(frame):
    return lambda root: frame.to_parquet(root / "meta/tasks.parquet")


CORRUPTIONS = {
    "Row 0 of the episode list": lambda root: edit_table(episode_table(root), lambda t: t.take([1, 0, 2, 3, 4, 5])),
    "does not claim the rows": in_episodes("dataset_from_index", lambda values: [value + 1 for value in values]),
    "total_frames": in_info(lambda info: info.update(total_frames=1)),
    "belongs to no episode": lambda root: shutil.copy(root / DATA, root / "data/chunk-000/episode_000000.parquet"),
    "text as its index": with_tasks(pd.DataFrame({"task_index": [0, 1], "task": painted.TASKS})),
    "not in task_index order": with_tasks(pd.DataFrame({"task_index": [1, 0]}, index=painted.TASKS[::-1])),
    "not one of its listed tasks": in_column("task_index", lambda values: [1 - value for value in values]),
    "is not declared": in_info(lambda info: info["features"].pop("action")),
    "column action is missing": lambda root: edit_table(root / DATA, lambda table: table.drop_columns(["action"])),
    "declared shape": in_column("action", lambda values: [row[:2] for row in values]),
    ": index is": in_column("index", lambda values: values[::-1]),
    "frame_index is": in_column("frame_index", lambda values: [0] * len(values)),
    "timestamp is": in_column("timestamp", lambda values: [value + 0.001 for value in values]),
    "rows, where its episodes have": lambda root: edit_table(root / DATA, lambda table: table.slice(1)),
    "not a whole parquet": lambda root: (root / DATA).write_bytes((root / DATA).read_bytes()[:-9]),
    "mp4 is missing": lambda root: (root / VIDEO).unlink(),
    f"has {FRAMES + 5} frames": refilmed(FRAMES + 5),
    "frame 1 is shown at": refilmed(FRAMES, fps=11),
    "will be asked for at": in_episodes(f"videos/{CAMERA}/from_timestamp", lambda v: [start + 0.01 for start in v]),
    "does not fit its length": in_episodes(f"videos/{CAMERA}/to_timestamp", lambda v: [end + 1 for end in v]),
    "is declared as": in_info(lambda info: info["features"][CAMERA].update(shape=[9, 9, 3])),
    "mean of action": lambda root: edit_json(root / "meta/stats.json", lambda s: s["action"].update(mean=[0, 0, 0])),
    "stats.json is missing": lambda root: (root / "meta/stats.json").unlink(),
    "does not list the episodes": lambda root: set_column(
        root / "meta/sieve/selection.parquet", "kept", lambda v: [False, *v[1:]]
    ),
    "mp4 has changed": refilmed(FRAMES),
    "Upgrade lerobot-sieve": lambda root: edit_json(
        root / "meta/sieve/recipe.json", lambda r: r.update(format_version=99)
    ),
}


@pytest.fixture(scope="module")
def sound(recorded, tmp_path_factory):
    return lerobot_sieve.select(recorded, 1, method="random").write(tmp_path_factory.mktemp("sound") / "subset")


def test_what_lerobot_writes_is_sound(recorded, cli):
    status, said = cli("verify", f"--root={recorded}")
    assert status == 0 and "lerobot loads its frames" in said


@pytest.mark.parametrize("finding", CORRUPTIONS)
def test_each_corruption_is_found_for_what_it_is(sound, tmp_path, cli, finding):
    root = shutil.copytree(sound, tmp_path / "subset")
    CORRUPTIONS[finding](root)
    status, said = cli("verify", f"--root={root}")
    assert status == 1 and finding in said, said
