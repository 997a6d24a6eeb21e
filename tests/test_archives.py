"""EgoDex is read from its zip archives as it is from their unpacked files."""

import pickle
import shutil
import zipfile

import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.support.zipped import Zipped
from tests.support import painted


def zip_up(folder, archive, prefix="", compression=zipfile.ZIP_DEFLATED):
    archive.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(archive, "w", compression) as file:
        for path in sorted(folder.rglob("*")):
            file.write(path, prefix + path.relative_to(folder).as_posix())
        file.writestr(f"__MACOSX/{prefix}wipe/._0.hdf5", b"metadata")
    return archive


@pytest.fixture
def archives(hands, tmp_path):
    """One for each top folder, as EgoDex has."""
    for number, part in enumerate(sorted((hands / "humans").iterdir())):
        zip_up(part, tmp_path / "humans" / f"{part.name}.zip", f"{part.name}/", zipfile.ZIP_DEFLATED * (number % 2))
    return tmp_path / "humans"


def test_archives_give_the_same_mix_and_only_the_needed_videos_are_read(hands, archives, tmp_path, monkeypatch):
    before = painted.snapshot(archives)
    read = []
    read_bytes = Zipped.read_bytes
    monkeypatch.setattr(Zipped, "read_bytes", lambda file: read.append(file.name) or read_bytes(file))
    lerobot_sieve.index(archives, tmp_path / "pool")
    assert lerobot_sieve.index(archives, tmp_path / "pool").added == 0
    assert not [name for name in read if name.endswith(".mp4")]

    settings = {"rerank": True, "cache_dir": tmp_path / "cache"}
    mined = lerobot_sieve.mine(hands / "robot", tmp_path / "pool", tmp_path / "mined", **settings)
    assert {name for name in read if name.endswith(".mp4")} < {f"{name}.mp4" for name in open_corpus(archives).names()}
    read.clear()
    mix = lerobot_sieve.mix(hands / "robot", tmp_path / "mined", tmp_path / "mix", chunk_size=10).folder
    assert {name.rpartition(".")[0] for name in read} == set(mined.windows["source"].to_pylist())

    ours, of_files = (painted.snapshot(root) for root in (mix, hands / "mix"))
    assert all(ours[name] == of_files[name] for name in of_files if name.startswith(("data/", "videos/")))
    assert painted.snapshot(archives) == before


def test_a_pool_of_unpacked_files_goes_on_with_their_archives(hands, archives):
    mined = lerobot_sieve.mine(hands / "robot", hands / "pool", human_root=archives)
    assert mined.windows == lerobot_sieve.mine(hands / "robot", hands / "pool").windows


def test_a_pool_of_archives_goes_on_with_unpacked_files_and_notices_another_video(hands, archives, tmp_path):
    lerobot_sieve.index(archives, tmp_path / "pool")
    unpacked = shutil.copytree(hands / "humans", tmp_path / "unpacked")
    mined = lerobot_sieve.mine(hands / "robot", tmp_path / "pool", tmp_path / "mined", human_root=unpacked)
    assert lerobot_sieve.mix(hands / "robot", tmp_path / "mined", tmp_path / "mix", human_root=unpacked).human_clips
    video = unpacked / f"{mined.windows['source'][0]}.mp4"
    video.write_bytes(video.read_bytes()[::-1])
    with pytest.raises(SieveError, match="not the ones mined"):
        lerobot_sieve.mix(hands / "robot", tmp_path / "mined", tmp_path / "other", human_root=unpacked)


def test_archives_with_no_folder_of_their_own_do_not_clash_and_unpacked_files_count_once(hands, tmp_path):
    task = hands / "humans/true"
    for part in ("part1", "part2"):
        zip_up(task, tmp_path / "humans" / f"{part}.zip")
    shutil.copytree(task, tmp_path / "humans/part1")
    corpus = pickle.loads(pickle.dumps(open_corpus(tmp_path / "humans")))
    assert corpus.names() == [f"{part}/{name}" for part in ("part1", "part2") for name in open_corpus(task).names()]
    fingerprints = corpus.fingerprints(dict.fromkeys(corpus.names(), "a hash of the content"))
    assert len(set(fingerprints.values())) == len(corpus.names()) / 2


def test_an_unfinished_download_is_named(archives, tmp_path):
    archive = archives / "true.zip"
    archive.write_bytes(archive.read_bytes()[:-100])
    with pytest.raises(SieveError, match=r"true\.zip is not a whole zip archive"):
        lerobot_sieve.index(archives, tmp_path / "pool")


def test_a_damaged_file_costs_only_its_episode(hands, tmp_path):
    archive = zip_up(hands / "humans/true", tmp_path / "humans/true.zip", "true/")
    entry = zipfile.ZipFile(archive).getinfo("true/wipe/0.hdf5")
    with archive.open("r+b") as file:
        file.seek(entry.header_offset + 200)
        file.write(b"damage")
    indexed = lerobot_sieve.index(archive.parent, tmp_path / "pool")
    assert list(indexed.left_out) == ["true/wipe/0"] and str(tmp_path) not in indexed.left_out["true/wipe/0"]
    assert indexed.episodes == 8
