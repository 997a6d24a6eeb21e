"""Ranking, once the features are there."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.selection.cutting.movement import Movement
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.faults.screening.screen import Screening
from lerobot_sieve.selection.ranking import paper, sieve  # noqa: F401 (Importing scikit-learn is not to be timed.)
from lerobot_sieve.selection.ranking.exposure import allocate
from lerobot_sieve.selection.ranking.patterns import buckets_of, occurrences_of
from lerobot_sieve.selection.ranking.ranker import Candidates
from lerobot_sieve.selection.ranking.rankers import PaperRanker, SieveRanker
from lerobot_sieve.selection.ranking.segments import Segments
from lerobot_sieve.selection.settings import PaperSettings
from lerobot_sieve.selection.trimming.trim import Trimming
from tests.support import transcription

from .inputs import FPS, arm_motion, robot_dataset
from .timing import Timed, command, fresh, in_python, row

# About the size of the Fractal dataset.
FRACTAL_EPISODES = 87_000
FRAMES = 43
TASKS = 600

# These were chosen by hand.
SKILLS = 120
SEGMENT_COUNT_SHARES = {1: 0.15, 2: 0.25, 3: 0.45, 4: 0.1, 5: 0.05}
LOOKS_PER_SKILL = 84
DISTINCT_LOOKS = 9973
NOISE_DIRECTIONS = 64
DISTINCT_MOTIONS = 5000

FEATURE_WIDTH = 3072  # V-JEPA's.
JOINTS = 6
RANKERS = {"sieve": SieveRanker(), "paper": PaperRanker(PaperSettings(), seed=0)}


@dataclass(frozen=True, kw_only=True)
class Patterns:
    skills: np.ndarray  # (segments,): some are far commoner than others.
    starts: np.ndarray  # (episodes + 1,): each episode's first segment.


def generated_patterns(count: int) -> Patterns:
    rng = np.random.default_rng(0)
    segment_counts = rng.choice(list(SEGMENT_COUNT_SHARES), count, p=list(SEGMENT_COUNT_SHARES.values()))
    commonness = 1 / np.arange(3, SKILLS + 3)
    skills = rng.choice(SKILLS, segment_counts.sum(), p=commonness / commonness.sum())
    return Patterns(skills=skills, starts=np.append(0, np.cumsum(segment_counts)))


class Features(Sequence):
    """Each episode's features are made when asked for, as the cache reads them."""

    def __init__(self, patterns: Patterns) -> None:
        rng = np.random.default_rng(1)
        noise_sizes = rng.normal(size=(DISTINCT_LOOKS, NOISE_DIRECTIONS)) / np.arange(1, NOISE_DIRECTIONS + 1) ** 0.5
        noise = noise_sizes @ rng.normal(size=(NOISE_DIRECTIONS, FEATURE_WIDTH)) / 4
        skill_looks = np.repeat(rng.normal(size=(SKILLS, FEATURE_WIDTH)), LOOKS_PER_SKILL, axis=0)
        self.looks = (noise + skill_looks[:DISTINCT_LOOKS]).astype(np.float16)
        variants = rng.integers(LOOKS_PER_SKILL, size=len(patterns.skills))
        self.look_of_segment = (patterns.skills * LOOKS_PER_SKILL + variants) % DISTINCT_LOOKS
        self.starts = patterns.starts

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, at: int) -> np.ndarray:
        return self.looks[self.look_of_segment[self.starts[at] : self.starts[at + 1]]]


def generated_movement(patterns: Patterns, rng: np.random.Generator) -> Movement:
    flips = np.diff(patterns.starts) - 1
    count = len(flips)
    motions = np.stack([arm_motion(FRAMES, rng)[:, :JOINTS] for _ in range(DISTINCT_MOTIONS)])
    drawn = motions[rng.integers(DISTINCT_MOTIONS, size=count)]
    drawn += rng.normal(0, 0.1, (count, 1, JOINTS)).astype(np.float32)
    positions = drawn.reshape(-1, JOINTS)
    cuts_with_flips = [np.arange(1, segments) for segments in SEGMENT_COUNT_SHARES]  # Only their number matters.
    return Movement(
        fps=FPS,
        starts=np.arange(count + 1) * FRAMES,
        positions=positions,
        commands=positions,
        traces=positions[:, :0],
        openings=positions[:, :0],
        grippers=[],
        cuts=[cuts_with_flips[flip_count] for flip_count in flips],
    )


