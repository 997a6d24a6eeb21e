"""A pool follows its corpus, and a licence covers only the footage that it was stated for."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest

import lerobot_sieve
from lerobot_sieve import SieveError
from lerobot_sieve.dataset.licences import EGODEX_LICENCE
from lerobot_sieve.dataset.stores import file_identity
from lerobot_sieve.demo.hands import Performance, write_egodex_episode, write_hand_robot, write_humans
from lerobot_sieve.demo.skills import SKILLS
from lerobot_sieve.hands import egodex
from lerobot_sieve.mining.pool import checked as checked_pool
from lerobot_sieve.mining.pool.files import PoolWriter, read_pool
from tests.support import painted
from tests.support.hub_client import hub, server  # noqa: F401
from tests.test_released import released  # noqa: F401

CC0 = "cc0-1.0"
PEOPLE = {f"{skill}/0": Performance(SKILLS[skill].words, skill) for skill in ("wipe", "pour", "pull")}


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Two corpora of each layout, alike in names, lengths and instructions."""
    folder = tmp_path_factory.mktemp("drawn")
    for seed, owner in enumerate(("own", "other")):
        write_humans(folder / owner, PEOPLE, seed)
        (folder / f"{owner}-dataset").mkdir()
        write_hand_robot(folder / f"{owner}-dataset", ["wipe", "pour", "pull"], seed)
    return folder


class Project:
    def __init__(self, folder, robot, corpus):
        self.folder = folder
        self.robot = robot
        self.root = shutil.copytree(corpus, folder / "corpus")
        self.pool = folder / "pool"

    def index(self, source=None, **settings):
        return lerobot_sieve.index(source or self.root, self.pool, **settings)

    def mine(self, **settings):
        return lerobot_sieve.mine(self.robot, self.pool, self.folder / "mined", rerank=False, keep=1, **settings)

    def mix(self, **settings):
        return lerobot_sieve.mix(self.robot, self.folder / "mined", self.folder / "mix", **settings).folder

    def publishes_clips(self, **settings):
        self.mine(**settings)
        return lerobot_sieve.push(self.mix(**settings), "me/mix", dry_run=True).version is not None

    def replace_corpus(self, other):
        shutil.rmtree(self.root)
        shutil.copytree(other, self.root)

    def instructions(self):
        pool = read_pool(self.pool)
        return {name: pool.instructions[at] for name, at in pool.positions.items()}


@pytest.fixture
def own(drawn, tmp_path):
    project = Project(tmp_path, drawn / "own-dataset", drawn / "own")
    project.index(licence=CC0)
    return project


@pytest.fixture
def dataset(drawn, tmp_path):
    project = Project(tmp_path, drawn / "own-dataset", drawn / "own-dataset")
    project.index(licence=CC0)
    return project


def overwrite_unobtrusively(path, content):
    """The size and the modification time stay as they were."""
    before = path.stat()
    assert len(content) == before.st_size and content != path.read_bytes()
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    overwrite_unobtrusively(path, content)


def add_episode(root, drawn):
    shutil.copytree(drawn / "other/pull", root / "added")


def swap_hands(root, _):
    overwrite_unobtrusively(root / "pull/0.hdf5", (root / "wipe/0.hdf5").read_bytes())


def swap_video(root, drawn):
    shutil.copyfile(drawn / "other/pull/0.mp4", root / "pull/0.mp4")


def touch_up_video(root, _):
    flip_a_bit(root / "pull/0.mp4")


def reword(root, _):
    with h5py.File(root / "pull/0.hdf5", "a") as file:
        file.attrs["llm_description"] = "push the drawer shut"


def reword_dataset(root, _):
    import pandas as pd

    tasks = pd.read_parquet(root / "meta/tasks.parquet")
    tasks.rename(index={SKILLS["pull"].words: "push the drawer shut"}).to_parquet(root / "meta/tasks.parquet")


def move_hands_of_last_episode(root, _):
    path = next(root.glob("data/*/*.parquet"))
    painted.set_column(path, "observation.hand_right", lambda rows: [*np.float32(rows[:-1]), np.float32(rows[-2])])


def touch_up_shared_video(root, _):
    flip_a_bit(next(root.glob("videos/**/*.mp4")))


REPLACEMENTS = [swap_hands, swap_video, touch_up_video, reword]
DATASET_REPLACEMENTS = {reword_dataset: 1, move_hands_of_last_episode: 1, touch_up_shared_video: 3}


def test_other_data_is_refused_once_the_first_has_moved_away(own, drawn):
    own.root.rename(own.folder / "away")
    before = painted.snapshot(own.pool)
    for licence in (None, CC0):
        with pytest.raises(SieveError, match="A pool holds one corpus"):
            own.index(drawn / "other", licence=licence)
    assert painted.snapshot(own.pool) == before


def test_other_data_at_the_same_path_has_its_own_licence(own, drawn):
    own.replace_corpus(drawn / "other")
    with pytest.raises(SieveError, match="not the ones indexed"):
        own.mine()
    indexed = own.index()
    assert (indexed.added, indexed.episodes, indexed.licence) == (3, 3, EGODEX_LICENCE)
    assert not own.publishes_clips()


