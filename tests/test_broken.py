"""What is broken or hostile is refused, early and by name."""

import re

import av
import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from tests.support import painted
from tests.support.painted import CAMERA, MeanColours, edit_json, set_column, v2_rows, v2_video

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])


def truncate_after_its_index(path):
    copy = path.with_name("copy.mp4")
    with av.open(str(path)) as source, av.open(str(copy), "w", options={"movflags": "faststart"}) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = stream
            target.mux(packet)
    truncate(copy.replace(path))


def test_every_bad_file_is_listed_before_the_long_work_and_can_be_skipped(tmp_path):
    root, encoder = painted.write_v2(tmp_path / "towels", (20,) * 12), MeanColours()
    v2_video(root, 0).unlink()
    truncate(v2_video(root, 1))
    truncate_after_its_index(v2_video(root, 2))
    v2_video(root, 3).write_text(LFS_POINTER)
    painted.write_video(v2_video(root, 4), [painted.paint(4, 0)] * 19)
    truncate(v2_rows(root, 5))
    v2_rows(root, 6).unlink()
    set_column(v2_rows(root, 7), "action", lambda values: [[np.nan] * 3, *values[1:]])
    set_column(v2_rows(root, 8), "action", lambda values: [row[:2] for row in values])
    problems = [
        "missing",
        "not a whole video",
        "truncated",
        "LFS pointer",
        "19 frames",
        "not a whole parquet",
        "missing",
        "NaN",
        "action",
    ]

    with pytest.raises(SieveError, match="--skip_broken=true") as refusal:
        lerobot_sieve.select(root, encoder=encoder)
    assert encoder.clips == 0
    selection = lerobot_sieve.select(root, 1, encoder=encoder, skip_broken=True)
    for episode, (problem, reason) in enumerate(zip(problems, selection.table["reason"].to_pylist(), strict=False)):
        assert re.search(rf"episode_{episode:06d}.*{problem}", str(refusal.value))
        assert re.fullmatch(rf"broken: (data|videos)/.*{problem}.*", reason)
    out = selection.write(tmp_path / "out")
    assert painted.contents(out) == painted.expected_contents([9, 10, 11], (20,) * 12)


def test_two_episodes_that_claim_the_same_frames_are_both_broken(tmp_path):
    root = painted.write_v3(tmp_path / "towels")
    set_column(painted.episode_table(root), f"videos/{CAMERA}/from_timestamp", lambda starts: [*starts[:5], starts[4]])
    with pytest.raises(SieveError, match=r"2 of the episodes.*\n.*claim the same frames \(episode 4, 5\)"):
        lerobot_sieve.select(root, method="random")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"data_path": "../secret/{episode_index}.parquet"}, "reaches outside"),
        ({"video_path": "/etc/{episode_index}.mp4"}, "reaches outside"),
        ({"features": {"../../x": {"dtype": "video", "shape": [8, 8, 3]}}}, "reaches outside"),
        ({"data_path": "{episode_index.__class__}"}, "does not name the episode"),
        ({"total_episodes": 10**12}, "past the limit of 10,000,000"),
        ({"features": {"action": {"dtype": "float32", "shape": [10**6, 10**6]}}}, "past the limit"),
        ({"fps": 0}, "fps is 0"),
        ({"fps": "fast"}, "malformed"),
        ({"features": []}, "malformed"),
        ({"codebase_version": "v1.6"}, "only LeRobot v2.0"),
    ],
)
def test_metadata_is_not_trusted(v2, change, message):
    edit_json(v2 / "meta/info.json", lambda info: info.update(change))
    with pytest.raises(SieveError, match=message):
        lerobot_sieve.select(v2, method="random")


def test_a_link_cannot_bring_in_a_file_from_outside(v2, tmp_path):
    (tmp_path / "secret").write_text("key")
    (v2 / "meta/extra.txt").symlink_to(tmp_path / "secret")
    with pytest.raises(SieveError, match="links outside"):
        lerobot_sieve.select(v2, method="random").write(tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_playlist_is_not_a_video(v2):
    v2_video(v2, 0).write_text(f"ffconcat version 1.0\nfile {v2_video(v2, 1).name}\n")
    with pytest.raises(SieveError, match="not a whole video"):
        lerobot_sieve.select(v2, method="random")


def test_the_hub_caches_own_links_work(v2, tmp_path):
    repo = tmp_path / "hub/datasets--me--towels"
    (repo / "blobs").mkdir(parents=True)
    for number, (name, content) in enumerate(painted.snapshot(v2).items()):
        (repo / f"blobs/{number}").write_bytes(content)
        (repo / "snapshots/abc" / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / "snapshots/abc" / name).symlink_to(repo / f"blobs/{number}")
    out = lerobot_sieve.select(repo / "snapshots/abc", 1, method="random").write(tmp_path / "out")
    assert painted.contents(out) == painted.expected_contents(range(6))
