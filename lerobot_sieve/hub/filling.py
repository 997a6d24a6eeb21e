"""Make a branch hold exactly some files, with no commit on the way that a reader could take for a dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.utils._runtime import is_xet_available

from lerobot_sieve.dataset.checksums import CHECKSUMS
from lerobot_sieve.dataset.stores.hub_files import LocalFile, RemoteFile, list_files
from lerobot_sieve.dataset.stores.hub_requests import RATE_LIMITED, explained
from lerobot_sieve.hub.patterns import HIDDEN, patterns_for
from lerobot_sieve.support.errors import SieveError, abridged

SMALL_COMMIT = 100  # The Hub advises about this many files a commit.
LARGEST_COMMIT = 1000  # The most that the client's uploader puts in one.
CARD = "README.md"
INFO = "meta/info.json"
MESSAGE = "Upload the dataset"


@dataclass(frozen=True)
class Contents:
    """All that is published except the card. Nearly all of it lies in `folder`, under the same names."""

    folder: Path
    files: dict[str, LocalFile]

    @property
    def marker(self) -> str:
        """The file by which an unfinished upload is known to be of these contents."""
        return CHECKSUMS if CHECKSUMS in self.files else "recipe.json"

    @property
    def keystone(self) -> str:
        """The file without which the dataset, or the manifest, does not load."""
        return INFO if INFO in self.files else "windows.parquet"

    def lacking_from(self, remote: dict[str, RemoteFile]) -> list[str]:
        return [name for name, file in self.files.items() if not file.is_same_as(remote.get(name))]

    def are_published_in(self, remote: dict[str, RemoteFile]) -> bool:
        return remote.keys() == {*self.files, CARD} and not self.lacking_from(remote)


def remote_files(repo_id: str, revision: str) -> dict[str, RemoteFile]:
    files = list_files(repo_id, revision)
    files.pop(".gitattributes", None)  # The Hub keeps it.
    return files


class Filling:
    """`head` follows the branch. Each commit names it as its parent, so the Hub refuses if someone else has written."""

    def __init__(self, repo_id: str, branch: str, head: str, contents: Contents) -> None:
        self.repo_id = repo_id
        self.branch = branch
        self.head = head
        self.contents = contents
        self.api = HfApi()

    def send_contents(self) -> None:
        remote = remote_files(self.repo_id, self.head)
        lacking = self.contents.lacking_from(remote)
        stale = [name for name in remote if name not in self.contents.files]
        if len(lacking) + len(stale) > SMALL_COMMIT:
            self._send_in_steps(lacking, remote)
        elif lacking or stale:
            self._commit(added=lacking, deleted=stale)
        self._check_arrival()

    def send_card(self, text: str) -> None:
        self._create_commit([CommitOperationAdd(CARD, text.encode())], "Add the dataset card")

    def _send_in_steps(self, lacking: list[str], remote: dict[str, RemoteFile]) -> None:
        """The keystone goes first and comes last, so that nothing loads in between."""
        keystone = self.contents.keystone
        withdrawn = [name for name in {INFO, keystone, CARD} if name in remote]
        first = [name for name in lacking if name == self.contents.marker]
        if first or withdrawn:
            self._commit(added=first, deleted=withdrawn)

        stale = [name for name in remote if name not in self.contents.files and name not in withdrawn]
        for batch in _batches(stale):
            self._commit(deleted=batch)

        outside_folder = [name for name in lacking if self.contents.files[name].path != self.contents.folder / name]
        last = sorted({keystone, *outside_folder})
        self._send_bulk([name for name in lacking if name not in first and name not in last])
        self._check_arrival(still_to_come=last)
        self._commit(added=last)

    def _send_bulk(self, names: list[str]) -> None:
        if not is_xet_available():  # The client would then put all in one commit, however many.
            for batch in _batches(names):
                self._commit(added=batch)
        elif names:
            # Unless told how long to wait, the client gives up on a rate limit within a minute.
            with explained(self.repo_id, except_statuses={RATE_LIMITED}):
                # A parent would make it fail whenever it repeats a commit whose answer was lost.
                self.head = self.api.upload_folder(
                    repo_id=self.repo_id,
                    repo_type="dataset",
                    revision=self.branch,
                    folder_path=self.contents.folder,
                    allow_patterns=patterns_for(names, self.contents.folder),
                    ignore_patterns=HIDDEN,
                    commit_message=MESSAGE,
                ).oid

    def _check_arrival(self, still_to_come: Sequence[str] = ()) -> None:
        remote = remote_files(self.repo_id, self.head)
        differing = {*self.contents.lacking_from(remote), *(remote.keys() - self.contents.files.keys())}
        if wrong := sorted(differing.difference(still_to_come)):
            raise SieveError(
                f"{self.repo_id} does not hold what was sent ({abridged(wrong)}). "
                "Check that it has no .gitignore and that nobody else is writing to it, and push again."
            )

    def _commit(self, added: Sequence[str] = (), deleted: Sequence[str] = ()) -> None:
        additions = [CommitOperationAdd(name, self.contents.files[name].path) for name in added]
        deletions = [CommitOperationDelete(name, is_folder=False) for name in deleted]
        with explained(self.repo_id):
            self.api.preupload_lfs_files(self.repo_id, additions, repo_type="dataset", revision=self.branch)
        self._create_commit([*deletions, *additions], MESSAGE)

    def _create_commit(self, operations: list[CommitOperationAdd | CommitOperationDelete], message: str) -> None:
        self.head = self.api.create_commit(
            self.repo_id,
            operations,
            repo_type="dataset",
            revision=self.branch,
            parent_commit=self.head,
            commit_message=message,
        ).oid


def _batches(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), LARGEST_COMMIT):
        yield names[start : start + LARGEST_COMMIT]
