"""A dataset on the Hugging Face Hub, pinned to one commit and downloaded file by file as steps need it.

lerobot downloads into a Hub cache of its own, `$HF_LEROBOT_HOME/hub`. Older versions filled a mirror at
`$HF_LEROBOT_HOME/<repo_id>`, with files of any revision. Nothing that either holds is downloaded again.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

from huggingface_hub import constants
from huggingface_hub.utils import disable_progress_bars

from lerobot_sieve.dataset.stores.folder import Origin, Store, check_name
from lerobot_sieve.dataset.stores.hub_files import LocalFile, download, is_hidden
from lerobot_sieve.dataset.stores.hub_listings import (
    HubListing,
    cached_commits,
    listing_from_cache,
    listing_from_hub,
    repo_folder,
)
from lerobot_sieve.dataset.stores.hub_requests import HubUnreachable
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.progress import say, track
from lerobot_sieve.support.threads import thread_map

PARALLEL_DOWNLOADS = 8  # As in the client's snapshot_download.


class HubStore(Store):
    is_remote = True

    def __init__(self, repo_id: str, revision: str | None, lerobot_home: Path) -> None:
        self.repo_id = repo_id
        self._hub_cache = Path(constants.HF_HUB_CACHE)
        self._lerobot_cache = lerobot_home / "hub"
        self._mirror = lerobot_home / repo_id
        self._outage: HubUnreachable | None = None
        try:
            self._listing = listing_from_hub(repo_id, revision)
        except HubUnreachable as outage:
            self._outage = outage
            self._listing = self._cached_listing(revision, outage)
        self.names = frozenset(name for name in self._listing.files if not is_hidden(name))
        self._cache = self._fuller_cache()
        origin = Origin(repo_id, repo_id, self._listing.commit, self._listing.is_public)
        super().__init__(self._snapshot(self._cache), origin)

    def fetch(self, names: Iterable[str]) -> None:
        absent = sorted({name for name in names if self._is_absent(name)})
        for _ in track(thread_map(self._obtain, absent, PARALLEL_DOWNLOADS), "Downloading", len(absent)):
            pass

    def path(self, name: str) -> Path:
        if self._is_absent(name):
            self._obtain(name)
        return super().path(name)

    def _cached_listing(self, revision: str | None, outage: HubUnreachable) -> HubListing:
        caches = [self._hub_cache, self._lerobot_cache]
        listing = listing_from_cache(self.repo_id, revision, caches)
        if listing is None:
            wanted = f"the revision {revision}" if revision else "the default revision"
            raise outage.not_cached(wanted, self._other_copies(caches)) from outage
        say(f"Reading {self.repo_id} from the cache, at commit {listing.commit[:12]}, as {outage.reason}.")
        say("It counts as private, since only the Hub can say that it is public.")
        return listing

    def _other_copies(self, caches: list[Path]) -> str:
        if commits := cached_commits(self.repo_id, caches):
            return f"Or pass a cached commit as --revision: {abridged(commits)}."
        if self._mirror.is_dir():
            return f"Or pass --root={self._mirror}, a copy that may be partial or of another revision."
        return ""

    def _snapshot(self, cache: Path) -> Path:
        return repo_folder(cache, self.repo_id) / "snapshots" / self._listing.commit

    def _fuller_cache(self) -> Path:
        """All files must end up under one root, so work in the cache that leaves the least to copy."""
        if "HF_HUB_CACHE" in os.environ:  # It may be the only folder that a cluster's nodes share.
            return self._hub_cache
        theirs = self._sizes_in(self._lerobot_cache)
        is_edited = any(size != self._listing.files[name].size for name, size in theirs.items())
        can_be_whole = theirs.keys() == self.names or os.access(self._snapshot(self._lerobot_cache), os.W_OK)
        if not theirs or is_edited or not can_be_whole:
            return self._hub_cache
        if sum(theirs.values()) > sum(self._sizes_in(self._hub_cache).values()):
            return self._lerobot_cache
        return self._hub_cache

    def _sizes_in(self, cache: Path) -> dict[str, int]:
        snapshot = self._snapshot(cache)
        return {name: (snapshot / name).stat().st_size for name in self.names if (snapshot / name).is_file()}

    def _is_absent(self, name: str) -> bool:
        return name in self.names and not (self.root / check_name(name)).exists()

    def _obtain(self, name: str) -> None:
        if copy := self._copy_on_disk(name):
            _copy_atomically(copy, self.root / name)
        elif self._outage:
            raise self._outage.not_cached(name)
        else:
            disable_progress_bars("huggingface_hub.http_get")
            disable_progress_bars("huggingface_hub.xet_get")
            download(self.repo_id, name, "dataset", self._listing.commit, self._cache)

    def _copy_on_disk(self, name: str) -> Path | None:
        remote = self._listing.files[name]
        for cache in (self._hub_cache, self._lerobot_cache):
            cached = self._snapshot(cache) / name
            if cached.is_file() and cached.stat().st_size == remote.size:
                return cached
        mirrored = self._mirror / name
        if mirrored.is_file() and LocalFile(mirrored).is_same_as(remote):
            return mirrored
        return None


def _copy_atomically(source: Path, destination: Path) -> None:
    """A link would let the clearing of one cache delete the other's files."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    unfinished = destination.with_name(f".{uuid4().hex}")
    try:
        shutil.copyfile(source, unfinished)
        unfinished.replace(destination)
    finally:
        unfinished.unlink(missing_ok=True)
