"""Publish under a tag or a branch, in such a way that no reader sees it half done.

Every step looks at the repo first and does only what is missing, so the whole can be repeated after any failure.
"""

from typing import Any

from huggingface_hub import HfApi

from lerobot_sieve.dataset.stores.hub_requests import explained, patiently
from lerobot_sieve.hub.card import Card
from lerobot_sieve.hub.filling import CARD, Contents, Filling, remote_files
from lerobot_sieve.hub.targets import STAGING_PREFIX, Target, occupied


class Upload:
    """The card is validated before the first change to the repo, wherever that comes."""

    def __init__(self, target: Target, contents: Contents, tag: str | None, card: Card) -> None:
        self.target = target
        self.contents = contents
        self.tag = tag
        self.card = card
        self.api = HfApi()
        self.repo: dict[str, Any] = {"repo_id": target.repo_id, "repo_type": "dataset"}

    def run(self) -> str:
        """Returns the commit to train from."""
        return patiently(self.target.repo_id, self._to_branch if self.target.branch else self._to_main)

    def _to_main(self) -> str:
        """lerobot reads the tag, which moves only once all is there."""
        if not self.api.repo_exists(**self.repo):
            self.card.validate()
            self.api.create_repo(**self.repo, private=self.target.is_private)
        head = self._refs()["main"]
        if not self.target.overwrite and self._holds_others(head):
            raise occupied(self.target.repo_id, None)
        commit = self._fill("main", head)
        if self.tag:
            self._move_tag(self.tag, commit)
        return commit

    def _move_tag(self, tag: str, commit: str) -> None:
        tagged = self._refs().get(tag)
        if tagged == commit:
            return
        if tagged is not None:
            if not self.target.overwrite and not self._is_published(tag):
                raise occupied(self.target.repo_id, None)
            self.api.delete_tag(**self.repo, tag=tag)
        self.api.create_tag(**self.repo, tag=tag, revision=commit)

    def _to_branch(self) -> str:
        """A new branch starts with its parent's files, so it is filled under another name and appears complete."""
        branch = str(self.target.branch)
        staging = STAGING_PREFIX + branch
        refs = self._refs()
        if branch in refs and self._is_published(refs[branch]):
            commit = refs[branch]
        elif branch in refs and not self.target.overwrite:
            raise occupied(self.target.repo_id, branch)
        else:
            if staging not in refs:
                self.card.validate()
                refs[staging] = refs.get(branch) or self._first_commit()
                self.api.create_branch(**self.repo, branch=staging, revision=refs[staging])
            commit = self._fill(staging, refs[staging])
            if branch in refs:
                self.api.delete_branch(**self.repo, branch=branch)
            self.api.create_branch(**self.repo, branch=branch, revision=commit)
        if staging in self._refs():
            self.api.delete_branch(**self.repo, branch=staging)
        return commit

    def _fill(self, branch: str, head: str) -> str:
        if self._is_published(head):
            return head
        self.card.validate()
        filling = Filling(self.target.repo_id, branch, head, self.contents)
        filling.send_contents()
        filling.send_card(self.card.text(filling.head))  # A commit cannot name itself, so the card has its own.
        return filling.head

    def _holds_others(self, revision: str) -> bool:
        """Whether there is anything but an upload of these contents, finished or not."""
        remote = remote_files(self.target.repo_id, revision)
        if not remote:
            return False
        marker = self.contents.marker
        is_marked = self.contents.files[marker].is_same_as(remote.get(marker))
        return not (is_marked and remote.keys() <= {*self.contents.files, CARD})

    def _is_published(self, revision: str) -> bool:
        return self.contents.are_published_in(remote_files(self.target.repo_id, revision))

    def _first_commit(self) -> str:
        with explained(self.target.repo_id):
            return self.api.list_repo_commits(**self.repo)[-1].commit_id

    def _refs(self) -> dict[str, str]:
        refs = self.api.list_repo_refs(**self.repo)
        return {ref.name: ref.target_commit for ref in (*refs.tags, *refs.branches)}
