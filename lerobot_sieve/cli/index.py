"""`lerobot-sieve index`."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show
from lerobot_sieve.cli.places import SourceFlags, required
from lerobot_sieve.mining.settings import IndexSettings
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.settings import setting


@dataclass(frozen=True, kw_only=True)
class Flags(IndexSettings, SourceFlags):
    """Prepare first-person human video for mining: an EgoDex folder, or a dataset of tracked hands."""

    output_dir: Path | None = setting(None, "The pool's folder. Run again with the same one to follow changes.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "index", arguments)
    folder = required(flags.output_dir, "output_dir", "the pool's folder")
    from lerobot_sieve.mining.index import index

    done = index(flags.source, folder, revision=flags.revision, **flags.values_of(IndexSettings))
    show(
        f"{done.folder} holds {done.episodes:,} episodes and {done.windows:,} windows; {done.added:,} episodes are new."
    )
    if done.removed:
        show(f"Removed {done.removed:,} episodes that are gone or can no longer be indexed.")
    show(f"Licence: {done.licence or 'none stated'}.")
    if done.added:
        removed = ", ".join(f"{count:,} {name}" for name, count in done.frames_removed.items())
        show(f"Of {done.frames_read:,} frames of a hand, the filters removed: {removed}.")
    names_by_reason = defaultdict(list)
    for name, reason in done.left_out.items():
        names_by_reason[reason.partition(":")[0]].append(name)
    for reason, names in names_by_reason.items():
        show(f"Left out, {reason} ({len(names):,}): {abridged(names)}")
    if done.left_out:
        show(f"{done.folder / 'left_out.parquet'} lists them all.")
