"""`lerobot-sieve select`."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_table, show_training
from lerobot_sieve.cli.places import DestinationFlags, SourceFlags
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.selection.result import Selection


@dataclass(frozen=True, kw_only=True)
class Flags(DestinationFlags, SelectSettings, SourceFlags):
    """Keep the demonstrations that teach most. With no destination, decide and report but write no dataset."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "select", arguments)
    from lerobot_sieve.cli.delivery import Delivery, report_path
    from lerobot_sieve.dataset.reading.opening import open_dataset
    from lerobot_sieve.selection.result import LOCAL_REPO_ID
    from lerobot_sieve.selection.select import select_from

    source = open_dataset(flags.source, flags.revision)
    delivery = Delivery(flags, source.store, flags.cache_dir)
    selection = select_from(source, flags.part(SelectSettings))
    _show_kept(selection)
    to_train_on = [index for index in selection.episodes if index not in selection.held_out]
    found_by: dict[str, Any] | None
    if delivery.is_wanted:
        found_by = delivery.deliver(partial(selection.write, repo_id=flags.new_repo_id or LOCAL_REPO_ID))
        version = flags.format
        if found_by and selection.held_out:  # lerobot-train ignores splits.
            found_by["episodes"] = [
                at for at, index in enumerate(selection.episodes) if index not in selection.held_out
            ]
    else:
        origin, version = source.store.origin, source.info["codebase_version"]
        show(f"Report: {selection.write_report(report_path(delivery.cache, origin.name))}")
        show("No dataset was written. Pass --new_root=FOLDER for one, with statistics of its own.")
        root = delivery.cache / "training" / origin.commit if origin.commit else source.store.root
        found_by = {
            "repo_id": flags.repo_id or LOCAL_REPO_ID,
            "revision": origin.commit,
            "root": root,
            "episodes": to_train_on,
        }
    if found_by and version == "v3.0":
        show_training("Train on it:", "lerobot-train", found_by)
    elif not delivery.is_wanted:
        show(f"\nlerobot reads only v3.0. In a trainer that reads {version}, keep these:")
        show(shell_command("", {"dataset.episodes": to_train_on}))


def _show_kept(selection: "Selection") -> None:
    rows = selection.table.select(["task", "kept", "length"]).to_pydict()
    totals, kept = (
        Counter(rows["task"]),
        Counter(task for task, is_kept in zip(rows["task"], rows["kept"], strict=True) if is_kept),
    )
    frames = sum(length for length, is_kept in zip(rows["length"], rows["kept"], strict=True) if is_kept)
    show_table(["task", "kept", "of"], [[task, kept[task], total] for task, total in totals.most_common()])
    show(f"\nKept {kept.total()} of {totals.total()} episodes, and {frames:,} of {sum(rows['length']):,} frames.")
    for split, count in Counter(selection.held_out.values()).items():
        show(f"That includes the {split} split, {count} episodes, which is kept whole and is not to be trained on.")
