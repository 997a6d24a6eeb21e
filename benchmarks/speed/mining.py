"""Indexing, optical flow, and reading a mix."""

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
from .timing import best, command, fresh, in_python, row

FILES = 3000


def indexing(folder: Path) -> None:
    def write_corpus(root: Path) -> None:
        rng = np.random.default_rng(0)
        for skill in SKILLS:
            points = perform(Performance("", skill), 90, rng)
            write_egodex_episode(root / f"{skill}/0", points, SKILLS[skill].words, None)
            for number in range(FILES // len(SKILLS)):
                (root / f"{skill}/{number}.mp4").touch()
                if number:
                    shutil.copy(root / f"{skill}/0.hdf5", root / f"{skill}/{number}.hdf5")

    def read_joints() -> None:
        for path in root.glob("*/*.hdf5"):
            with h5py.File(path) as file:
                [file["transforms"][joint][()] for joint in JOINTS], dict(file.attrs)

    root, cache = once(folder / "egodex", write_corpus), folder / "cache"
    lerobot_sieve.index(root / "wipe", fresh(folder / "pool"), cache_dir=cache)
    stock = best(lambda: in_python(read_joints), 2).seconds
    ours = best(lambda: in_python(lambda: lerobot_sieve.index(root, fresh(folder / "pool"), cache_dir=cache)), 2)
    row(f"indexing {FILES:,} EgoDex files of 216 frames, in Python", ours, "h5py reading the same joints", stock)
    flags = f"--root={root}", f"--output_dir={fresh(folder / 'pool')}", f"--cache_dir={cache}"
    row("the same, whole command", command("lerobot-sieve", "index", *flags), "the same", stock)
    again = in_python(lambda: lerobot_sieve.index(root, folder / "pool", cache_dir=cache))
    row("indexing them again, unchanged, in Python", again)


def flow(folder: Path) -> None:
    codec = "mpeg4", {"g": "12", "b": "12M"}
    path = once(folder / "1080p", lambda root: write_video(root / "0.mp4", scene(151, 1080, 1920, 0), codec)) / "0.mp4"
    pairs = np.c_[np.arange(30), np.arange(1, 31)]

    def farneback() -> None:
        frames = [frame.to_ndarray(format="gray") for frame in av.open(str(path)).decode(video=0)]
        small = [cv2.resize(frame, (480, 270), interpolation=cv2.INTER_AREA) for frame in frames[::5]]
        [
            cv2.calcOpticalFlowFarneback(small[first], small[second], None, 0.5, 3, 15, 3, 5, 1.2, 0)
            for first, second in pairs
        ]

    request = FlowRequest(VideoFootage(Span(path, 151, 30), np.arange(31) * 5), pairs, [b""] * 30)
    ours = best(lambda: in_python(lambda: FlowJob().load(request)))
    row(
        "flow of 5 s of 1080p MPEG-4",
        ours,
        "full decode, Farneback on the same pairs at 270p",
        best(lambda: in_python(farneback)).seconds,
    )


def mixing(folder: Path) -> None:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    from lerobot_sieve.training.lerobot_trainer import LeRobotMix

    robot = once(folder / "hand", lambda root: write_hand_robot(root, list(SKILLS) * 4))
    humans, cache = once(folder / "humans", lambda root: write_humans(root, crowd(list(SKILLS), 4))), folder / "cache"
    lerobot_sieve.index(humans, fresh(folder / "pool"), cache_dir=cache)
    (cache / "flow.sqlite").unlink(missing_ok=True)
    flags = (
        f"--root={robot}",
        f"--pool={folder / 'pool'}",
        f"--cache_dir={cache}",
        f"--output_dir={fresh(folder / 'mined')}",
    )
    row("`mine`, 20 robot and 80 human episodes, whole command", command("lerobot-sieve", "mine", *flags))
    row(
        "the same in Python, flow cached",
        in_python(lambda: lerobot_sieve.mine(robot, folder / "pool", cache_dir=cache)),
    )
    flags = f"--root={robot}", f"--mined={folder / 'mined'}", f"--new_root={fresh(folder / 'mix')}"
    row("`mix` of those, whole command", command("lerobot-sieve", "mix", *flags))
    row("the same in Python", in_python(lambda: lerobot_sieve.mix(robot, folder / "mined", fresh(folder / "mix"))))

    plain = LeRobotDataset("local/mix", root=folder / "mix", delta_timestamps={"action": [n / 20 for n in range(30)]})
    mix, batches = LeRobotMix(plain, joined=True), np.random.default_rng(0).integers(len(plain), size=(12, 32)).tolist()
    turns = [
        [in_python(lambda: [reader.__getitems__(batch) for batch in batches]) for reader in (mix, plain)]
        for _ in range(4)
    ]
    ours, stock = (min(side, key=lambda timed: timed.seconds) for side in zip(*turns, strict=True))
    row("drawing 384 samples from a mix", ours, "lerobot's loader", stock.seconds)
