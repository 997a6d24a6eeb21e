"""Faults that the cameras and the labels show, and copies."""

import shutil

import numpy as np
import pytest
from lerobot.datasets import scores
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from scipy.ndimage import gaussian_filter

import lerobot_sieve
from tests.support import painted, waiting
from tests.support.painted import CAMERA, FPS, SIDE, MeanColours

COUNT = 12
LENGTHS = tuple(range(50, 50 + COUNT))
WRIST = "observation.images.wrist"
TEXTURE = (
    np.random.default_rng(0)
    .integers(90, 150, (SIDE // 4, SIDE // 4, 1), np.uint8)
    .repeat(4, 0)
    .repeat(4, 1)
    .repeat(3, 2)
)


def live(episode, length):
    pictures = np.stack([TEXTURE] * length)
    for frame, picture in enumerate(pictures):
        picture[20:36, 48 * frame // length :][:, :16] = 255
    return pictures


def black(pictures, stretch):
    pictures[stretch] = 0


def frozen(pictures, stretch):
    pictures[stretch] = pictures[stretch][0]


def blurred(pictures, stretch):
    pictures[stretch] = gaussian_filter(pictures[stretch], (0, 3, 3, 0))


def film(root, camera, spoil=None, episodes=(), stretch=slice(None)):
    painted.edit_json(root / "meta/info.json", lambda info: info["features"].setdefault(camera, waiting.CAMERA_FEATURE))
    for episode, length in enumerate(LENGTHS):
        pictures = live(episode, length)
        if episode in episodes:
            spoil(pictures, stretch)
        painted.write_video(root / f"videos/chunk-000/{camera}/episode_{episode:06d}.mp4", pictures)


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    root = painted.write_v2(tmp_path_factory.mktemp("filmed") / "arm", LENGTHS)
    film(root, CAMERA)
    film(root, WRIST)
    return root


@pytest.fixture
def root(filmed, tmp_path):
    return shutil.copytree(filmed, tmp_path / "arm")


def rows_of(root, **settings):
    return lerobot_sieve.select(root, **{"encoder": MeanColours(), **settings}).table.to_pylist()


def faults_in(rows):
    return {at: row["fault"] for at, row in enumerate(rows) if row["verdict"] == "fault"}


@pytest.mark.parametrize("stretch", [slice(None), slice(15, 41)])
@pytest.mark.parametrize(
    ("spoil", "kind"), [(black, "dead_camera"), (frozen, "dead_camera"), (blurred, "blurred_camera")]
)
def test_any_camera_can_fail_in_most_episodes(root, spoil, kind, stretch):
    count = 4 if spoil is frozen and stretch.start else 8  # In more, the robot would seem to leave the view.
    film(root, WRIST, spoil, range(count), stretch)
    rows = rows_of(root)
    assert faults_in(rows) == dict.fromkeys(range(count), kind)
    assert f"{spoil.__name__} camera, {WRIST}" in rows[0]["reason"]
    start, end = rows[0]["fault_frames"]
    assert np.abs(np.subtract((start, end), stretch.indices(LENGTHS[0])[:2])).max() <= FPS


def test_a_camera_that_stands_still_while_the_robot_does_is_sound(waits):
    def pictures(episode, length):
        before, work, _ = waiting.PLAN[episode]
        return live(episode, work)[(np.arange(length) - before).clip(0, work - 1)]

    waiting.film_again(waits, pictures)
    assert not any(row["fault"] == "dead_camera" for row in rows_of(waits, trim=False))


class Darkest(MeanColours):
    cache_key = "darkest"
    darkest = 255

    def encode(self, clips):
        self.darkest = min(self.darkest, clips.max(axis=(2, 3, 4)).min())
        return super().encode(clips)


@pytest.mark.parametrize(("dead", "camera"), [(2, CAMERA), (7, WRIST), (COUNT, WRIST)])
def test_no_segment_is_described_by_a_dead_camera(root, tmp_path, dead, camera):
    film(root, CAMERA, black, range(dead))
    encoder = Darkest()
    selection = lerobot_sieve.select(root, encoder=encoder, cache_dir=tmp_path / "cache")
    assert encoder.clips and encoder.darkest > 200 and selection.recipe["described_by"]["camera"] == camera
    assert selection.episodes == list(range(dead % COUNT, COUNT))
    assert selection.table["fault"].to_pylist()[:dead] == ["dead_camera"] * dead


def test_with_only_dead_cameras_segments_are_described_by_motion(root):
    for camera in (CAMERA, WRIST):
        film(root, camera, black, range(COUNT))
    assert lerobot_sieve.select(root, encoder=Darkest()).recipe["described_by"] == {"motion": True}


def add_column(root, name, values_of):
    for episode, length in enumerate(LENGTHS):
        values = painted.pa.array(values_of(episode, np.arange(length) / (length - 1)))
        painted.edit_table(
            painted.v2_rows(root, episode), lambda table, values=values: table.append_column(name, values)
        )


FAILED = {1: "failure", 4: "failure", 5: "failure"}


@pytest.mark.parametrize(
    ("name", "values_of"),
    [
        ("next.success", lambda episode, progress: (progress == 1) & (episode not in FAILED)),
        ("is_success", lambda episode, progress: np.full(len(progress), int(episode not in FAILED))),
        ("next.reward", lambda episode, progress: (progress == 1) * (episode not in FAILED) - 1.0),
        ("reward", lambda episode, progress: progress * (2 if episode in FAILED else 9 + episode / 10)),
    ],
)
def test_a_column_of_outcomes(root, name, values_of):
    add_column(root, name, values_of)
    rows = rows_of(root, camera="none")
    assert faults_in(rows) == FAILED and name in rows[1]["reason"]


@pytest.mark.parametrize(
    ("name", "values_of"),
    [
        ("next.success", lambda episode, progress: progress > 1),
        ("next.reward", lambda episode, progress: 0 * progress),
        ("next.reward", lambda episode, progress: progress * (0.85 + episode / 100)),
    ],
)
def test_a_label_that_tells_no_episodes_apart_drops_none(root, name, values_of):
    add_column(root, name, values_of)
    assert faults_in(rows_of(root, camera="none")) == {}


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("success", True, False), ("failed", 0, 1), ("outcome", "Success", "failure")]
)
def test_a_field_of_each_episode(root, name, good, bad):
    records = painted.read_lines(root / "meta/episodes.jsonl")
    labelled = [record | {name: bad if at in FAILED else good} for at, record in enumerate(records[:-1])]
    painted.write_lines(root / "meta/episodes.jsonl", [*labelled, records[-1]])
    assert faults_in(rows_of(root, camera="none")) == FAILED


def test_lerobots_scores(root, tmp_path):
    def score(episode):
        frames = np.arange(LENGTHS[episode])
        return frames, {"robometer.progress": np.float32(frames / frames[-1] * (0.3 if episode in FAILED else 0.9))}

    source = lerobot_sieve.select(root, 1, method="random").write(tmp_path / "v3")
    scores.add_scores(LeRobotDataset("local/dataset", root=source), "robometer", score, info={})
    assert faults_in(rows_of(source, camera="none")) == FAILED


def test_a_copy_has_the_same_motion_and_the_same_pictures_even_if_encoded_again(root, cli):
    for episode in (2, 4):
        shutil.copy(painted.v2_rows(root, 0), painted.v2_rows(root, episode))
        painted.set_column(
            painted.v2_rows(root, episode), "episode_index", lambda rows, episode=episode: [episode] * len(rows)
        )
        for camera in (CAMERA, WRIST):
            pictures = live(0, LENGTHS[0])
            if (episode, camera) == (4, WRIST):
                pictures[:, 48:, :16] = (255, 0, 0)
            painted.write_video(root / f"videos/chunk-000/{camera}/episode_{episode:06d}.mp4", pictures, "vp9")
    rows = rows_of(root, camera="none")
    assert {at: row["copy_of"] for at, row in enumerate(rows) if not row["kept"]} == {2: 0}
    assert rows[2]["reason"] == "is a copy of episode 0" and rows[2]["fault"] is None
    assert "Copies: 1 (episode 2)" in cli("select", f"--root={root}", "--camera=none")[1]


def test_the_summary_counts_verdicts_by_kind_and_advises_on_the_budget(root, cli):
    add_column(root, "next.success", lambda episode, progress: (progress == 1) & (episode not in FAILED))
    _, printed = cli("select", f"--root={root}", "--camera=none", "--keep=auto")
    assert "Faults: 3\n  failure: 3 (episode 1, 4, 5)" in printed and "Kept 9 of 12" in printed
    assert "smaller budget" in printed
    assert "smaller budget" not in cli("select", f"--root={root}", "--camera=none", "--keep=0.5")[1]
