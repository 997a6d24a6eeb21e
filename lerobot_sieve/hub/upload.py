"""Publish under a tag or a branch, in such a way that no reader sees it half done.

Every step looks at the repo first and does only what is missing, so the whole can be repeated after any failure.
"""

from functools import partial

from huggingface_hub import HfApi

from lerobot_sieve.dataset.stores.hub_requests import explained, patiently
from lerobot_sieve.hub.card import Card
from lerobot_sieve.hub.contents import Contents, remote_files
from lerobot_sieve.hub.filling import Filling
from lerobot_sieve.hub.targets import STAGING_PREFIX, Target, occupied


class Upload:
    """The card is validated before the first change to the repo, wherever that comes."""

    def __init__(self, target: Target, contents: Contents, tag: str | None, card: Card) -> None:
        self.target = target
        self.repo_id = target.repo_id
        self.contents = contents
        self.tag = tag
        self.card = card
        self.api = HfApi()

    def run(self) -> str:
        """Returns the commit to train from."""
        if self.target.branch:
            return patiently(self.repo_id, partial(self._to_branch, self.target.branch))
        return patiently(self.repo_id, self._to_main)

    def _to_main(self) -> str:
        """lerobot reads the tag, which moves only once all is there."""
        if not self.api.repo_exists(self.repo_id, repo_type="dataset"):
            self.card.validate()
            self.api.create_repo(self.repo_id, repo_type="dataset", private=self.target.is_private)
        head = self._refs()["main"]
        if not self.target.overwrite and self._holds_others(head):
            raise occupied(self.repo_id, None)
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
                raise occupied(self.repo_id, None)
            self.api.delete_tag(self.repo_id, repo_type="dataset", tag=tag)
        self.api.create_tag(self.repo_id, repo_type="dataset", tag=tag, revision=commit)

    def _to_branch(self, branch: str) -> str:
        """A new branch starts with its parent's files, so it is filled under another name and appears complete."""
        staging = STAGING_PREFIX + branch
        refs = self._refs()
        if branch in refs and self._is_published(refs[branch]):
            commit = refs[branch]
        elif branch in refs and not self.target.overwrite:
            raise occupied(self.repo_id, branch)
        else:
            staging_head = refs.get(staging) or self._start_staging(staging, refs.get(branch))
            commit = self._fill(staging, staging_head)
            if branch in refs:  # The Hub cannot move a branch.
                self.api.delete_branch(self.repo_id, repo_type="dataset", branch=branch)
            self.api.create_branch(self.repo_id, repo_type="dataset", branch=branch, revision=commit)
        if staging in self._refs():
            self.api.delete_branch(self.repo_id, repo_type="dataset", branch=staging)
        return commit

    def _start_staging(self, staging: str, replaced_head: str | None) -> str:
        """Returns its head. It starts from the branch that it will replace, whose files may serve again."""
        self.card.validate()
        head = replaced_head or self._first_commit()
        self.api.create_branch(self.repo_id, repo_type="dataset", branch=staging, revision=head)
        return head

    def _fill(self, branch: str, head: str) -> str:
        """Returns the branch's new head."""
        if self._is_published(head):
            return head
        self.card.validate()
        filling = Filling(self.repo_id, branch, head, self.contents)
        filling.send_contents()
        filling.send_card(self.card.text(filling.head))  # A commit cannot name itself, so the card has its own.
        return filling.head

    def _holds_others(self, revision: str) -> bool:
        remote = remote_files(self.repo_id, revision)
        return bool(remote) and not self.contents.are_begun_in(remote)

    def _is_published(self, revision: str) -> bool:
        return self.contents.are_published_in(remote_files(self.repo_id, revision))

    def _first_commit(self) -> str:
        with explained(self.repo_id):
            newest_first = self.api.list_repo_commits(self.repo_id, repo_type="dataset")
        return newest_first[-1].commit_id

    def _refs(self) -> dict[str, str]:
        """The commit of each tag and branch."""
        refs = self.api.list_repo_refs(self.repo_id, repo_type="dataset")
        return {ref.name: ref.target_commit for ref in (*refs.tags, *refs.branches)}
