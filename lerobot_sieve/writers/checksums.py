"""A digest of each file that was written, by which `verify` notices any later change."""

import hashlib
import json
from pathlib import Path

from xxhash import xxh3_128

from lerobot_sieve.threads import thread_map

CHECKSUMS = "meta/sieve/checksums.json"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxh3_128).hexdigest()  # type: ignore[arg-type]


def write_checksums(folder: Path) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    names = (path.relative_to(folder).as_posix() for path in paths)
    (folder / CHECKSUMS).write_text(
        json.dumps(dict(zip(names, thread_map(checksum, paths), strict=True)), indent=1), encoding="utf-8"
    )
