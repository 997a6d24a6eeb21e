"""Several sources are written as one dataset, with nothing lost or confused."""

import json
import shlex

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.licences import strictest_licence
from tests.support import filmed, painted, sittings
from tests.support.painted import CAMERA, MeanColours

EVERY_EPISODE = range(len(painted.LENGTHS))


@pytest.fixture
def days(v2, tmp_path):
    return [
        sittings.piece_of(v2, tmp_path / name, own) for name, own in (("monday", [0, 1]), ("tuesday", [2, 3, 4, 5]))
    ]


def merged(sources, **settings):
    return lerobot_sieve.select(sources, 1, method="random", **settings)


def info_of(root):
    return json.loads((root / "meta/info.json").read_text())


def reverse_task_numbers(root):
    painted.write_lines(
        root / "meta/tasks.jsonl", [{"task_index": 7 - at, "task": t} for at, t in enumerate(painted.TASKS)]
    )
    for path in root.glob("data/*/*.parquet"):
        painted.set_column(path, "task_index", lambda numbers: [7 - number for number in numbers])


@pytest.mark.parametrize("format", ["v3.0", "v2.1"])
def test_versions_codecs_orders_keys_and_task_numbers_may_differ(v2, tmp_path, format):
    first = sittings.piece_of(v2, tmp_path / "first", [0, 1], "v2.0")
    second = sittings.film_again(sittings.piece_of(v2, tmp_path / "second", [2, 3]), codec="av1")
    sittings.reorder(second, "action", [2, 0, 1])
    sittings.rename_camera(second, CAMERA, "observation.images.above")
    reverse_task_numbers(second)
    third = merged(v2, episodes="4-5").write(tmp_path / "third")

    selection = merged([first, second, third], rename_map={"observation.images.above": CAMERA})
    out = selection.write(tmp_path / "out", format)
    assert painted.contents(out) == painted.expected_contents(EVERY_EPISODE)
    assert info_of(out)["total_tasks"] == 2
    assert "is sound" in lerobot_sieve.verify(out)
    np.testing.assert_array_equal(
        painted.all_pictures(out), [one for root in (first, second, third) for one in pictures(root)]
    )
    rows = pq.read_table(out / "meta/sieve/selection.parquet").to_pylist()
    origins = [(name, index) for name in ("first", "second", "third") for index in (0, 1)]
    assert [(row["source"], row["source_episode_index"]) for row in rows] == origins
    assert [source["name"] for source in selection.recipe["sources"]] == ["first", "second", "third"]
    if format == "v3.0":
        listed = pq.read_table(painted.episode_table(out)).to_pylist()
        assert [(row["sieve.source_dataset"], row["sieve.source_episode_index"]) for row in listed] == origins
        shown = [[(episode, frame) for frame in range(painted.LENGTHS[episode])] for episode in EVERY_EPISODE]
        for backend in filmed.installed_backends():
            assert filmed.read_by_lerobot(out, backend) == shown


def pictures(root):
    return painted.all_pictures(root, next(key for key in info_of(root)["features"] if "images" in key))


def test_the_statistics_are_those_of_the_whole(v2, days, tmp_path):
    sittings.reorder(days[1], "observation.state", [1, 2, 0])
    stats = [
        json.loads((merged(one).write(tmp_path / name) / "meta/stats.json").read_text())
        for name, one in (("a", v2), ("b", days))
    ]
    assert stats[0] == stats[1]


def test_a_wider_type_holds_both(days, tmp_path):
    sittings.add_column(days[0], "force", "float32", lambda _, length: np.full(length, 0.5, np.float32))
    sittings.add_column(days[1], "force", "float64", lambda _, length: np.full(length, 0.1))
    assert {row["force"] for row in painted.all_rows(merged(days).write(tmp_path / "out"))} == {0.5, 0.1}


