"""`lerobot-sieve demo`."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import ModuleType
from typing import Any

from lerobot_sieve.cli import index, mine, mix, select
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show
from lerobot_sieve.support.settings import Running, setting
from lerobot_sieve.support.text import shell_command


@dataclass(frozen=True, kw_only=True)
class Flags(Running):
    """Select from a drawn arm's dataset, then mine and mix for a drawn hand. It downloads two models, 1.4 GB, once."""

    output_dir: Path | None = setting(None, "A new folder. Unset, sieve-demo, numbered if that exists.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "demo", arguments)
    import shlex

    import pyarrow.parquet as pq

    from lerobot_sieve.dataset.recipes import SELECTION_TABLE
    from lerobot_sieve.demo.arm import FLAWS, write_arm_dataset
    from lerobot_sieve.demo.hands import SKILLS, crowd, write_hand_robot, write_humans
    from lerobot_sieve.support.atomic import staged

    names = (Path(f"sieve-demo-{number}" if number > 1 else "sieve-demo") for number in count(1))
    folder = flags.output_dir or next(name for name in names if not name.exists())
    show(f"Drawing a robot arm, a robot hand and some humans in {folder}")
    with staged(folder, (), "--output_dir") as drawn:
        write_arm_dataset(drawn / "arm")
        write_hand_robot(drawn / "hand", list(SKILLS) * 2)
        write_humans(drawn / "humans", crowd([skill for skill in SKILLS if skill != "drill"], 3))

    running = {name: value for name, value in flags.values_of(Running).items() if value != getattr(Running(), name)}
    steps: list[tuple[ModuleType, dict[str, Any]]] = [
        (select, {"root": folder / "arm", "keep": 0.5, "new_root": folder / "arm-50"} | running),
        (index, {"root": folder / "humans", "output_dir": folder / "pool", "licence": "cc0-1.0"} | running),
        (mine, {"root": folder / "hand", "pool": folder / "pool", "output_dir": folder / "mined"} | running),
        (mix, {"root": folder / "hand", "mined": folder / "mined", "new_root": folder / "hand-mix"}),
    ]
    for module, step_flags in steps:
        command = shell_command(f"lerobot-sieve {module.__name__.rpartition('.')[2]}", step_flags)
        show(f"\n$ {command}")
        module.run(shlex.split(command)[2:])

    show("\nThe flaws planted in the arm's episodes, and what select said:")
    rows = pq.ParquetFile(folder / "arm-50" / SELECTION_TABLE).read().to_pylist()
    for episode, flaw in FLAWS.items():
        show(f"  {episode:2} {flaw:10}{'kept' if rows[episode]['kept'] else 'dropped'}: {rows[episode]['reason']}")
    show(
        "No human drills, so mine should call that task uncovered.\n\nOpen "
        f"{folder / 'arm-50/report.html'} and {folder / 'mined/report.html'}"
    )
