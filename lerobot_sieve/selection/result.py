"""The result of `select`, and all that a user can do with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.checksums import write_checksums
from lerobot_sieve.dataset.episodes import Dataset, Label
from lerobot_sieve.dataset.joining.parts import every_part, has_several_sources
from lerobot_sieve.dataset.provenance import provenance, provenances
from lerobot_sieve.dataset.reading.inspection import whole_episodes
from lerobot_sieve.dataset.reading.motion import non_finite_motion
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, SubsetRecipe, recipe_header, write_recipe
from lerobot_sieve.dataset.settings import FORMATS
from lerobot_sieve.dataset.writing.subset import write_subset
from lerobot_sieve.selection.choices import choices_in
from lerobot_sieve.selection.decision import Decision, updated
from lerobot_sieve.selection.reasons import why_unranked
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.selection.summary import summary_lines, task_counts
from lerobot_sieve.selection.table import selection_table
from lerobot_sieve.support.atomic import check_apart, first_free, staged
from lerobot_sieve.support.conversion import AUTO, Auto, in_order
from lerobot_sieve.support.errors import SieveError, suggesting_keywords, unknown_name

if TYPE_CHECKING:
    import datasets

LOCAL_REPO_ID = "local/dataset"
NOTHING_TO_WRITE = "Nothing matches the target, so nothing is written. A budget, such as --keep=0.1, keeps the nearest."


@dataclass(frozen=True, kw_only=True, repr=False)
class Selection(Decision):
    """A ranking of a dataset's episodes, and a budget that cuts it. `lerobot_sieve.select` makes one.

    Attributes:
        episodes: The episodes that are kept, by their index in the source, ascending. A held-out split is among them.
            With several sources each is text, such as "monday:3", which the lists of episodes also take.
        episodes_by_source: By the name of each source, the indices of its episodes that are kept.
        held_out: By episode, the name of the test or validation split of each that is kept without competing.
        table: A row for each source episode: whether it is kept, and why.
        recipe: How the selection was made.
    """

    def __repr__(self) -> str:
        return f"<Selection of {len(self.episodes)} of the {len(self.source.episodes)} episodes>"

    @cached_property
    def episodes(self) -> list[Any]:
        return self.source.labels(self.indices)

    @cached_property
    def episodes_by_source(self) -> dict[str, list[int]]:
        by_name: dict[str, list[int]] = {part.name: [] for part in every_part(self.source)}
        for take in self.kept_takes:
            by_name[take.episode.source].append(self.source.own_index(take.episode))
        return by_name

    @cached_property
    def held_out(self) -> dict[Label, str]:
        return {self.source.label(index): split for index, split in self.kept_splits.items()}

    def _repr_html_(self) -> str:
        """What a notebook shows."""
        from lerobot_sieve.report.page import render_fragment

        return render_fragment("summary", tasks=task_counts(self), lines=list(summary_lines(self)))

    @cached_property
    def table(self) -> pa.Table:
        """A row for each source episode, with these columns. A value that does not apply to an episode is null.

        source_episode_index: Its index in the source.
        kept: Whether it is kept.
        episode_index: Its index in the written dataset.
        rank: Its place in the ranking, from 0 for the best.
        task: Its instruction.
        length: Its number of frames in the source.
        kept_frames: The stretches of it that are written as v3.0, each as [start, end). Empty if it is dropped.
        cuts: The source's frames at which its second and later segments start. The baselines cut nothing.
        pattern: The primitive of each of its segments.
        reason: Why it is kept or dropped, in words.
        nearest_kept: If it is dropped, the source's index of the kept episode most like it.
        verdict: "fault" for what "sieve" is sure of, and "odd" for what is only worth a look.
        fault: The kind of that verdict, such as "regrasp".
        fault_frames: Where it happens, as [start, end) of the source's frames.
        copy_of: The source's index of the episode that it repeats.
        source: The name of its source.
        nearest_kept_source, copy_of_source: Only with several sources. The source of each of those episodes.
        target_episode_index: Only with `like`. The index of the target's episode that it is most like.
        target_distance: Only with `like`. To that episode: about 1 between the target's own, and a match up to 2.
        reliability: Only by "sieve". From 0 to 1, and below 0.5 if it is odd or has a fault.
        novelty: Only by "sieve". From 0, for a copy of a more typical episode, toward 1.
        typicality: Only by "paper". Its cosine to the most typical episode with its pattern.
        """
        return selection_table(self)

    @cached_property
    def recipe(self) -> SubsetRecipe:
        """The settings, the source, the grippers and what described the segments, as in meta/sieve/recipe.json."""
        settings = replace(_with_model_named(self.settings), trim=self.settings.trims)
        if settings.is_auto:
            settings = replace(settings, keep=AUTO)
        header = recipe_header("subset", settings, provenance(self.source))
        recipe = SubsetRecipe(**header)
        if has_several_sources(self.source):
            recipe["sources"] = provenances(self.source)
        if self.likeness is not None:
            recipe["like"] = provenance(self.likeness.as_opened)
        if self.description is not None:
            recipe["described_by"] = self.description.described_by.copy()
            recipe["grippers"] = self.description.movement.grippers.copy()
        return recipe

    @suggesting_keywords
    def with_budget(
        self, keep: float | Auto | None = None, *, keep_episodes: int | None = None, keep_frames: float | None = None
    ) -> "Selection":
        """Cut the same ranking elsewhere. Nothing is ranked again.

        Args:
            keep: The fraction of the episodes to keep, or "auto". Give at most one of the three budgets.
            keep_episodes: The number of episodes to keep.
            keep_frames: The fraction of the frames to keep.

        Returns:
            A new selection. This one stays as it is.

        Raises:
            SieveError: The budget is zero or out of range, or there is more than one.
        """
        settings = replace(self.settings, keep=keep, keep_episodes=keep_episodes, keep_frames=keep_frames)
        return replace(self, settings=settings)

    @suggesting_keywords
    def with_overrides(
        self, *, include_episodes: Sequence[Label] | None = None, exclude_episodes: Sequence[Label] | None = None
    ) -> "Selection":
        """Pin and exclude these episodes, in place of any before. Nothing is ranked again.

        Args:
            include_episodes: Always keep these episodes. They count toward the budget.
            exclude_episodes: Never keep these episodes.

        Returns:
            A new selection. This one stays as it is.

        Raises:
            SieveError: An episode is in both lists or not in the source, a pinned one was not ranked, or none is left.
        """
        ranked = {episode.index for episode in self.ranked.episodes}
        settings = replace(self.settings, include_episodes=include_episodes, exclude_episodes=exclude_episodes)
        choices = choices_in(self.source, settings)
        unranked = sorted(choices.pinned - ranked - self.splits.keys())
        if unranked:
            raise SieveError(
                f"Episode {self.source.label(unranked[0])} cannot be kept: {why_unranked(unranked[0], self)}."
            )
        if ranked <= choices.excluded:
            raise SieveError("exclude_episodes leaves nothing to choose from.")
        return replace(self, settings=_ranking_the_same(settings, self))

    @suggesting_keywords
    def write(
        self, root: str | Path, format: str = "v3.0", *, repo_id: str = LOCAL_REPO_ID, number_if_taken: bool = False
    ) -> Path:
        """Write the kept episodes, trimmed, as a new LeRobot dataset, with the table, the recipe and the report.

        Args:
            root: A folder that is new or empty, and outside the source.
            format: "v3.0", or "v2.1" for openpi and Isaac-GR00T.
            repo_id: The name under which it will be opened. Only lerobot's score files record that.
            number_if_taken: If `root` holds anything, write to the first free one of ROOT-2, ROOT-3 and so on.

        Returns:
            The folder.

        Raises:
            SieveError: The folder or the format will not do, or a kept episode turns out to be broken.
        """
        if format not in FORMATS:
            raise unknown_name("--format", format, FORMATS)
        if not self.indices:
            raise SieveError(NOTHING_TO_WRITE)
        if number_if_taken:
            root = first_free(Path(root))
        with staged(Path(root), self._read_folders, "--new_root") as folder:
            kept = self._kept_dataset()
            source = updated(self.source, kept)
            written = replace(self, source=source, ranked=updated(self.ranked, kept), format=format)
            write_subset(folder, kept, written.kept_takes, format, repo_id, self.settings.cache_dir)

            recipe = self.recipe.copy()
            recipe["format"] = format
            write_recipe(folder / DATASET_RECIPE, recipe)
            pq.write_table(written.table, folder / SELECTION_TABLE)
            write_checksums(folder)
            written.write_report(folder / "report.html")
        return Path(root).expanduser()

    def to_dataset(self) -> "datasets.Dataset | datasets.DatasetDict":
        """The kept rows of a source that is a `datasets.Dataset`, in the order of their episodes and frames.

        The rows keep their columns, values and format. Only a flag that marks an episode's start or end moves, onto
        the first or last row that trimming leaves.

        Returns:
            A `datasets.Dataset`. For several sources, a `datasets.DatasetDict` with one for each.

        Raises:
            SieveError: A source is of another kind.
        """
        from lerobot_sieve.selection.filtering import filtered

        return filtered(self.eligible, [self.trimming.fitted(episode) for episode in self._kept_dataset().episodes])

    @suggesting_keywords
    def write_report(self, path: str | Path) -> Path:
        """Write the report alone, as one HTML file that opens offline. It shows dropped footage too.

        Args:
            path: The file, outside the source. One that exists is replaced.

        Returns:
            The file.

        Raises:
            SieveError: The file would lie inside the source.
        """
        from lerobot_sieve.selection.page.page import selection_page

        file = Path(path).expanduser()
        check_apart(file, self._read_folders, "The report")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(selection_page(self), encoding="utf-8")
        return file

    @property
    def _read_folders(self) -> list[Path]:
        of_target = [] if self.likeness is None else self.likeness.as_opened.store.folders
        return [*self.source.store.folders, *of_target]

    def _kept_dataset(self) -> Dataset:
        kept = replace(self.eligible.only(self.indices), broken={})
        if not kept.store.is_remote:
            return kept
        # Only what the ranking needed has been downloaded and inspected.
        return whole_episodes(kept, skip_broken=False, cache_dir=self.settings.cache_dir, value_check=non_finite_motion)


def _ranking_the_same(settings: SelectSettings, selection: Selection) -> SelectSettings:
    """So that the recipe stays true: an old pin brought its episode in, and an old exclusion let a broken one pass."""
    broken = selection.source.labels(sorted(selection.choices.excluded & selection.ranked.broken.keys()))
    excluded = in_order({*(settings.exclude_episodes or ()), *broken}) or None
    return replace(settings, episodes=selection.settings.episodes_with_pins, exclude_episodes=excluded)


def _with_model_named(settings: SelectSettings) -> SelectSettings:
    """The default may change, so it is named too. A recipe is published, so it gives only the name of a folder."""
    model = Path(settings.model)
    name = model.name if model.expanduser().is_dir() else settings.model
    return replace(settings, encoder=replace(settings.encoder, model=name))