def test_a_column_that_only_some_have_is_left_out_and_named_but_still_labels_outcomes(days, tmp_path, capsys):
    sittings.add_column(days[1], "next.success", "bool", lambda episode, length: [episode != 2] * length)
    selection = lerobot_sieve.select(days, encoder=MeanColours())
    assert "Leaving out next.success: it is only in tuesday." in capsys.readouterr().err
    assert selection.table["fault"].to_pylist() == [None] * 4 + ["failure", None]
    assert "next.success" not in info_of(selection.write(tmp_path / "out"))["features"]


def test_pointers_into_the_task_list_follow_each_source_s_numbering(days, tmp_path):
    key = "annotation.human.task"
    reverse_task_numbers(days[1])
    sittings.add_column(days[0], key, "int64", lambda episode, length: [episode % 2] * length)
    sittings.add_column(days[1], key, "int64", lambda episode, length: [7 - episode % 2] * length)
    assert all(row[key] == row["task_index"] for row in painted.all_rows(merged(days).write(tmp_path / "out")))


def test_subtasks_are_joined_only_if_they_are_numbered_alike(days, tmp_path, capsys):
    for root in days:
        sittings.add_column(root, "subtask_index", "int64", lambda _, length: [0] * length)
        pq.write_table(pa.table({"subtask_index": [0], "subtask": ["grasp"]}), root / "meta/subtasks.parquet")
    alike = merged(days).write(tmp_path / "alike")
    assert "subtask_index" in info_of(alike)["features"] and (alike / "meta/subtasks.parquet").exists()
    pq.write_table(pa.table({"subtask_index": [0], "subtask": ["lift"]}), days[1] / "meta/subtasks.parquet")
    assert "subtask_index" not in info_of(merged(days).write(tmp_path / "unlike"))["features"]
    assert "Leaving out subtask_index" in capsys.readouterr().err


def test_unnamed_values_are_matched_by_their_modality(days, tmp_path):
    sittings.reorder(days[1], "action", [2, 0, 1])
    for root, arm, hand in ((days[0], (0, 2), (2, 3)), (days[1], (1, 3), (0, 1))):
        sittings.edit_feature(root, "action", names=None)
        groups = {name: {"start": start, "end": end} for name, (start, end) in (("arm", arm), ("gripper", hand))}
        (root / "meta/modality.json").write_text(json.dumps({"action": groups, "video": {"top": {}}}))
    out = merged(days, rename_map={CAMERA: "observation.images.head"}).write(tmp_path / "out")
    assert [row["action"] for row in painted.all_rows(out)] == [
        one[0] for one in painted.expected_contents(EVERY_EPISODE)
    ]
    modality = json.loads((out / "meta/modality.json").read_text())
    assert modality["action"]["gripper"] == {"start": 2, "end": 3}
    assert modality["video"] == {"top": {"original_key": "observation.images.head"}}


def test_a_lone_source_can_be_renamed(v3, tmp_path):
    selection = merged(v3, rename_map={CAMERA: "observation.images.head", "note": "remark"})
    assert selection.episodes == list(EVERY_EPISODE)
    out = selection.write(tmp_path / "out")
    assert painted.all_rows(out)[1]["remark"] == "n1"
    assert painted.numbers_in(painted.all_pictures(out, "observation.images.head")[1]) == (0, 1)
    assert "lerobot loads" in lerobot_sieve.verify(out)


@pytest.mark.parametrize(
    ("rename_map", "message"),
    [
        ({"observation.images.tpo": "x"}, f"Did you mean {CAMERA}"),
        ({"action": "observation.state"}, "two columns called observation.state"),
        ({"action": "index"}, "two columns called index"),
        ({CAMERA: "../up"}, "reaches outside"),
        ("[a]", "takes a mapping"),
    ],
)
def test_a_bad_rename_map_is_refused(days, rename_map, message):
    with pytest.raises(SieveError, match=message):
        merged(days, rename_map=rename_map)


