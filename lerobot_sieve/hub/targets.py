"""Decide, before anything is computed or sent, whether a push may go where it is aimed."""

import re
from dataclasses import dataclass, replace
from functools import partial

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from huggingface_hub.utils._runtime import is_xet_available
from packaging.version import VERSION_PATTERN

from lerobot_sieve.dataset.checksums import CHECKSUMS
from lerobot_sieve.dataset.stores.hub_listings import VERSION_TAGS
from lerobot_sieve.dataset.stores.hub_requests import patiently
from lerobot_sieve.hub.accounts import check_may_create
from lerobot_sieve.hub.contents import GIT_ATTRIBUTES, MANIFEST_RECIPE
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.errors import SieveError

STAGING_PREFIX = "sieve-uploading-"
XET_ONLY = 2  # The storage version of Xet V2 repos.
BRANCH_NAME = re.compile(r"(?!.*(\.\.|\.lock$|\.$))\w[\w.-]{0,99}", re.ASCII)  # Names that git takes, with no slash.
LIKE_A_COMMIT = re.compile(r"[0-9a-f]{5,64}")
LIKE_A_VERSION = re.compile(rf"\s*{VERSION_PATTERN}\s*", re.VERBOSE | re.IGNORECASE)


@dataclass(frozen=True)
class Target:
    """Where a push goes.

    Attributes:
        repo_id: The dataset repo, as OWNER/NAME.
        branch: The branch that it becomes. None for main and the version tag.
        overwrite: Whether other files there may be replaced.
        is_private: Whether the repo is private, or will be once it is created.
    """

    repo_id: str
    branch: str | None
    overwrite: bool
    is_private: bool


@dataclass(frozen=True)
class _ExistingRepo:
    is_private: bool
    is_xet_only: bool
    branches: set[str]
    tags: set[str]
    files: set[str]  # On main.


def check_target(
    settings: PushSettings, version: str | None, sources_are_public: bool, may_be_complete: bool = False
) -> Target:
    """Raises SieveError unless the push may go ahead. A dry run checks only the names.

    Args:
        settings: As the user gave them.
        version: The tag that a push to main sets. A manifest has none.
        sources_are_public: Decides the privacy if the settings do not.
        may_be_complete: Leave it to the upload to tell the same files, already there, from others.
    """
    target = _wanted_target(settings, sources_are_public)
    if settings.dry_run:
        return target
    if get_token() is None:
        raise SieveError("Publishing needs a token. Run `hf auth login`.")
    repo_id = target.repo_id
    user = patiently(repo_id, HfApi().whoami)
    repo = _existing_repo(repo_id)
    if repo is None:
        if target.branch:
            raise SieveError(
                f"--new_revision makes a branch of an existing repo, and {repo_id} is not one. Leave it out."
            )
        check_may_create(user, repo_id)
        return target

    _check_storage(target, repo)
    _check_refs(target, repo, version)
    if _is_taken(target, repo, version) and not (target.overwrite or may_be_complete):
        raise occupied(repo_id, target.branch)
    return replace(target, is_private=repo.is_private)


def occupied(repo_id: str, branch: str | None) -> SieveError:
    """The error to raise when a push would replace someone's files."""
    where = f"The branch {branch} of {repo_id}" if branch else repo_id
    return SieveError(
        f"{where} already holds other files. Choose another name, or pass --overwrite=true to replace them."
    )


def _wanted_target(settings: PushSettings, sources_are_public: bool) -> Target:
    repo_id = settings.new_repo_id or ""
    if not _is_repo_id(repo_id):
        raise SieveError("Name the repo to publish to with --new_repo_id=OWNER/NAME.")
    if settings.new_revision is not None:
        _check_branch_name(settings.new_revision)
    is_private = settings.private
    if is_private is None:
        is_private = not sources_are_public
    return Target(repo_id=repo_id, branch=settings.new_revision, overwrite=settings.overwrite, is_private=is_private)


def _is_repo_id(text: str) -> bool:
    try:
        validate_repo_id(text)
    except HFValidationError:
        return False
    return "/" in text  # The client also takes a name with no owner.


def _check_branch_name(branch: str) -> None:
    if LIKE_A_VERSION.fullmatch(branch):
        reason = "lerobot would take it for a version, and could load the full dataset in its place"
        raise SieveError(f"--new_revision={branch} is refused: {reason}. Use a name such as sieve-{branch}.")
    is_reserved = branch in ("main", "HEAD") or branch.startswith(STAGING_PREFIX)
    if is_reserved or LIKE_A_COMMIT.fullmatch(branch) or not BRANCH_NAME.fullmatch(branch):
        raise SieveError(f"--new_revision={branch} cannot name a new branch. Use a name such as sieve-50.")


def _existing_repo(repo_id: str) -> _ExistingRepo | None:
    """None if there is no such repo. Raises SieveError if there is, and the token may not write to it."""
    api = HfApi()
    if not patiently(repo_id, partial(api.repo_exists, repo_id, repo_type="dataset")):
        return None
    patiently(repo_id, partial(api.auth_check, repo_id, repo_type="dataset", write=True))
    info = patiently(repo_id, partial(api.dataset_info, repo_id, expand=["private", "siblings", "storageVersion"]))
    refs = patiently(repo_id, partial(api.list_repo_refs, repo_id, repo_type="dataset"))
    files = {file.rfilename for file in info.siblings or ()}
    # huggingface-hub 1 does not know this field, and leaves it under the Hub's own name.
    storage_version = vars(info).get("storage_version") or vars(info).get("storageVersion")
    return _ExistingRepo(
        is_private=bool(info.private),
        is_xet_only=storage_version == XET_ONLY,
        branches={ref.name for ref in refs.branches},
        tags={ref.name for ref in refs.tags},
        files=files - {GIT_ATTRIBUTES},
    )


def _check_storage(target: Target, repo: _ExistingRepo) -> None:
    repo_id = target.repo_id
    if repo.is_xet_only and not is_xet_available():
        raise SieveError(f"{repo_id} takes large files only through Xet. Unset HF_HUB_DISABLE_XET, or install hf-xet.")
    if target.is_private and not repo.is_private:
        raise SieveError(
            f"{repo_id} is public, and this data is not. Choose a new repo, or pass --private=false to publish it."
        )


def _check_refs(target: Target, repo: _ExistingRepo, version: str | None) -> None:
    """Refuse if a reader would be given another ref than the one that this push sets."""
    repo_id = target.repo_id
    if target.branch:
        if target.branch in repo.tags:
            raise SieveError(f"{repo_id} has a tag named {target.branch}. Choose another --new_revision.")
        return
    if version in repo.branches:
        raise SieveError(f"{repo_id} has a branch named {version}. Choose another --new_revision.")
    for tag in VERSION_TAGS:
        is_newer = version is None or tag > version
        if tag in repo.tags and is_newer:
            raise SieveError(
                f"lerobot would go on loading the tag {tag} of {repo_id}. Choose a new repo, or --new_revision."
            )


def _is_taken(target: Target, repo: _ExistingRepo, version: str | None) -> bool:
    if target.branch:
        return target.branch in repo.branches
    if version in repo.tags:
        return True
    may_be_unfinished_push = CHECKSUMS in repo.files or MANIFEST_RECIPE in repo.files
    return bool(repo.files) and not may_be_unfinished_push