@pytest.mark.parametrize("change", [add_episode, *REPLACEMENTS])
def test_a_licence_lapses_with_new_footage_until_it_is_stated_again(own, drawn, change, capsys):
    change(own.root, drawn)
    indexed = own.index()
    assert (indexed.added, indexed.removed, indexed.licence) == (1, 0, EGODEX_LICENCE)
    assert f"--licence={CC0} was stated before" in capsys.readouterr().err
    assert own.index().licence == EGODEX_LICENCE
    restated = own.index(licence=CC0)
    assert (restated.added, restated.licence) == (0, CC0)


def test_a_replaced_file_is_filed_under_its_new_instruction(own, drawn):
    swap_hands(own.root, drawn)
    own.index()
    assert own.instructions()["pull/0"] == SKILLS["wipe"].words


@pytest.mark.parametrize("relocate", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("layout", ["own", "dataset"])
def test_a_moved_or_copied_corpus_keeps_its_pool_and_licence(request, layout, relocate):
    project = request.getfixturevalue(layout)
    elsewhere = project.folder / "elsewhere"
    relocate(project.root, elsewhere)
    assert project.publishes_clips(human_root=elsewhere)
    for _ in range(2):
        indexed = project.index(elsewhere)
        assert (indexed.added, indexed.episodes, indexed.licence) == (0, 3, CC0)


@pytest.mark.parametrize("layout", ["own", "dataset"])
def test_a_human_root_must_be_the_data_that_was_indexed(request, layout, drawn):
    project = request.getfixturevalue(layout)
    for verb in (project.mine, project.mix):
        for other in ("other", "other-dataset"):
            with pytest.raises(SieveError, match="--human_root"):
                verb(human_root=drawn / other)
        verb()


@pytest.mark.parametrize("change", [*REPLACEMENTS, *DATASET_REPLACEMENTS])
def test_mine_and_mix_refuse_an_episode_that_has_changed(request, drawn, change, monkeypatch):
    project = request.getfixturevalue("own" if change in REPLACEMENTS else "dataset")
    project.mine()
    change(project.root, drawn)
    with pytest.raises(SieveError, match="not the ones mined"):
        project.mix()
    monkeypatch.setattr(checked_pool, "FIRST_CHECKED", 0)  # As if the first sample had missed it.
    with pytest.raises(SieveError, match="not the ones indexed"):
        lerobot_sieve.mine(project.robot, project.pool)
    indexed = project.index()
    assert (indexed.added, indexed.episodes) == (DATASET_REPLACEMENTS.get(change, 1), 3)
    assert indexed.licence != CC0


@pytest.mark.parametrize("file", ["pull/0.hdf5", "pull/0.mp4"])
def test_a_deleted_episode_is_not_mined_and_index_removes_it(own, file):
    (own.root / file).rename(own.folder / "aside")
    assert set(own.mine().windows["source"].to_pylist()) == {"wipe/0", "pour/0"}
    indexed = own.index()
    assert (indexed.removed, indexed.episodes, indexed.windows, indexed.licence) == (1, 2, 2 * 42, CC0)
    (own.folder / "aside").rename(own.root / file)
    assert own.index().episodes == 3


def test_an_episode_that_turned_unreadable_is_removed(own):
    (own.root / "pull/0.hdf5").write_bytes(b"not HDF5")
    indexed = own.index()
    assert (indexed.removed, list(indexed.left_out), indexed.licence) == (1, ["pull/0"], CC0)


def test_an_episode_deleted_from_a_dataset_is_removed(dataset):
    painted.edit_table(painted.episode_table(dataset.root), lambda table: table.slice(0, 2))
    last_rows = 48
    path = next(dataset.root.glob("data/*/*.parquet"))
    painted.edit_table(path, lambda table: table.slice(0, len(table) - last_rows))
    indexed = dataset.index()
    assert (indexed.added, indexed.removed, indexed.episodes) == (0, 1, 2)


def test_a_rerun_reads_no_unchanged_file_and_a_copy_is_hashed_once(own, monkeypatch):
    write_egodex_episode(own.root / "short", np.random.default_rng(0).normal(size=(9, 2, 8, 3)), "wipe", None)
    (own.root / "short.mp4").touch()
    copy = shutil.copytree(own.root, own.folder / "copy")
    assert own.index(copy).licence == CC0
    monkeypatch.setattr(file_identity, "_hashed", None)
    monkeypatch.setattr(egodex, "h5py", None)
    indexed = own.index(copy)
    assert (indexed.added, indexed.left_out) == (0, {"short": "shorter than a window"})
    own.mine()


@pytest.mark.parametrize("licence", [None, "mit"])
def test_a_killed_run_leaves_no_footage_under_another_licence(own, drawn, monkeypatch, licence):
    append = PoolWriter.append

    def killed(writer, episodes):
        assert "pull/0" not in own.instructions()
        append(writer, episodes)
        raise KeyboardInterrupt

    swap_video(own.root, drawn)
    monkeypatch.setattr(PoolWriter, "append", killed)
    with pytest.raises(KeyboardInterrupt):
        own.index(licence=licence)
    assert own.mine().recipe["human"]["licence"] == (licence or EGODEX_LICENCE)


@pytest.mark.parametrize(
    ("stated", "card", "expected"),
    [
        (None, "mit", "mit"),
        ("mit", "mit", "mit"),
        ("cc-by-nc-4.0", "apache-2.0", "other"),
        ("proprietary", "apache-2.0", "proprietary"),
    ],
)
def test_a_card_does_not_override_what_was_stated_for_earlier_footage(drawn, tmp_path, stated, card, expected):
    project = Project(tmp_path, None, drawn / "own-dataset")
    (project.root / "README.md").write_text(f"---\nlicense: {card}\n---\n")
    project.index(licence=stated)
    reword_dataset(project.root, drawn)
    assert [project.index().licence for _ in range(2)] == [expected] * 2


def test_a_card_that_turns_stricter_is_followed(drawn, tmp_path):
    project = Project(tmp_path, None, drawn / "own-dataset")
    for card in ("mit", EGODEX_LICENCE):
        (project.root / "README.md").write_text(f"---\nlicense: {card}\n---\n")
        assert project.index().licence == card


def test_images_in_memory_or_named_by_path_are_followed(drawn, tmp_path):
    import datasets
    from PIL import Image

    rows = painted.all_rows(drawn / "own-dataset")
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    columns["image"] = [{"bytes": None, "path": str(tmp_path / f"{row['episode_index']}.png")} for row in rows]
    for episode in range(3):
        Image.new("RGB", (16, 16)).save(tmp_path / f"{episode}.png")
    corpus = datasets.Dataset.from_dict(columns)
    assert [lerobot_sieve.index(corpus, tmp_path / "pool").added for _ in range(2)] == [3, 0]
    Image.new("RGB", (16, 16), "red").save(tmp_path / "1.png")
    assert lerobot_sieve.index(corpus, tmp_path / "pool").added == 1


@pytest.mark.parametrize(("layout", "change"), [("own", swap_video), ("own-dataset", reword_dataset)])
def test_a_corpus_on_the_hub_is_followed_without_its_videos(drawn, tmp_path, request, layout, change):
    project = Project(tmp_path, drawn / "own-dataset", drawn / layout)
    cache = {"cache_dir": tmp_path / "cache"}
    changed = shutil.copytree(project.root, tmp_path / "changed")
    change(changed, drawn)
    for source in (project.root, changed):  # This Hub has no sentence model.
        lerobot_sieve.index(source, tmp_path / f"warm-{source.name}", **cache)
    fake = request.getfixturevalue("hub")
    repo = fake.add("me/humans", painted.snapshot(project.root))
    project.index("me/humans", licence=CC0, **cache)
    repo.commit("main", repo.files("main") | {"notes.txt": b"Nothing else has changed."})
    indexed = project.index("me/humans", **cache)
    assert (indexed.added, indexed.licence) == (0, CC0)
    assert not fake.count("GET", ".mp4")

    with pytest.raises(SieveError, match="not the ones indexed"):
        project.mine(human_root=changed, **cache)
    project.mine(human_root=project.root, **cache)
    repo.commit("main", painted.snapshot(changed))
    indexed = project.index("me/humans", **cache)
    assert indexed.added == 1 and indexed.licence != CC0
    project.mix()  # From the commit that the manifest names.


def test_a_released_pool_notices_a_replaced_file_of_equal_size(released):  # noqa: F811
    swap_hands(released / "humans", None)
    with pytest.raises(SieveError, match="not the ones indexed: pull/0"):
        lerobot_sieve.mine(released / "robot", released / "pool")
    with pytest.raises(SieveError, match="pull/0 is not the one that was mined"):
        lerobot_sieve.mix(released / "robot", released / "mined", released / "again", chunk_size=10)
    indexed = lerobot_sieve.index(released / "humans", released / "pool")
    assert (indexed.added, indexed.episodes, indexed.licence) == (1, 2, EGODEX_LICENCE)


def test_a_licence_that_the_release_carried_over_is_not_believed(released):  # noqa: F811
    painted.edit_json(released / "pool/recipe.json", lambda recipe: recipe["settings"].update(licence=None))
    mined = lerobot_sieve.mine(released / "robot", released / "pool", rerank=False)
    assert mined.recipe["human"]["licence"] == EGODEX_LICENCE
    assert lerobot_sieve.index(released / "humans", released / "pool").licence == EGODEX_LICENCE


def test_a_released_manifest_cannot_vouch_for_footage(released):  # noqa: F811
    mix = lerobot_sieve.mix(released / "robot", released / "mined", released / "again", chunk_size=10).folder
    assert json.loads((mix / "meta/sieve/recipe.json").read_text())["human"]["licence"] == EGODEX_LICENCE
    assert lerobot_sieve.push(mix, "me/mix", dry_run=True).version is None
