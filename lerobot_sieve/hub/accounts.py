"""Read from the Hub's answer to `whoami` whether a token may create a repo."""

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.json_types import JsonObject


def check_may_create(user: JsonObject, repo_id: str) -> None:
    """The Hub has no request for this, short of creating the repo."""
    owner = repo_id.partition("/")[0].lower()
    token = user.get("auth", {}).get("accessToken", {})
    if owner not in _writable_owners(user) or not _token_may_write(token, owner, repo_id):
        raise SieveError(
            f"The token of {user['name']} cannot create {repo_id}. Run `hf auth login` with one that can write there."
        )


def _writable_owners(user: JsonObject) -> set[str]:
    owners = {user["name"].lower()}
    for organisation in user.get("orgs", ()):
        if organisation.get("roleInOrg") != "read":
            owners.add(organisation["name"].lower())
    return owners


def _token_may_write(token: JsonObject, owner: str, repo_id: str) -> bool:
    if token.get("role") != "fineGrained":
        return token.get("role") != "read"
    for scope in token.get("fineGrained", {}).get("scoped", ()):
        covered = scope["entity"].get("name", "").lower()
        if covered in (owner, repo_id.lower()) and "repo.write" in scope["permissions"]:
            return True
    return False
