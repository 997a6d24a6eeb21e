"""Read which frames of a source episode a subset holds, from that episode's row of selection.parquet."""

from lerobot_sieve.support.json_types import JsonObject


def kept_frames(row: JsonObject) -> list[list[int]]:
    """Stretches of [start, end). Format 1 has no such column, because it kept whole episodes."""
    if "kept_frames" in row:
        return row["kept_frames"]
    return [[0, row["length"]]] if row["kept"] else []


def kept_length(row: JsonObject) -> int:
    return sum(end - start for start, end in kept_frames(row))
