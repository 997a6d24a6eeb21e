"""What is written of trimmed episodes: the same pixels in no more bytes, and everything else moved with the cut."""

import json
import shutil

import numpy as np
import pyarrow.parquet as pq
import pytest
from lerobot.datasets import dataset_tools, language_render, scores
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.streaming_dataset import StreamingLeRobotDataset

import lerobot_sieve
from tests.support import filmed, painted, waiting
from tests.support.painted import CAMERA, FPS, MeanColours
from tests.support.waiting import LENGTHS, PLAN, add_column, written_stretches

MORE_CODECS = {"x264's default": ("libx264", {"x264-params": "scenecut=0"}), "closed hevc": painted.CLOSED_HEVC}
COPIED_CODECS = ["h264", "long GOP with B-frames", "av1", "vp9", "mpeg4", *MORE_CODECS]


@pytest.fixture(autouse=True)
def numbered_frames(waits, monkeypatch):
    """Their numbers change with every frame, which must not be taken for a cue here."""
    waiting.film_again(waits, painted_pictures)
    monkeypatch.setattr("lerobot_sieve.selection.trimming.cues.MIN_CHANGED_PIXELS", painted.SIDE**2 + 1)
    monkeypatch.setattr(painted, "CODECS", painted.CODECS | MORE_CODECS)


def painted_pictures(episode, length):
    return [painted.paint(episode, frame) for frame in range(length)]


def trimmed(root, out, format="v3.0"):
    return lerobot_sieve.select(root, 1, method="random", trim=True).write(out, format)


def numbers_kept(root):
    return [[(episode, frame) for frame in kept] for episode, kept in enumerate(written_stretches(root))]


def flat(episodes):
    return [numbers for episode in episodes for numbers in episode]


def video_bytes(root):
    return sum(path.stat().st_size for path in root.glob("videos/**/*.mp4"))


def opened(root):
    return LeRobotDataset(f"local/{root.name}", root=root, video_backend="pyav")


def by_episode(root, column):
    rows = painted.all_rows(root)
    return [[row[column] for row in rows if row["episode_index"] == episode] for episode in range(len(LENGTHS))]


def assert_closely_trimmed(root):
    for (before, work, after), kept in zip(PLAN, written_stretches(root), strict=True):
        assert before - 0.2 * FPS <= kept.start <= before
        assert min(FPS, after) - 1 <= kept.stop - (before + work) <= 1.6 * FPS


@pytest.mark.parametrize("codec", COPIED_CODECS)
def test_v3_is_cut_closely_with_the_same_pixels_in_no_more_bytes(waits, tmp_path, codec):
    waiting.film_again(waits, painted_pictures, codec)
    out = trimmed(waits, tmp_path / "out")
    assert_closely_trimmed(out)
    whole = lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "whole")
    assert video_bytes(out) <= video_bytes(whole)
    assert "is sound" in lerobot_sieve.verify(out)
    for backend in filmed.installed_backends():
        assert filmed.read_by_lerobot(out, backend) == numbers_kept(out)

    source_rows = [sum(LENGTHS[:episode]) + frame for episode, frame in flat(numbers_kept(out))]
    ours, theirs = opened(out), opened(whole)
    for row in range(0, len(ours), 7):
        assert (ours[row][CAMERA] == theirs[source_rows[row]][CAMERA]).all()


@pytest.mark.parametrize("codec", COPIED_CODECS)
def test_v2_is_cut_at_keyframes_and_holds_only_its_rows_frames(waits, tmp_path, codec):
    waiting.film_again(waits, painted_pictures, codec)
    out = trimmed(waits, tmp_path / "out", "v2.1")
    source_pictures = painted.all_pictures(waits)
    kept = [source_pictures[sum(LENGTHS[:episode]) + frame] for episode, frame in flat(numbers_kept(out))]
    np.testing.assert_array_equal(painted.all_pictures(out), kept)
    whole = lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "whole", "v2.1")
    assert len(kept) < sum(LENGTHS) or codec == "x264's default"
    assert video_bytes(out) <= video_bytes(whole)
    assert "is sound" in lerobot_sieve.verify(out)


def test_lerobots_own_recordings_need_no_spare_frames(waits, tmp_path):
    out = trimmed(waits, tmp_path / "out")
    assert [numbers for _, _, numbers in painted.contents(out)] == flat(numbers_kept(out))


@pytest.mark.parametrize("codec", ["open GOP", "intra refresh"])
def test_video_that_is_encoded_again_anyway_is_cut_exactly(waits, tmp_path, codec):
    waiting.film_again(waits, painted_pictures, codec)
    out = trimmed(waits, tmp_path / "out")
    assert_closely_trimmed(out)
    assert filmed.read_by_lerobot(out) == numbers_kept(out)


