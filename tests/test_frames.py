"""Which frame belongs to a row."""

import shutil

import av
import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.demo.hands import CAMERA as HEAD
from lerobot_sieve.video.encode import encode_pictures
from lerobot_sieve.video.pictures import to_arrays
from tests.support import filmed, painted
from tests.support.filmed import Take
from tests.support.painted import CAMERA, FPS, LENGTHS, MeanColours, episode_table, paint, set_column, v2_video

VIDEO = f"videos/{CAMERA}"


def shown_in(root):
    return [painted.numbers_in(picture) for picture in painted.all_pictures(root)]


def own_frames(episodes, lengths=LENGTHS):
    return [(episode, frame) for episode in episodes for frame in range(lengths[episode])]


def everything(root, **settings):
    return lerobot_sieve.select(root, 1, method="random", **settings)


def in_one_file(root, films, lengths=LENGTHS, times=None):
    """Each film is the numbers of the frames that the camera wrote. Its range ends where it does."""
    takes, numbers, seconds, clock = [], [], [], 0
    for episode, film in enumerate(films):
        row_times = np.arange(lengths[episode]) / FPS if times is None else times[episode]
        takes.append(Take(row_times, clock / FPS, (clock + film[-1] + 1) / FPS))
        numbers += [(episode, frame) for frame in film]
        seconds += [(clock + frame) / FPS for frame in film]
        clock += film[-1] + 1
    filmed.write_rows(root, takes)
    filmed.write_film(filmed.video_file(root), numbers, seconds)
    return root


def random_source(root, rng):
    """Returns the numbers that each episode's rows truly show, or None for an episode that lost a frame."""
    speed = int(rng.choice([1, 1, 2, 3]))
    period = 1 / (FPS * speed)
    jitter = rng.choice([0, 0, 0.0003, 0.2]) * period
    trims, spares = rng.random(2) < 0.5
    convention = rng.choice(["its end", "its last frame", "its rows' count", "shifted by its first row"])
    takes, truths = [], []
    for file in range(rng.integers(1, 3)):
        clock = int(rng.choice([0, 3, 40])) * period
        numbers, seconds = [], []
        for _ in range(rng.integers(1, 4)):
            episode, length = len(takes), int(rng.integers(3, 9))
            trimmed = int(rng.integers(0, 6)) * trims
            kept = (trimmed + np.arange(length)) * speed
            film = np.arange(kept[-1] + speed + rng.integers(0, 4) * spares)
            start, end = clock, clock + len(film) * period
            if convention == "shifted by its first row":
                film = film[kept[0] :]
                start, end = clock - kept[0] * period, clock + len(film) * period
            clock = end
            end = {"its last frame": end - period, "its rows' count": start + length / FPS}.get(convention, end)
            loses_a_frame = rng.random() < 0.12 and speed == 1
            film = film[film != kept[1]] if loses_a_frame else film
            takes.append(Take(kept * period + rng.uniform(-jitter, jitter, length), start, end, file))
            truths.append(None if loses_a_frame else [(episode, frame) for frame in kept.tolist()])
            numbers += [(episode, frame) for frame in film]
            seconds += list(start + film * period)
        codec = str(rng.choice(["h264", "long GOP with B-frames", "vp9"]))
        filmed.write_film(filmed.video_file(root, file), numbers, seconds, codec, FPS * speed)
    filmed.write_rows(root, takes)
    return truths


# The later seeds are the hardest of 1,900: most put a broken episode beside one whose range starts before its rows.
@pytest.mark.parametrize(
    "seed", [*range(50), 117, 149, 207, 264, 272, 515, 554, 580, 754, 786, 806, 876, 909, 1003, 1530]
)
def test_a_row_shows_what_lerobot_shows_or_its_true_frame_or_its_episode_is_named(tmp_path, seed):
    truths = random_source(tmp_path / "source", np.random.default_rng(seed))
    by_lerobot = filmed.read_by_lerobot(tmp_path / "source")
    whole = [episode for episode, truth in enumerate(truths) if truth]
    if len(whole) < len(truths):
        with pytest.raises(SieveError, match=rf"episode {truths.index(None)}\b"):
            everything(tmp_path / "source")
    if whole:
        selection = everything(tmp_path / "source", skip_broken=True)
        assert selection.episodes == whole
        ours = filmed.read_by_lerobot(selection.write(tmp_path / "out"))
        assert ours == [truths[episode] for episode in whole]
        assert all(shown == by_lerobot[e] for e, shown in zip(whole, ours, strict=True) if None not in by_lerobot[e])


@pytest.mark.parametrize("order", [[0, 1, 1, 2, 5], [0, 3, 1, 2, 4]], ids=["repeated", "out of order"])
def test_even_odd_timestamps_give_lerobots_frames(tmp_path, order):
    root = in_one_file(tmp_path / "source", [range(6)], times=[np.array(order) / FPS])
    assert shown_in(everything(root).write(tmp_path / "out")) == filmed.read_by_lerobot(root)[0]


