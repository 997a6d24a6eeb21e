"""`index`: turn a corpus of first-person video with tracked hands into a pool, or bring its pool up to date.

Stale episodes are removed first, then the licence is recorded, and only then is footage added. In that order, a run
that is killed at any point leaves no footage under a licence that was meant for other footage.
"""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from lerobot_sieve.dataset.reading.opening import Source
from lerobot_sieve.dataset.recipes import PoolRecipe, recipe_header, write_recipe
from lerobot_sieve.encoders.models import MINILM, find_model
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.pool.batches import read_batches
from lerobot_sieve.mining.pool.files import PoolWriter, read_pool, write_location
from lerobot_sieve.mining.pool.licence import PoolLicence, RunLicences, licences_of_run
from lerobot_sieve.mining.pool.omissions import Omission, known_omissions, write_omissions
from lerobot_sieve.mining.pool.pose_index_files import store_usual_pose_indexes
from lerobot_sieve.mining.pool.sentences import stored_sentences
from lerobot_sieve.mining.pool.stale import remove_stale
from lerobot_sieve.mining.settings import IndexSettings
from lerobot_sieve.support.atomic import check_apart, check_destination, exclusively
from lerobot_sieve.support.errors import SieveError, abridged, suggesting_keywords
from lerobot_sieve.support.progress import say

LOCK_FILE = ".lock"


@dataclass(frozen=True, kw_only=True)
class Indexed:
    """What a pool holds after a run of `index`, and what that run changed.

    Attributes:
        folder: The pool's folder, which `mine` takes as `pool`.
        episodes: The number of episodes in the pool.
        windows: The number of one-second windows in them in which a hand is tracked throughout.
        added: The number of episodes that this run added or replaced.
        frames_read: The frames of those episodes, counted once for each hand.
        frames_removed: How many of those frames each filter removed, by the filter's name.
        left_out: The reason for each episode of the corpus that is not in the pool, by the episode's name.
        removed: The number of episodes that the pool had before this run, and has no longer.
        licence: The licence of the pool's footage, or None if none is stated.
    """

    folder: Path
    episodes: int
    windows: int
    added: int
    frames_read: int
    frames_removed: dict[str, int]
    left_out: dict[str, str]
    removed: int
    licence: str | None


@dataclass(frozen=True, kw_only=True)
class _Additions:
    lengths: list[int]  # Of each episode that was added.
    frames_removed: Counter[str]
    omissions: dict[str, Omission]
    licence: PoolLicence  # The pool's, now that they are in it.


@suggesting_keywords
def index(
    source: Source,
    output_dir: str | Path,
    *,
    revision: str | None = None,
    licence: str | None = None,
    camera: str | None = None,
    device: str | None = None,
    cache_dir: Path | None = None,
    engine: str = "local",
) -> Indexed:
    """Prepare first-person human video with tracked hands for mining.

    Run again with the same `output_dir`, it adds what is new, replaces what has changed and removes what is gone.
    Values are converted as flags are, so a path may be given as text.

    Args:
        source: An EgoDex folder, or a dataset of tracked hands: a folder, a Hub id, a LeRobotDataset or a
            datasets.Dataset.
        output_dir: The pool's folder: a new or empty one, or the pool of this corpus.
        revision: A branch, tag or commit, if `source` is on the Hub.
        licence: The licence of the footage that the corpus has now. With None, the one on its card, or
            cc-by-nc-nd-4.0 for EgoDex.
        camera: The first-person camera of a LeRobot dataset. With None, it is found by name.
        device: The sentence model's device, such as "cpu" or "cuda:1". With None, the fastest present.
        cache_dir: The folder for cached features. With None, $HF_HOME/lerobot-sieve.
        engine: "local", or "ray" to spread the reading over a cluster.

    Returns:
        What the pool now holds, and what this run added, removed and left out.

    Raises:
        SieveError: If a setting is not valid, no episode can be indexed, or `output_dir` holds anything but the pool
            of this corpus.
    """
    settings = IndexSettings(licence=licence, camera=camera, device=device, cache_dir=cache_dir, engine=engine)
    folder = Path(output_dir).expanduser()
    corpus = open_corpus(source, revision, settings.camera)
    _prepare_folder(folder, corpus)
    with exclusively(folder / LOCK_FILE, folder):
        return _update(folder, corpus, settings)