def test_no_frame_of_another_episode_is_a_spare_one(waits, tmp_path):
    source = painted.write_v3(tmp_path / "one-stream", LENGTHS, ["long GOP with B-frames"])
    out = lerobot_sieve.select(source, 1, method="random", trim=True, episodes=[1, 4]).write(tmp_path / "out")
    assert {painted.numbers_in(picture)[0] for picture in painted.all_pictures(out)} == {1, 4}


def test_cameras_with_different_keyframes_stay_in_step(waits, tmp_path):
    side = "observation.images.side"
    waiting.film_again(waits, painted_pictures, "long GOP with B-frames")
    waiting.film_again(waits, painted_pictures, "vp9", camera=side)
    out = trimmed(waits, tmp_path / "out")
    assert_closely_trimmed(out)
    shown = [(filmed.numbers_of(item), filmed.numbers_of(item, side)) for item in opened(out)]
    assert shown == [(numbers, numbers) for numbers in flat(numbers_kept(out))]


def test_lerobots_tools_and_ours_take_a_dataset_with_spare_frames(waits, tmp_path):
    waiting.film_again(waits, painted_pictures, "x264's default")
    out = trimmed(waits, tmp_path / "out")
    expected = numbers_kept(out)
    assert len(painted.all_pictures(out)) > sum(map(len, expected))

    streamed = {int(item["index"]): filmed.numbers_of(item) for item in StreamingLeRobotDataset("local/out", root=out)}
    assert [streamed[row] for row in sorted(streamed)] == flat(expected)
    dataset_tools.merge_datasets([opened(out), opened(out)], "local/merged", tmp_path / "merged")
    assert filmed.read_by_lerobot(tmp_path / "merged") == expected * 2
    dataset_tools.delete_episodes(opened(out), [0], output_dir=tmp_path / "fewer", repo_id="local/fewer")
    assert filmed.read_by_lerobot(tmp_path / "fewer") == expected[1:]

    again = lerobot_sieve.select(tmp_path / "merged", 1, method="random", episodes=[2, 4]).write(tmp_path / "again")
    assert filmed.read_by_lerobot(again) == [expected[2], expected[4]]
    assert video_bytes(again) < video_bytes(out) / 2
    twice = trimmed(out, tmp_path / "twice")
    assert filmed.read_by_lerobot(twice) == expected
    as_v2 = trimmed(out, tmp_path / "v2", "v2.1")
    assert [numbers for _, _, numbers in painted.contents(as_v2)] == flat(expected)


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_rows_are_numbered_anew_and_statistics_are_of_those_rows(waits, tmp_path, format):
    out = trimmed(waits, tmp_path / "out", format)
    for episode, kept in enumerate(written_stretches(out)):
        assert by_episode(out, "frame_index")[episode] == list(range(len(kept)))
        assert by_episode(out, "timestamp")[episode] == pytest.approx(np.arange(len(kept)) / FPS)
        assert by_episode(out, "action")[episode] == by_episode(waits, "action")[episode][kept.start : kept.stop]
    actions = [row["action"] for row in painted.all_rows(out)]
    stats = json.loads((out / "meta/stats.json").read_text())["action"]
    assert stats["mean"] == pytest.approx(np.mean(actions, axis=0)) and stats["count"] == [len(actions)]


def test_a_cameras_statistics_leave_out_a_dark_wait(waits, tmp_path):
    def pictures(episode, length):
        return [np.full((64, 64, 3), 200 * (frame >= PLAN[episode][0] - 3), np.uint8) for frame in range(length)]

    waiting.film_again(waits, pictures)
    with_stats = lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "with-stats")
    stats = json.loads((trimmed(with_stats, tmp_path / "out") / "meta/stats.json").read_text())[CAMERA]
    assert np.ravel(stats["mean"]) == pytest.approx(200 / 255, abs=0.02)


def only_at(*frames):
    return lambda episode, length: np.isin(np.arange(length), np.arange(length)[list(frames)])


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_the_marks_of_an_episodes_ends_move_to_its_new_ends(waits, tmp_path, format):
    add_column(waits, "next.done", only_at(-1))
    add_column(waits, "is_first", only_at(0))
    add_column(waits, "next.success", lambda episode, length: only_at(-2)(episode, length) & (episode != 2))
    add_column(waits, "next.reward", lambda episode, length: np.float32(only_at(-1)(episode, length)) - 1)
    add_column(waits, "dense_reward", lambda episode, length: np.arange(length, dtype=np.float32))
    out = trimmed(waits, tmp_path / "out", format)
    for episode in (0, 2, 4, 5):
        kept = written_stretches(out)[episode]
        others = [False] * (len(kept) - 1)
        assert by_episode(out, "next.done")[episode] == [*others, True]
        assert by_episode(out, "is_first")[episode] == [True, *others]
        assert by_episode(out, "next.success")[episode] == [*others, episode != 2]
        assert by_episode(out, "next.reward")[episode] == [-1] * len(others) + [0]
        assert by_episode(out, "dense_reward")[episode] == list(kept)


