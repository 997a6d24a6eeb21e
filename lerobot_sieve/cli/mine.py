"""`lerobot-sieve mine`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_table
from lerobot_sieve.cli.places import SourceFlags, required
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.mining.result import Mined


@dataclass(frozen=True, kw_only=True)
class Flags(MineSettings, SourceFlags):
    """Find the human clips that move like a dexterous robot's demonstrations."""

    pool: Path | None = setting(None, "A folder made by `lerobot-sieve index`.")
    output_dir: Path | None = setting(None, "A new folder for the matches and the report.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "mine", arguments)
    pool = required(flags.pool, "pool", "the pool")
    folder = required(flags.output_dir, "output_dir", "a new folder")
    from lerobot_sieve.mining.mine import mine

    mined = mine(flags.source, pool, folder, revision=flags.revision, **flags.values_of(MineSettings))
    _show_coverage(mined)
    if flags.min_quality is None and not flags.is_published:
        show(f"Unrelated motion reaches a quality of {mined.min_quality:g} in this pool, so matches must beat that.")
    _show_stages(mined)
    _show_advice(mined)
    _show_unmatched_stretches(mined, folder)
    show(f"Report: {folder / 'report.html'}")
    if len(mined.windows):
        show(f"Mined {len(mined.windows):,} of the pool's {mined.pool.window_count:,} windows.")
        _show_mix_command(flags, folder)
    else:
        show("Nothing in the pool matches, so there is nothing to mix.")


def _show_coverage(mined: "Mined") -> None:
    from lerobot_sieve.mining.coverage import least_covered_first, uncovered_count

    rows = []
    for task in least_covered_first(mined.coverage):
        note = "" if task["covered"] else "uncovered"
        rows.append([task["task"], task["queries"], task["matched"], note])
    show_table(["task", "queries", "matched", ""], rows)
    show(f"Uncovered tasks: {uncovered_count(mined.coverage):,} of {len(mined.coverage):,}.")


def _show_stages(mined: "Mined") -> None:
    show(f"\nMatches left after each stage, for {len(mined.queries):,} queries:")
    width = len(f"{mined.stages[0].left:,}")
    for stage in mined.stages:
        line = f"  {stage.left:>{width},} {stage.name}"
        if stage.removed:
            line += f" ({stage.removed:,} removed: {stage.why})"
        show(line)
    show()


def _show_advice(mined: "Mined") -> None:
    for paragraph in mined.advice:
        show(f"{paragraph}\n")


def _show_unmatched_stretches(mined: "Mined", folder: Path) -> None:
    stretches = []
    for row in mined.uncovered.to_pylist():
        stretches.append(f"robot episode {row['anchor_episode']} frames {row['first_frame']}-{row['last_frame']}")
    if stretches:
        show(f"Unmatched stretches, all in {folder / 'uncovered.parquet'}: {abridged(stretches, 3)}.")


def _show_mix_command(flags: Flags, folder: Path) -> None:
    named_folder = folder if folder.name else folder.resolve()  # It may be ".".
    mix_flags = flags.values_of(SourceFlags) | {"mined": folder, "new_root": f"{named_folder}-mix"}
    show(f"\nMix them in:\n  {shell_command('lerobot-sieve mix', mix_flags)}")
