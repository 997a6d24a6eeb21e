"""Decoding, encoding, writing, and the whole of `select`."""

from pathlib import Path

import numpy as np

import lerobot_sieve

from .inputs import CAMERA, FPS, robot_dataset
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

    from lerobot_sieve.encoders.segments import segment_frames
    from lerobot_sieve.sources.opening import open_dataset
    from lerobot_sieve.video.footage import pictures_of

    dataset, rows = open_dataset(robot_dataset(folder, 8, 200, VGA)), segment_frames(np.array([60, 140]), 200)
    footages = list(dataset.footage(CAMERA, dict.fromkeys(range(8), rows.ravel())))
    ours = best(lambda: in_python(lambda: [pictures_of(footage, 292) for footage in footages]))
    asked = [(f.span.path, (f.span.start + segment / FPS).tolist()) for f in footages for segment in rows]
    stock = best(
        lambda: in_python(lambda: [decode_video_frames(path, times, 1e-4, return_uint8=True) for path, times in asked]),
        2,
    )
    row("8 frames of 24 segments, 640x480 AV1, one thread", ours, "lerobot's decoder", stock.seconds)


def writing(folder: Path) -> None:
    from lerobot.datasets.dataset_tools import delete_episodes
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    def halved(root: Path) -> Timed:
        return command(
            "lerobot-sieve", "select", f"--root={root}", "--method=random", f"--new_root={fresh(folder / 'out')}"
        )

    small = robot_dataset(folder, 40, 200, VGA)
    dropped = sorted(set(range(40)) - set(lerobot_sieve.select(small, method="random").episodes))
    stock = in_python(
        lambda: delete_episodes(LeRobotDataset("a/b", root=small), dropped, fresh(folder / "out"), "a/c")
    ).seconds
    size = sum(path.stat().st_size for path in small.rglob("*.mp4"))
    row(
        f"writing half of {size / 1e6:.0f} MB of AV1, whole command",
        best(lambda: halved(small)),
        "`delete_episodes`, imported",
        stock,
    )
    ours = best(lambda: in_python(lambda: lerobot_sieve.select(small, method="random").write(fresh(folder / "out"))))
    row("the same in Python", ours, "`delete_episodes`, imported", stock)

    scale = round(2e9 / size)
    large = robot_dataset(folder, 40 * scale, 200, VGA)
    ours = best(lambda: halved(large))
    row(
        f"writing half of {scale * size / 1e9:.1f} GB, whole command",
        ours,
        f"that `delete_episodes`, times {scale}",
        stock * scale,
    )
    row(
        "the same",
        ours,
        "`cp` of the result",
        best(lambda: command("cp", "-r", folder / "out", fresh(folder / "copy"))).seconds,
    )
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
