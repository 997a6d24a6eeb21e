"""A dataset on the Hugging Face Hub, pinned to one commit and downloaded file by file as steps need it.

lerobot downloads into a Hub cache of its own, `$HF_LEROBOT_HOME/hub`. Older versions filled a mirror at
`$HF_LEROBOT_HOME/<repo_id>`, with files of any revision. Nothing that either holds is downloaded again.
"""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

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
from lerobot_sieve.support.atomic import staged_file
from lerobot_sieve.support.errors import abridged
from lerobot_sieve.support.progress import say, track
from lerobot_sieve.support.threads import thread_map

PARALLEL_DOWNLOADS = 8  # As in the client's snapshot_download.


class HubStore(Store):
    """Its root is the commit's snapshot folder in one of the two caches, which holds the files fetched so far."""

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
        origin = Origin(name=repo_id, repo_id=repo_id, commit=self._listing.commit, is_public=self._listing.is_public)
        super().__init__(self._snapshot(self._cache), origin)

    def fetch(self, names: Iterable[str]) -> None:
        absent = sorted({name for name in names if self._is_absent(name)})
        downloads = thread_map(self._obtain, absent, PARALLEL_DOWNLOADS)
        for _ in track(downloads, "Downloading", len(absent)):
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
        """A sentence on what could be read instead, if anything."""
        commits = cached_commits(self.repo_id, caches)
        if commits:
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
        lerobots_sizes = self._sizes_in(self._lerobot_cache)
        if not lerobots_sizes or not self._can_use_lerobots(lerobots_sizes):
            return self._hub_cache
        hubs_sizes = self._sizes_in(self._hub_cache)
        if sum(lerobots_sizes.values()) > sum(hubs_sizes.values()):
            return self._lerobot_cache
        return self._hub_cache

    def _can_use_lerobots(self, sizes: dict[str, int]) -> bool:
        is_edited = any(size != self._listing.files[name].size for name, size in sizes.items())
        is_whole = sizes.keys() == self.names
        can_be_completed = os.access(self._snapshot(self._lerobot_cache), os.W_OK)
        return not is_edited and (is_whole or can_be_completed)

    def _sizes_in(self, cache: Path) -> dict[str, int]:
        """Of the commit's files that the cache holds."""
        snapshot = self._snapshot(cache)
        sizes = {}
        for name in self.names:
            path = snapshot / name
            if path.is_file():
                sizes[name] = path.stat().st_size
        return sizes

    def _is_absent(self, name: str) -> bool:
        return name in self.names and not (self.root / check_name(name)).exists()

    def _obtain(self, name: str) -> None:
        copy = self._copy_on_disk(name)
        if copy is not None:
            # A link would let the clearing of one cache delete the other's files.
            with staged_file(self.root / name) as unfinished:
                shutil.copyfile(copy, unfinished)
            return
        if self._outage:
            raise self._outage.not_cached(name)
        disable_progress_bars("huggingface_hub.http_get")
        disable_progress_bars("huggingface_hub.xet_get")
        download(self.repo_id, name, "dataset", self._listing.commit, self._cache)

    def _copy_on_disk(self, name: str) -> Path | None:
        """A cache files it under its commit, so the size is check enough. A mirror's may be of any revision."""
        remote = self._listing.files[name]
        for cache in (self._hub_cache, self._lerobot_cache):
            cached = self._snapshot(cache) / name
            if cached.is_file() and cached.stat().st_size == remote.size:
                return cached
        mirrored = self._mirror / name
        if mirrored.is_file() and LocalFile(mirrored).is_same_as(remote):
            return mirrored
        return None