def generated_candidates(count: int, empty_folder: Path) -> Candidates:
    rng = np.random.default_rng(2)
    patterns = generated_patterns(count)
    tasks = {number: f"task {number}" for number in range(TASKS)}
    task_numbers = rng.integers(TASKS, size=count).tolist()
    episodes = [
        Episode(source="generated", index=index, length=FRAMES, tasks=(tasks[number],), data_file="")
        for index, number in enumerate(task_numbers)
    ]
    dataset = Dataset(store=Store(empty_folder), fps=FPS, features={}, tasks=tasks, episodes=episodes)
    movement = generated_movement(patterns, rng)
    description = Description(
        trimming=Trimming(whole=dataset),
        motion=Motion(movement.positions[:, :0], movement.starts, channels=[], is_action=np.zeros(0, bool)),
        movement=movement,
        screening=Screening.skipped(count),
        features=Features(patterns),
        end_looks=np.zeros((count, 2, 0), np.uint8),
        camera=None,
        described_by={},
    )
    return Candidates(dataset=dataset, description=description)


def time_ranking(count: int, method: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        candidates = generated_candidates(count, Path(folder))
        ranking = in_python(lambda: RANKERS[method].rank(candidates))
    row(f"deciding {count:,} episodes from {FEATURE_WIDTH:,}-value features, `{method}`", ranking)


def fractal(_: Path) -> None:
    time_ranking(FRACTAL_EPISODES, "sieve")
    time_ranking(FRACTAL_EPISODES, "paper")


def million(_: Path) -> None:
    time_ranking(1_000_000, "sieve")


def many_episodes(folder: Path) -> None:
    seconds = None
    for count in (20_000, 200_000):
        root = robot_dataset(folder, count, FRAMES, None, tasks=150)
        flags = [f"--root={root}", f"--cache_dir={fresh(folder / 'cache')}", f"--new_root={fresh(folder / 'out')}"]
        selecting = command("lerobot-sieve", "select", *flags)
        work = f"`select` of {count:,} episodes with no camera, whole command with writing"
        row(work, selecting, "ten times the time of a tenth" if seconds else "", seconds and 10 * seconds)
        seconds = selecting.seconds


class Allocation:
    """One allocation problem, solved in three ways. apricot has no weights, so ours runs without them too."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.patterns = generated_patterns(count)
        skills = self.patterns.skills
        segments = Segments(vectors=skills[:, None], starts=self.patterns.starts)
        occurrences = occurrences_of(skills, segments)
        self.amounts = sparse.hstack([occurrences.primitives, occurrences.transitions], format="csr")
        self.buckets = buckets_of(skills, segments)

    def by_ours(self) -> Timed:
        def allocate_all() -> None:
            _, first_of_each_bucket = np.unique(self.buckets, return_index=True)
            weights = np.ones(self.amounts.shape[1])
            allocate(self.amounts[first_of_each_bucket], weights, np.bincount(self.buckets))

        return in_python(allocate_all)

    def by_transcription(self) -> Timed:
        by_episode = np.split(self.patterns.skills, self.patterns.starts[1:-1])
        patterns = [tuple(skills.tolist()) for skills in by_episode]
        return in_python(lambda: transcription.allocate(patterns, PaperSettings(), self.count // 2))

    def by_apricot(self) -> Timed:
        from apricot import FeatureBasedSelection

        amounts = self.amounts
        matrix = sparse.csr_matrix((amounts.data, amounts.indices.astype(np.int32), amounts.indptr.astype(np.int32)))
        return in_python(lambda: FeatureBasedSelection(self.count // 2, "log", optimizer="lazy").fit(matrix))


def allocation(_: Path) -> None:
    small = Allocation(1000)
    transcribed = small.by_transcription()
    row("allocating all of 1,000 episodes", small.by_ours(), "a plain transcription, half", transcribed.seconds)

    Allocation(100).by_apricot()  # The first call compiles it.
    large = Allocation(3000)
    lazy_greedy = large.by_apricot()
    row("allocating all of 3,000 episodes", large.by_ours(), "apricot's lazy greedy, half", lazy_greedy.seconds)
