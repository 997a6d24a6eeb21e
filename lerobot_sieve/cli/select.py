"""`lerobot-sieve select`. Heavy modules are imported once the flags are parsed, so that `--help` is quick."""

import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_table, show_training
from lerobot_sieve.cli.places import DestinationFlags, SourceListFlags
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.cli.delivery import Delivery
    from lerobot_sieve.selection.result import Selection

LEROBOT_FORMAT = "v3.0"  # The only one that lerobot-train reads.


@dataclass(frozen=True, kw_only=True)
class Flags(DestinationFlags, SelectSettings, SourceListFlags):
    """Keep the demonstrations that teach most. With no destination, decide and report but write no dataset."""

    like: str | None = setting(None, "A folder or a Hub id. Keep the episodes that are like this dataset's.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "select", arguments)
    from lerobot_sieve.cli.delivery import Delivery
    from lerobot_sieve.dataset.reading.opening import open_datasets
    from lerobot_sieve.selection.result import NOTHING_TO_WRITE
    from lerobot_sieve.selection.select import open_target, select_from

    sources = open_datasets(flags.sources, flags.revision)
    target = None if flags.like is None else open_target(flags.like)
    target_stores = [] if target is None else [target.store]
    delivery = Delivery(flags, [source.store for source in sources], flags.cache_dir, target_stores)
    selection = select_from(sources, flags.part(SelectSettings), target=target)
    selection = replace(selection, format=flags.format)
    _show_summary(selection)
    if delivery.is_wanted and selection.indices:
        _deliver(selection, delivery, flags)
        return
    _report(selection, delivery.cache)
    if delivery.is_wanted:
        raise SieveError(NOTHING_TO_WRITE)
    show("No dataset was written. Pass --new_root=FOLDER for one, with statistics of its own.")
    if selection.source is sources[0] and selection.indices:  # No trainer joins datasets or renames as we do.
        _show_training_on_source(selection, delivery.cache)


def _show_summary(selection: "Selection") -> None:
    from lerobot_sieve.selection.summary import summary_lines, task_counts

    show_table(["task", "kept", "of"], [list(count) for count in task_counts(selection)])
    for line in summary_lines(selection):
        show(line)


def _deliver(selection: "Selection", delivery: "Delivery", flags: Flags) -> None:
    from lerobot_sieve.selection.result import LOCAL_REPO_ID

    dataset_flags = delivery.deliver(partial(selection.write, repo_id=flags.new_repo_id or LOCAL_REPO_ID))
    if not dataset_flags or flags.format != LEROBOT_FORMAT:
        return
    if selection.held_out:  # lerobot-train ignores splits.
        renumbered = enumerate(selection.episodes)
        dataset_flags["episodes"] = [new_index for new_index, index in renumbered if index not in selection.held_out]
    show_training("Train on it:", "lerobot-train", dataset_flags)


def _report(selection: "Selection", cache: Path) -> None:
    from lerobot_sieve.cli.delivery import REPORT, shelve_report

    with tempfile.TemporaryDirectory() as scratch:
        written = selection.write_report(Path(scratch, REPORT))
        report = shelve_report(written, cache, selection.source.store.origin.name)
    show(f"Report: {report}")


def _show_training_on_source(selection: "Selection", cache: Path) -> None:
    from lerobot_sieve.selection.result import LOCAL_REPO_ID

    if not all(take.is_whole for take in selection.kept_takes):
        show("--dataset.episodes cannot trim, so the list below trains on whole episodes. Write a dataset to trim.")
    episodes = [index for index in selection.episodes if index not in selection.held_out]
    source_format = selection.source.info["codebase_version"]
    if source_format != LEROBOT_FORMAT:
        show(f"\nlerobot reads only {LEROBOT_FORMAT}. In a trainer that reads {source_format}, keep these:")
        show(shell_command("", {"dataset.episodes": episodes}))
        return
    store = selection.source.store
    commit = store.origin.commit
    # lerobot ignores the revision wherever it finds a copy, so each commit gets a root of its own.
    root = cache / "training" / commit if commit else store.root
    repo_id = store.origin.name if "/" in store.origin.name else LOCAL_REPO_ID
    dataset_flags = {"repo_id": repo_id, "revision": commit, "root": root, "episodes": episodes}
    show_training("Train on it:", "lerobot-train", dataset_flags)