CLOCKS = {
    "drifting": lambda length: np.arange(length) * 1.08 / FPS,
    "starting one frame late": lambda length: (np.arange(length) + 1) / FPS,
    "on the wall": lambda length: 5000 + np.arange(length) / FPS,
    "never set": np.zeros,
}


@pytest.mark.parametrize("episodes", [list(range(6)), [1, 3]])
@pytest.mark.parametrize("clock", CLOCKS)
def test_with_a_frame_for_each_row_they_go_in_order_whatever_the_clock(tmp_path, clock, episodes):
    root = in_one_file(tmp_path / "source", map(range, LENGTHS), times=list(map(CLOCKS[clock], LENGTHS)))
    assert shown_in(everything(root, episodes=episodes).write(tmp_path / "out")) == own_frames(episodes)


def test_ranges_that_count_from_a_late_streams_first_frame(tmp_path):
    root = in_one_file(tmp_path / "source", map(range, LENGTHS))
    filmed.write_film(filmed.video_file(root), own_frames(range(6)), (2 + np.arange(sum(LENGTHS))) / FPS)
    assert shown_in(everything(root).write(tmp_path / "out")) == own_frames(range(6))


def test_a_clock_that_really_runs_on_from_file_to_file_is_left_alone(tmp_path):
    takes = [Take((3 + np.arange(7)) / FPS, file, file + 1, file) for file in range(2)]
    root = filmed.write_rows(tmp_path / "source", takes)
    for file in range(2):
        filmed.write_film(filmed.video_file(root, file), own_frames([file], (10, 10)), file + np.arange(10) / FPS)
    assert shown_in(everything(root).write(tmp_path / "out")) == [(e, f) for e in range(2) for f in range(3, 10)]


@pytest.mark.parametrize("lost", [1, 2])
@pytest.mark.parametrize("range_fits", ["the film", "the rows"])
def test_a_short_episode_alone_is_broken_and_never_borrows_from_its_neighbour(tmp_path, lost, range_fits):
    films = [range(length - lost * (episode == 1)) for episode, length in enumerate(LENGTHS)]
    root = in_one_file(tmp_path / "source", films)
    if range_fits == "the rows":
        set_column(
            episode_table(root), f"{VIDEO}/to_timestamp", lambda ends: [ends[0], ends[1] + lost / FPS, *ends[2:]]
        )
    with pytest.raises(SieveError, match=f"{LENGTHS[1] - lost} frames for the {LENGTHS[1]} rows of episode 1"):
        everything(root, episodes=[0, 1])
    assert shown_in(everything(root, skip_broken=True).write(tmp_path / "out")) == own_frames([0, 2, 3, 4, 5])


@pytest.mark.parametrize("spare", [0, 1], ids=["", "and one to spare at its end"])
def test_a_hole_in_time_is_named_before_the_long_work(tmp_path, spare):
    films = [list(range(length)) for length in LENGTHS]
    films[1] = [frame for frame in range(LENGTHS[1] + spare) if frame != 20]
    root, encoder = in_one_file(tmp_path / "source", films), MeanColours()
    with pytest.raises(SieveError, match=r"episode 1, and none at 4\.30 s for row 20"):
        lerobot_sieve.select(root, encoder=encoder, cache_dir=tmp_path / "cache")
    assert encoder.clips == 0


@pytest.mark.parametrize("episodes", [list(range(6)), [4]])
@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_a_recorder_that_never_writes_the_last_frame(tmp_path, capsys, version, episodes):
    shorter = [length - 1 for length in LENGTHS]
    if version == "v3.0":
        root = in_one_file(tmp_path / "source", map(range, shorter))
    else:
        root = painted.write_v2(tmp_path / "source")
        for episode, length in enumerate(shorter):
            painted.write_video(v2_video(root, episode), [paint(episode, frame) for frame in range(length)])
    selection = lerobot_sieve.select(root, 1, encoder=MeanColours(), episodes=episodes)
    assert "no frame for the last row" in capsys.readouterr().err
    expected = [row for row in painted.expected_contents(episodes) if row[2][1] < shorter[row[2][0]]]
    assert painted.contents(selection.write(tmp_path / "out")) == expected
    assert "is sound" in lerobot_sieve.verify(tmp_path / "out")


def test_a_drifting_clock_with_spare_frames_is_ambiguous_unless_every_episode_has_one(tmp_path):
    times = list(map(CLOCKS["drifting"], LENGTHS))
    habit = in_one_file(tmp_path / "habit", [range(length + 1) for length in LENGTHS], times=times)
    assert shown_in(everything(habit).write(tmp_path / "out")) == own_frames(range(6))
    films = [range(length + 5 * (episode == 2)) for episode, length in enumerate(LENGTHS)]
    with pytest.raises(SieveError, match=r"1 of the episodes.*\n.*25 frames for the 20 rows of episode 2"):
        everything(in_one_file(tmp_path / "once", films, times=times))


