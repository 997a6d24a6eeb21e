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
    mixed_folders: set[PurePosixPath] = set()  # Those that hold an unwanted file, at any depth.
    for name in present.difference(names):
        if not is_hidden(name):
            mixed_folders.update(PurePosixPath(name).parents)
    return sorted({_widest_pattern(name, mixed_folders) for name in names})


def _widest_pattern(name: str, mixed_folders: set[PurePosixPath]) -> str:
    innermost_first = PurePosixPath(name).parents[:-1]  # The last would be the folder itself.
    for subfolder in reversed(innermost_first):
        if subfolder not in mixed_folders:
            return f"{glob.escape(str(subfolder))}/*"
    return glob.escape(name)
