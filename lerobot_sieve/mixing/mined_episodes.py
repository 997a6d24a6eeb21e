"""The human episodes that a manifest names, and whether a corpus still has those very episodes."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.licences import common_licence
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.recordings import Corpus, Recording
from lerobot_sieve.mining.pool.changes import read_fingerprints
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.progress import say

NEEDED_COLUMNS = ["source", "start_frame", "length", "source_length", "weight", "anchor_task"]
OPTIONAL_COLUMNS = ["instruction", "source_fingerprint"]
REMEDY = "Pass --human_root=FOLDER with the data that was mined, or index and mine again."


@dataclass(frozen=True, kw_only=True)
class MinedEpisode:
    """One human episode, and its windows in its own frames."""

    length: int
    instruction: str | None  # A published manifest has none.
    fingerprint: str | None  # Format 1 has none.
    # (windows,) each.
    window_starts: np.ndarray
    window_lengths: np.ndarray
    weights: np.ndarray
    robot_tasks: np.ndarray  # Of the query that each matched best.

    def describes(self, recording: Recording) -> bool:
        """By length and instruction, which is all that there is to go by in format 1."""
        if len(recording.landmarks.points) != self.length:
            return False
        return self.instruction is None or self.instruction == recording.instruction


def read_mined_episodes(manifest: Store) -> dict[str, MinedEpisode]:
    """By name, in the order of their names."""
    table = manifest.table("windows.parquet", NEEDED_COLUMNS + OPTIONAL_COLUMNS)
    _check_windows(table, manifest.origin.name)
    windows_of = defaultdict(list)
    for window in table.to_pylist():
        windows_of[window["source"]].append(window)
    return {name: _mined_episode(windows_of[name]) for name in sorted(windows_of)}


def refuse_changed(human: Corpus, episodes: dict[str, MinedEpisode]) -> None:
    identified = {name: episode.fingerprint for name, episode in episodes.items() if episode.fingerprint}
    fingerprints = read_fingerprints(human, identified)
    changed = [name for name in identified if fingerprints.get(name) != identified[name]]
    if changed:
        raise SieveError(f"These human episodes are gone, or are not the ones mined: {abridged(changed)}. {REMEDY}")


def provenance_of_clips(human: Corpus, episodes: dict[str, MinedEpisode], recorded: Provenance) -> Provenance:
    """As the manifest recorded it, except that its licence holds only for footage that it identifies."""
    if all(episode.fingerprint for episode in episodes.values()):
        return recorded
    stated = recorded["licence"]
    licence = common_licence(stated, human.provenance()["licence"])
    if licence != stated:
        say(
            f"This manifest does not identify the footage that {stated} was stated for, so the clips' licence is "
            f"{licence or 'unknown'}. To publish them, index with --licence and mine again."
        )
    provenance = recorded.copy()
    provenance["licence"] = licence
    return provenance


def _check_windows(table: pa.Table, manifest_name: str) -> None:
    where = f"windows.parquet of {manifest_name}"
    for name in NEEDED_COLUMNS:
        if name not in table.column_names or table[name].null_count:
            raise SieveError(f"{where} needs values in {', '.join(NEEDED_COLUMNS)}. Mine again.")
    if not len(table):
        raise SieveError(
            f"Nothing was mined in {manifest_name}, so there is nothing to mix. Train on the robot's data alone."
        )
    if not np.isfinite(table["weight"].to_pylist()).all():
        raise SieveError(f"{where} has a weight that is NaN or infinite. Mine again.")


def _mined_episode(windows: list[JsonObject]) -> MinedEpisode:
    first = windows[0]
    return MinedEpisode(
        length=first["source_length"],
        instruction=first.get("instruction"),
        fingerprint=first.get("source_fingerprint"),
        window_starts=np.array([window["start_frame"] for window in windows]),
        window_lengths=np.array([window["length"] for window in windows]),
        weights=np.array([window["weight"] for window in windows]),
        robot_tasks=np.array([window["anchor_task"] for window in windows]),
    )
