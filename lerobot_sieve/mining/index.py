"""`index`: turn a corpus of first-person human video into a pool."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lerobot_sieve.dataset.reading.opening import Source
from lerobot_sieve.dataset.recipes import Recipe, make_recipe, read_recipe, write_recipe
from lerobot_sieve.encoders.models import MINILM, find_model
from lerobot_sieve.encoders.sentences import embed_sentences
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.recordings import Corpus, Identity, LeftOut
from lerobot_sieve.mining.pool.changes import compare, filmed_stamps, survey
from lerobot_sieve.mining.pool.episode import PoolEpisode, pool_episode
from lerobot_sieve.mining.pool.files import PoolWriter, read_location, read_pool, write_location
from lerobot_sieve.mining.pool.licence import (
    PoolLicence,
    licence_of_same_footage,
    licence_with_new_footage,
    recorded_licence,
)
from lerobot_sieve.mining.pool.listing import Omission, batch_files, read_omissions, revise_listing, write_omissions
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.pool.pose_indexes import stored_pose_index
from lerobot_sieve.mining.settings import IndexSettings
from lerobot_sieve.support import engines
from lerobot_sieve.support.atomic import check_apart, check_destination, exclusively
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import say, track
from lerobot_sieve.support.settings import Running

EPISODES_PER_ITEM = 128
USUAL_HANDS = np.array([[1, 0], [0, 1], [1, 1]], bool)


@dataclass(frozen=True)
class Indexed:
    folder: Path
    episodes: int
    windows: int
    added: int  # New episodes, and those that changed.
    frames_read: int  # Of one hand each, in the episodes added.
    frames_removed: dict[str, int]
    left_out: dict[str, str]
    removed: int  # Episodes that the pool had, and has no longer.
    licence: str | None


@dataclass(frozen=True)
class StartingPoint:
    """A pool once its stale episodes are removed, and before any are added."""

    recipe: Recipe | None  # None if the pool is new.
    stamps: dict[str, str]  # Of every episode in the corpus that has a video.
    kept: set[str]
    stale: set[str]


@dataclass(frozen=True)
class Batch:
    episodes: list[PoolEpisode]
    left_out: list[LeftOut]
    frames_removed: Counter[str]


@dataclass(frozen=True)
class IndexJob:
    """An item is the stamps of some episodes, by name."""

    corpus: Corpus
    uses_gpu: bool = False

    def load(self, stamps: dict[str, str]) -> dict[str, Identity]:
        """Only the hashing gains from threads: HDF5 takes one lock for every call."""
        fingerprints = self.corpus.fingerprints(list(stamps))
        return {name: Identity(stamp, fingerprints.get(name, "")) for name, stamp in stamps.items()}

    def compute(self, identities: dict[str, Identity]) -> Batch:
        batch = Batch([], [], Counter())
        for recording in self.corpus.read(identities):
            if isinstance(recording, LeftOut):
                batch.left_out.append(recording)
                continue
            identity = identities[recording.name]
            if not identity.fingerprint:
                batch.left_out.append(LeftOut(recording.name, "unreadable: its video cannot be opened"))
                continue
            episode = pool_episode(recording, identity, batch.frames_removed)
            if isinstance(episode, LeftOut):
                batch.left_out.append(episode)
            else:
                batch.episodes.append(episode)
        return batch


def index(source: Source, output_dir: str | Path, *, revision: str | None = None, **settings: Any) -> Indexed:
    """Index an EgoDex folder, or a LeRobot or Hugging Face dataset of tracked hands.

    A rerun adds what is new, replaces what has changed and removes what is gone. `settings` are the fields of
    IndexSettings.
    """
    chosen = IndexSettings(**settings)
    folder = Path(output_dir).expanduser()
    corpus = open_corpus(source, revision, chosen.camera)
    _prepare(folder, corpus)
    with exclusively(folder / ".lock", folder):
        return _update(folder, corpus, chosen)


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


def _update(folder: Path, corpus: Corpus, settings: IndexSettings) -> Indexed:
    """Stale episodes go first, then the licence is recorded, and only then is footage added.

    In that order, a run that is killed at any point leaves no footage under a licence meant for other footage.
    """
    start = _starting_point(folder, corpus)
    licence, licence_once_grown = _licences(start, corpus, settings)
    _write_records(folder, corpus, settings, licence)

    omissions = _known_omissions(folder, corpus, start.stamps)
    new = {name: stamp for name, stamp in start.stamps.items() if name not in start.kept and name not in omissions}
    writer = PoolWriter(folder)
    frames_removed = Counter[str]()
    lengths: list[int] = []
    for batch in _read_batches(corpus, new, settings.engine):
        if batch.episodes and licence != licence_once_grown:
            _explain_lapse(licence, licence_once_grown)
            licence = licence_once_grown
            _write_records(folder, corpus, settings, licence)
        if batch.episodes:
            writer.append(batch.episodes)
        omissions |= {episode.name: Omission(episode.reason, new[episode.name]) for episode in batch.left_out}
        lengths += [episode.length for episode in batch.episodes]
        frames_removed.update(batch.frames_removed)
    write_omissions(folder, omissions)

    left_out = {name: omission.reason for name, omission in omissions.items()}
    if not start.kept and not lengths:
        reasons = abridged((f"{name} ({reason})" for name, reason in left_out.items()), 3)
        raise SieveError(f"No episode can be indexed: {reasons}.")
    pool = read_pool(folder)
    stored_sentences(folder, pool, settings)
    for sides in USUAL_HANDS:
        stored_pose_index(folder, pool, np.repeat(sides[:, None], 5, axis=1))
    return Indexed(
        folder=folder,
        episodes=len(pool.positions),
        windows=pool.window_count,
        added=len(lengths),
        frames_read=2 * sum(lengths),
        frames_removed=dict(frames_removed),
        left_out=left_out,
        removed=len(start.stale - pool.positions.keys()),
        licence=licence.name,
    )


def _starting_point(folder: Path, corpus: Corpus) -> StartingPoint:
    if not batch_files(folder) and not (folder / "matches.parquet").exists():
        return StartingPoint(None, filmed_stamps(corpus), set(), set())
    recipe = read_recipe(folder / "recipe.json", ("pool",), "Choose a new --output_dir.")
    return _remove_stale(folder, recipe, corpus)


def _remove_stale(folder: Path, recipe: Recipe, corpus: Corpus) -> StartingPoint:
    """Remove the episodes that are gone or have changed.

    A mistyped --root must not empty a pool, so data from another place has to be the pool's corpus: a whole copy
    if the original is still there, and otherwise at least a part of it.
    """
    pool = read_pool(folder)
    surveyed = survey(pool, corpus)
    was_at = read_location(folder)
    repo_id = recipe["source"]["repo_id"]
    is_same_repo = repo_id is not None and repo_id == corpus.provenance()["repo_id"]
    is_elsewhere = was_at is not None and was_at not in corpus.folders and not is_same_repo
    must_be_whole = is_elsewhere and was_at is not None and was_at.exists()
    other_corpus = SieveError(
        f"{folder} indexes {was_at}, and this is not a copy of it. "
        "A pool holds one corpus: index a folder that has both, into a new one."
    )
    if must_be_whole and surveyed.gone:
        raise other_corpus
    comparison = compare(pool, corpus, surveyed.in_doubt, surveyed.stamps)
    stale = {*surveyed.gone, *comparison.changed}
    kept = pool.positions.keys() - stale
    if stale and (must_be_whole or (is_elsewhere and not kept)):
        raise other_corpus
    revise_listing(folder, stale, comparison.same)
    return StartingPoint(recipe, surveyed.stamps, kept, stale)


def _licences(start: StartingPoint, corpus: Corpus, settings: IndexSettings) -> tuple[PoolLicence, PoolLicence]:
    """The pool's licence before this run adds any footage, and after."""
    if settings.licence:
        stated = PoolLicence(settings.licence, is_from_flag=True)
        return stated, stated
    of_corpus = corpus.provenance()["licence"]
    earlier = PoolLicence(of_corpus, is_from_flag=False)
    if start.recipe is not None:
        earlier = recorded_licence(start.recipe, of_corpus)
    before = licence_of_same_footage(earlier, of_corpus)
    after = licence_with_new_footage(earlier, of_corpus, keeps_old_footage=bool(start.kept))
    return before, after


