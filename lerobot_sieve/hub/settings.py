"""The settings of `push`."""

from dataclasses import dataclass

from lerobot_sieve.support.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PushSettings(Settings):
    """Where a push goes (`new_repo_id`, `new_revision`), who may see it (`private`), and what it may change
    (`overwrite`, `dry_run`). `lerobot-sieve push --help` describes each.
    """

    new_repo_id: str | None = setting(None, "Hub repo to publish to.")
    new_revision: str | None = setting(None, "Publish as this branch, and leave main and the version tag alone.")
    private: bool | None = setting(None, "Of a new repo. Unset, it is private unless its sources are public.")
    overwrite: bool = setting(False, "Replace what the repo or branch holds.")
    dry_run: bool = setting(False, "Check offline and list what would be sent.")
