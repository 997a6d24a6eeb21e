"""Decoding, encoding, writing, and the whole of `select`."""

import io
import subprocess
import tarfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.encoders.models import find_model
from lerobot_sieve.encoders.settings import VJEPA

from .inputs import CAMERA, once, robot_dataset
from .timing import Timed, best, command, fresh, in_python, row

VGA = (480, 640)
FRAMES = 200  # Of an episode.
SEGMENTS_EACH = 3  # A generated episode closes its gripper once and opens it again.
ENCODED_EPISODES = 8
SEGMENTS = ENCODED_EPISODES * SEGMENTS_EACH
USUAL_EPISODES = 81
WRITTEN_EPISODES = (54, 720)  # About 150 MB and 2 GB.
FIRST_RELEASE = "262e4d5"
MAX_WAIT = 55  # In frames. The films drift as a wrist camera's do, so a longer wait would be kept as cued.


def encoder(_: Path) -> None:
    from benchmarks.encoder import compare_encoders

    comparison = compare_encoders()
    peak_megabytes = in_python(lambda: None).megabytes  # The peak so far, which includes the stock models.
    ours = comparison.ours
    for stock in comparison.stock:
        work = f"V-JEPA 2, one clip at 256 px, {ours.precision}, cosine {ours.cosine:.4f}"
        row(work, Timed(ours.seconds, peak_megabytes), f"stock, {stock.precision}", stock.seconds)


def first_run(folder: Path) -> None:
    """Both start with an empty cache, but the first release has its model downloaded already."""
    folder = folder.absolute()
    root = robot_dataset(folder, USUAL_EPISODES, FRAMES, VGA, max_wait=MAX_WAIT)

    def flags() -> list[str]:
        return [f"--cache_dir={fresh(folder / 'cache')}", f"--new_root={fresh(folder / 'out')}"]

    ours = best(lambda: _select(root, *flags()))
    in_this_process = in_python(
        lambda: lerobot_sieve.select(root, cache_dir=fresh(folder / "cache")).write(fresh(folder / "out"))
    )
    row(f"a first `select` of {USUAL_EPISODES} episodes of 640x480 AV1 with writing, in Python", in_this_process)
    find_model(VJEPA).folder()
    release = once(folder / FIRST_RELEASE, _check_out_first_release)
    with chdir(release):  # Python looks for the package here first.
        before = command("python", "-m", "lerobot_sieve", "select", f"--root={root}", *flags())
    row("the same, whole command", ours, f"commit {FIRST_RELEASE}", before.seconds)


def frames(folder: Path) -> None:
    from lerobot.datasets.video_utils import decode_video_frames
    from lerobot.utils.import_utils import get_safe_default_video_backend

    from lerobot_sieve.dataset.reading.inspection import whole_episodes
    from lerobot_sieve.dataset.reading.opening import open_dataset
    from lerobot_sieve.encoders.job import EncodingJob
    from lerobot_sieve.encoders.pieces import Piece, Request
    from lerobot_sieve.encoders.segments import segment_frames
    from lerobot_sieve.video.pictures import to_arrays

    opened = open_dataset(robot_dataset(folder, ENCODED_EPISODES, FRAMES, VGA))
    dataset = whole_episodes(opened, skip_broken=False, cache_dir=folder / "cache")
    rows = segment_frames(np.array([60, 140]), FRAMES)
    footages = list(dataset.footage(CAMERA, dict.fromkeys(range(ENCODED_EPISODES), rows.ravel())))

    job = EncodingJob(encoder=find_model(VJEPA), side=256, device=None)
    requests = []
    for episode, footage in enumerate(footages):
        requests.append(Request(Piece(episode=episode, first_segment=0, segments=SEGMENTS_EACH), footage))

    def decode() -> None:
        for footage in footages:
            list(to_arrays(footage.frames()))

    def decode_with_lerobot() -> None:
        for footage in footages:
            for times in footage.span.shown_at[rows].tolist():
                decode_video_frames(footage.span.path, times, tolerance_s=1e-4, return_uint8=True)

    stock = best(partial(in_python, decode_with_lerobot), rounds=2)
    decoding = best(partial(in_python, decode))
    work = f"decoding 8 frames of {SEGMENTS} segments, 640x480 AV1, one thread"
    row(work, decoding, f"lerobot's decoder, {get_safe_default_video_backend()}", stock.seconds)
    preparing = best(partial(in_python, lambda: job.load(requests)))
    row("the same, scaled and cropped for the encoder", preparing)


