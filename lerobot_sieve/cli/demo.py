"""`lerobot-sieve demo`: draw some data, then run select, index, mine and mix on it as a user would."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.cli import index, mine, mix, select
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show
from lerobot_sieve.support.atomic import first_free, staged
from lerobot_sieve.support.settings import Running, setting
from lerobot_sieve.support.text import shell_command

LONGEST_WAIT_SECONDS = 3
COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "select": select.run,
    "index": index.run,
    "mine": mine.run,
    "mix": mix.run,
}


@dataclass(frozen=True, kw_only=True)
class Flags(Running):
    """Select from a drawn arm's dataset, then mine and mix for a drawn hand. It downloads a model of 90 MB, once."""

    output_dir: Path | None = setting(None, "A new folder. Unset, sieve-demo, numbered if that exists.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "demo", arguments)
    folder = flags.output_dir or first_free(Path("sieve-demo"))
    _draw_data(folder)

    subset = folder / "arm-clean"
    hand = folder / "hand"
    pool = folder / "pool"
    mined = folder / "mined"
    running = _running_flags(flags)
    _show_and_run("select", {"root": folder / "arm", "new_root": subset, **running})
    _show_and_run("index", {"root": folder / "humans", "output_dir": pool, "licence": "cc0-1.0", **running})
    _show_and_run("mine", {"root": hand, "pool": pool, "output_dir": mined, "rerank": True, **running})
    _show_and_run("mix", {"root": hand, "mined": mined, "new_root": folder / "hand-mix"})

    _show_flaws(subset)
    show("No human drills, so mine should call that task uncovered.")
    show(f"\nOpen {subset / 'report.html'} and {mined / 'report.html'}")


def _draw_data(folder: Path) -> None:
    from lerobot_sieve.demo.arm import FPS, write_arm_dataset
    from lerobot_sieve.demo.hands import crowd, write_hand_robot, write_humans
    from lerobot_sieve.demo.skills import SKILLS

    show(f"Drawing a robot arm, a robot hand and some humans in {folder}")
    human_skills = [skill for skill in SKILLS if skill != "drill"]
    with staged(folder, (), "--output_dir") as drawn:
        write_arm_dataset(drawn / "arm", longest_wait=LONGEST_WAIT_SECONDS * FPS)
        write_hand_robot(drawn / "hand", list(SKILLS) * 2)
        write_humans(drawn / "humans", crowd(human_skills, each=3))


def _running_flags(flags: Flags) -> dict[str, object]:
    """Those that differ from their defaults, to pass on to each command."""
    defaults = Running()
    return {name: value for name, value in flags.values_of(Running).items() if value != getattr(defaults, name)}


def _show_and_run(name: str, flags: Mapping[str, object]) -> None:
    """The arguments are taken from the line that is shown, so that line is sure to work."""
    line = shell_command(f"lerobot-sieve {name}", flags)
    show(f"\n$ {line}")
    _program, _name, *arguments = shlex.split(line)
    COMMANDS[name](arguments)


def _show_flaws(subset: Path) -> None:
    import pyarrow.parquet as pq

    from lerobot_sieve.dataset.recipes import SELECTION_TABLE
    from lerobot_sieve.demo.arm import FLAWS

    show("\nThe flaws planted in the arm's episodes, and what select said:")
    rows = pq.ParquetFile(subset / SELECTION_TABLE).read().to_pylist()
    for episode, flaw in FLAWS.items():
        verdict = "kept" if rows[episode]["kept"] else "dropped"
        show(f"  {episode:2} {flaw:10}{verdict}: {rows[episode]['reason']}")
