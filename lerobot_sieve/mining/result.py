"""The result of `mine`, as tables."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.columns import from_numpy, from_texts, table_of
from lerobot_sieve.dataset.recipes import Recipe, write_recipe
from lerobot_sieve.hands.corpora import DatasetCorpus
from lerobot_sieve.hands.kinematics import Kinematics
from lerobot_sieve.hands.recordings import Corpus
from lerobot_sieve.mining.coverage import COVERED_SHARE, uncovered_moments
from lerobot_sieve.mining.manifests import write_robot
from lerobot_sieve.mining.matches import Matches
from lerobot_sieve.mining.pool.files import write_location
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.stages.rank import DISTANCES
from lerobot_sieve.mining.windows import RATE, STEPS
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.atomic import staged


@dataclass(frozen=True)
class Anchors:
    """The robot's episodes."""

    names: list[str]
    indices: np.ndarray
    tasks: list[str]
    fps: np.ndarray
    lengths: np.ndarray


@dataclass(frozen=True, repr=False)
class Mined:
    robot: Corpus
    human: Corpus | None
    anchors: Anchors
    queries: Queries
    pool: Pool
    found: Matches
    is_matched: np.ndarray  # For each query, whether the pool has a match, even one that --keep had no room for.
    stage_counts: dict[str, int]
    recipe: Recipe
    cache_dir: Path | None

    @cached_property
    def matches(self) -> pa.Table:
        """A row for each match that survives."""
        found, episodes = self.found, self.queries.episodes[self.found.queries]
        anchor = {
            "anchor_episode": self.anchors.indices[episodes],
            "anchor_frame": self._anchor_frames(0)[found.queries],
        }
        scores = {name: getattr(found, name) for name in ("pose_distance", "language_similarity", "recall_score")}
        scores |= {f"{name}_distance": found.distances[:, at] for at, name in enumerate(DISTANCES)}
        scores |= {name: getattr(found, name) for name in ("rank_score", "flow_similarity", "quality")}
        return table_of(
            anchor | self._human_columns(found.starts) | {k: v.astype(np.float32) for k, v in scores.items()}
        )

    @cached_property
    def windows(self) -> pa.Table:
        """A row for each distinct window that was mined."""
        best, weights = self.found.windows()
        tasks = from_texts(self.anchors.tasks).take(from_numpy(self.queries.episodes[self.found.queries[best]]))
        starts = self.found.starts[best]
        fingerprints = from_texts([self.pool.identities[at].fingerprint for at in self.pool.episode_of(starts)])
        own_columns = {"weight": weights, "anchor_task": tasks, "source_fingerprint": fingerprints}
        return table_of(self._human_columns(starts) | own_columns)

    @cached_property
    def coverage(self) -> pa.Table:
        """A row for each of the robot's tasks."""
        tasks = numbered(self.anchors.tasks)
        asked, matched = (
            np.bincount(tasks[self.queries.episodes], w, tasks.max() + 1).astype(int) for w in (None, self.is_matched)
        )
        names = from_texts(list(dict.fromkeys(self.anchors.tasks)))
        return table_of(
            {
                "task": names,
                "queries": asked,
                "matched": matched,
                "covered": matched >= np.maximum(COVERED_SHARE * asked, 1),
            }
        )

    @cached_property
    def uncovered(self) -> pa.Table:
        """A row for each stretch of the robot's motion that nothing matches."""
        episodes, first, last = uncovered_moments(
            self.queries.episodes, self._anchor_frames(0), self._anchor_frames(STEPS), self.is_matched
        ).T
        tasks = from_texts(self.anchors.tasks).take(from_numpy(episodes))
        return table_of(
            {"anchor_episode": self.anchors.indices[episodes], "task": tasks, "first_frame": first, "last_frame": last}
        )

    def write(self, output_dir: str | Path) -> Path:
        from lerobot_sieve.mining.page import mining_page

        human_folders = self.human.folders if self.human else []
        with staged(Path(output_dir), [*self.robot.folders, *human_folders], "--output_dir") as folder:
            for name in ("matches", "windows", "coverage", "uncovered"):
                pq.write_table(getattr(self, name), folder / f"{name}.parquet")
            write_recipe(folder / "recipe.json", self.recipe)
            write_location(folder, human_folders)
            if isinstance(self.robot, DatasetCorpus) and isinstance(self.robot.hands.landmarks, Kinematics):
                write_robot(folder, self.robot.hands.landmarks)
            (folder / "report.html").write_text(mining_page(self), encoding="utf-8")
        return Path(output_dir).expanduser()

    def _anchor_frames(self, steps_later: int) -> np.ndarray:
        return np.rint((self.queries.steps + steps_later) * self.anchors.fps[self.queries.episodes] / RATE).astype(
            np.int64
        )

    def _human_columns(self, starts: np.ndarray) -> dict[str, Any]:
        pool, episodes = self.pool, self.pool.episode_of(starts)
        scale, taken = pool.fps[episodes] / RATE, from_numpy(episodes)
        return {
            "source": from_texts(pool.names).take(taken),
            "start_frame": np.rint(pool.step_in_episode(starts) * scale).astype(np.int64),
            "length": np.rint(STEPS * scale).astype(np.int64),
            "source_length": pool.lengths[episodes],
            "instruction": from_texts(pool.instructions).take(taken),
        }