def test_one_table_shows_every_way_in_which_sources_differ(v2, tmp_path):
    names = ("one", "two", "other robot", "faster", "larger", "degrees")
    one, two, other_robot, faster, larger, degrees = [sittings.piece_of(v2, tmp_path / name, [0, 1]) for name in names]
    for root in (one, faster, larger, degrees):
        sittings.edit_info(root, robot_type="so101")
    sittings.edit_info(two, robot_type="so100_follower")
    sittings.edit_info(other_robot, robot_type="koch")
    sittings.film_again(sittings.edit_info(faster, fps=20))
    sittings.film_again(larger, lambda picture: np.tile(picture, (1, 2, 1)))
    sittings.edit_feature(larger, CAMERA, shape=[64, 128, 3])
    sittings.edit_values(degrees, "observation.state", lambda values: values * np.float32([57.3, 57.3, 1]))
    encoder = MeanColours()
    with pytest.raises(SieveError) as refusal:
        lerobot_sieve.select([one, two, other_robot, faster, larger, degrees], encoder=encoder)
    header, *rows = (line.split("  ") for line in str(refusal.value).splitlines()[1:-1])
    cells = {row[0]: [cell.strip() for cell in row[1:] if cell] for row in rows}
    assert [cell.strip() for cell in header if cell] == ["sources", "robot", "fps", CAMERA, "units"]
    assert cells["one"] == ["so101", "10", "64x64 video", "those of one"]
    assert cells["other robot"][0] == "koch" and cells["faster"][1] == "20" and cells["larger"][2] == "128x64 video"
    assert cells["degrees"][3] == "57 times larger in observation.state:0 (x) and 1 more"
    assert encoder.clips == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda root: sittings.rename_camera(root, CAMERA, "observation.images.cam"), "pass --rename_map"),
        (lambda root: sittings.edit_feature(root, "action", names=["x", "z", "gripper"]), "3 values: z"),
        (lambda root: sittings.edit_values(root, "action", lambda values: values[:, :2]), "2 values: unnamed"),
        (lambda root: sittings.film_again(root, lambda picture: picture[:32]), "64x32 video"),
        (
            lambda root: sittings.edit_values(
                root, "observation.state", lambda values: values * np.float32([1, 1, 100])
            ),
            "100 times",
        ),
    ],
)
def test_what_cannot_be_joined_is_refused(days, change, message):
    change(days[1])
    with pytest.raises(SieveError, match=message):
        merged(days)


def test_a_size_that_only_the_metadata_gets_wrong_is_no_obstacle(days, tmp_path):
    sittings.edit_feature(days[0], CAMERA, shape=[3, 480, 640])
    assert painted.contents(merged(days).write(tmp_path / "out")) == painted.expected_contents(EVERY_EPISODE)


def test_the_user_can_vouch_for_the_units(days):
    sittings.edit_values(days[1], "observation.state", lambda values: values * 100)
    with pytest.raises(SieveError, match="same_units"):
        merged(days)
    assert len(merged(days, same_units=True).episodes) == 6


@pytest.mark.parametrize(
    ("entries", "kept"),
    [
        (["monday"], ["monday:0", "monday:1"]),
        (["tuesday:1-2", "monday:1"], ["monday:1", "tuesday:1", "tuesday:2"]),
        ("[tuesday:3,monday:0-0]", ["monday:0", "tuesday:3"]),
    ],
)
def test_lists_of_episodes_name_sources_and_ranges(days, entries, kept):
    assert merged(days, episodes=entries).episodes == kept
    assert sorted(set(merged(days).episodes) - set(merged(days, exclude_episodes=entries).episodes)) == kept
    pinned = lerobot_sieve.select(days, keep_episodes=1, method="random", include_episodes=entries)
    assert pinned.episodes == kept
    assert merged(days).with_budget(keep_episodes=1).with_overrides(include_episodes=kept).episodes == kept


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (1, "could be of any source. Name it too, as in monday:1"),
        ("mondy:1", "Did you mean monday"),
        ("monday:2", "no episode 2 in monday"),
        ("tuesday:2-999999999999", "They run from 0 to 3"),
        ("tuesday:3-1", "no episode 3-1"),
    ],
)
def test_an_entry_that_names_no_episode_is_refused(days, entry, message):
    with pytest.raises(SieveError, match=message):
        merged(days, episodes=[entry])