def test_a_last_row_without_a_frame_hands_on_its_flag(waits, tmp_path):
    add_column(waits, "next.done", only_at(-1))
    waiting.film_again(waits, lambda episode, length: painted_pictures(episode, length - 1))
    out = lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "out")
    assert by_episode(out, "next.done") == [[False] * (length - 2) + [True] for length in LENGTHS]


def test_lerobot_finds_the_same_subtask_in_force_at_every_kept_frame(waits, tmp_path):
    def subtasks(episode, length):
        times = (0, 0.5, PLAN[episode][0] / FPS + 1.1, length / FPS - 0.1)
        entry = {"role": "assistant", "style": "subtask", "camera": None}
        return [[entry | {"content": f"step {step}", "timestamp": time} for step, time in enumerate(times)]] * length

    def in_force(root):
        items = list(opened(root))
        found = [
            language_render.active_at(float(item["timestamp"]), persistent=item["language_persistent"], style="subtask")
            for item in items
        ]
        return {filmed.numbers_of(item): entry["content"] for item, entry in zip(items, found, strict=True)}

    add_column(waits, "language_persistent", subtasks)
    recorded = in_force(lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "whole"))
    out = trimmed(waits, tmp_path / "out")
    assert in_force(out) == {numbers: recorded[numbers] for numbers in flat(numbers_kept(out))}
    assert [entry["content"] for entry in by_episode(out, "language_persistent")[2][0]] == ["step 1", "step 2"]


def test_what_is_said_in_a_wait_moves_to_a_kept_row(waits, tmp_path):
    def events(episode, length):
        rows = [[] for _ in range(length)]
        said = {"role": "user", "style": "interjection", "camera": None}
        rows[0] = [said | {"content": "wait"}, {"role": "user", "style": "vqa", "camera": CAMERA, "content": "what?"}]
        rows[5] = [said | {"content": "go"}]
        rows[PLAN[episode][0] + 9] = [said | {"content": "careful"}]
        rows[-1] = [said | {"content": "thanks"}]
        return rows

    add_column(waits, "language_events", events)
    out = trimmed(waits, tmp_path / "out")
    kept = written_stretches(out)[2]
    rows = by_episode(out, "language_events")[2]
    said = {at: [event["content"] for event in row] for at, row in enumerate(rows) if row}
    assert said == {0: ["go"], PLAN[2][0] + 9 - kept.start: ["careful"], len(kept) - 1: ["thanks"]}


def test_the_bounds_of_subtasks_follow_the_cut(waits, tmp_path):
    records = painted.read_lines(waits / "meta/episodes.jsonl")
    records[2] |= {"sparse_subtask_start_frames": [0, 45], "sparse_subtask_end_frames": [44, 98]}
    records[2] |= {"subtask_end_times": [4.5, 9.9], "action_config": [{"start_frame": 40, "end_frame": 99}]}
    records[2] |= {"start_time": 3.0, "log": [{"start_time": 1.7e9}]}
    painted.write_lines(waits / "meta/episodes.jsonl", records)
    out = trimmed(waits, tmp_path / "out", "v2.1")
    kept = written_stretches(out)[2]
    written = painted.read_lines(out / "meta/episodes.jsonl")[2]
    assert written["sparse_subtask_start_frames"] == [0, 45 - kept.start]
    assert written["sparse_subtask_end_frames"] == [44 - kept.start, len(kept) - 1]
    assert written["subtask_end_times"] == pytest.approx([4.5 - kept.start / FPS, len(kept) / FPS])
    assert written["action_config"] == [{"start_frame": 40 - kept.start, "end_frame": len(kept)}]
    assert (written["start_time"], written["log"]) == (3.0, [{"start_time": 1.7e9}])


def test_scores_follow_the_cut(waits, tmp_path):
    def score(episode):
        return np.arange(LENGTHS[episode]), {"frame": np.arange(LENGTHS[episode])}

    source = lerobot_sieve.select(waits, 1, method="random").write(tmp_path / "source")
    scores.add_scores(opened(source), "frame", score, info={})
    out = trimmed(source, tmp_path / "out")
    scored = scores.load_scores(LeRobotDataset("local/dataset", root=out), "frame")
    assert list(scored["frame"]) == [frame for _, frame in flat(numbers_kept(out))]


