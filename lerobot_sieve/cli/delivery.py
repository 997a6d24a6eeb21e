"""Put a new dataset where the flags say: in a folder, on the Hub, or both."""

import gc
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from lerobot_sieve.cli.output import show
from lerobot_sieve.cli.places import DestinationFlags
from lerobot_sieve.dataset.licences import licence_of
from lerobot_sieve.dataset.reading.opening import HUB_ID, lerobot_home
from lerobot_sieve.dataset.stores.folder import Store, check_name
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.atomic import check_destination
from lerobot_sieve.support.cache import cache_folder
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import size_text


class Delivery:
    """Making one checks the destination and the Hub's permissions, so that no long work is wasted."""

    def __init__(self, flags: DestinationFlags, source: Store, cache_dir: Path | None = None) -> None:
        self.flags, self.folder, self.cache = flags, flags.new_root, cache_folder(cache_dir)
        if flags.new_repo_id is not None and not HUB_ID.fullmatch(check_name(flags.new_repo_id)):
            raise SieveError(f"--new_repo_id={flags.new_repo_id} is not of the form OWNER/NAME.")
        # With a push there is no copy under lerobot's home, where it would shadow every revision of that repo.
        if self.folder is None and flags.new_repo_id and not flags.push_to_hub:
            self.folder = lerobot_home() / flags.new_repo_id
        if self.folder is not None:
            self.folder = check_destination(self.folder, source.folders, "--new_root")
        if flags.push_to_hub:
            from lerobot_sieve.hub.targets import check_licence, check_target

            check_licence(licence_of(source))
            check_target(flags.part(PushSettings), flags.format, source.origin.is_public)

    @property
    def is_wanted(self) -> bool:
        return self.folder is not None or self.flags.push_to_hub

    def deliver(self, write: Callable[[Path, str], object]) -> dict[str, Any] | None:
        """Returns the `--dataset.*` flags by which a trainer finds the result, if one can."""
        if self.folder is not None:
            return self._write_and_push(write, self.folder)
        self.cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.cache, prefix="outgoing-", ignore_cleanup_errors=True) as scratch:
            folder = Path(scratch, "dataset")
            found_by = self._write_and_push(write, folder)
            if (folder / "report.html").exists():
                report = report_path(self.cache, str(self.flags.new_repo_id))
                show(f"Report: {shutil.move(folder / 'report.html', report)}")
            gc.collect()  # Only this closes the videos that were checked, and Windows deletes no open file.
            return found_by

    def _write_and_push(self, write: Callable[[Path, str], object], folder: Path) -> dict[str, Any] | None:
        write(folder, self.flags.format)
        size = size_text(sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()))
        local = (
            {"repo_id": self.flags.new_repo_id or "local/dataset", "root": folder.absolute()} if self.folder else None
        )
        if self.folder:
            show(f"Wrote {size} to {folder}")
            if (folder / "report.html").exists():
                show(f"Report: {folder / 'report.html'}")
        if not self.flags.push_to_hub:
            return local
        from lerobot_sieve.cli.push import push_and_show

        try:
            return push_and_show(folder, self.flags.part(PushSettings)) or local
        except SieveError as error:
            remedy = (
                f" The dataset is whole in {folder}, so `lerobot-sieve push` can finish this." if self.folder else ""
            )
            raise SieveError(f"{error}{remedy}") from error


def report_path(cache: Path, name: str) -> Path:
    (cache / "reports").mkdir(parents=True, exist_ok=True)
    return cache / "reports" / f"{name.replace('/', '--')}.html"
