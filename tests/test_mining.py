"""Each stage against a brute-force transcription, and the cascade on skills that are known."""

import inspect
import shutil
from dataclasses import fields
from importlib import import_module

import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
from scipy.spatial.transform import Rotation

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.demo.hands import (
    CAMERA,
    Performance,
    crowd,
    perform,
    write_egodex_episode,
    write_hand_robot,
    write_humans,
)
from lerobot_sieve.encoders import flow
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.hands.corpora import DatasetCorpus, open_corpus
from lerobot_sieve.hands.egodex import instruction_of
from lerobot_sieve.hands.recordings import Landmarks, LeftOut, Recording
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.coverage import Stretches, unmatched_stretches
from lerobot_sieve.mining.pool import pose_index
from lerobot_sieve.mining.pool.files import read_pool
from lerobot_sieve.mining.queries import Queries, queries_of
from lerobot_sieve.mining.settings import IndexSettings, MineSettings
from lerobot_sieve.mining.stages.distances import compare
from lerobot_sieve.mining.stages.offers import nearest_by_sketch
from lerobot_sieve.mining.stages.rank import rank_sums
from lerobot_sieve.mining.stages.recall import Recall
from lerobot_sieve.mixing.settings import MixSettings
from tests.support import painted

RIGHT = np.array([[False] * 5, [True] * 5])


def tracks(skill, seed):
    points = perform(Performance("", skill), 30, np.random.default_rng(seed))
    return tracks_of(Recording("", "", 30, Landmarks(points, np.eye(4)[None])), 30)


def curves(found, side, start, fingers):
    steps = found.steps()[start : start + 30, side]
    frames = slice(start, start + 31)
    path = (
        (found.positions[frames, side] - found.positions[start, side])
        @ found.rotations[start, side]
        / found.sizes[side]
    )
    speeds = [30 * np.linalg.norm(part, axis=1, keepdims=True) for part in (steps[:, :3], steps[:, 3:])]
    return [*speeds, found.tips[start : start + 30, side, fingers].reshape(-1, 3), path]


@pytest.mark.parametrize("fingers", [RIGHT, np.array([[True] * 3 + [False] * 2] * 2)])
def test_the_four_distances_match_the_transcription(fingers):
    robot = tracks("pour", 0)
    human = tracks("place", 1)
    starts = np.array([0, 7, 33])
    found = compare(queries_of(robot, 5).frames, np.array([5]), queries_of(human, 5).frames, starts[None], fingers)
    for start, distances in zip(starts, found.distances[0], strict=True):
        by_hand = [
            [
                np.square(a - b).sum(1).mean()
                for a, b in zip(curves(robot, side, 5, used), curves(human, side, start, used), strict=True)
            ]
            for side, used in enumerate(fingers)
            if used.any()
        ]
        assert distances == pytest.approx(np.sqrt(np.mean(by_hand, axis=0)), rel=0.02)


def test_quality_is_one_for_a_copy_and_falls_with_unlikeness():
    episodes = [tracks("pour", 0), tracks("pour", 1), tracks("wipe", 2)]
    frames = Queries.of_episodes([queries_of(episode, 5) for episode in episodes]).frames
    copy, alike, unlike = compare(frames, np.array([0]), frames, np.array([[0, 72, 144]]), RIGHT).quality[0]
    assert copy == pytest.approx(1, abs=1e-3) and copy > alike > 0.5 > 0.1 > unlike


def test_ranks_are_summed_and_ties_share_one():
    distances = np.array([[[1, 5, 2, 2], [2, 1, 2, 1], [3, 3, 9, 3], [0, 0, 0, 0]]], float)
    assert rank_sums(distances, np.array([[True, True, True, False]])).tolist() == [[7, 5, 11, np.inf]]


