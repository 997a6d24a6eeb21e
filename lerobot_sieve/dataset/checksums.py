"""A digest of each file that was written, by which `verify` notices any later change."""

import hashlib
import json
from pathlib import Path

from xxhash import xxh3_128

from lerobot_sieve.support.threads import thread_map

CHECKSUMS = "meta/sieve/checksums.json"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]


def write_checksums(folder: Path) -> None:
    """Record every file of a dataset that has just been written."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): path for path in paths}
    store_checksums(folder / CHECKSUMS, files)


def store_checksums(destination: Path, files: dict[str, Path]) -> None:
    """`files` gives where each name's content lies."""
    digests = thread_map(checksum, files.values())
    checksums = dict(zip(files, digests, strict=True))
    destination.write_text(json.dumps(checksums, indent=1), encoding="utf-8")
