"""`lerobot-sieve index`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show
from lerobot_sieve.cli.places import SourceFlags, required
from lerobot_sieve.mining.settings import IndexSettings
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import counted

if TYPE_CHECKING:
    from lerobot_sieve.mining.index import Indexed


@dataclass(frozen=True, kw_only=True)
class Flags(IndexSettings, SourceFlags):
    """Prepare first-person human video with tracked hands for mining: an EgoDex folder, or a LeRobot dataset."""

    output_dir: Path | None = setting(None, "The pool's folder. Run again with the same one to follow changes.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "index", arguments)
    folder = required(flags.output_dir, "output_dir", "the pool's folder")
    from lerobot_sieve.mining.index import index

    indexed = index(flags.source, folder, revision=flags.revision, **flags.values_of(IndexSettings))
    _show_pool(indexed)
    _show_left_out(indexed)


def _show_pool(indexed: "Indexed") -> None:
    contents = f"{counted(indexed.episodes, 'episode')} and {indexed.windows:,} windows"
    added = "1 episode is" if indexed.added == 1 else f"{indexed.added:,} episodes are"
    show(f"{indexed.folder} holds {contents}; {added} new.")
    if indexed.removed:
        show(f"Removed {counted(indexed.removed, 'episode')} that went missing or can no longer be indexed.")
    show(f"Licence: {indexed.licence or 'none stated'}.")
    if indexed.added:
        by_filter = ", ".join(f"{count:,} {name}" for name, count in indexed.frames_removed.items())
        show(f"Of {indexed.frames_read:,} frames of a hand, the filters removed: {by_filter}.")


def _show_left_out(indexed: "Indexed") -> None:
    if not indexed.left_out:
        return
    names_by_kind = defaultdict(list)
    for name, reason in indexed.left_out.items():
        kind = reason.partition(":")[0]  # Any details follow the colon.
        names_by_kind[kind].append(name)
    for kind, names in names_by_kind.items():
        show(f"Left out, {kind} ({len(names):,}): {abridged(names)}")
    show(f"{indexed.folder / 'left_out.parquet'} lists them all.")