def test_an_idle_hand_and_a_pause_make_no_query():
    points = perform(Performance("", "wipe"), 30, np.random.default_rng(0))
    waiting = np.concatenate([points, np.repeat(points[-1:], 60, axis=0)])
    queries = queries_of(tracks_of(Recording("", "", 30, Landmarks(waiting, np.eye(4)[None])), 30), 10)
    assert (queries.fingers == RIGHT).all() and queries.steps.max() < len(points) and queries.pauses >= 3


def test_recall_matches_the_transcription(hands):
    pool = read_pool(hands / "pool")
    queries = queries_of(tracks("pull", 5), 20)
    searchable = pool.searchable(RIGHT)
    count = len(pool.names)
    language = np.random.default_rng(0).choice([0.2, 0.5, 0.9], count)
    poses = queries.frames.poses(queries.starts, RIGHT)
    index = pose_index.exact_index(pool, RIGHT)
    recall = Recall(pool, index, fingers=RIGHT, searchable=searchable, similarities=language, count=count)
    found = recall.episodes_for(queries)
    for query, pose in enumerate(poses):
        own_keys = [np.flatnonzero(searchable & (pool.episode_of_key == episode)) for episode in range(count)]
        gaps = [np.linalg.norm(pool.frames.poses(4 * keys, RIGHT) - pose, axis=1) for keys in own_keys]
        nearest = np.array([gap.min() for gap in gaps])
        scores = np.array(
            [1 / (61 + (nearest < nearest[e]).sum()) + 1 / (61 + (language > language[e]).sum()) for e in range(count)]
        )
        episodes = pool.episode_of_key[found.keys[query]]
        assert sorted(episodes) == list(range(count))
        assert found.scores[query] == pytest.approx(scores[episodes]) and (np.diff(found.scores[query]) <= 0).all()
        assert found.pose_distances[query] == pytest.approx(nearest[episodes], abs=1e-3)
        sketch = queries.sketches[:, query]
        best = [keys[np.square(pool.sketches[1][keys] - sketch[1].astype(int)).sum(1).argmin()] for keys in own_keys]
        assert nearest_by_sketch(pool, searchable, episodes, sketch, [1]).tolist() == [best[e] for e in episodes]


def test_an_episode_that_is_worded_otherwise_is_recalled_by_its_pose(hands):
    pool = read_pool(hands / "pool")
    queries = queries_of(tracks("pull", 5), 20)[np.array([0])]

    def recalled(similarities):
        index, searchable = pose_index.exact_index(pool, RIGHT), pool.searchable(RIGHT)
        recall = Recall(pool, index, fingers=RIGHT, searchable=searchable, similarities=similarities, count=4)
        return pool.episode_of_key[recall.episodes_for(queries).keys[0]]

    nearest = recalled(np.zeros(len(pool.names)))[0]
    assert nearest in recalled(np.where(np.arange(len(pool.names)) == nearest, 0.1, 0.9))


def test_flow_sees_the_hand_and_not_the_head():
    y, x = np.mgrid[:96, :128].astype(np.float32)
    head = np.stack([9 + 0.05 * y, -6 + 0.03 * x], axis=-1)
    assert flow.motion_histogram(head).sum() < 1e-3
    head[30:60, 40:70] += [0, 4]
    histogram = flow.motion_histogram(head)
    assert histogram[2] > 0.9 * histogram.sum() and histogram[2] == pytest.approx(3.6 * 56 / 768, rel=0.1)


def test_instructions_are_embedded_by_meaning():
    lift, pick, wipe, blank = embed_sentences(
        ["lift the bottle", "pick up the bottle", "wipe a table", " | "], None, "cpu"
    )
    assert lift @ lift == pytest.approx(1, abs=1e-5) and lift @ pick > 0.7 > 0.4 > lift @ wipe and not blank.any()


