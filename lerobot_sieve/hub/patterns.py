"""Name exactly some files of a folder to `upload_folder`, which takes only patterns."""

import glob
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from lerobot_sieve.dataset.stores.hub_files import is_hidden

HIDDEN = [".*", "*/.*"]


def patterns_for(names: Collection[str], folder: Path) -> list[str]:
    """Patterns that match these files and no others of `folder`, except hidden ones, which need `HIDDEN` ignored.

    The client tries every pattern on every file, so a subfolder whose files are all wanted is one pattern.
    """
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    unwanted = [name for name in present.difference(names) if not is_hidden(name)]
    mixed_folders = {parent for name in unwanted for parent in PurePosixPath(name).parents}
    return sorted({_widest_pattern(name, mixed_folders) for name in names})


def _widest_pattern(name: str, mixed_folders: set[PurePosixPath]) -> str:
    subfolders = PurePosixPath(name).parents[:-1]
    for subfolder in reversed(subfolders):
        if subfolder not in mixed_folders:
            return f"{glob.escape(str(subfolder))}/*"
    return glob.escape(name)
