"""`index`: turn a corpus of first-person human video into a pool."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from lerobot_sieve import engines
from lerobot_sieve.encoders.models import MINILM, find_model
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.errors import SieveError, abridged
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.pool import Pool
from lerobot_sieve.mining.windows import KEY_STRIDE, RATE, SPAN, is_seen_throughout, packed, summaries
from lerobot_sieve.progress import track
from lerobot_sieve.recipes import make_recipe, read_recipe, write_recipe
from lerobot_sieve.settings import IndexSettings, Running
from lerobot_sieve.sources.columns import from_texts, table_of
from lerobot_sieve.sources.corpora import open_corpus
from lerobot_sieve.sources.opening import Source
from lerobot_sieve.sources.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.writers.atomic import check_apart, check_destination, exclusively
from lerobot_sieve.writers.pool import (
    PoolEpisode,
    PoolWriter,
    listed_episodes,
    read_location,
    read_pool,
    write_location,
)
from lerobot_sieve.writers.pose_indexes import stored_pose_index

EPISODES_PER_ITEM = 128
USUAL_HANDS = np.array([[1, 0], [0, 1], [1, 1]], bool)


@dataclass(frozen=True)
class Indexed:
    folder: Path
    episodes: int
    windows: int
    added: int
    frames_read: int  # Of one hand each, in the episodes added.
    frames_removed: dict[str, int]
    left_out: dict[str, str]


@dataclass(frozen=True)
class IndexJob:
    corpus: Corpus
    uses_gpu: bool = False

    def load(self, sizes: dict[str, int]) -> dict[str, int]:
        return sizes  # Threads would not help: HDF5 takes one lock for every call.

    def compute(self, sizes: dict[str, int]) -> tuple[list[PoolEpisode | LeftOut], Counter[str]]:
        removed = Counter[str]()
        recordings = self.corpus.read(sizes)
        return [r if isinstance(r, LeftOut) else pool_episode(r, sizes[r.name], removed) for r in recordings], removed


def pool_episode(recording: Recording, size: int, removed: Counter[str]) -> PoolEpisode | LeftOut:
    tracks = tracks_of(recording, RATE)
    removed.update(tracks.removed)
    is_seen = is_seen_throughout(tracks.is_valid & tracks.fingers.all(1))
    if not is_seen.any():
        return LeftOut(
            recording.name, "shorter than a window" if len(is_seen) < SPAN else "no hand is tracked for a whole window"
        )
    frames = packed(tracks)
    activity, sketches = summaries(frames, np.arange(0, len(is_seen), KEY_STRIDE), is_seen)
    padding = np.minimum(np.arange(activity.shape[1] * KEY_STRIDE), len(is_seen) - 1)
    arrays = {"frames.left": frames[0, padding], "frames.right": frames[1, padding], "seen": is_seen[padding]}
    arrays |= {"activity": activity.T, "sketches.left": sketches[0], "sketches.right": sketches[1]}
    return PoolEpisode(
        recording.name, recording.instruction, float(recording.fps), len(recording.landmarks.points), size, arrays
    )


def index(source: Source, output_dir: str | Path, *, revision: str | None = None, **settings: Any) -> Indexed:
    """Index an EgoDex folder, or a LeRobot or Hugging Face dataset of tracked hands. A rerun adds only what is new.

    `settings` are the fields of IndexSettings.
    """
    chosen, folder = IndexSettings(**settings), Path(output_dir).expanduser()
    corpus = open_corpus(source, revision, chosen.camera)
    _prepare(folder, corpus)
    with exclusively(folder / ".lock", folder):
        _write_records(folder, corpus, chosen)
        listed, sizes = listed_episodes(folder), corpus.sizes()
        known = dict(zip(listed["name"], listed["size"], strict=True))
        left_out = {name: "no video" for name in sizes if not corpus.has_video(name)}
        new = [name for name, size in sizes.items() if known.get(name) != size and name not in left_out]
        items = [
            {name: sizes[name] for name in new[at : at + EPISODES_PER_ITEM]}
            for at in range(0, len(new), EPISODES_PER_ITEM)
        ]
        writer, removed, lengths = PoolWriter(folder), Counter[str](), []
        for results, counts in track(
            engines.run(IndexJob(corpus), items, chosen.engine), "Indexing batches", len(items)
        ):
            if episodes := [result for result in results if isinstance(result, PoolEpisode)]:
                writer.append(episodes)
            left_out |= {result.name: result.reason for result in results if isinstance(result, LeftOut)}
            lengths += [episode.length for episode in episodes]
            removed.update(counts)
        reasons = {"name": from_texts(list(left_out)), "reason": from_texts(list(left_out.values()))}
        pq.write_table(table_of(reasons), folder / "left_out.parquet")
        if not known and not lengths:
            raise SieveError(
                f"No episode can be indexed: {abridged((f'{n} ({why})' for n, why in left_out.items()), 3)}."
            )
        pool = read_pool(folder)
        stored_sentences(folder, pool, chosen)
        for sides in USUAL_HANDS:
            stored_pose_index(folder, pool, np.repeat(sides[:, None], 5, axis=1))
    return Indexed(
        folder, int(pool.is_current.sum()), pool.window_count, len(lengths), 2 * sum(lengths), dict(removed), left_out
    )


def stored_sentences(folder: Path, pool: Pool, running: Running) -> np.ndarray:
    """The embeddings of the pool's distinct instructions, as they first appear."""
    texts, path = list(dict.fromkeys(pool.instructions)), folder / "sentences.npy"
    stored = np.load(path, allow_pickle=False) if path.is_file() else embed_sentences([], running.cache_dir, None)
    if len(stored) < len(texts):
        stored = np.vstack([stored, embed_sentences(texts[len(stored) :], running.cache_dir, running.device)])
        np.save(folder / ".sentences.npy", stored)
        (folder / ".sentences.npy").replace(path)
    return stored


def _prepare(folder: Path, corpus: Corpus) -> None:
    check_apart(folder, corpus.folders, "--output_dir")
    if not (folder / "recipe.json").exists() and not (folder / ".lock").exists():
        check_destination(folder, (), "--output_dir").mkdir(parents=True, exist_ok=True)


def _write_records(folder: Path, corpus: Corpus, settings: IndexSettings) -> None:
    source = corpus.provenance()
    if any(folder.glob("episodes/*.parquet")) or (folder / "matches.parquet").exists():
        earlier = read_recipe(folder / "recipe.json", ("pool",), "Choose a new --output_dir.")
        was_at, is_same_repo = (
            read_location(folder),
            source["repo_id"] and source["repo_id"] == earlier["source"]["repo_id"],
        )
        if was_at is not None and was_at.exists() and was_at not in corpus.folders and not is_same_repo:
            raise SieveError(
                f"{folder} indexes {was_at}. A pool holds one corpus: index a folder that has both, into a new one."
            )
        source = source | {"licence": earlier["source"]["licence"]}
    model = find_model(MINILM)
    source = source | ({"licence": settings.licence} if settings.licence else {})
    write_recipe(
        folder / "recipe.json",
        make_recipe("pool", settings, source=source, sentence_model=[model.name, model.revision]),
    )
    write_location(folder, corpus.folders)
