"""Keep the page of a very large dataset within its size, by leaving out what a reader needs least."""

from lerobot_sieve.report.page import room_left
from lerobot_sieve.support.arrays import numbered
from lerobot_sieve.support.json_types import JsonObject

VIDEO_CHARACTERS = 3_000_000  # Enough for some dozens of flagged episodes. Chosen by hand.
SOUND_LEVELS = "sr"  # As in structure.py.


def make_room(data: JsonObject) -> int:
    """Changes `data`, and gives how many characters are left for video."""
    for shed in (_shed_nearest_kept, _shed_what_sound_episodes_add, _shed_source_files):
        room = room_left(data)
        if room >= VIDEO_CHARACTERS:
            return room
        shed(data)
    return room_left(data)


def _shed_nearest_kept(data: JsonObject) -> None:
    data["standIns"] = None


def _shed_what_sound_episodes_add(data: JsonObject) -> None:
    if "words" not in data:
        return
    pairs = zip(data["level"], data["wordsAt"], strict=True)
    words = ["sound" if level in SOUND_LEVELS else data["words"][number] for level, number in pairs]
    data["words"] = list(dict.fromkeys(words))
    data["wordsAt"] = numbered(words).tolist()


def _shed_source_files(data: JsonObject) -> None:
    data["sources"]["cameras"] = dict.fromkeys(data["sources"]["cameras"])
