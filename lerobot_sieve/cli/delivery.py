"""Put a new dataset where the flags say: in a folder, on the Hub, or both."""

import gc
import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from lerobot_sieve.cli.output import show
from lerobot_sieve.cli.places import DestinationFlags
from lerobot_sieve.cli.push import push_and_show
from lerobot_sieve.dataset.checksums import checksum
from lerobot_sieve.dataset.licences import licence_of
from lerobot_sieve.dataset.reading.opening import HUB_ID, lerobot_home
from lerobot_sieve.dataset.stores.folder import Store, check_name
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.atomic import check_destination, first_free
from lerobot_sieve.support.cache import cache_folder
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import about
from lerobot_sieve.support.text import size_text

Write = Callable[[Path, str], object]  # Writes the dataset into a folder, in a format.
REPORT = "report.html"
REPORT_DIGITS = 8  # Of its checksum, in its name.
MAX_NAME_LENGTH = 60  # Well within what any file system takes.


class Delivery:
    """Making one checks the destination and the Hub's permissions, so that no long work is wasted."""

    def __init__(
        self, flags: DestinationFlags, sources: list[Store], cache_dir: Path | None, targets: Sequence[Store] = ()
    ) -> None:
        """`targets` are read too, but none of their episodes is written."""
        read = [*sources, *targets]
        if flags.new_repo_id is not None and not HUB_ID.fullmatch(check_name(flags.new_repo_id)):
            raise SieveError(f"--new_repo_id={flags.new_repo_id} is not of the form OWNER/NAME.")
        self.flags = flags
        self.cache = cache_folder(cache_dir)
        self.folder = _lasting_folder(flags)
        if self.folder is not None:
            read_folders = [folder for store in read for folder in store.folders]
            self.folder = check_destination(self.folder, read_folders, "--new_root")
        if flags.push_to_hub:
            _check_push(flags, sources, are_public=all(store.origin.is_public for store in read))

    @property
    def is_wanted(self) -> bool:
        """Whether the flags name any destination."""
        return self.folder is not None or self.flags.push_to_hub

    def deliver(self, write: Write) -> dict[str, object] | None:
        """Returns the `--dataset.*` flags by which a trainer finds the result, if one can."""
        if self.folder is None:
            return self._deliver_to_hub_only(write)
        return self._deliver_to_folder(write, self.folder)

    def _deliver_to_folder(self, write: Write, folder: Path) -> dict[str, object]:
        write(folder, self.flags.format)
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        show(f"Wrote {size_text(size)} to {folder}")
        if (folder / REPORT).exists():
            show(f"Report: {folder / REPORT}")

        on_disk: dict[str, object] = {"repo_id": self.flags.new_repo_id or "local/dataset", "root": folder.absolute()}
        if not self.flags.push_to_hub:
            return on_disk
        try:
            on_hub = self._push(folder)
        except SieveError as error:
            remedy = f"The dataset is whole in {folder}, so `lerobot-sieve push` can finish this."
            raise SieveError(f"{error} {remedy}") from error
        return on_hub or on_disk

    def _deliver_to_hub_only(self, write: Write) -> dict[str, object] | None:
        """The dataset passes through the cache folder, where only its report stays."""
        self.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.cache, prefix="outgoing-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, "dataset")
            write(folder, self.flags.format)
            on_hub = self._push(folder)
            if (folder / REPORT).exists():
                report = shelve_report(folder / REPORT, self.cache, str(self.flags.new_repo_id))
                show(f"Report: {report}")
            gc.collect()  # Only this closes the videos that were checked, and Windows deletes no open file.
        return on_hub

    def _push(self, folder: Path) -> dict[str, object] | None:
        return push_and_show(folder, self.flags.part(PushSettings))


def shelve_report(report: Path, cache: Path, name: str) -> Path:
    """Move the report on a dataset of this name to the cache. It is named by its content, so it replaces no other."""
    reports = cache / "reports"
    reports.mkdir(parents=True, exist_ok=True)
    plain_name = re.sub(r"[^\w.-]+", "-", name.replace("/", "--"))[:MAX_NAME_LENGTH]
    shelved = reports / f"{plain_name}-{checksum(report)[:REPORT_DIGITS]}.html"
    shutil.move(report, shelved)
    return shelved


def _lasting_folder(flags: DestinationFlags) -> Path | None:
    if flags.new_root is not None:
        return first_free(flags.new_root) if flags.number_if_taken else flags.new_root
    # With a push there is no copy under lerobot's home, where it would shadow every revision of that repo.
    if flags.new_repo_id and not flags.push_to_hub:
        return lerobot_home() / flags.new_repo_id
    return None


def _check_push(flags: DestinationFlags, sources: list[Store], are_public: bool) -> None:
    from lerobot_sieve.hub.parcels import check_licence
    from lerobot_sieve.hub.targets import check_target

    for source in sources:
        with about(source.origin.name if len(sources) > 1 else None):
            check_licence(licence_of(source))
    check_target(flags.part(PushSettings), flags.format, are_public)
