import json

import av
import datasets
import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
from lerobot.datasets.lerobot_dataset import LeRobotDataset

import lerobot_sieve
from lerobot_sieve.dataset.writing import layouts
from lerobot_sieve.dataset.writing.stats import SUMMARY_NAMES, summarise
from tests.support import painted
from tests.support.painted import CAMERA, LENGTHS, MeanColours

KEPT = [1, 2, 5]


def subset(source, folder, episodes=KEPT, format="v3.0"):
    return lerobot_sieve.select(source, 1, method="random", episodes=episodes).write(folder, format)


def packets(root):
    paths = sorted(root.glob("videos/**/*.mp4"))
    return [bytes(packet) for path in paths for packet in av.open(str(path)).demux() if packet.size]


@pytest.mark.parametrize("camera_dtype", ["video", "image"])
def test_lerobot_reads_back_exactly_what_it_wrote(recorded, tmp_path, camera_dtype):
    root = recorded if camera_dtype == "video" else painted.record_with_lerobot(tmp_path / "images", "image")
    before, out = painted.snapshot(root), subset(root, tmp_path / "out")
    source, kept = LeRobotDataset("me/towels", root=root, episodes=KEPT), LeRobotDataset("me/subset", root=out)
    assert len(kept) == len(source) == sum(LENGTHS[episode] for episode in KEPT)
    for at in range(len(kept)):
        old, new = source[at], kept[at]
        assert old.keys() == new.keys()
        assert (new["index"], KEPT[new["episode_index"]]) == (at, old["episode_index"])
        for key in old.keys() - {"index", "episode_index"}:
            assert torch.equal(old[key], new[key]) if torch.is_tensor(old[key]) else old[key] == new[key], key
    assert painted.contents(out) == painted.expected_contents(KEPT)
    assert set(packets(out)) <= set(packets(root))
    assert painted.snapshot(root) == before
    assert "lerobot loads" in lerobot_sieve.verify(out)


def test_lerobots_own_tools_take_the_subset(v2, tmp_path):
    from lerobot.datasets.dataset_tools import delete_episodes

    kept = LeRobotDataset("me/subset", root=subset(v2, tmp_path / "out"))
    fewer = delete_episodes(kept, [0], output_dir=tmp_path / "fewer", repo_id="me/fewer")
    assert len(fewer) == LENGTHS[2] + LENGTHS[5]


def test_statistics_are_those_of_the_kept_rows(recorded, tmp_path):
    out = subset(recorded, tmp_path / "out")
    stats, rows = json.loads((out / "meta/stats.json").read_text()), painted.all_rows(out)
    for key in ("action", "observation.grid", "index", "episode_index"):
        values = np.array([row[key] for row in rows], float)
        values = values.reshape(-1, values.shape[-1]) if values.ndim > 2 else values  # As lerobot pools a matrix.
        expected = {"mean": values.mean(0), "std": values.std(0), "min": values.min(0), "max": values.max(0)}
        for name, value in (
            expected | {f"q{q:02d}": np.quantile(values, q / 100, axis=0) for q in (1, 10, 50, 90, 99)}
        ).items():
            np.testing.assert_allclose(stats[key][name], value, atol=1e-9)
    np.testing.assert_allclose(
        np.ravel(stats[CAMERA]["mean"]), np.mean(painted.all_pictures(out), (0, 1, 2)) / 255, atol=0.03
    )


def test_statistics_skip_nan():
    summary = dict(zip(SUMMARY_NAMES, summarise(np.array([[1, np.nan], [np.inf, np.nan], [3, np.nan]])), strict=True))
    assert [summary[name][0] for name in ("min", "q50", "max", "mean", "std")] == [1, 2, 3, 2, 1]
    assert np.isnan(summary["mean"][1])