def test_decoys_are_rejected_and_a_missing_skill_is_uncovered(hands):
    matches, windows, coverage, stretches = (
        pq.read_table(hands / f"mined/{name}.parquet").to_pylist()
        for name in ("matches", "windows", "coverage", "uncovered")
    )
    skills = ["wipe", "pour", "pull", "drill"] * 2
    assert np.mean([match["source"].startswith(f"true/{skills[match['anchor_episode']]}/") for match in matches]) >= 0.9
    assert [task["covered"] for task in coverage] == [True, True, True, False]
    assert {row["anchor_episode"] for row in stretches} == {3, 7}
    assert len({(m["anchor_episode"], m["anchor_frame"], m["source"]) for m in matches}) == len(matches)
    for window in windows:
        qualities = [
            m["quality"]
            for m in matches
            if (m["source"], m["start_frame"]) == (window["source"], window["start_frame"])
        ]
        assert window["weight"] == pytest.approx(max(qualities)) and window["weight"] >= 0.5


def test_the_papers_set_has_every_querys_best_and_keep_caps_it(hands):
    paper = lerobot_sieve.mine(hands / "robot", hands / "pool", rerank=False, min_quality=0, keep=1, matches=5)
    assert len(paper.matches) == 5 * len(paper.queries) and any(
        "same_numbers" in name for name in paper.matches["source"].to_pylist()
    )
    capped = lerobot_sieve.mine(hands / "robot", hands / "pool", rerank=False, min_quality=0, keep=0.01)
    assert len(capped.windows) == int(0.01 * capped.pool.window_count)
    # With no cut on quality every query has a match, so only the cap can leave one without.
    assert all(task["matched"] + task["lost_to_keep"] == task["queries"] for task in capped.coverage.to_pylist())


def test_flow_is_computed_once(hands, monkeypatch):
    monkeypatch.setattr(flow, "motion_histogram", None)
    again = lerobot_sieve.mine(hands / "robot", hands / "pool", rerank=True)
    assert again.windows == pq.read_table(hands / "mined/windows.parquet")


def test_if_nothing_matches_it_says_so(hands, tmp_path, cli):
    (tmp_path / "robot").mkdir()
    write_hand_robot(tmp_path / "robot", ["drill"])
    status, said = cli("mine", f"--root={tmp_path}/robot", f"--pool={hands}/pool", f"--output_dir={tmp_path}/mined")
    assert status == 0 and "Nothing in the pool matches" in said
    assert (
        "nothing to mix"
        in cli("mix", f"--root={tmp_path}/robot", f"--mined={tmp_path}/mined", f"--new_root={tmp_path}/mix")[1]
    )


def test_a_lerobot_dataset_can_be_the_pool_and_an_egodex_folder_the_query(hands, tmp_path):
    lerobot_sieve.index(hands / "robot", tmp_path / "pool")
    mined = lerobot_sieve.mine(hands / "humans/true/pour", tmp_path / "pool", keep=1)
    assert set(mined.matches["source"].to_pylist()) == {"episode_000001", "episode_000005"}
    assert set(mined.windows["length"].to_pylist()) == {20}


def test_unmatched_stretches_are_runs_of_unmatched_queries():
    first = np.array([0, 10, 20, 90, 0, 10])
    queries = Stretches(episodes=np.array([0, 0, 0, 0, 1, 1]), first_frames=first, last_frames=first + 30)
    found = unmatched_stretches(queries, np.array([0, 0, 1, 0, 0, 1], bool))
    rows = np.c_[found.episodes, found.first_frames, found.last_frames]
    assert rows.tolist() == [[0, 0, 40], [0, 90, 120], [1, 0, 30]]


VERBS = [("index", IndexSettings), ("mine", MineSettings), ("mix", MixSettings)]


@pytest.mark.parametrize(("verb", "kind"), VERBS)
def test_a_signature_agrees_with_its_settings_and_documents_every_argument(verb, kind):
    function = getattr(lerobot_sieve, verb)
    parameters = inspect.signature(function).parameters
    keywords = {name: given for name, given in parameters.items() if given.kind is given.KEYWORD_ONLY}
    found = {name: (given.annotation, given.default) for name, given in keywords.items()}
    del found["revision"]
    found.pop("format", None)
    assert found == {spec.name: (spec.type, getattr(kind(), spec.name)) for spec in fields(kind)}
    assert [name for name in parameters if f" {name}: " not in function.__doc__] == []


