"""The path templates of `info.json`. str.format would let a dataset read attributes or pad a name to gigabytes."""

import re
from dataclasses import dataclass

from lerobot_sieve.dataset.stores.folder import check_name
from lerobot_sieve.support.errors import SieveError

FIELD = re.compile(r"\{(\w+)(?::0?(\d)d?|:d)?\}")
ALIASES = {"episode_chunk": "chunk_index", "episode_file": "file_index", "camera_key": "video_key"}


@dataclass(frozen=True)
class Template:
    text: str

    def fill(self, **values: int | str) -> str:
        def value_of(field: re.Match[str]) -> str:
            name = ALIASES.get(field[1], field[1])
            if name not in values:
                raise SieveError(f"meta/info.json: the path {self.text!r} has the unknown field {name}. Correct it.")
            return str(values[name]).zfill(int(field[2] or 0))

        return check_name(FIELD.sub(value_of, self.text))

    def pattern(self, video_key: str = "") -> re.Pattern[str]:
        """Matches every name that the template can give. The group `episode` is the episode's number, if it has one."""
        parts, at = [], 0
        for field in FIELD.finditer(self.text):
            is_episode = field[1] == "episode_index" and r"(?P<episode>\d+)" not in parts
            is_camera = ALIASES.get(field[1], field[1]) == "video_key"
            parts.append(re.escape(self.text[at : field.start()]))
            parts.append(re.escape(video_key) if is_camera else r"(?P<episode>\d+)" if is_episode else r"\d++")
            at = field.end()
        return re.compile("".join(parts) + re.escape(self.text[at:]))
