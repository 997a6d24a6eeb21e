"""The result of `select`: a ranking, and a budget that cuts it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_sieve.dataset.checksums import write_checksums
from lerobot_sieve.dataset.columns import from_lists, from_numpy, from_texts, table_of, with_nulls
from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.provenance import provenance
from lerobot_sieve.dataset.reading.inspect_rows import inspect_rows
from lerobot_sieve.dataset.reading.inspect_videos import inspect_videos
from lerobot_sieve.dataset.reading.motion import read_motion
from lerobot_sieve.dataset.reading.opening import refuse_broken
from lerobot_sieve.dataset.recipes import DATASET_RECIPE, SELECTION_TABLE, Recipe, make_recipe, write_recipe
from lerobot_sieve.dataset.settings import FORMATS
from lerobot_sieve.dataset.takes import whole_takes
from lerobot_sieve.dataset.writing.subset import write_subset
from lerobot_sieve.selection.budget import kept_count
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.reasons import PINNED, nearest_kept, reasons
from lerobot_sieve.selection.settings import Budget, SelectSettings
from lerobot_sieve.support.atomic import check_apart, staged
from lerobot_sieve.support.cache import Cache
from lerobot_sieve.support.errors import suggesting_keywords, unknown_name

if TYPE_CHECKING:
    from lerobot_sieve.selection.describing import Description

LOCAL_REPO_ID = "local/dataset"


@dataclass(frozen=True, repr=False)
class Selection:
    source: Dataset  # Every episode, as the metadata lists it.
    ranked: Dataset  # Those that competed.
    ranking: Ranking
    settings: SelectSettings
    count: int  # How many of the ranking are kept.
    description: "Description | None" = None
    held_out: dict[int, str] = field(default_factory=dict)  # Kept without competing, each with its split's name.

    def __repr__(self) -> str:
        return f"<Selection of {len(self.episodes)} of the {len(self.source.episodes)} episodes>"

    @cached_property
    def episodes(self) -> list[int]:
        """The source's numbers of the episodes kept, ascending."""
        chosen = [self.ranked.episodes[at].index for at in self.ranking.order[: self.count].tolist()]
        return sorted([*chosen, *self.held_out])

    @suggesting_keywords
    def with_budget(
        self, keep: float | None = None, *, keep_episodes: int | None = None, keep_frames: float | None = None
    ) -> "Selection":
        """The same ranking, cut elsewhere. Nothing is recomputed."""
        budget = Budget(keep=keep, keep_episodes=keep_episodes, keep_frames=keep_frames)
        settings = replace(self.settings, **budget.values_of(Budget))
        pinned = set(settings.include_episodes or ()) - self.held_out.keys()
        count = kept_count(settings, self.ranked.lengths[self.ranking.order], len(pinned))
        return replace(self, settings=settings, count=count)

    @cached_property
    def table(self) -> pa.Table:
        """A row for each source episode: whether it is kept, and why."""
        ranking, count = self.ranking, self.count
        indices = np.array([episode.index for episode in self.ranked.episodes])
        position = {index: at for at, index in enumerate(indices.tolist())}
        at = np.array([position.get(episode.index, -1) for episode in self.source.episodes])
        episodes = [
            self.ranked.episodes[p] if p >= 0 else e for p, e in zip(at.tolist(), self.source.episodes, strict=True)
        ]
        kept = np.isin([episode.index for episode in episodes], self.episodes)
        why, pinned = reasons(ranking, count, self.settings.method, indices), set(self.settings.include_episodes or ())
        excluded = set(self.settings.exclude_episodes or ())

        def reason(index: int) -> str:
            if index in position:
                return PINNED if index in pinned else why[position[index]]
            if index in self.held_out:
                return f"kept with the whole {self.held_out[index]} split"
            if index in self.ranked.broken:
                return f"broken: {self.ranked.broken[index]}"
            return "left out by --exclude_episodes" if index in excluded else "not in --episodes"

        cuts = self.description.movement.cuts if self.description else [np.zeros(0, np.int64)]
        patterns = np.split(ranking.primitives, np.cumsum([len(starts) + 1 for starts in cuts])[:-1])
        described = at if self.description else np.full_like(at, -1)
        columns = {
            "source_episode_index": np.array([episode.index for episode in episodes]),
            "kept": kept,
            "episode_index": with_nulls(from_numpy(np.arange(kept.sum())), np.where(kept, np.cumsum(kept) - 1, -1)),
            "rank": with_nulls(from_numpy(ranking.ranks), at),
            "task": from_texts([episode.task for episode in episodes]),
            "length": np.array([episode.length for episode in episodes]),
            "cuts": with_nulls(from_lists(cuts), described),
            "pattern": with_nulls(from_lists(patterns), described),
            "reason": from_texts([reason(episode.index) for episode in episodes]),
            "nearest_kept": with_nulls(from_numpy(indices), np.where(at >= 0, nearest_kept(ranking, count)[at], -1)),
        }
        scores = {
            name: with_nulls(from_numpy(values), at) for name, values in ranking.scores.items() if name != "fault"
        }
        return table_of(columns | scores)

    @cached_property
    def recipe(self) -> Recipe:
        found: dict[str, Any] = {}
        settings = self.settings
        if self.description:
            found = {"described_by": self.description.described_by, "grippers": self.description.movement.grippers}
        if Path(settings.encoder.model).expanduser().is_dir():
            settings = replace(settings, encoder=replace(settings.encoder, model=Path(settings.encoder.model).name))
        return make_recipe("subset", settings, source=provenance(self.source), **found)

    @suggesting_keywords
    def write(self, root: str | Path, format: str = "v3.0", *, repo_id: str = LOCAL_REPO_ID) -> Path:
        """Write the kept episodes as a new LeRobot dataset, with this table, the recipe and the report.

        Args:
            root: A folder that is new or empty.
            format: v3.0, or v2.1.
            repo_id: The name under which it will be opened. Only lerobot's score files record that.
        """
        if format not in FORMATS:
            raise unknown_name("--format", format, FORMATS)
        with staged(Path(root), self.source.store.folders, "--new_root") as folder:
            kept = self._kept_episodes()
            write_subset(folder, kept, whole_takes(kept), format, repo_id)
            true = {episode.index: episode for episode in kept.episodes}  # From the Hub, only these have been read.
            written = replace(self, source=_updated(self.source, true), ranked=_updated(self.ranked, true))
            write_recipe(folder / DATASET_RECIPE, self.recipe | {"format": format})
            pq.write_table(written.table, folder / SELECTION_TABLE)
            write_checksums(folder)
            written.write_report(folder / "report.html")
        return Path(root).expanduser()

    def _kept_episodes(self) -> Dataset:
        # A held-out split is inspected again with the rest, since they must agree on their columns and picture sizes.
        kept = replace(self.source if self.held_out else self.ranked, broken={}).only(self.episodes)
        if self.held_out or kept.store.is_remote:
            kept = whole_episodes(kept, self.settings.cache_dir)
            refuse_broken(kept)
        return kept

    def write_report(self, path: str | Path) -> Path:
        from lerobot_sieve.selection.page import selection_page

        file = Path(path).expanduser()
        check_apart(file, self.source.store.folders, "The report")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(selection_page(self), encoding="utf-8")
        return file


def whole_episodes(dataset: Dataset, cache_dir: Path | None) -> Dataset:
    """Less those with a broken file, a row that has no frame, or a state or action that is not finite."""
    dataset = inspect_rows(dataset)
    dataset = inspect_videos(dataset, dataset.video_keys, Cache(cache_dir, "videos"))
    dataset, _ = read_motion(dataset)
    return dataset


def _updated(dataset: Dataset, episodes: dict[int, Episode]) -> Dataset:
    return dataset.with_episodes([episodes.get(episode.index, episode) for episode in dataset.episodes])
