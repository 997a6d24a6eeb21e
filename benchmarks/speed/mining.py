"""Indexing, optical flow, mining, mixing, and reading a mix."""

import shutil
from pathlib import Path

import av
import cv2
import h5py
import numpy as np

import lerobot_sieve
from lerobot_sieve.demo.hands import (
    SKILLS,
    Performance,
    crowd,
    perform,
    write_egodex_episode,
    write_hand_robot,
    write_humans,
)
from lerobot_sieve.encoders.flow import FlowJob, FlowRequest
from lerobot_sieve.hands.egodex import JOINTS
from lerobot_sieve.video.clip import Span
from lerobot_sieve.video.footage import VideoFootage

from .inputs import once, scene, write_video
from .timing import Timed, best, command, fresh, in_python, row

FILES = 3000
ARCHIVED_EPISODES = 300
PAIRS = 30
FRAMES_PER_PAIR = 5


def write_egodex_copies(root: Path) -> None:
    """One episode of each skill, copied many times, with empty videos."""
    rng = np.random.default_rng(0)
    for skill in SKILLS:
        points = perform(Performance("", skill), 90, rng)
        write_egodex_episode(root / f"{skill}/0", points, SKILLS[skill].words, None)
        for number in range(FILES // len(SKILLS)):
            (root / f"{skill}/{number}.mp4").touch()
            if number:
                shutil.copy(root / f"{skill}/0.hdf5", root / f"{skill}/{number}.hdf5")


def read_joints(root: Path) -> None:
    for path in root.glob("*/*.hdf5"):
        with h5py.File(path) as file:
            dict(file.attrs)
            for joint in JOINTS:
                np.asarray(file["transforms"][joint][()])


def indexing(folder: Path) -> None:
    root = once(folder / "egodex", write_egodex_copies)
    cache = folder / "cache"
    pool = folder / "pool"
    lerobot_sieve.index(root / "wipe", fresh(pool), cache_dir=cache)  # So that no row pays for imports.

    stock = best(lambda: in_python(lambda: read_joints(root)), 2).seconds
    ours = best(lambda: in_python(lambda: lerobot_sieve.index(root, fresh(pool), cache_dir=cache)), 2)
    row(f"indexing {FILES:,} EgoDex files of 216 frames, in Python", ours, "h5py reading the same joints", stock)
    whole = command("lerobot-sieve", "index", f"--root={root}", f"--output_dir={fresh(pool)}", f"--cache_dir={cache}")
    row("the same, whole command", whole, "the same", stock)
    again = in_python(lambda: lerobot_sieve.index(root, pool, cache_dir=cache))
    row("indexing them again, unchanged, in Python", again)


def write_episodes_of_real_size(root: Path) -> None:
    """As in EgoDex, 69 joints that deflate by a third, and a video of 2 MB that hardly does."""
    rng = np.random.default_rng(0)
    first = root / "files/part/wipe/0"
    write_egodex_episode(first, perform(Performance("", "wipe"), 60, rng), "wipe", None)
    with h5py.File(first.with_suffix(".hdf5"), "a") as file:
        for joint in range(69 - len(JOINTS)):
            transforms = file["transforms/rightHand"][()]
            transforms[:, :3] = rng.normal(size=transforms[:, :3].shape)
            file[f"transforms/other{joint}"] = transforms
    for number in range(1, ARCHIVED_EPISODES):
        shutil.copy(first.with_suffix(".hdf5"), first.with_name(f"{number}.hdf5"))
    for number in range(ARCHIVED_EPISODES):
        first.with_name(f"{number}.mp4").write_bytes(rng.bytes(2 * 10**6))
    shutil.make_archive(str(root / "zipped/part"), "zip", root / "files")


def archives(folder: Path) -> None:
    root = once(folder / "egodex-zipped", write_episodes_of_real_size)

    def index(source: str) -> Timed:
        return in_python(lambda: lerobot_sieve.index(root / source, fresh(folder / "pool"), cache_dir=folder / "cache"))

    unpacked = best(lambda: index("files")).seconds
    work = f"indexing {ARCHIVED_EPISODES} episodes of 2.6 MB from a zip archive, in Python"
    row(work, best(lambda: index("zipped")), "from their files", unpacked)


def farneback(path: Path, pairs: np.ndarray) -> None:
    with av.open(str(path)) as container:
        frames = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    small = [cv2.resize(frame, (480, 270), interpolation=cv2.INTER_AREA) for frame in frames[::FRAMES_PER_PAIR]]
    for first, second in pairs:
        cv2.calcOpticalFlowFarneback(small[first], small[second], None, 0.5, 3, 15, 3, 5, 1.2, 0)


def flow(folder: Path) -> None:
    frame_count = PAIRS * FRAMES_PER_PAIR + 1

    def write_like_egodex(root: Path) -> None:
        codec = ("mpeg4", {"g": "12", "b": "12M"})
        write_video(root / "0.mp4", scene(frame_count, 1080, 1920, 0), codec)

    path = once(folder / "1080p", write_like_egodex) / "0.mp4"
    pairs = np.c_[np.arange(PAIRS), np.arange(PAIRS) + 1]
    footage = VideoFootage(Span(path, frame_count, 30), np.arange(0, frame_count, FRAMES_PER_PAIR))
    request = FlowRequest(footage, pairs, [b""] * PAIRS)
    ours = best(lambda: in_python(lambda: FlowJob().load(request)))
    stock = best(lambda: in_python(lambda: farneback(path, pairs))).seconds
    row("flow of 5 s of 1080p MPEG-4", ours, "full decode, Farneback on the same pairs at 270p", stock)


def mixing(folder: Path) -> None:
    robot = once(folder / "hand", lambda root: write_hand_robot(root, list(SKILLS) * 4))
    humans = once(folder / "humans", lambda root: write_humans(root, crowd(list(SKILLS), 4)))
    cache = folder / "cache"
    pool = fresh(folder / "pool")
    mined = fresh(folder / "mined")
    mix = fresh(folder / "mix")
    lerobot_sieve.index(humans, pool, cache_dir=cache)
    (cache / "flow.sqlite").unlink(missing_ok=True)

    shared_flags = [f"--root={robot}", f"--cache_dir={cache}"]
    timed = command("lerobot-sieve", "mine", *shared_flags, f"--pool={pool}", f"--output_dir={mined}")
    row("`mine`, 20 robot and 80 human episodes, whole command", timed)
    row("the same in Python", in_python(lambda: lerobot_sieve.mine(robot, pool, cache_dir=cache)))
    timed = command("lerobot-sieve", "mix", *shared_flags, f"--mined={mined}", f"--new_root={mix}")
    row("`mix` of those, whole command", timed)
    row("the same in Python", in_python(lambda: lerobot_sieve.mix(robot, mined, fresh(mix), cache_dir=cache)))
    drawing(mix)


def drawing(root: Path) -> None:
    """The two readers take turns, so that neither always finds the files colder."""
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    from lerobot_sieve.training.lerobot_dataset import LeRobotMix

    chunk_seconds = [frame / 20 for frame in range(30)]
    plain = LeRobotDataset("local/mix", root=root, delta_timestamps={"action": chunk_seconds})
    mix = LeRobotMix(plain, joined=True)
    batches = np.random.default_rng(0).integers(len(plain), size=(12, 32)).tolist()
    ours = []
    stock = []
    for _ in range(4):
        ours.append(in_python(lambda: [mix.__getitems__(batch) for batch in batches]))
        stock.append(in_python(lambda: [plain.__getitems__(batch) for batch in batches]).seconds)
    row("drawing 384 samples from a mix", min(ours, key=lambda timed: timed.seconds), "lerobot's loader", min(stock))
