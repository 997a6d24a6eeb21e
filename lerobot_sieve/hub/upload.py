"""Make a ref of a repo hold exactly some files, in such a way that no reader sees it half done.

Every step looks at the repo first and does only what is missing, so the whole can be repeated after any failure.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.hf_api import RepoFile

from lerobot_sieve.errors import SieveError
from lerobot_sieve.hub.targets import STAGING_PREFIX, Target, occupied
from lerobot_sieve.sources.hub_requests import patiently
from lerobot_sieve.writers.checksums import CHECKSUMS

OPERATIONS_PER_COMMIT = 5000  # The Hub takes 25,000 large files a commit, and about 128 commits an hour.
CARD, INFO = "README.md", "meta/info.json"
Operation = CommitOperationAdd | CommitOperationDelete


@dataclass(frozen=True)
class LocalFile:
    path: Path

    def is_same_as(self, remote: RepoFile | None) -> bool:
        if remote is None or remote.size != self.path.stat().st_size:
            return False
        return remote.lfs.sha256 == self._sha256 if remote.lfs else remote.blob_id == self._git_id

    @cached_property
    def _sha256(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def _git_id(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.sha1(b"blob %d\0" % self.path.stat().st_size)).hexdigest()


class Upload:
    """`card` is given the commit that holds the data, since a commit cannot name itself."""

    def __init__(self, target: Target, files: dict[str, Path], tag: str | None, card: Callable[[str], str]) -> None:
        self.target, self.tag, self.card = target, tag, card
        self.files = {name: LocalFile(path) for name, path in files.items()}
        self.marker = CHECKSUMS if CHECKSUMS in files else "recipe.json"
        self.api = HfApi()
        self.repo: dict[str, Any] = {"repo_id": target.repo_id, "repo_type": "dataset"}

    def run(self) -> str:
        """Returns the commit to train from."""
        return patiently(self.target.repo_id, self._to_branch if self.target.branch else self._to_main)

    def _to_main(self) -> str:
        """lerobot reads the tag, which moves only once all is there."""
        if not self.api.repo_exists(**self.repo):
            self.api.create_repo(**self.repo, private=self.target.is_private)
        remote = self._tree("main")
        is_ours = self.files[self.marker].is_same_as(remote.get(self.marker)) and remote.keys() <= {*self.files, CARD}
        if remote and not is_ours and not self.target.overwrite:
            raise occupied(self.target.repo_id, None)
        commit = self._fill("main")
        if self.tag and self._refs().get(self.tag) != commit:
            if self.tag in self._refs():
                if not self.target.overwrite and not self._holds_all(self._tree(self.tag)):
                    raise occupied(self.target.repo_id, None)
                self.api.delete_tag(**self.repo, tag=self.tag)
            self.api.create_tag(**self.repo, tag=self.tag, revision=commit)
        return commit

    def _to_branch(self) -> str:
        """A new branch starts with its parent's files, so it is filled under another name and appears complete."""
        branch, refs = str(self.target.branch), self._refs()
        staging = STAGING_PREFIX + branch
        if branch in refs and self._holds_all(self._tree(branch)):
            commit = refs[branch]
        elif branch in refs and not self.target.overwrite:
            raise occupied(self.target.repo_id, branch)
        else:
            if staging not in refs:
                parent = refs.get(branch) or self.api.list_repo_commits(**self.repo)[-1].commit_id
                self.api.create_branch(**self.repo, branch=staging, revision=parent)
            commit = self._fill(staging)
            if branch in refs:
                self.api.delete_branch(**self.repo, branch=branch)
            self.api.create_branch(**self.repo, branch=branch, revision=commit)
        if staging in self._refs():
            self.api.delete_branch(**self.repo, branch=staging)
        return commit

    def _fill(self, branch: str) -> str:
        remote, commit = self._tree(branch), self._refs()[branch]
        if self._holds_all(remote):
            return commit
        for operations in self._commits(remote):
            commit = self._commit(branch, operations, "Upload the dataset", commit)
        if {name: file.size for name, file in self._tree(commit).items() if name != CARD} != {
            n: f.path.stat().st_size for n, f in self.files.items()
        }:
            raise SieveError(f"{self.target.repo_id} did not take every file. Remove its .gitignore, and push again.")
        return self._commit(
            branch, [CommitOperationAdd(CARD, self.card(commit).encode())], "Add the dataset card", commit
        )

    def _commits(self, remote: dict[str, RepoFile]) -> Iterator[list[Operation]]:
        """Over several commits, meta/info.json goes first and comes last, so that nothing loads in between."""
        changed = [name for name, file in self.files.items() if not file.is_same_as(remote.get(name))]
        stale = [name for name in remote if name not in self.files]
        if len(changed) + len(stale) > OPERATIONS_PER_COMMIT and INFO in self.files:
            if INFO in remote:
                yield [CommitOperationDelete(INFO)]
            changed = sorted({*changed, INFO}, key=lambda name: (name == INFO, name != self.marker, name))
        steps = [(name, False) for name in stale] + [(name, True) for name in changed]
        for at in range(0, len(steps), OPERATIONS_PER_COMMIT):
            yield [
                CommitOperationAdd(name, self.files[name].path)
                if is_added
                else CommitOperationDelete(name, is_folder=False)
                for name, is_added in steps[at : at + OPERATIONS_PER_COMMIT]
            ]

    def _commit(self, branch: str, operations: list[Operation], message: str, parent: str) -> str:
        """Naming the parent makes the Hub refuse if someone else is writing to the branch."""
        return self.api.create_commit(
            **self.repo, operations=operations, commit_message=message, revision=branch, parent_commit=parent
        ).oid

    def _holds_all(self, remote: dict[str, RepoFile]) -> bool:
        return remote.keys() == {*self.files, CARD} and all(
            file.is_same_as(remote[name]) for name, file in self.files.items()
        )

    def _tree(self, revision: str) -> dict[str, RepoFile]:
        entries = self.api.list_repo_tree(**self.repo, revision=revision, recursive=True)
        return {
            entry.path: entry for entry in entries if isinstance(entry, RepoFile) and entry.path != ".gitattributes"
        }

    def _refs(self) -> dict[str, str]:
        refs = self.api.list_repo_refs(**self.repo)
        return {ref.name: ref.target_commit for ref in (*refs.tags, *refs.branches)}