def writing(folder: Path) -> None:
    for episodes in WRITTEN_EPISODES:
        root = robot_dataset(folder, episodes, FRAMES, VGA)
        megabytes = sum(path.stat().st_size for path in root.rglob("*.mp4")) / 1e6
        dropped = _dropped_episodes(root)
        ours = best(partial(_write_half, root, folder / "out"))
        editing = _edit_with_lerobot(root, dropped, folder / "copy")
        row(
            f"writing half of {megabytes:,.0f} MB of AV1, whole command",
            ours,
            "`lerobot-edit-dataset`",
            editing.seconds,
        )
        copying = best(lambda: command("cp", "-r", folder / "out", fresh(folder / "copy")))
        row("the same", ours, "`cp` of the result", copying.seconds)
        _writing_in_python(folder, root, dropped)
    fresh(folder / "copy")


def another_budget(folder: Path) -> None:
    cache = folder / "cache"
    flags = [f"--cache_dir={cache}"]
    for version in ("v3.0", "v2.1"):
        root = robot_dataset(folder, 300, 100, (120, 160), version=version)
        _select(root, *flags)  # This fills the cache.
        whole_command = best(partial(_select, root, *flags, "--keep=0.3"))
        row(f"another `--keep`, 300 episodes of {version}, with its report", whole_command)
        select_again = partial(in_python, lambda: lerobot_sieve.select(root, 0.3, cache_dir=cache).episodes)
        row("the same in Python, no report", best(select_again))


def trimming(folder: Path) -> None:
    """Every row is of a warm run, beside the same run without trimming."""
    inputs = {
        "80 episodes of 640x480": robot_dataset(folder, 80, FRAMES, VGA, max_wait=MAX_WAIT),
        "800 episodes of 160x120": robot_dataset(folder, 800, FRAMES, (120, 160), max_wait=MAX_WAIT),
        "8,000 episodes with no camera": robot_dataset(folder, 8000, FRAMES, None, max_wait=MAX_WAIT),
    }

    def whole_command(root: Path, trim: bool) -> Timed:
        flags = [f"--cache_dir={folder / 'cache'}", f"--trim={trim}"]
        return _select(root, *flags, "--keep=0.5", f"--new_root={fresh(folder / 'out')}")

    def deciding(root: Path, trim: bool) -> Timed:
        return in_python(lambda: lerobot_sieve.select(root, trim=trim, cache_dir=folder / "cache").table)

    for name, root in inputs.items():
        for work, measure in (
            (f"trimming and writing half of {name}", whole_command),
            ("the same in Python, no writing", deciding),
        ):
            trimmed = best(partial(measure, root, True), rounds=5)
            untrimmed = best(partial(measure, root, False), rounds=5)
            row(work, trimmed, "`--trim=false`", untrimmed.seconds)


def usage(_: Path) -> None:
    stock = best(lambda: command("lerobot-edit-dataset", "--help"), rounds=2)
    showing_help = best(lambda: command("lerobot-sieve", "select", "--help"))
    row("`select --help`", showing_help, "`lerobot-edit-dataset --help`", stock.seconds)
    refusing = best(lambda: command("lerobot-sieve", "select", "--kep=1", status=1))
    row("a mistyped flag", refusing, "the same", stock.seconds)


def _select(root: Path, *flags: str) -> Timed:
    return command("lerobot-sieve", "select", f"--root={root}", *flags)


def _write_half(root: Path, new_root: Path) -> Timed:
    return _select(root, "--method=random", f"--new_root={fresh(new_root)}")


def _dropped_episodes(root: Path) -> list[int]:
    """Those that `_write_half` leaves out."""
    is_kept = lerobot_sieve.select(root, method="random").table["kept"].to_pylist()
    return [episode for episode, kept in enumerate(is_kept) if not kept]


def _check_out_first_release(folder: Path) -> None:
    archive = subprocess.run(["git", "archive", FIRST_RELEASE, "lerobot_sieve"], check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")


def _edit_with_lerobot(root: Path, dropped: list[int], new_root: Path) -> Timed:
    return command(
        "lerobot-edit-dataset",
        "--repo_id=a/b",
        f"--root={root}",
        "--new_repo_id=a/c",
        f"--new_root={fresh(new_root)}",
        "--operation.type=delete_episodes",
        f"--operation.episode_indices={dropped}",
    )


def _writing_in_python(folder: Path, root: Path, dropped: list[int]) -> None:
    from lerobot.datasets.dataset_tools import delete_episodes
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    def write_half() -> None:
        lerobot_sieve.select(root, method="random").write(folder / "out")

    def delete_half() -> None:
        delete_episodes(LeRobotDataset("a/b", root=root), dropped, folder / "out", "a/c")

    def timed(work: Callable[[], None]) -> Timed:
        fresh(folder / "out")
        return in_python(work)

    ours = best(partial(timed, write_half))
    stock = best(partial(timed, delete_half), rounds=2)
    row("the same in Python", ours, "lerobot's `delete_episodes`", stock.seconds)