@pytest.mark.parametrize(("verb", "kind"), VERBS)
def test_every_keyword_reaches_the_settings(verb, kind, monkeypatch):
    def refuse(**keywords):
        raise LookupError(keywords)

    function = getattr(lerobot_sieve, verb)
    monkeypatch.setattr(import_module(function.__module__), kind.__name__, refuse)
    places = ["unopened"] * (3 if verb == "mix" else 2)
    keywords = {spec.name: object() for spec in fields(kind)}
    with pytest.raises(LookupError) as refusal:
        function(*places, **keywords)
    assert refusal.value.args == (keywords,)


@pytest.mark.parametrize(
    ("verb", "keywords", "advice"),
    [
        ("index", {"license": "mit"}, "Did you mean licence?"),
        ("mine", {"min_qualty": 0}, "Did you mean min_quality?"),
        ("mine", {"urdf": "g1.urdf"}, "Did you mean robot=RobotSettings(urdf=...)?"),
        ("mine", {"robot.preset": "g1_dex3"}, "Did you mean robot=RobotSettings(preset=...)?"),
        ("mix", {"new_root": "unwritten", "chunksize": 10}, "Did you mean chunk_size?"),
    ],
)
def test_a_misspelt_keyword_gets_a_suggestion(verb, keywords, advice):
    with pytest.raises(SieveError) as refusal:
        getattr(lerobot_sieve, verb)("unopened", "unopened", **keywords)
    assert advice in str(refusal.value)


def test_bad_hands_and_bad_video_are_named_at_once_and_can_be_skipped(hands, tmp_path, monkeypatch):
    read = DatasetCorpus.read

    def with_the_last_unreadable(corpus, names):
        for recording in read(corpus, names):
            is_last = recording.name == "episode_000007"
            yield LeftOut(recording.name, "unreadable: its hands are spoilt") if is_last else recording

    monkeypatch.setattr(DatasetCorpus, "read", with_the_last_unreadable)
    robot = shutil.copytree(hands / "robot", tmp_path / "robot")
    painted.set_column(painted.episode_table(robot), f"videos/{CAMERA}/file_index", lambda files: [9, *files[1:]])
    both = r"(?s)2 of the episodes cannot be read.* is missing \(episode 0\).* is unreadable.*\(episode 7\)"
    with pytest.raises(SieveError, match=both):
        lerobot_sieve.mine(robot, hands / "pool", rerank=False)
    with pytest.raises(SieveError, match=both):
        lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix")
    mined = lerobot_sieve.mine(robot, hands / "pool", rerank=False, min_quality=0, keep=1, skip_broken=True)
    assert set(mined.matches["anchor_episode"].to_pylist()) == {1, 2, 3, 4, 5, 6}


def test_an_unreadable_episode_of_an_egodex_folder_that_asks_is_refused_or_skipped(hands, tmp_path):
    robot = shutil.copytree(hands / "humans/true/pour", tmp_path / "robot")
    (robot / "0.hdf5").write_bytes(b"not HDF5")
    with pytest.raises(SieveError, match=r"--skip_broken=true\.\n  0 is unreadable"):
        lerobot_sieve.mine(robot, hands / "pool", rerank=False)
    mined = lerobot_sieve.mine(robot, hands / "pool", rerank=False, keep=1, skip_broken=True)
    assert set(mined.matches["anchor_episode"].to_pylist()) == {1, 2}


def test_egodex_instructions():
    both = {"llm_description": "close it", "llm_description2": "open it"}
    assert [instruction_of(both | {"which_llm_description": which}) for which in ("1", "2", b"2", 2)] == [
        "close it",
        *["open it"] * 3,
    ]
    assert instruction_of({"llm_description": "None", "description": "old"}) == "old"