@pytest.mark.parametrize("seed", range(21))
def test_any_dataset_format_and_selection_keeps_every_row_pixel_and_prompt(tmp_path, monkeypatch, seed):
    rng, names = np.random.default_rng(seed), list(painted.CODECS)
    lengths = rng.integers(1, 40, rng.integers(2, 7)).tolist()
    codecs = [names[seed % len(names)], *rng.choice(names, rng.integers(2))]
    source = (painted.write_v2 if seed % 3 == 0 else painted.write_v3)(tmp_path / "source", lengths, codecs)
    monkeypatch.setattr(layouts, "MAX_VIDEO_SECONDS", rng.choice([4, 1000]))
    monkeypatch.setattr(layouts, "FILES_PER_CHUNK", int(rng.choice([2, 1000])))
    selection = lerobot_sieve.select(
        source,
        rng.uniform(0.3, 1),
        method=str(rng.choice(["random", "paper", "sieve"])),
        seed=seed,
        encoder=MeanColours(),
    )
    out = selection.write(tmp_path / "out", str(rng.choice(["v3.0", "v3.0", "v2.1"])))
    assert painted.contents(out) == painted.expected_contents(selection.episodes, lengths)
    originals = {painted.numbers_in(picture): picture for picture in painted.all_pictures(source)}
    assert all(np.array_equal(picture, originals[painted.numbers_in(picture)]) for picture in painted.all_pictures(out))
    assert "is sound" in lerobot_sieve.verify(out)


def test_the_table_and_recipe_say_what_happened(v2, tmp_path):
    selection = lerobot_sieve.select(
        v2, encoder=MeanColours(), keep_episodes=2, exclude_episodes=[0], include_episodes=[4]
    )
    out = selection.write(tmp_path / "out")
    rows = pq.read_table(out / "meta/sieve/selection.parquet").to_pylist()
    assert [row["source_episode_index"] for row in rows if row["kept"]] == selection.episodes
    assert [row["episode_index"] for row in rows if row["episode_index"] is not None] == [0, 1]
    undecided = lerobot_sieve.select(v2, encoder=MeanColours()).table
    assert [row["rank"] for row in rows] == undecided["rank"].to_pylist()
    assert rows[0]["reason"] == f"left out by --exclude_episodes; it is {undecided['reason'][0]}"
    assert (rows[0]["kept"], rows[4]["kept"]) == (False, True)
    assert (rows[2]["cuts"], len(rows[2]["pattern"])) == ([6, 14], 3)
    recipe = json.loads((out / "meta/sieve/recipe.json").read_text())
    assert (recipe["format_version"], recipe["settings"]["keep_episodes"], recipe["source"]["name"]) == (2, 2, "towels")
    assert str(tmp_path) not in json.dumps(recipe)


def test_budgets_are_prefixes_of_one_ranking(v2):
    selection = lerobot_sieve.select(v2, method="shortest")
    kept = [set(selection.with_budget(keep_episodes=count).episodes) for count in (1, 2, 4, 99)]
    assert kept[0] < kept[1] == {2, 3} < kept[2] < kept[3] == set(range(6))
    assert selection.with_budget(keep_frames=0.5).episodes == [0, 2, 3]
    assert len(selection.with_budget(0.001).episodes) == 1


def test_a_lerobot_dataset_object_is_a_source(recorded):
    dataset = LeRobotDataset("me/towels", root=recorded, episodes=[1, 4])
    assert lerobot_sieve.select(dataset, 1, method="random").episodes == [1, 4]


def test_any_hugging_face_dataset_with_an_episode_column_is_a_source(tmp_path):
    from PIL import Image

    rows = [
        {
            "run": f"r{e}",
            "frame_index": f,
            "task": painted.TASKS[e % 2],
            "action": state + 1,
            CAMERA: Image.fromarray(painted.paint(e, f)),
        }
        for e in range(3)
        for f, state in enumerate(painted.motion(e, LENGTHS[e]))
    ]
    source = datasets.Dataset.from_list(rows).select(
        [0, 23, 54, *(n for n in reversed(range(74)) if n not in (0, 23, 54))]
    )
    selection = lerobot_sieve.select(
        source, 1, episode_column="run", fps=10, encoder=MeanColours(), exclude_episodes=[1]
    )
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents([0, 2])
    assert "lerobot loads" in lerobot_sieve.verify(tmp_path / "out")
    with pytest.raises(lerobot_sieve.SieveError, match="episode_column"):
        lerobot_sieve.select(source)
