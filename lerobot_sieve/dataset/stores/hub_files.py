"""Single files of a Hub repo: list them, download one, and tell whether one on disk is the same."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError
from huggingface_hub.hf_api import RepoFile, RepoFolder

from lerobot_sieve.dataset.stores.hub_requests import HubUnreachable, explained, is_server_error, patiently
from lerobot_sieve.support.errors import SieveError

SHA256_DIGITS = 64


@dataclass(frozen=True)
class RemoteFile:
    """A small file has only a git id. A large one has a SHA-256 or, on a Xet V2 repo, only a Xet hash."""

    size: int
    git_id: str
    sha256: str | None
    xet_hash: str | None


@dataclass(frozen=True)
class LocalFile:
    """A file on disk, which computes whichever hash the Hub knows its own copy by."""

    path: Path

    def is_same_as(self, remote: RemoteFile | None) -> bool:
        if remote is None or remote.size != self.path.stat().st_size:
            return False
        # A large file's git id is that of its pointer, so it is the last resort.
        if remote.sha256:
            return remote.sha256 == self._sha256
        if remote.xet_hash:
            return remote.xet_hash == self._xet_hash
        if len(remote.git_id) == SHA256_DIGITS:
            return remote.git_id == self._git_id("sha256")
        return remote.git_id == self._git_id("sha1")

    @cached_property
    def _sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _xet_hash(self) -> str:
        from hf_xet import hash_files

        return hash_files([str(self.path)])[0].hash

    def _git_id(self, algorithm: str) -> str:
        header = b"blob %d\0" % self.path.stat().st_size
        digest = hashlib.new(algorithm, header)
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, lambda: digest).hexdigest()


def is_hidden(name: str) -> bool:
    """Whether the file's name, or that of any folder above it, starts with a dot."""
    return "/." in f"/{name}"


def list_files(repo_id: str, revision: str) -> dict[str, RemoteFile]:
    """All the files of a dataset repo."""
    with explained(repo_id):
        entries = HfApi().list_repo_tree(repo_id, repo_type="dataset", revision=revision, recursive=True)
        return files_by_name(entries)


def files_by_name(entries: Iterable[RepoFile | RepoFolder]) -> dict[str, RemoteFile]:
    files = {}
    for entry in entries:
        if isinstance(entry, RepoFile):
            sha256 = entry.lfs.sha256 if entry.lfs else None
            files[entry.path] = RemoteFile(
                size=entry.size, git_id=entry.blob_id, sha256=sha256, xet_hash=entry.xet_hash
            )
    return files


def download(repo_id: str, name: str, repo_type: str, revision: str, cache: Path | None = None) -> Path:
    """The client answers from its cache where it can, with or without the Hub."""

    def request() -> Path:
        with explained(repo_id, unless=_was_tried_only_once):
            return Path(hf_hub_download(repo_id, name, repo_type=repo_type, revision=revision, cache_dir=cache))

    try:
        return patiently(repo_id, request)
    except HubUnreachable as error:
        raise error.not_cached(name) from error
    except SieveError as error:
        if isinstance(error.__cause__, RemoteEntryNotFoundError):
            raise SieveError(f"{repo_id} has no {name}. Check that it is the right repo.") from error
        raise


def _was_tried_only_once(error: BaseException) -> bool:
    """The client gives up on a transfer that starts with a server error. It repeats all else, such as for a token."""
    if not isinstance(error, HfHubHTTPError):
        return False
    return is_server_error(error) and "/xet-read-token/" not in error.response.url.path