def _prepare_folder(folder: Path, corpus: Corpus) -> None:
    check_apart(folder, corpus.folders, "--output_dir")
    is_begun = (folder / "recipe.json").exists() or (folder / LOCK_FILE).exists()
    if not is_begun:
        check_destination(folder, (), "--output_dir")
        folder.mkdir(parents=True, exist_ok=True)


def _update(folder: Path, corpus: Corpus, settings: IndexSettings) -> Indexed:
    start = remove_stale(folder, corpus)
    licences = licences_of_run(
        start.recipe,
        stated=settings.licence,
        of_corpus=corpus.provenance()["licence"],
        keeps_old_footage=bool(start.kept),
    )
    _write_records(folder, corpus, settings, licences.before)

    omissions = known_omissions(folder, corpus, start.stamps)
    settled = start.kept | omissions.keys()
    new_stamps = {name: stamp for name, stamp in start.stamps.items() if name not in settled}
    additions = _add_episodes(folder, corpus, new_stamps, licences, settings)
    omissions.update(additions.omissions)
    write_omissions(folder, omissions)
    left_out = {name: omission.reason for name, omission in omissions.items()}
    if not start.kept and not additions.lengths:
        reasons = [f"{name} ({reason})" for name, reason in left_out.items()]
        raise SieveError(f"No episode can be indexed: {abridged(reasons, 3)}.")

    # `mine` would compute these two if they were missing. Done now, they are done once.
    pool = read_pool(folder)
    stored_sentences(folder, pool, settings)
    store_usual_pose_indexes(folder, pool)
    return Indexed(
        folder=folder,
        episodes=len(pool.positions),
        windows=pool.window_count,
        added=len(additions.lengths),
        frames_read=2 * sum(additions.lengths),
        frames_removed=dict(additions.frames_removed),
        left_out=left_out,
        removed=len(start.stale - pool.positions.keys()),
        licence=additions.licence.name,
    )


def _add_episodes(
    folder: Path, corpus: Corpus, stamps: dict[str, str], licences: RunLicences, settings: IndexSettings
) -> _Additions:
    """The licence changes only once an episode proves usable, and before that episode is written."""
    writer = PoolWriter(folder)
    licence = licences.before
    lengths = []
    frames_removed = Counter[str]()
    omissions = {}
    for batch in read_batches(corpus, stamps, settings.engine):
        frames_removed.update(batch.frames_removed)
        for left_out in batch.left_out:
            omissions[left_out.name] = Omission(reason=left_out.reason, stamp=stamps[left_out.name])
        if not batch.episodes:
            continue
        if licence != licences.after:
            _explain_lapse(licences)
            licence = licences.after
            _write_records(folder, corpus, settings, licence)
        writer.append(batch.episodes)
        lengths += [episode.length for episode in batch.episodes]
    return _Additions(lengths=lengths, frames_removed=frames_removed, omissions=omissions, licence=licence)


def _explain_lapse(licences: RunLicences) -> None:
    before = licences.before.name
    after = licences.after.name
    if before != after:
        say(
            f"--licence={before} was stated before these episodes were added or changed, so the pool's licence "
            f"is now {after or 'unknown'}. If it covers them too, run this again with that flag."
        )


def _write_records(folder: Path, corpus: Corpus, settings: IndexSettings, licence: PoolLicence) -> None:
    """The recipe's settings hold the --licence that is in force, which an earlier run may have given."""
    in_force = replace(settings, licence=licence.flag)
    provenance = corpus.provenance().copy()
    provenance["licence"] = licence.name
    model = find_model(MINILM)
    recipe = PoolRecipe(**recipe_header("pool", in_force, provenance), sentence_model=[model.name, model.revision])
    write_recipe(folder / "recipe.json", recipe)
    write_location(folder, corpus.folders)
