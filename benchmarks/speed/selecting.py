"""Decoding, encoding, writing, and the whole of `select`."""

import os
import subprocess
from pathlib import Path

import numpy as np

import lerobot_sieve

from .inputs import CAMERA, robot_dataset
from .timing import Timed, best, command, fresh, in_python, row

VGA = (480, 640)


def encoder(folder: Path) -> None:
    from benchmarks.encoder import seconds_a_clip

    root, results = robot_dataset(folder, 8, 200, VGA), []
    memory = in_python(lambda: results.extend(seconds_a_clip())).megabytes
    ours, stock, cosine = results
    row(f"V-JEPA 2, one clip at 256 px, cosine {cosine:.4f}", Timed(ours, memory), "stock, fp32", stock)
    places = f"--cache_dir={fresh(folder / 'cache')}", f"--new_root={fresh(folder / 'out')}"
    cold = command("lerobot-sieve", "select", f"--root={root}", *places)
    row("cold `select`, 24 segments", cold, "stock encoder alone, from one clip", 24 * stock)
    selection = lerobot_sieve.select(root, cache_dir=folder / "cache")
    (folder / "cache/pictures.sqlite").unlink()
    row(
        "its report, in Python",
        in_python(lambda: selection.write_report(folder / "report.html")),
        "that cold run",
        cold.seconds,
    )


def frames(folder: Path) -> None:
    from lerobot.datasets.video_utils import decode_video_frames

    from lerobot_sieve.dataset.reading.opening import open_dataset
    from lerobot_sieve.encoders.models import find_model
    from lerobot_sieve.encoders.segments import EncodingJob, Piece, Request, segment_frames
    from lerobot_sieve.encoders.settings import VJEPA
    from lerobot_sieve.selection.result import whole_episodes

    dataset = whole_episodes(open_dataset(robot_dataset(folder, 8, 200, VGA)), folder / "cache")
    rows = segment_frames(np.array([60, 140]), 200)
    footages = list(dataset.footage(CAMERA, dict.fromkeys(range(8), rows.ravel())))
    job = EncodingJob(find_model(VJEPA), 256, None)
    requests = [Request(Piece(episode, 0, 3), footage) for episode, footage in enumerate(footages)]
    ours = best(lambda: in_python(lambda: job.load(requests)))
    asked = [(f.span.path, f.span.shown_at[segment].tolist()) for f in footages for segment in rows]
    stock = best(
        lambda: in_python(lambda: [decode_video_frames(path, times, 1e-4, return_uint8=True) for path, times in asked]),
        2,
    )
    row("8 frames of 24 segments, 640x480 AV1, one thread", ours, "lerobot's decoder", stock.seconds)


def writing(folder: Path) -> None:
    def halved(root: Path) -> Timed:
        return command(
            "lerobot-sieve", "select", f"--root={root}", "--method=random", f"--new_root={fresh(folder / 'out')}"
        )

    def dropped(root: Path, count: int) -> list[int]:
        return sorted(set(range(count)) - set(lerobot_sieve.select(root, method="random").episodes))

    small = robot_dataset(folder, 40, 200, VGA)
    script = [os.environ.get("UV", "uv"), "run", "--script", Path(__file__).with_name("old_delete_episodes.py")]
    arguments = [small, fresh(folder / "out"), *map(str, dropped(small, 40))]
    old = float(subprocess.run([*script, *arguments], check=True, capture_output=True, text=True).stdout.split()[-1])
    size = sum(path.stat().st_size for path in small.rglob("*.mp4"))
    row(
        f"writing half of {size / 1e6:.0f} MB of AV1, whole command",
        best(lambda: halved(small)),
        "lerobot 0.6.1 `delete_episodes`",
        old,
    )

    from lerobot.datasets.dataset_tools import delete_episodes
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    scale = round(2e9 / size)
    large = robot_dataset(folder, 40 * scale, 200, VGA)
    ours, others = best(lambda: halved(large)), dropped(large, 40 * scale)
    row(
        f"writing half of {scale * size / 1e9:.1f} GB, whole command",
        ours,
        f"that 0.6.1 time, times {scale}",
        old * scale,
    )
    row(
        "the same",
        ours,
        "`cp` of the result",
        best(lambda: command("cp", "-r", folder / "out", fresh(folder / "copy"))).seconds,
    )
    flags = [
        "--repo_id=a/b",
        f"--root={large}",
        "--new_repo_id=a/c",
        f"--new_root={fresh(folder / 'copy')}",
        "--operation.type=delete_episodes",
    ]
    row(
        "the same",
        ours,
        "`lerobot-edit-dataset` 0.7.1",
        command("lerobot-edit-dataset", *flags, f"--operation.episode_indices={others}").seconds,
    )
    ours = best(lambda: in_python(lambda: lerobot_sieve.select(large, method="random").write(fresh(folder / "out"))), 2)
    stock = best(
        lambda: in_python(
            lambda: delete_episodes(LeRobotDataset("a/b", root=large), others, fresh(folder / "copy"), "a/c")
        ),
        2,
    )
    row("the same in Python", ours, "lerobot 0.7.1 `delete_episodes`", stock.seconds)
    fresh(folder / "copy")


def another_budget(folder: Path) -> None:
    for version in ("v3.0", "v2.1"):
        root, cache = robot_dataset(folder, 300, 100, (120, 160), version=version), folder / "cache"
        settings = {"encoder": lerobot_sieve.EncoderSettings(image_size=16), "cache_dir": cache}
        flags = ["select", f"--root={root}", "--encoder.image_size=16", f"--cache_dir={cache}"]
        command("lerobot-sieve", *flags)
        row(
            f"another `--keep`, 300 episodes of {version}, with its report",
            best(lambda: command("lerobot-sieve", *flags, "--keep=0.3")),
        )
        row(
            "the same in Python, no report",
            best(lambda: in_python(lambda: lerobot_sieve.select(root, 0.3, **settings).episodes)),
        )


def usage(_: Path) -> None:
    stock = best(lambda: command("lerobot-edit-dataset", "--help"), 2).seconds
    row(
        "`select --help`",
        best(lambda: command("lerobot-sieve", "select", "--help")),
        "`lerobot-edit-dataset --help`",
        stock,
    )
    row("a mistyped flag", best(lambda: command("lerobot-sieve", "select", "--kep=1", status=1)), "the same", stock)
