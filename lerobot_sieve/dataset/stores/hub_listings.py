"""Which commit a revision of a Hub dataset means, and all the files of that commit.

A cache may hold any part of a commit, so what it holds is never taken for the listing.
"""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import partial
from operator import attrgetter
from pathlib import Path
from urllib.parse import quote

from huggingface_hub import DatasetInfo, HfApi, constants, get_cached_repo_tree
from huggingface_hub.errors import CachedRepoTreeNotFoundError, RevisionNotFoundError
from huggingface_hub.file_download import REGEX_COMMIT_HASH, repo_folder_name

from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.dataset.stores.hub_files import RemoteFile, files_by_name, list_files
from lerobot_sieve.dataset.stores.hub_requests import patiently
from lerobot_sieve.support.atomic import staged_file

VERSION_TAGS = ("v3.0", "v2.1", "v2.0")  # In the order in which they are tried.
DEFAULT_RECORD = "~default"  # Git allows no tilde in a ref's name.


@dataclass(frozen=True)
class HubListing:
    commit: str
    files: dict[str, RemoteFile]
    is_public: bool = False  # Only the Hub can say so: a repo may have been closed since it was cached.


@dataclass(frozen=True)
class _Sighting:
    """What a revision meant at some time."""

    listing: HubListing
    time: float


@dataclass(frozen=True)
class _Resolved:
    revision: str  # As asked for, or the one that stands for the default.
    info: DatasetInfo


def repo_folder(cache: str | Path, repo_id: str) -> Path:
    """Where a Hub cache keeps a dataset."""
    return Path(cache, repo_folder_name(repo_id=repo_id, repo_type="dataset"))


def listing_from_hub(repo_id: str, revision: str | None) -> HubListing:
    """Also leaves a record for `listing_from_cache`."""
    resolved = patiently(repo_id, partial(_resolve, repo_id, revision))
    commit = check_name(str(resolved.info.sha))  # It will name a folder.
    is_restricted = resolved.info.private or resolved.info.gated
    listing = HubListing(commit, list_files(repo_id, commit), is_public=not is_restricted)
    with suppress(OSError):  # A shared cache may be read-only.
        _write_records(repo_id, {revision, resolved.revision, commit}, listing)
    return listing


def listing_from_cache(repo_id: str, revision: str | None, caches: list[Path]) -> HubListing | None:
    """What the revision meant when it was last seen, by us or by whoever downloaded it into one of `caches`."""
    # Any ref below the first tag is the default only if the repo lacks that tag, which only our own record says.
    ref = revision or VERSION_TAGS[0]
    sightings = [_own_sighting(repo_id, asked) for asked in {revision, ref}]
    sightings += [_client_sighting(repo_id, ref, cache) for cache in caches]
    found = [sighting for sighting in sightings if sighting is not None]
    if not found:
        return None
    latest = max(found, key=attrgetter("time"))
    return latest.listing


def cached_commits(repo_id: str, caches: list[Path]) -> list[str]:
    """Those that `listing_from_cache` can list."""
    commits: set[str] = set()
    for cache in caches:
        snapshots = repo_folder(cache, repo_id).glob("snapshots/*")
        commits.update(snapshot.name for snapshot in snapshots)
    return [commit for commit in sorted(commits) if listing_from_cache(repo_id, commit, caches)]


def _resolve(repo_id: str, revision: str | None) -> _Resolved:
    if revision is not None:
        return _Resolved(revision, _info(repo_id, revision))
    for tag in VERSION_TAGS:  # lerobot loads the version tag rather than main, so that is what users train on.
        with suppress(RevisionNotFoundError):
            return _Resolved(tag, _info(repo_id, tag))
    return _Resolved("main", _info(repo_id, "main"))


def _info(repo_id: str, revision: str) -> DatasetInfo:
    """The client would wait for ever on a network that drops requests."""
    return HfApi().dataset_info(
        repo_id, revision=revision, expand=["sha", "private", "gated"], timeout=constants.HF_HUB_ETAG_TIMEOUT
    )


def _record_path(repo_id: str, revision: str | None) -> Path:
    """It lies in the repo's folder of the Hub cache, so that it is copied and deleted with the files."""
    name = quote(revision or DEFAULT_RECORD, safe="")
    return repo_folder(constants.HF_HUB_CACHE, repo_id) / ".lerobot-sieve" / f"{name}.json"


def _write_records(repo_id: str, revisions: set[str | None], listing: HubListing) -> None:
    files = {name: asdict(file) for name, file in listing.files.items()}
    text = json.dumps({"commit": listing.commit, "files": files})
    # `hf cache ls` calls a repo's folder corrupt if it has none of this name.
    (repo_folder(constants.HF_HUB_CACHE, repo_id) / "snapshots").mkdir(parents=True, exist_ok=True)
    for revision in revisions:
        with staged_file(_record_path(repo_id, revision)) as unfinished:
            unfinished.write_text(text)


def _own_sighting(repo_id: str, revision: str | None) -> _Sighting | None:
    path = _record_path(repo_id, revision)
    try:
        record = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return None
    files = {name: RemoteFile(**file) for name, file in record["files"].items()}
    return _Sighting(HubListing(record["commit"], files), path.stat().st_mtime)


def _client_sighting(repo_id: str, revision: str, cache: Path) -> _Sighting | None:
    """`snapshot_download`, which lerobot uses, leaves the ref and the whole listing, whatever part it downloads."""
    ref = repo_folder(cache, repo_id) / "refs" / revision
    if REGEX_COMMIT_HASH.fullmatch(revision):
        commit = revision
        time = 0.0  # A commit never changes its meaning.
    elif ref.is_file():
        commit = ref.read_text().strip()
        time = ref.stat().st_mtime
    else:
        return None
    try:
        entries = get_cached_repo_tree(repo_id, repo_type="dataset", revision=commit, cache_dir=cache)
    except CachedRepoTreeNotFoundError:
        return None
    return _Sighting(HubListing(commit, files_by_name(entries)), time)