def test_only_the_default_method_trims_unless_told(waits):
    def trims(**settings):
        selection = lerobot_sieve.select(waits, 1, encoder=MeanColours(), **settings)
        assert selection.recipe["settings"]["trim"] == (waiting.stretches_of(selection.table)[0].start > 0)
        return selection.recipe["settings"]["trim"]

    assert trims() and not trims(trim=False)
    for method in ("paper", "random", "shortest"):
        assert trims(method=method, trim=True) and not trims(method=method)


@pytest.mark.parametrize("described_by", ["footage", "motion", "embeddings"])
def test_waits_do_not_reach_the_ranking_and_the_table_counts_the_sources_frames(waits, tmp_path, described_by):
    def table(root, frames_of, **settings):
        how = {"encoder": MeanColours(), "camera": "none" if described_by == "motion" else None}
        if described_by == "embeddings":
            how = {"embeddings": [np.sin(np.outer(frames, [1, 2 + at])) for at, frames in enumerate(frames_of)]}
        return lerobot_sieve.select(root, 1, **how, **settings).table.to_pydict()

    waiting.film_again(waits, painted_pictures, "x264's default")
    by_us = table(waits, [range(length) for length in LENGTHS])
    kept = [range(*stretch) for [stretch] in by_us["kept_frames"]]
    beforehand = shutil.copytree(waits, tmp_path / "beforehand")
    wanted = lerobot_sieve.select(waits, 1, method="random", trim=True).trimming.takes
    wanted = [take.stretches[0] for take in wanted]
    for episode, rows in enumerate(wanted):
        painted.edit_table(painted.v2_rows(beforehand, episode), lambda table, rows=rows: table.take(list(rows)))
    by_another = table(beforehand, wanted, trim=False)

    assert by_us["length"] == list(LENGTHS) and sum(map(len, kept)) < sum(LENGTHS)
    assert by_us["cuts"] == [
        [cut + rows.start for cut in cuts] for cuts, rows in zip(by_another["cuts"], wanted, strict=True)
    ]
    for column in ("rank", "reliability", "novelty"):
        assert by_us[column] == pytest.approx(by_another[column])


def test_a_budget_of_frames_counts_what_is_written(waits):
    selection = lerobot_sieve.select(waits, keep_frames=0.5, method="shortest", trim=True)
    kept = [len(stretch) for stretch in waiting.stretches_of(selection.table) if stretch]
    assert 0.5 * sum(LENGTHS) - max(kept) < sum(kept) <= 0.5 * sum(LENGTHS)


def test_a_held_out_split_is_not_trimmed(waits, tmp_path):
    painted.edit_json(waits / "meta/info.json", lambda info: info.update(splits={"train": "0:4", "test": "4:6"}))
    kept = written_stretches(trimmed(waits, tmp_path / "out"))
    assert kept[0].start > 0 and kept[4:] == [range(LENGTHS[4]), range(LENGTHS[5])]


def test_the_summary_says_what_was_trimmed_and_what_cannot_be(waits, tmp_path, cli):
    flags = ["select", f"--root={waits}", "--camera=none", "--keep=1"]
    _, printed = cli(*flags, f"--new_root={tmp_path}/out")
    rows = len(painted.all_rows(tmp_path / "out"))
    assert f"and {rows} of {sum(LENGTHS)} frames" in printed and "cannot trim" not in printed
    assert f"Trimmed {sum(LENGTHS) - rows} frames of waiting from 5 of those episodes" in printed
    assert "--dataset.episodes cannot trim" in cli(*flags)[1]
    assert "rim" not in cli(*flags, "--trim=false")[1].replace(str(tmp_path), "")

    waiting.film_again(waits, painted_pictures, "x264's default")
    _, printed = cli(*flags, f"--new_root={tmp_path}/v2", "--format=v2.1")
    assert "5 episodes keep part of a wait, because v2.1 can be cut only at a keyframe" in printed
    assert f"and {len(painted.all_rows(tmp_path / 'v2'))} of {sum(LENGTHS)} frames" in printed


def test_verify_notices_a_table_with_other_stretches(waits, tmp_path):
    out = trimmed(waits, tmp_path / "out")
    table = out / "meta/sieve/selection.parquet"
    assert pq.read_table(table)["length"].to_pylist() == list(LENGTHS)
    painted.set_column(table, "kept_frames", lambda rows: [[[0, 5]], *rows[1:]])
    with pytest.raises(lerobot_sieve.SieveError, match="does not list the episodes"):
        lerobot_sieve.verify(out)