def test_a_faster_video_that_ends_early_keeps_each_rows_own_frame(v2, tmp_path):
    for episode, length in enumerate(LENGTHS):
        pictures = [paint(episode, 200 if frame % 3 else frame // 3) for frame in range(3 * length - 3)]
        painted.write_video(v2_video(v2, episode), pictures, fps=3 * FPS)
    assert shown_in(everything(v2).write(tmp_path / "out")) == own_frames(range(6), np.subtract(LENGTHS, 1))


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
def test_episodes_that_are_not_listed_are_named(tmp_path, capsys, version):
    if version == "v3.0":
        root = painted.write_v3(tmp_path / "source")
        painted.edit_table(episode_table(root), lambda table: table.slice(0, 2))
    else:
        root = painted.write_v2(tmp_path / "source")
        painted.write_lines(root / "meta/episodes.jsonl", painted.read_lines(root / "meta/episodes.jsonl")[:2])
    assert everything(root).episodes == [0, 1]
    assert "Leaving out episode 2, 3, 4, 5:" in capsys.readouterr().err


@pytest.mark.parametrize("codec", painted.CODECS)
def test_a_zeroed_packet_breaks_its_own_episode(tmp_path, codec):
    root = painted.write_v3(tmp_path / "source", (60, 60, 60), [codec])
    assert everything(root).episodes == [0, 1, 2]
    path = filmed.video_file(root)
    packet = max(list(av.open(str(path)).demux())[75:90], key=lambda packet: packet.size)
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = bytes(packet.size)
    path.write_bytes(data)
    whole = [0] if codec == "intra refresh" else [0, 2]  # That has no later picture from which to start again.
    with pytest.raises(SieveError, match=r"is damaged at [789]\.\d+ s \(episode 1\)"):
        everything(root)
    assert shown_in(everything(root, skip_broken=True).write(tmp_path / "out")) == own_frames(whole, (60,) * 3)


@pytest.mark.parametrize("write", [painted.write_v2, painted.write_v3])
@pytest.mark.parametrize("codec", painted.CODECS)
def test_both_of_lerobots_decoders_read_every_row_and_the_camera_has_one_codec(tmp_path, codec, write):
    lengths = (21, 19, 20)
    out = everything(write(tmp_path / "source", lengths, [codec])).write(tmp_path / "out")
    for backend in filmed.installed_backends():
        assert filmed.read_by_lerobot(out, backend) == [own_frames([episode], lengths) for episode in range(3)]
    assert len({av.open(str(path)).streams.video[0].codec.canonical_name for path in out.glob("videos/**/*.mp4")}) == 1


@pytest.mark.parametrize("codec", ["long GOP with B-frames", "hevc", "av1", "vp9", "mpeg4"])
def test_encoding_again_changes_no_pixel_even_of_noise(tmp_path, codec):
    root = painted.write_v3(tmp_path / "source", (5, 30))
    noise = np.random.default_rng(0).integers(256, size=(painted.SIDE, painted.SIDE, 3), dtype=np.uint8)
    painted.write_video(filmed.video_file(root), [np.roll(noise, step, 1) for step in range(35)], codec)
    out = everything(root, episodes=[1]).write(tmp_path / "out")
    np.testing.assert_array_equal(painted.all_pictures(out), painted.all_pictures(root)[5:])


def test_a_human_dataset_follows_the_same_rule(hands, tmp_path):
    from lerobot_sieve.hands.corpora import open_corpus
    from lerobot_sieve.video.footage import pictures_of

    root = shutil.copytree(hands / "robot", tmp_path / "humans")
    painted.edit_table(root / "data/chunk-000/file-000.parquet", lambda table: table.slice(10))
    [(_, footage)] = open_corpus(root).footage({"episode_000000": np.array([0, 3])})
    np.testing.assert_array_equal(pictures_of(footage), np.array(painted.all_pictures(root, HEAD))[[10, 13]])


def test_narrow_hevc_is_encoded_to_the_same_frames_every_time():
    shown = [(5, frame) for frame in range(75)]
    pictures = [painted.paint(*numbers)[::2, ::2] for numbers in shown]
    clips = (encode_pictures(pictures, painted.FPS, "hevc") for _ in range(30))
    first, *others = [np.stack(list(to_arrays(clip.frames(range(len(shown)))))) for clip in clips]
    assert [painted.numbers_in(picture.repeat(2, 0).repeat(2, 1)) for picture in first] == shown
    assert all(np.array_equal(first, other) for other in others)
