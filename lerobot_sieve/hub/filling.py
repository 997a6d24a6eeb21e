"""Make a branch hold exactly some files, with no commit on the way that a reader could take for a dataset."""

from collections.abc import Iterator, Sequence

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.utils._runtime import is_xet_available

from lerobot_sieve.dataset.licences import CARD
from lerobot_sieve.dataset.stores.hub_files import RemoteFile
from lerobot_sieve.dataset.stores.hub_requests import explained, is_rate_limit
from lerobot_sieve.dataset.verifying.listing import INFO
from lerobot_sieve.hub.contents import Contents, remote_files
from lerobot_sieve.hub.patterns import HIDDEN, patterns_for
from lerobot_sieve.support.errors import SieveError, abridged

SMALL_COMMIT = 100  # The Hub advises about this many files a commit.
LARGEST_COMMIT = 1000  # The most that the client's uploader puts in one.
MESSAGE = "Upload the dataset"


class Filling:
    """`head` follows the branch. Each commit names it as its parent, so the Hub refuses if someone else has written."""

    def __init__(self, repo_id: str, branch: str, head: str, contents: Contents) -> None:
        self.repo_id = repo_id
        self.branch = branch
        self.head = head
        self.contents = contents
        self.api = HfApi()

    def send_contents(self) -> None:
        """Send what the branch lacks, and delete whatever else it holds."""
        remote = remote_files(self.repo_id, self.head)
        lacking = self.contents.lacking_from(remote)
        stale = self.contents.stale_in(remote)
        if len(lacking) + len(stale) > SMALL_COMMIT:
            self._send_in_steps(lacking, remote)
        elif lacking or stale:
            self._commit_files(added=lacking, deleted=stale)
        self._check_arrival()

    def send_card(self, text: str) -> None:
        card = CommitOperationAdd(CARD, text.encode())
        self._commit(additions=[card], deletions=[], message="Add the dataset card")

    def _send_in_steps(self, lacking: list[str], remote: dict[str, RemoteFile]) -> None:
        """The old keystone is deleted first and the new one is sent last, so that nothing loads in between."""
        keystone = self.contents.keystone
        withdrawn = [name for name in {INFO, keystone, CARD} if name in remote]
        sent_first = [name for name in lacking if name == self.contents.marker]
        if sent_first or withdrawn:
            self._commit_files(added=sent_first, deleted=withdrawn)

        stale = [name for name in self.contents.stale_in(remote) if name not in withdrawn]
        for batch in _batches(stale):
            self._commit_files(deleted=batch)

        outside_folder = [name for name in lacking if not self.contents.is_in_folder(name)]
        sent_last = sorted({keystone, *outside_folder})
        bulk = [name for name in lacking if name not in sent_first and name not in sent_last]
        self._send_bulk(bulk)
        self._check_arrival(still_to_come=sent_last)
        self._commit_files(added=sent_last)

    def _send_bulk(self, names: list[str]) -> None:
        if not is_xet_available():  # The client would then put all in one commit, however many.
            for batch in _batches(names):
                self._commit_files(added=batch)
        elif names:
            self._upload_from_folder(names)

    def _upload_from_folder(self, names: list[str]) -> None:
        # Unless told how long to wait, the client gives up on a rate limit within a minute. That on commits is hourly.
        with explained(self.repo_id, unless=is_rate_limit):
            # A parent would make it fail whenever it repeats a commit whose answer was lost.
            commit = self.api.upload_folder(
                repo_id=self.repo_id,
                repo_type="dataset",
                revision=self.branch,
                folder_path=self.contents.folder,
                allow_patterns=patterns_for(names, self.contents.folder),
                ignore_patterns=HIDDEN,
                commit_message=MESSAGE,
            )
        self.head = commit.oid

    def _check_arrival(self, still_to_come: Sequence[str] = ()) -> None:
        remote = remote_files(self.repo_id, self.head)
        differing = {*self.contents.lacking_from(remote), *self.contents.stale_in(remote)}
        wrong = sorted(differing.difference(still_to_come))
        if wrong:
            raise SieveError(
                f"{self.repo_id} does not hold what was sent ({abridged(wrong)}). "
                "Check that it has no .gitignore and that nobody else is writing to it, and push again."
            )

    def _commit_files(self, added: Sequence[str] = (), deleted: Sequence[str] = ()) -> None:
        additions = [CommitOperationAdd(name, self.contents.files[name].path) for name in added]
        deletions = [CommitOperationDelete(name, is_folder=False) for name in deleted]
        self._commit(additions=additions, deletions=deletions, message=MESSAGE)

    def _commit(
        self, additions: list[CommitOperationAdd], deletions: list[CommitOperationDelete], message: str
    ) -> None:
        # `create_commit` would do this too. But the client repeats these requests, and only we repeat the commit.
        with explained(self.repo_id):
            self.api.preupload_lfs_files(self.repo_id, additions, repo_type="dataset", revision=self.branch)
        commit = self.api.create_commit(
            self.repo_id,
            [*deletions, *additions],
            repo_type="dataset",
            revision=self.branch,
            parent_commit=self.head,
            commit_message=message,
        )
        self.head = commit.oid


def _batches(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), LARGEST_COMMIT):
        yield names[start : start + LARGEST_COMMIT]
