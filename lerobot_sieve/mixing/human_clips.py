"""The human side of a mix: from a manifest's windows to clips of the very episodes that were mined."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.licences import common_licence
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.hands.tracks import frames_at, tracks_of
from lerobot_sieve.mining.pool.changes import read_fingerprints
from lerobot_sieve.mixing.clips import frame_quality, merged_clips
from lerobot_sieve.mixing.robot import is_finite_row, shared_values
from lerobot_sieve.mixing.writing import HumanClip
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say, track

WINDOW_COLUMNS = ["source", "start_frame", "length", "source_length", "weight", "anchor_task"]
REMEDY = "Pass --human_root=FOLDER with the data that was mined, or index and mine again."


@dataclass(frozen=True)
class MinedEpisode:
    """One human episode, and its windows in its own frames."""

    length: int
    instruction: str | None  # A published manifest has none.
    fingerprint: str | None  # Format 1 has none.
    window_starts: np.ndarray
    window_lengths: np.ndarray
    weights: np.ndarray
    robot_tasks: np.ndarray


def mined_episodes(manifest: Store) -> dict[str, MinedEpisode]:
    table = manifest.table("windows.parquet", [*WINDOW_COLUMNS, "instruction", "source_fingerprint"])
    where = f"windows.parquet of {manifest.origin.name}"
    if any(name not in table.column_names or table[name].null_count for name in WINDOW_COLUMNS):
        raise SieveError(f"{where} needs values in {', '.join(WINDOW_COLUMNS)}. Mine again.")
    if not len(table):
        raise SieveError(
            f"Nothing was mined in {manifest.origin.name}, so there is nothing to mix. Train on the robot's data alone."
        )
    if not np.isfinite(table["weight"].to_pylist()).all():
        raise SieveError(f"{where} has a weight that is NaN or infinite. Mine again.")
    rows_of = defaultdict(list)
    for row in table.to_pylist():
        rows_of[row["source"]].append(row)
    return {
        name: MinedEpisode(
            length=rows[0]["source_length"],
            instruction=rows[0].get("instruction"),
            fingerprint=rows[0].get("source_fingerprint"),
            window_starts=np.array([row["start_frame"] for row in rows]),
            window_lengths=np.array([row["length"] for row in rows]),
            weights=np.array([row["weight"] for row in rows]),
            robot_tasks=np.array([row["anchor_task"] for row in rows]),
        )
        for name, rows in sorted(rows_of.items())
    }


def refuse_changed(human: Corpus, episodes: dict[str, MinedEpisode]) -> None:
    identified = [name for name, episode in episodes.items() if episode.fingerprint]
    fingerprints = read_fingerprints(human, identified)
    changed = [name for name in identified if fingerprints.get(name) != episodes[name].fingerprint]
    if changed:
        raise SieveError(f"These human episodes are gone, or are not the ones mined: {abridged(changed)}. {REMEDY}")


def licence_of_clips(human: Corpus, episodes: dict[str, MinedEpisode], recorded: str | None) -> str | None:
    """The manifest's licence holds only for footage that the manifest identifies."""
    if all(episode.fingerprint for episode in episodes.values()):
        return recorded
    licence = common_licence(recorded, human.provenance()["licence"])
    if licence != recorded:
        say(
            f"This manifest does not identify the footage that {recorded} was stated for, so the clips' licence is "
            f"{licence or 'unknown'}. To publish them, index with --licence and mine again."
        )
    return licence


def human_clips(
    human: Corpus, episodes: dict[str, MinedEpisode], fps: float, fingers: np.ndarray, chunk_size: int
) -> Iterator[HumanClip]:
    unused = 0
    for recording in track(human.read(episodes), "Reading the human clips", len(episodes)):
        if isinstance(recording, LeftOut):
            raise SieveError(f"The human episode {recording.name} is {recording.reason}. {REMEDY}")
        mined = episodes[recording.name]
        if len(recording.landmarks.points) != mined.length or mined.instruction not in (None, recording.instruction):
            raise SieveError(f"The human episode {recording.name} is not the one that was mined. {REMEDY}")
        clips = list(_clips_of(recording, mined, fps, fingers, chunk_size))
        if not clips:
            unused += 1
        yield from clips
    if unused:
        say(
            f"Leaving out {unused} human episodes that do not show all the robot's hands for a chunk of "
            f"{chunk_size} frames."
        )


def _clips_of(
    recording: Recording, mined: MinedEpisode, fps: float, fingers: np.ndarray, chunk_size: int
) -> Iterator[HumanClip]:
    tracks = tracks_of(recording, fps, smooth=False)
    shared = shared_values(tracks, fingers)
    is_valid = tracks.is_valid[:, fingers.any(1)].all(1) & tracks.fingers[fingers].all()
    is_next_valid = np.append(is_valid[1:], False)  # An action needs the next frame too.
    is_usable = is_valid & is_next_valid & is_finite_row(shared)

    scale = fps / recording.fps
    starts = np.rint(mined.window_starts * scale).astype(int)
    ends = starts + np.rint(mined.window_lengths * scale).astype(int).clip(1)
    frames = np.rint(frames_at(mined.length, recording.fps, fps)).astype(int)
    for clip in merged_clips(starts, ends, is_usable, chunk_size):
        rows = slice(*clip)
        is_inside = (starts < rows.stop) & (ends > rows.start)
        weights = mined.weights[is_inside]
        robot_task = str(mined.robot_tasks[is_inside][weights.argmax()])
        quality = frame_quality(starts[is_inside], ends[is_inside], weights, clip)
        values = {key: column[rows].copy() for key, column in shared.items()}
        yield HumanClip(recording.name, frames[rows], recording.instruction, robot_task, values, quality)