def test_indexing_names_what_it_leaves_out_resumes_and_adds_only_what_is_new(tmp_path, monkeypatch):
    monkeypatch.setattr(pose_index, "MAX_EXACT_KEYS", 0)
    monkeypatch.setattr(pose_index, "FEWEST_LISTS", 2)
    root = tmp_path / "humans"
    pool = tmp_path / "pool"
    points = perform(Performance("", "wipe"), 30, np.random.default_rng(0))
    write_humans(root, crowd(["wipe", "pull"], 1))
    write_egodex_episode(root / "unfilmed", points, "wipe", None)
    write_egodex_episode(root / "short", points[:20], "wipe", None)
    (root / "corrupt.hdf5").write_bytes(b"not HDF5")
    with h5py.File(shutil.copy(root / "true/wipe/0.hdf5", root / "linked.hdf5"), "a") as file:
        del file["transforms/hip"]
        file["transforms/hip"] = h5py.ExternalLink(str(root / "unfilmed.hdf5"), "transforms/hip")
    for name in ("short", "corrupt", "linked"):
        (root / f"{name}.mp4").touch()
    first = lerobot_sieve.index(root, pool)
    reasons = {name: reason.partition(":")[0] for name, reason in first.left_out.items()}
    assert reasons == {
        "unfilmed": "no video",
        "short": "shorter than a window",
        "corrupt": "unreadable",
        "linked": "unreadable",
    }
    assert (first.episodes, first.windows) == (8, 8 * 42)

    with (pool / "frames.right.bin").open("ab") as file:
        file.write(b"the tail of a killed run")
    write_humans(root, {"later/0": Performance("pour it", "pour")})
    write_egodex_episode(root / "true/wipe/0", points[:60], "wipe", None)
    second = lerobot_sieve.index(root, pool)
    assert (second.added, second.episodes, second.windows) == (2, 9, 8 * 42 + 30)
    best = lerobot_sieve.mine(root / "later", pool, rerank=False, matches=1).matches
    assert set(best["source"].to_pylist()) == {"later/0"} and min(best["quality"].to_pylist()) > 0.99
    before = painted.snapshot(pool)
    assert lerobot_sieve.index(root, pool).added == 0 and painted.snapshot(pool) == before
    with pytest.raises(SieveError, match="A pool holds one corpus"):
        lerobot_sieve.index(root / "true", pool)


@pytest.mark.parametrize(
    "name", ["add_remove_lid/0", "basic_pick_and_place/1", "assemble_disassemble_furniture_bench_stool/14"]
)
def test_a_real_clip_that_was_moved_turned_scaled_and_resampled_finds_its_source(real_data, tmp_path, name):
    import datasets

    from lerobot_sieve.hands.hand_columns import KEYPOINTS
    from lerobot_sieve.hands.tracks import frames_at

    lerobot_sieve.index(real_data / "egodex", tmp_path / "pool")
    points = next(open_corpus(real_data / "egodex").read([name])).landmarks.points
    moved = 1.3 * points @ Rotation.random(rng=0).as_matrix() + [3, -1, 2]
    at = frames_at(len(points), 30, 50)
    keypoints = np.zeros((len(at), 2, 21, 3))
    keypoints[:, :, KEYPOINTS] = np.apply_along_axis(
        lambda values: np.interp(at, np.arange(len(points)), values), 0, moved
    )
    columns = {f"hand_{side}": keypoints[:, hand].reshape(-1, 63) for hand, side in enumerate(("left", "right"))}
    query = datasets.Dataset.from_dict(columns | {"episode_index": [0] * len(at), "timestamp": np.arange(len(at)) / 50})
    matches = lerobot_sieve.mine(query, tmp_path / "pool", matches=1, keep=1, min_quality=0).matches.to_pylist()
    assert matches
    for match in matches:
        assert match["source"] == name and abs(match["start_frame"] - match["anchor_frame"] * 0.6) <= 5
        assert match["quality"] > 0.6
