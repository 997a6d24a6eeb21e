"""The robot's side of mining: check its episodes, and read their hands as queries."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.reading.opening import Source
from lerobot_sieve.hands.corpora import DatasetCorpus, open_corpus
from lerobot_sieve.hands.kinematics import joint_columns
from lerobot_sieve.hands.recordings import Corpus, LeftOut, Recording
from lerobot_sieve.hands.settings import RobotSettings
from lerobot_sieve.mining.queries import Queries, queries_of
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mining.windows import tracks_to_match
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import track


@dataclass(frozen=True, kw_only=True)
class RobotEpisodes:
    """The episodes that the queries are from. Each column has a row for each, and `Queries.episodes` points at it."""

    names: list[str]
    indices: np.ndarray  # Its episode_index, or its position in an EgoDex folder.
    tasks: list[str]
    fps: np.ndarray
    lengths: np.ndarray  # In its own frames.


@dataclass(frozen=True, kw_only=True)
class QueryingRobot:
    corpus: Corpus
    episodes: RobotEpisodes
    queries: Queries


@dataclass(frozen=True, kw_only=True)
class _ReadEpisode:
    name: str
    index: int
    task: str
    fps: float
    length: int
    queries: Queries


def open_robot(source: Source, revision: str | None, camera: str | None, geometry: RobotSettings) -> Corpus:
    """Its hands are those that it stores, or else come from its joint angles."""
    return open_corpus(source, revision, camera, partial(joint_columns, settings=geometry))


def read_queries(corpus: Corpus, settings: MineSettings) -> QueryingRobot:
    """Raises SieveError if an episode is broken, unless that may be skipped."""
    reader = _QueryReader(settings.stride)
    if isinstance(corpus, DatasetCorpus):
        corpus = _read_dataset(corpus, reader, settings)
    else:
        _read_egodex(corpus, reader, settings.skip_broken)

    queries = Queries.of_episodes([episode.queries for episode in reader.episodes])
    if not len(queries):
        raise SieveError(
            "No hand of the robot moves for a whole second, so there is nothing to match. Check --robot.preset."
        )
    episodes = RobotEpisodes(
        names=[episode.name for episode in reader.episodes],
        indices=np.array([episode.index for episode in reader.episodes]),
        tasks=[episode.task for episode in reader.episodes],
        fps=np.array([episode.fps for episode in reader.episodes]),
        lengths=np.array([episode.length for episode in reader.episodes]),
    )
    return QueryingRobot(corpus=corpus, episodes=episodes, queries=queries)


class _QueryReader:
    """Only reading an episode's hands shows whether they can be read. So this keeps the queries as it checks."""

    def __init__(self, stride: int) -> None:
        self._stride = stride
        self.episodes: list[_ReadEpisode] = []

    def read(self, corpus: Corpus, indices: dict[str, int]) -> dict[int, str]:
        """Read the episodes with these names and indices. Returns what is wrong with any, by index."""
        broken = {}
        for recording in track(corpus.read(indices), "Reading the robot's hands", len(indices)):
            index = indices[recording.name]
            if isinstance(recording, LeftOut):
                broken[index] = f"{recording.name} is {recording.reason}"
            else:
                self._keep(recording, index)
        return broken

    def _keep(self, recording: Recording, index: int) -> None:
        episode = _ReadEpisode(
            name=recording.name,
            index=index,
            task=recording.instruction,
            fps=recording.fps,
            length=len(recording.landmarks.points),
            queries=queries_of(tracks_to_match(recording), self._stride),
        )
        self.episodes.append(episode)


def _read_dataset(corpus: DatasetCorpus, reader: _QueryReader, settings: MineSettings) -> DatasetCorpus:
    """Returns the corpus with only its whole episodes."""

    def needed_cameras(_: Dataset) -> list[str]:
        if settings.rerank and corpus.camera:
            return [corpus.camera]
        return []

    def unreadable_hands(dataset: Dataset) -> dict[int, str]:
        inspected = replace(corpus, dataset=dataset)
        indices = {name: episode.index for name, episode in inspected.episodes.items()}
        return reader.read(inspected, indices)

    whole = whole_episodes(
        corpus.dataset,
        skip_broken=settings.skip_broken,
        cache_dir=settings.cache_dir,
        cameras_of=needed_cameras,
        value_check=unreadable_hands,
    )
    return replace(corpus, dataset=whole)


def _read_egodex(corpus: Corpus, reader: _QueryReader, skip_broken: bool) -> None:
    """An EgoDex folder can stand in for a robot. It is no Dataset, so `whole_episodes` cannot inspect it."""
    positions = {name: position for position, name in enumerate(corpus.names())}
    broken = reader.read(corpus, positions)
    can_go_on = skip_broken and bool(reader.episodes)
    if broken and not can_go_on:
        heading = "Some robot episodes cannot be read. Repair them, or pass --skip_broken=true."
        raise SieveError("\n  ".join([heading, *broken.values()]))
