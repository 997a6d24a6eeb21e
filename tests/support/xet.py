"""The upload side of Xet storage, from its specification. Xorbs hold chunks, and shards say which make each file."""

import struct

import numpy as np
import pyarrow as pa

RECORD = 48  # Every record of a shard has this many bytes.
END_OF_FILES = b"\xff" * 32
HAS_VERIFICATION = 1 << 31
HAS_SHA256 = 1 << 30
PLAIN = 0
GROUPED_LZ4 = 2


def hash_text(raw):
    return "".join(f"{word:016x}" for word in struct.unpack("<4Q", raw))


def chunks_of(xorb):
    chunks = []
    at = 0
    while at < len(xorb) and xorb[at] == 0:  # A chunk starts with its version, and the footer with a letter.
        packed_size = int.from_bytes(xorb[at + 1 : at + 4], "little")
        scheme = xorb[at + 4]
        size = int.from_bytes(xorb[at + 5 : at + 8], "little")
        chunks.append(unpacked(xorb[at + 8 : at + 8 + packed_size], scheme, size))
        at += 8 + packed_size
    return chunks


def unpacked(packed, scheme, size):
    if scheme == PLAIN:
        return packed
    content = pa.decompress(packed, size, "lz4", asbytes=True)
    if scheme != GROUPED_LZ4:
        return content
    ungrouped = np.empty(size, np.uint8)
    ungrouped[np.argsort(np.arange(size) % 4, kind="stable")] = np.frombuffer(content, np.uint8)
    return ungrouped.tobytes()


def files_of(shard, xorbs):
    """Each file's content, by its Xet hash."""
    records = (shard[at : at + RECORD] for at in range(RECORD, len(shard), RECORD))
    files = {}
    for header in records:
        file_hash, flags, count = struct.unpack_from("<32sII", header)
        if file_hash == END_OF_FILES:
            break
        chunks = []
        for _ in range(count):
            xorb_hash, _, _, start, end = struct.unpack("<32sIIII", next(records))
            chunks += xorbs[hash_text(xorb_hash)][start:end]
        for _ in range(count * bool(flags & HAS_VERIFICATION) + bool(flags & HAS_SHA256)):
            next(records)
        files[hash_text(file_hash)] = b"".join(chunks)
    return files
