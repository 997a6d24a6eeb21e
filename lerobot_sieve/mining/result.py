"""The result of `mine`, and the folder that it is written as, which is called a manifest."""

from functools import cached_property
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.recipes import MinedRecipe, write_recipe
from lerobot_sieve.mining.advice import advice_for
from lerobot_sieve.mining.coverage import coverage_table, unmatched_table
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.funnel import Stage, stage_counts, stages_of
from lerobot_sieve.mining.geometry import kinematics_of, write_robot
from lerobot_sieve.mining.pool.files import write_location
from lerobot_sieve.mining.pool.pool import Pool
from lerobot_sieve.mining.queries import Queries
from lerobot_sieve.mining.tables import matches_table, rejected_table, windows_table
from lerobot_sieve.support.atomic import staged
from lerobot_sieve.support.errors import suggesting_keywords


class Mined:
    """What `mine` found, as five Arrow tables: `matches`, `windows`, `coverage`, `uncovered` and `rejected`.

    A query is one second of a robot episode, and a window is one second of a human episode. Frame numbers count from
    the start of their episode, at its own rate.

    Attributes:
        recipe: The settings, the sources and the human data's licence, as written to recipe.json.
    """

    def __init__(self, findings: Findings, recipe: MinedRecipe) -> None:
        self._findings = findings
        self.recipe = recipe

    @cached_property
    def matches(self) -> pa.Table:
        """A row for each pair of a query and a window that was kept.

        `anchor_episode` and `anchor_frame` are the query's robot episode and first frame. `source`, `start_frame` and
        `length` are the window's. Each stage's scores follow, and last the `quality`, from 0 to 1.
        """
        return matches_table(self._findings)

    @cached_property
    def windows(self) -> pa.Table:
        """A row for each distinct window that was mined. `mix` makes its clips from these.

        `weight` is the quality of the window's best match, or 1 unless the method is "sieve". `anchor_task` is the task
        of that match's query.
        """
        return windows_table(self._findings)

    @cached_property
    def coverage(self) -> pa.Table:
        """A row for each `task` of the robot: its `queries`, how many are `matched`, and whether it is `covered`.

        A query is matched if `matches` has a row for it. `lost_to_keep` counts those that only `keep` left unmatched.
        """
        return coverage_table(self._findings)

    @cached_property
    def uncovered(self) -> pa.Table:
        """A row for each unmatched stretch, which is a run of queries for which no match was kept.

        The columns are the robot episode (`anchor_episode`), its `task`, and the `first_frame` and `last_frame`.
        """
        return unmatched_table(self._findings)

    @cached_property
    def rejected(self) -> pa.Table:
        """A row for each of the best three rejected clips of each query that has no match.

        It has the columns of `matches`, the `motion_quality` before optical flow, and the `reason` why the clip went.
        """
        return rejected_table(self._findings)

    @property
    def min_quality(self) -> float:
        """The lowest quality that was kept: the one given, or else the one that chance reaches in this pool."""
        return self._findings.min_quality

    @property
    def advice(self) -> list[str]:
        """What to try for the queries that have no match: a paragraph for each cause, the most common first."""
        return advice_for(self._findings)

    @property
    def stages(self) -> list[Stage]:
        """For each stage that ran, its `name`, how many matches it `left` and `removed`, and `why`."""
        return stages_of(self._findings)

    @property
    def stage_counts(self) -> dict[str, int]:
        """The number of queries, and then of the matches that were left after each stage, by the stage's name."""
        return stage_counts(self._findings)

    @property
    def queries(self) -> Queries:
        """The queries that were asked. `len` counts them."""
        return self._findings.robot.queries

    @property
    def pool(self) -> Pool:
        """The pool that was searched. Its `window_count` is what `keep` is a fraction of."""
        return self._findings.pool

    @suggesting_keywords
    def write(self, output_dir: str | Path) -> Path:
        """Write the manifest that `mix` reads: the five tables, recipe.json and report.html.

        Args:
            output_dir: A new or empty folder, outside the robot's data and the human data.

        Returns:
            That folder.

        Raises:
            SieveError: If the folder holds anything, overlaps a source or cannot be written.
        """
        from lerobot_sieve.mining.page.data import mining_page

        robot = self._findings.robot.corpus
        human = self._findings.human
        human_folders = human.folders if human else []
        kinematics = kinematics_of(robot)
        with staged(Path(output_dir), [*robot.folders, *human_folders], "--output_dir") as folder:
            pq.write_table(self.matches, folder / "matches.parquet")
            pq.write_table(self.windows, folder / "windows.parquet")
            pq.write_table(self.coverage, folder / "coverage.parquet")
            pq.write_table(self.uncovered, folder / "uncovered.parquet")
            pq.write_table(self.rejected, folder / "rejected.parquet")
            write_recipe(folder / "recipe.json", self.recipe)
            write_location(folder, human_folders)
            if kinematics is not None:
                write_robot(folder, kinematics)
            page = mining_page(self._findings, self.recipe["source"]["name"])
            (folder / "report.html").write_text(page, encoding="utf-8")
        return Path(output_dir).expanduser()
