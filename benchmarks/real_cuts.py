"""Trim real datasets, plot the cuts on their traces, and measure what is left by rules that the trimmer does not use.

An episode's path is the way that the robot's state goes, in the dataset's own units. Its first motion is taken in two
ways: where some joint has moved by 3% of its usual range, and where the robot has gone 1% of its path. All three leave
out the first row, whose state is stale in some recordings.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import lerobot_sieve
from lerobot_sieve.dataset.reading.motion import Motion, read_motion
from lerobot_sieve.selection.cutting.cuts import flips
from lerobot_sieve.selection.cutting.grippers import find_grippers

SHARE_OF_RANGE = 0.03
SHARE_OF_PATH = 0.01
MIN_SHARE_OF_USUAL_JOINT = 0.2  # A joint whose range is smaller is unused.
PROMPT_SECONDS = 0.7
PLOTTED_EPISODES = 12


@dataclass(frozen=True, kw_only=True)
class Cuts:
    """Each list and array has an entry for each episode."""

    fps: float
    motion: Motion
    kept: list[range]
    seconds_to_motion: np.ndarray
    seconds_to_path: np.ndarray
    lost_path: np.ndarray  # A share.
    lost_gripper_moves: int


def measure(root: Path) -> Cuts:
    selection = lerobot_sieve.select(root, 1, method="random", trim=True)
    dataset, motion = read_motion(selection.ranked)
    kept = [range(*stretch) for [stretch] in selection.table["kept_frames"].to_pylist()]
    episodes = motion.by_episode(motion.values[:, ~motion.is_action])
    ranges = np.median([np.ptp(states, axis=0) for states in episodes], axis=0)
    is_used = ranges > MIN_SHARE_OF_USUAL_JOINT * np.quantile(ranges[ranges > 0], 0.75)
    seconds_to_motion = []
    seconds_to_path = []
    lost_path = []
    for states, rows in zip(episodes, kept, strict=True):
        steps = np.linalg.norm(np.diff(states[1:], axis=0), axis=1)
        way = np.concatenate([[0, 0], np.cumsum(steps) / steps.sum()])  # By each row.
        has_moved = (np.abs(states[1:] - states[1]) > SHARE_OF_RANGE * ranges)[:, is_used].any(axis=1)
        seconds_to_motion.append((1 + has_moved.argmax() - rows.start) / dataset.fps)
        seconds_to_path.append((np.argmax(way > SHARE_OF_PATH) - rows.start) / dataset.fps)
        lost_path.append(1 - (way[rows[-1]] - way[rows[0]]))

    lost_moves = 0
    for gripper in find_grippers(motion, dataset.robot_type, None).grippers:
        for trace, rows in zip(motion.by_episode(gripper.trace), kept, strict=True):
            lost_moves += len(flips(trace, gripper.swing)) - len(flips(trace[rows.start : rows.stop], gripper.swing))
    return Cuts(
        fps=dataset.fps,
        motion=motion,
        kept=kept,
        seconds_to_motion=np.array(seconds_to_motion),
        seconds_to_path=np.array(seconds_to_path),
        lost_path=np.array(lost_path),
        lost_gripper_moves=lost_moves,
    )


def plot(cuts: Cuts, path: Path) -> None:
    """The episodes that start latest, those that lose most, and those that are trimmed most."""
    from matplotlib.figure import Figure

    episodes = cuts.motion.by_episode(cuts.motion.values)
    trimmed_frames = np.array([len(values) - len(rows) for values, rows in zip(episodes, cuts.kept, strict=True)])
    worst_first = np.argsort([-cuts.seconds_to_motion, -cuts.lost_path, -trimmed_frames], axis=1)
    shown = list(dict.fromkeys(worst_first.T.ravel().tolist()))[:PLOTTED_EPISODES]
    extents = np.ptp(cuts.motion.values, axis=0).clip(min=1e-9)
    figure = Figure(figsize=(18, 10), layout="constrained")
    for axes, at in zip(figure.subplots(3, PLOTTED_EPISODES // 3).ravel(), shown, strict=False):
        seconds = np.arange(len(episodes[at])) / cuts.fps
        axes.plot(seconds, (episodes[at] - episodes[at][cuts.kept[at].start]) / extents, linewidth=0.7)
        axes.axvspan(0, seconds[cuts.kept[at][0]], color="red", alpha=0.15)
        axes.axvspan(seconds[cuts.kept[at][-1]], seconds[-1], color="red", alpha=0.15)
        axes.set_title(f"episode {at}")
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("outputs/real_cuts"), help="For the plots.")
    flags = parser.parse_args()
    flags.folder.mkdir(parents=True, exist_ok=True)
    columns = ["episodes", "trimmed", "prompt, by a joint", "prompt, by the path", "most path lost", "flips lost"]
    print(f"| dataset | {' | '.join(columns)} |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for root in flags.roots:
        cuts = measure(root)
        plot(cuts, flags.folder / f"{root.name}.png")
        trimmed = 1 - sum(map(len, cuts.kept)) / len(cuts.motion.values)
        prompt = [np.mean(seconds <= PROMPT_SECONDS) for seconds in (cuts.seconds_to_motion, cuts.seconds_to_path)]
        shares = " | ".join(f"{share:.1%}" for share in (trimmed, *prompt, cuts.lost_path.max()))
        print(f"| {root.name} | {len(cuts.kept)} | {shares} | {cuts.lost_gripper_moves} |")


if __name__ == "__main__":
    main()
