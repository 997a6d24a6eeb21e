"""Decide, before anything is computed or sent, whether a push may go where it is aimed."""

import re
from dataclasses import dataclass

from huggingface_hub import HfApi, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id
from huggingface_hub.utils._runtime import is_xet_available
from packaging.version import VERSION_PATTERN

from lerobot_sieve.dataset.checksums import CHECKSUMS
from lerobot_sieve.dataset.licences import forbids_derived_work
from lerobot_sieve.dataset.stores.hub_listings import VERSION_TAGS
from lerobot_sieve.dataset.stores.hub_requests import patiently
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.errors import SieveError

STAGING_PREFIX = "sieve-uploading-"
XET_ONLY = 2  # The storage version of Xet V2 repos.
BRANCH_NAME = re.compile(r"(?!.*(\.\.|\.lock$|\.$))\w[\w.-]{0,99}", re.ASCII)


@dataclass(frozen=True)
class Target:
    repo_id: str
    branch: str | None
    overwrite: bool
    is_private: bool


def check_licence(licence: str | None) -> None:
    if forbids_derived_work(licence):
        raise SieveError(f"The source's licence, {licence}, forbids publishing derived work. Keep this on disk.")


def check_target(
    settings: PushSettings, version: str | None, sources_are_public: bool, may_be_complete: bool = False
) -> Target:
    """`may_be_complete` leaves it to the upload to tell the same files, already there, from others."""
    repo_id, branch = _checked_names(settings)
    private = not sources_are_public if settings.private is None else settings.private
    if settings.dry_run:
        return Target(repo_id, branch, settings.overwrite, private)
    if get_token() is None:
        raise SieveError("Publishing needs a token. Run `hf auth login`.")
    api = HfApi()
    user = patiently(repo_id, api.whoami)
    if not patiently(repo_id, lambda: api.repo_exists(repo_id, repo_type="dataset")):
        if branch:
            raise SieveError(
                f"--new_revision makes a branch of an existing repo, and {repo_id} is not one. Leave it out."
            )
        _check_may_create(user, repo_id)
        return Target(repo_id, None, settings.overwrite, private)

    patiently(repo_id, lambda: api.auth_check(repo_id, repo_type="dataset", write=True))
    info = patiently(repo_id, lambda: api.dataset_info(repo_id, expand=["private", "siblings", "storageVersion"]))
    refs = patiently(repo_id, lambda: api.list_repo_refs(repo_id, repo_type="dataset"))
    if info.storage_version == XET_ONLY and not is_xet_available():
        raise SieveError(f"{repo_id} takes large files only through Xet. Unset HF_HUB_DISABLE_XET, or install hf-xet.")
    if private and not info.private:
        raise SieveError(
            f"{repo_id} is public, and this data is not. Choose a new repo, or pass --private=false to publish it."
        )
    branches, tags = {ref.name for ref in refs.branches}, {ref.name for ref in refs.tags}
    if branch in tags or (not branch and version in branches):
        raise SieveError(
            f"{repo_id} has a {'tag' if branch else 'branch'} named {branch or version}. Choose another --new_revision."
        )
    if stale := [tag for tag in VERSION_TAGS if not branch and tag in tags and tag > (version or "")]:
        raise SieveError(
            f"lerobot would go on loading the tag {stale[0]} of {repo_id}. Choose a new repo, or --new_revision."
        )
    files = {file.rfilename for file in info.siblings or ()} - {".gitattributes"}
    is_taken = (
        branch in branches
        if branch
        else version in tags or bool(files and CHECKSUMS not in files and "recipe.json" not in files)
    )
    if is_taken and not (settings.overwrite or may_be_complete):
        raise occupied(repo_id, branch)
    return Target(repo_id, branch, settings.overwrite, bool(info.private))


def occupied(repo_id: str, branch: str | None) -> SieveError:
    where = f"The branch {branch} of {repo_id}" if branch else repo_id
    return SieveError(
        f"{where} already holds other files. Choose another name, or pass --overwrite=true to replace them."
    )


def _checked_names(settings: PushSettings) -> tuple[str, str | None]:
    repo_id, branch = settings.new_repo_id or "", settings.new_revision
    try:
        validate_repo_id(repo_id)
        repo_id.index("/")
    except (HFValidationError, ValueError) as error:
        raise SieveError("Name the repo to publish to with --new_repo_id=OWNER/NAME.") from error
    if branch is None:
        return repo_id, None
    if re.fullmatch(rf"\s*{VERSION_PATTERN}\s*", branch, re.VERBOSE | re.IGNORECASE):
        reason = "lerobot would take it for a version, and could load the full dataset in its place"
        raise SieveError(f"--new_revision={branch} is refused: {reason}. Use a name such as sieve-{branch}.")
    is_reserved = (
        branch in ("main", "HEAD") or branch.startswith(STAGING_PREFIX) or re.fullmatch(r"[0-9a-f]{5,64}", branch)
    )
    if is_reserved or not BRANCH_NAME.fullmatch(branch):
        raise SieveError(f"--new_revision={branch} cannot name a new branch. Use a name such as sieve-50.")
    return repo_id, branch


def _check_may_create(user: dict, repo_id: str) -> None:
    owner, token = repo_id.partition("/")[0].lower(), user.get("auth", {}).get("accessToken", {})
    writers = [user["name"], *(org["name"] for org in user.get("orgs", ()) if org.get("roleInOrg") != "read")]
    scopes = token.get("fineGrained", {}).get("scoped", ())
    is_scoped = any(
        s["entity"].get("name", "").lower() in (owner, repo_id.lower()) and "repo.write" in s["permissions"]
        for s in scopes
    )
    if (
        owner not in map(str.lower, writers)
        or token.get("role") == "read"
        or (token.get("role") == "fineGrained" and not is_scoped)
    ):
        raise SieveError(
            f"The token of {user['name']} cannot create {repo_id}. Run `hf auth login` with one that can write there."
        )