def _explain_lapse(before: PoolLicence, after: PoolLicence) -> None:
    if before.name != after.name:
        say(
            f"--licence={before.name} was stated before these episodes were added or changed, so the pool's licence "
            f"is now {after.name or 'unknown'}. If it covers them too, run this again with that flag."
        )


def _write_records(folder: Path, corpus: Corpus, settings: IndexSettings, licence: PoolLicence) -> None:
    in_force = replace(settings, licence=licence.name if licence.is_from_flag else None)
    source = corpus.provenance() | {"licence": licence.name}
    model = find_model(MINILM)
    recipe = make_recipe("pool", in_force, source=source, sentence_model=[model.name, model.revision])
    write_recipe(folder / "recipe.json", recipe)
    write_location(folder, corpus.folders)


def _known_omissions(folder: Path, corpus: Corpus, stamps: dict[str, str]) -> dict[str, Omission]:
    """The episodes that need no read to be left out. One that was unreadable is tried again, since that can pass."""
    omissions = {name: Omission("no video", "") for name in corpus.names() if name not in stamps}
    for name, omission in read_omissions(folder).items():
        is_untouched = Identity(omission.stamp).has_stamp(stamps.get(name, ""))
        if is_untouched and not omission.reason.startswith("unreadable"):
            omissions[name] = omission
    return omissions


def _read_batches(corpus: Corpus, stamps: dict[str, str], engine: str) -> Iterator[Batch]:
    entries = list(stamps.items())
    items = [dict(entries[first : first + EPISODES_PER_ITEM]) for first in range(0, len(entries), EPISODES_PER_ITEM)]
    return track(engines.run(IndexJob(corpus), items, engine), "Indexing batches", len(items))
