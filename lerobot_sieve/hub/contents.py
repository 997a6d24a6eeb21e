"""The files that a push sends, and how they compare with those that a repo holds."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.dataset.checksums import CHECKSUMS
from lerobot_sieve.dataset.licences import CARD
from lerobot_sieve.dataset.stores.hub_files import LocalFile, RemoteFile, list_files
from lerobot_sieve.dataset.verifying.listing import INFO

MANIFEST_RECIPE = "recipe.json"
MANIFEST_WINDOWS = "windows.parquet"
GIT_ATTRIBUTES = ".gitattributes"  # The Hub keeps it in every repo.


@dataclass(frozen=True)
class Contents:
    """All that is published except the card. Nearly all of it lies in `folder`, under the same names."""

    folder: Path
    files: dict[str, LocalFile]

    @property
    def marker(self) -> str:
        """The file by which an unfinished upload is known to be of these contents."""
        return CHECKSUMS if CHECKSUMS in self.files else MANIFEST_RECIPE

    @property
    def keystone(self) -> str:
        """The file without which the dataset, or the manifest, does not load."""
        return INFO if INFO in self.files else MANIFEST_WINDOWS

    def sizes(self) -> dict[str, int]:
        """In bytes, sorted by name."""
        return {name: self.files[name].path.stat().st_size for name in sorted(self.files)}

    def is_in_folder(self, name: str) -> bool:
        return self.files[name].path == self.folder / name

    def lacking_from(self, remote: dict[str, RemoteFile]) -> list[str]:
        """The files that are absent there, or differ."""
        return [name for name, file in self.files.items() if not file.is_same_as(remote.get(name))]

    def stale_in(self, remote: dict[str, RemoteFile]) -> list[str]:
        """The files there that are not among these. A card is one, since it names the commit of its data."""
        return [name for name in remote if name not in self.files]

    def are_begun_in(self, remote: dict[str, RemoteFile]) -> bool:
        """Whether that is an upload of these contents, finished or not, and nothing else."""
        is_marked = self.files[self.marker].is_same_as(remote.get(self.marker))
        return is_marked and remote.keys() <= {*self.files, CARD}

    def are_published_in(self, remote: dict[str, RemoteFile]) -> bool:
        """Whether that is exactly these contents, and a card."""
        return remote.keys() == {*self.files, CARD} and not self.lacking_from(remote)


def remote_files(repo_id: str, revision: str) -> dict[str, RemoteFile]:
    """Those that anyone uploaded."""
    files = list_files(repo_id, revision)
    files.pop(GIT_ATTRIBUTES, None)
    return files
