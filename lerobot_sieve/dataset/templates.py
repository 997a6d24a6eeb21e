"""The path templates of `info.json`. str.format would let a dataset read attributes or pad a name to gigabytes."""

import re
from dataclasses import dataclass

from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.support.errors import SieveError

FIELD = re.compile(r"\{(?P<name>\w+)(?::0?(?P<width>\d)d?|:d)?\}")  # Such as {video_key} or {chunk_index:03d}.
ALIASES = {"episode_chunk": "chunk_index", "episode_file": "file_index", "camera_key": "video_key"}
EPISODE_NUMBER = r"(?P<episode>\d+)"
OTHER_NUMBER = r"\d++"  # It gives no digits back, so adjacent fields cannot make a match take for ever.


@dataclass(frozen=True)
class Template:
    """Such as `data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet`."""

    text: str

    def fill(self, **values: int | str) -> str:
        """The name of one file. Values that the template has no field for are ignored."""

        def value_of(field: re.Match[str]) -> str:
            name = _name_of(field)
            if name not in values:
                raise SieveError(f"meta/info.json: the path {self.text!r} has the unknown field {name}. Correct it.")
            width = int(field["width"] or 0)
            return str(values[name]).zfill(width)

        return check_name(FIELD.sub(value_of, self.text))

    def pattern(self, video_key: str = "") -> re.Pattern[str]:
        """Matches every name that the template can give. The group `episode` is the episode's number, if it has one."""
        parts = []
        end_of_last_field = 0
        for field in FIELD.finditer(self.text):
            parts.append(re.escape(self.text[end_of_last_field : field.start()]))
            name = _name_of(field)
            if name == "video_key":
                parts.append(re.escape(video_key))
            elif name == "episode_index" and EPISODE_NUMBER not in parts:  # A group's name may not repeat.
                parts.append(EPISODE_NUMBER)
            else:
                parts.append(OTHER_NUMBER)
            end_of_last_field = field.end()
        parts.append(re.escape(self.text[end_of_last_field:]))
        return re.compile("".join(parts))


def _name_of(field: re.Match[str]) -> str:
    return ALIASES.get(field["name"], field["name"])
