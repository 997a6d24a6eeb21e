"""`select` inspects once. A declared test split is inspected with the other episodes, and then set aside."""

import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.reading import inspection, motion
from lerobot_sieve.selection import inspecting, looks
from tests.support import painted
from tests.support.damage import zero_packet
from tests.support.painted import MeanColours, edit_json, set_column, v2_rows, v2_video

METHODS = ["sieve", "random"]


@pytest.fixture
def source(v2):
    edit_json(v2 / "meta/info.json", lambda info: info.update(splits={"train": "0:4", "test": "4:6"}))
    return v2


@pytest.mark.parametrize("method", METHODS)
def test_each_episode_is_inspected_and_its_motion_read_once(source, tmp_path, monkeypatch, method):
    inspections = []
    motions_read = []
    inspect_rows = inspection.inspect_rows
    read_motion = motion.read_motion

    def counted_inspection(dataset):
        inspections.append(len(dataset.episodes))
        return inspect_rows(dataset)

    def counted_reading(dataset, *columns):
        motions_read.extend(episode.index for episode in dataset.episodes)
        return read_motion(dataset, *columns)

    monkeypatch.setattr(inspection, "inspect_rows", counted_inspection)
    monkeypatch.setattr(motion, "read_motion", counted_reading)
    monkeypatch.setattr(inspecting, "read_motion", counted_reading)
    selection = lerobot_sieve.select(source, method=method, encoder=MeanColours())
    out = selection.write(tmp_path / "out")
    assert inspections == [6]
    assert sorted(motions_read) == list(range(6))
    assert painted.contents(out) == painted.expected_contents(selection.episodes)


@pytest.mark.parametrize("method", METHODS)
def test_broken_episodes_of_both_splits_are_named_at_once_and_can_be_skipped(source, tmp_path, method):
    v2_video(source, 1).unlink()
    set_column(v2_rows(source, 4), "action", lambda values: [[np.nan] * 3, *values[1:]])
    with pytest.raises(SieveError, match=r"2 of the episodes.*\n.*missing.*\n.*NaN"):
        lerobot_sieve.select(source, method=method, encoder=MeanColours())
    with pytest.raises(SieveError, match="--include_episodes: episode 4 is broken"):
        lerobot_sieve.select(source, method=method, encoder=MeanColours(), skip_broken=True, include_episodes=[4])

    selection = lerobot_sieve.select(source, 1, method=method, encoder=MeanColours(), skip_broken=True)
    assert selection.held_out == {5: "test"}
    assert selection.table["reason"][4].as_py().startswith("broken: ")
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents([0, 2, 3, 5])


@pytest.mark.parametrize("method", METHODS)
def test_a_whole_test_split_is_not_enough_to_go_on_with(source, method):
    for episode in range(4):
        v2_video(source, episode).unlink()
    with pytest.raises(SieveError, match="No episode is whole"):
        lerobot_sieve.select(source, method=method, encoder=MeanColours(), skip_broken=True)


def test_a_test_split_of_another_picture_size_is_refused_before_the_long_work(source):
    for episode in (4, 5):
        larger = np.zeros((2 * painted.SIDE, 2 * painted.SIDE, 3), np.uint8)
        painted.write_video(v2_video(source, episode), [larger] * painted.LENGTHS[episode])
    encoder = MeanColours()
    with pytest.raises(SieveError, match="the camera's other files are"):
        lerobot_sieve.select(source, encoder=encoder)
    assert encoder.clips == 0


@pytest.mark.parametrize("skip_broken", [False, True])
def test_damage_that_shows_only_in_decoding_is_refused_or_skipped(source, tmp_path, monkeypatch, skip_broken):
    without_it = lerobot_sieve.select(source, encoder=MeanColours(), episodes=[0, 2, 3, 4, 5])
    describe_footage = looks.describe_footage

    def damaged_after_inspection(*arguments):
        zero_packet(v2_video(source, 1), 0)
        monkeypatch.setattr(looks, "describe_footage", describe_footage)
        return describe_footage(*arguments)

    monkeypatch.setattr(looks, "describe_footage", damaged_after_inspection)
    if not skip_broken:
        with pytest.raises(SieveError, match=r"--skip_broken=true.*\n.*\(episode 1\)"):
            lerobot_sieve.select(source, encoder=MeanColours())
        return
    selection = lerobot_sieve.select(source, encoder=MeanColours(), skip_broken=True)
    assert selection.table["reason"][1].as_py().startswith("broken: ")
    assert selection.table.drop_columns("reason") == without_it.table.drop_columns("reason")
    assert painted.contents(selection.write(tmp_path / "out")) == painted.expected_contents(selection.episodes)