def test_one_source_takes_ranges_too(v2):
    assert merged(v2, episodes="[0-2,towels:5]").episodes == [0, 1, 2, 5]
    assert merged([v2]).episodes_by_source == {"towels": list(EVERY_EPISODE)}


def test_folders_of_one_name_are_told_apart(v2, tmp_path):
    sources = [sittings.piece_of(v2, tmp_path / day / "data", [at]) for at, day in enumerate("abc")]
    assert merged(sources).episodes == ["data:0", "data-2:0", "data-3:0"]


def test_a_broken_episode_is_named_with_its_source(days, tmp_path):
    painted.v2_video(days[1], 1).write_bytes(b"nothing")
    painted.v2_rows(days[0], 0).unlink()
    with pytest.raises(SieveError, match=r"(?s)episode monday:0.*episode tuesday:1"):
        merged(days)
    out = merged(days, skip_broken=True).write(tmp_path / "out")
    assert painted.contents(out) == painted.expected_contents([1, 2, 4, 5])


def test_each_source_s_test_split_is_kept_whole(days, tmp_path):
    sittings.edit_info(days[0], splits={"train": "0:1", "test": "1:2"})
    selection = lerobot_sieve.select(days, keep_episodes=3, method="random", include_episodes=["monday:0"])
    assert selection.held_out == {"monday:1": "test"}
    out = selection.write(tmp_path / "out")
    assert info_of(out)["splits"] == {"train": [0, 2, 3], "test": "1:2"}
    assert "lerobot loads" in lerobot_sieve.verify(out)
    assert merged(out).held_out == {1: "test"}


def test_files_that_differ_between_sources_are_all_kept(days, tmp_path):
    for root in days:
        (root / "LICENSE").write_text(f"Copyright {root.name}")
        (root / "arm.urdf").write_text("<robot/>")
    files = painted.snapshot(merged(days).write(tmp_path / "out"))
    assert files["arm.urdf"] == b"<robot/>" and "LICENSE" not in files
    assert files["meta/sources/tuesday/LICENSE"] == b"Copyright tuesday"


@pytest.mark.parametrize(
    ("licences", "strictest"),
    [
        (["mit", "mit"], "mit"),
        (["cc0-1.0", "mit"], "mit"),
        (["mit", "apache-2.0"], "mit, apache-2.0"),
        (["mit", "CC-BY-NC-4.0", "cc-by-4.0"], "cc-by-nc-4.0"),
        (["cc-by-sa-4.0", "cc-by-nc-4.0"], "cc-by-sa-4.0, cc-by-nc-4.0"),
        (["mit", None], None),
        (["cc-by-nc-4.0", None], "cc-by-nc-4.0, unknown"),
        (["other", "mit, cc-by-nc-nd-4.0"], "other, cc-by-nc-nd-4.0"),
    ],
)
def test_the_strictest_licence_applies(licences, strictest):
    assert strictest_licence(licences) == strictest


def test_no_source_is_written_to(days):
    with pytest.raises(SieveError, match="never written to"):
        merged(days).write(days[1] / "out")


def test_the_command_line_takes_lists_and_repeats(days, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sittings.rename_camera(days[1], CAMERA, "observation.images.above")
    rename_map = {"tuesday:observation.images.above": CAMERA}
    (tmp_path / "flags.json").write_text(json.dumps({"root": ["monday", "tuesday"], "rename_map": rename_map}))
    renaming = shlex.quote(f"--rename_map={json.dumps(rename_map)}")
    ways = [
        f"--root=[monday,tuesday] {renaming}",
        f"--root=monday --root=tuesday {renaming}",
        "--config_path=flags.json",
    ]
    for number, flags in enumerate(ways):
        status, printed = cli("select", *shlex.split(flags), "--method=random", "--keep=1", f"--new_root=out{number}")
        assert status == 0, printed
        assert painted.contents(tmp_path / f"out{number}") == painted.expected_contents(EVERY_EPISODE)
    status, printed = cli("select", "--config_path=flags.json", "--method=random")
    assert status == 0 and "--dataset.episodes" not in printed and "Pass --new_root" in printed
