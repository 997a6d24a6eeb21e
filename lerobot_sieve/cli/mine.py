"""`lerobot-sieve mine`."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_table
from lerobot_sieve.cli.places import SourceFlags, required
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import shell_command


@dataclass(frozen=True, kw_only=True)
class Flags(MineSettings, SourceFlags):
    """Find the human clips that move like a dexterous robot's demonstrations."""

    pool: Path | None = setting(None, "A folder made by `lerobot-sieve index`.")
    output_dir: Path | None = setting(None, "A new folder for the matches and the report.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "mine", arguments)
    pool, folder = required(flags.pool, "pool", "the pool"), required(flags.output_dir, "output_dir", "a new folder")
    from lerobot_sieve.mining.mine import mine

    mined = mine(flags.source, pool, folder, revision=flags.revision, **flags.values_of(MineSettings))
    tasks, moments = mined.coverage.to_pylist(), mined.uncovered
    show_table(
        ["task", "queries", "matched", ""],
        [[t["task"], t["queries"], t["matched"], "" if t["covered"] else "uncovered"] for t in tasks],
    )
    show("\n" + ", ".join(f"{count:,} {stage}" for stage, count in mined.stage_counts.items()) + ".")
    if len(moments):
        shown = (
            f"episode {m['anchor_episode']} frames {m['first_frame']}-{m['last_frame']}" for m in moments.to_pylist()
        )
        show(f"Unmatched moments, all in {folder / 'uncovered.parquet'}: {abridged(shown, 3)}.")
    show(f"Report: {folder / 'report.html'}")
    if not len(mined.windows):
        show(
            f"Nothing in the pool matches at --min_quality={flags.min_quality}. Index more human data, "
            "or train without it."
        )
        return
    show(f"Mined {len(mined.windows):,} of the pool's {mined.pool.window_count:,} windows.")
    named_folder = folder if folder.name else folder.resolve()  # It may be ".".
    mixing = flags.values_of(SourceFlags) | {"mined": folder, "new_root": f"{named_folder}-mix"}
    show(f"\nMix them in:\n  {shell_command('lerobot-sieve mix', mixing)}")
