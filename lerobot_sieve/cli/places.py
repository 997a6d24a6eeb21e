"""The flags that say where a dataset comes from and where a result goes."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.settings import FORMATS
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import Settings, setting

NO_SOURCE = "Name the dataset with --root=FOLDER or --repo_id=OWNER/NAME."
REVISION_HELP = "Branch, tag or commit on the Hub. Unset, the version tag that lerobot loads."


@dataclass(frozen=True, kw_only=True)
class SourceFlags(Settings):
    """The dataset that a command reads."""

    repo_id: str | None = setting(None, "The dataset's Hub id. Give this or --root.")
    root: Path | None = setting(None, "The dataset's folder.")
    revision: str | None = setting(None, REVISION_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.repo_id is None and self.root is None:
            raise SieveError(NO_SOURCE)

    @property
    def source(self) -> Path | str:
        """As `open_store` takes it. A repo id is marked, so that no folder of the same name is read instead."""
        from lerobot_sieve.dataset.reading.opening import HubId

        return self.root or HubId(self.repo_id)


@dataclass(frozen=True, kw_only=True)
class SourceListFlags(Settings):
    """The datasets that a command reads as one."""

    repo_id: list[str] | None = setting(None, "A Hub id, or a list. Each may end in @REVISION.", repeats=True)
    root: list[Path] | None = setting(None, "A dataset's folder, or a list. It adds to --repo_id.", repeats=True)
    revision: str | None = setting(None, REVISION_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.repo_id and not self.root:
            raise SieveError(NO_SOURCE)

    @property
    def sources(self) -> list[Path | str]:
        """As `open_datasets` takes them."""
        from lerobot_sieve.dataset.reading.opening import HubId

        return [*(self.root or ()), *map(HubId, self.repo_id or ())]


@dataclass(frozen=True, kw_only=True)
class DestinationFlags(PushSettings):
    """Where a new dataset goes: to a folder, to the Hub, or both."""

    new_root: Path | None = setting(None, "A new or empty folder for the result.")
    number_if_taken: bool = setting(False, "If --new_root holds anything, write to FOLDER-2, FOLDER-3 and so on.")
    format: str = setting("v3.0", "v2.1 is for openpi and Isaac-GR00T.", FORMATS)
    push_to_hub: bool = setting(False, "Publish the result as --new_repo_id.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.push_to_hub and self.new_repo_id is None:
            raise SieveError("--push_to_hub=true needs --new_repo_id=OWNER/NAME.")
        if self.number_if_taken and self.new_root is None:
            raise SieveError("--number_if_taken=true needs --new_root=FOLDER.")
        if not self.push_to_hub:
            self._refuse_push_flags()

    def _refuse_push_flags(self) -> None:
        """With no push, --new_repo_id still names the dataset. The others would be ignored."""
        allowed = PushSettings(new_repo_id=self.new_repo_id)
        for name, value in self.values_of(PushSettings).items():
            if value != getattr(allowed, name):
                raise SieveError(f"--{name} applies only with --push_to_hub=true.")


def required(value: Path | str | None, flag: str, what: str) -> Path:
    """The path that a flag gives, which must be given. `what` says in the error what it should name."""
    if value is None:
        raise SieveError(f"Name {what} with --{flag}.")
    return Path(value)
